"""The parts that the text reports of `verify`, `diff` and `replay` are made of."""

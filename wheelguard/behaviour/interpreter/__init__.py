"""The abstract interpreter: it follows names, constants and data through source, and runs nothing."""

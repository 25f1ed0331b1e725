"""What a wheel's Python code can do, by static analysis alone, and what of that is new."""

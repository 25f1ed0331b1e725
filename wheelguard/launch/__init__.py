"""Runs one command behind a private gate, which stands in the place of its HTTP proxy."""

"""Reads an environment from disk, without starting its interpreter."""

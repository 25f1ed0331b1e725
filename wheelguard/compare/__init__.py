"""Compares an old release with a new one, and an old lock with a new one."""

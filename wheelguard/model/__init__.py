"""Frozen, picklable values that pass between the layers."""

"""Compares what wheelguard examines with what the real installers take, on generated projects."""

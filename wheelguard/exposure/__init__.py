"""Readers of what a release can reach from anything but Python source. They run nothing."""

"""What the wheel format means: file names, paths, kinds of file, start-up hooks and markers."""

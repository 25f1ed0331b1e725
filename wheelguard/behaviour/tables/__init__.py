"""What the analysis knows about libraries, commands and files, as data."""

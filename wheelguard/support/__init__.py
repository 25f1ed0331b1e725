"""Safe handling of text, files and git, with no knowledge of wheels."""

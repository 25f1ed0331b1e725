"""One module or package for each family of rules, with its declarations and its check. See `table`."""

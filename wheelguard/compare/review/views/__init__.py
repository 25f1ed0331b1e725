"""Ways to show a file whose own lines would tell a reviewer little. Each yields ordinary hunks."""

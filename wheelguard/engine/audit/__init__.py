"""An audit: each wheel of a mirror judged on its own, with results streamed to a file."""

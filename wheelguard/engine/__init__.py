"""The one engine: `engine` owns what lasts, and `pipeline` takes a plan to a report."""

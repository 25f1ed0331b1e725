"""Planning, the per-wheel worker, executors and the judge."""

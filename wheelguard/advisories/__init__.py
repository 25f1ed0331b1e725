"""OSV's records of vulnerable and malicious releases, from a local copy."""

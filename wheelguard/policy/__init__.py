"""The policy file and the approvals beside it: their shape, loading, merging and editing."""

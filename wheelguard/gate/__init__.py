"""A package index that stands in front of the user's own, and serves only what passes."""

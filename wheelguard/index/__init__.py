"""Indexes: their settings, their listings, downloads, the cache, and which file an installer would take."""

"""Hands verified bytes on: to a wheelhouse, or to pip or uv."""

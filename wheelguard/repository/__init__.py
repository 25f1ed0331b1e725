"""Finds the commit that holds a release. Git supplies facts, and nothing is ever checked out."""

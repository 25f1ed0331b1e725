"""A supply-chain integrity verifier for Python wheels."""

"""Signed verdicts: a SLSA Verification Summary in a DSSE envelope."""

"""The Sigstore trust root: which one is in use, and how to get a newer one."""

from wheelguard.provenance.refresh import refresh_trust_root
from wheelguard.provenance.trust_root import TrustRoot, load_trust_root

__all__ = ["TrustRoot", "load_trust_root", "refresh_trust_root"]

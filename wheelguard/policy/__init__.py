"""The policy file: its shape, loading, merging and waivers, and the approvals beside it."""

from wheelguard.policy.loading import POLICY_FILE, SHIPPED, load_policy
from wheelguard.policy.merged import Policy

__all__ = ["POLICY_FILE", "SHIPPED", "Policy", "load_policy"]

"""Answering and withdrawing what waits. These are the engine's own, and stand here so that the catalogue has them."""

from notegate._engine.gate.drafting.approving import approve_request
from notegate._engine.proposals.review import accept_proposal, reject_proposal, withdraw

__all__ = ["accept_proposal", "approve_request", "reject_proposal", "withdraw"]

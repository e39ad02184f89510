"""A course that grows as a judge posts to it, and forecasts that follow without a refit."""

from passcast.live.posts import Conflict, Problem, Refusal, Submission, Unknown
from passcast.live.state import Live
from passcast.live.store import snapshot

__all__ = ["Conflict", "Live", "Problem", "Refusal", "Submission", "Unknown", "snapshot"]

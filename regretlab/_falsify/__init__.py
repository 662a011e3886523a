"""Searching for an MDP that breaks an agent."""

from regretlab._falsify.finding import Finding
from regretlab._falsify.searching import falsify

__all__ = ["Finding", "falsify"]

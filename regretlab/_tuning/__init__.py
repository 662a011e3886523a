"""Searching an agent's parameters."""

from regretlab._tuning.panel import tuning_panel
from regretlab._tuning.search import Tuning, quiet_optuna, searchable, tune

__all__ = ["Tuning", "quiet_optuna", "searchable", "tune", "tuning_panel"]

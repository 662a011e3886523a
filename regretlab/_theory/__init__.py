"""The theorems, as checks on a run and as curves beside it."""

from regretlab._theory.auditing import Audit, audit, claims_of, delta_of
from regretlab._theory.bounds import BOUNDS, NotApplicable, plot_bound, regret_bound

__all__ = ["BOUNDS", "Audit", "NotApplicable", "audit", "claims_of", "delta_of", "plot_bound", "regret_bound"]

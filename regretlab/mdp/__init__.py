"""The model and its exact oracle.

`__all__` is public. The other names are for regretlab's own rooms, and may change in any release.
"""

import importlib
from typing import TYPE_CHECKING

from regretlab._base import RegretlabError, RegretlabWarning
from regretlab.mdp._building import check_family as check_family
from regretlab.mdp._function import MAX_STATES as MAX_STATES
from regretlab.mdp._hardness import Hardness, analyze
from regretlab.mdp._model import LARGEST_REWARD as LARGEST_REWARD
from regretlab.mdp._model import MDP
from regretlab.mdp._model import MODEL_DIGITS as MODEL_DIGITS
from regretlab.mdp._model import REWARD_KINDS as REWARD_KINDS
from regretlab.mdp._model import as_partial as as_partial
from regretlab.mdp._model import check_mdp as check_mdp
from regretlab.mdp._model import check_reward_range as check_reward_range
from regretlab.mdp._model import covering_range as covering_range
from regretlab.mdp._model import is_partial as is_partial
from regretlab.mdp._naming import END as END
from regretlab.mdp._naming import name_of as name_of
from regretlab.mdp._observations import checked_observations as checked_observations
from regretlab.mdp._observations import parts_of as parts_of
from regretlab.mdp._oracle import Solution, evaluate, occupancy, solve
from regretlab.mdp._oracle import bytes_to_solve as bytes_to_solve
from regretlab.mdp._oracle import played_gaps as played_gaps
from regretlab.mdp._oracle import revision as revision
from regretlab.mdp._oracle import uniform_value as uniform_value
from regretlab.mdp._policies import check_any_policy as check_any_policy
from regretlab.mdp._policies import check_policy as check_policy
from regretlab.mdp._tables import legal_of as legal_of
from regretlab.mdp._tables import observations_of as observations_of
from regretlab.mdp._tables import tables_of as tables_of

__all__ = [
    "MDP",
    "Hardness",
    "RegretlabError",
    "RegretlabWarning",
    "Solution",
    "analyze",
    "evaluate",
    "load_mdp",
    "occupancy",
    "save_mdp",
    "solve",
]

# The two were released under this package too. They live in a room above it, so they are fetched only when asked for.
if TYPE_CHECKING:
    from regretlab._files import load_mdp, save_mdp
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module("regretlab._files"), name)

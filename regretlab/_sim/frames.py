"""A record of regret as a frame, like a study's."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from regretlab._base import RegretlabError, check_count, printable
from regretlab._sim.columns import mdp_columns, setting_columns
from regretlab._sim.ledger import GAP, POLICY, REWARD, regret_column
from regretlab.mdp import MDP, solve, uniform_value

if TYPE_CHECKING:
    import pandas as pd


def record_frame(
    record: tuple[np.ndarray, np.ndarray],
    mdps: Sequence[MDP],
    *,
    agent: str,
    env: str,
    seed: int,
    measure: str | None = None,
    arguments: Mapping[str, Any] | None = None,
) -> "pd.DataFrame":
    """One run, with the columns of `load_results`.

    Args:
        record: the checkpoints and their rows, as `Ledger.record` gives them.
        mdps: those played on. If they differ, the values are their means and there is no fingerprint, size or hardness.
        measure: by default "policy" if every episode had one, and else "gap".
        arguments: the environment's.
    """
    import pandas as pd

    episodes, rows = record
    if not len(episodes):
        raise RegretlabError("No episode has ended yet, so there is no regret to put in a frame.")
    if measure is None:
        measure = "gap" if np.isnan(rows[:, POLICY]).any() else "policy"
    regret = regret_column(rows, measure)
    for name, label in (("agent", agent), ("env", env)):
        if not isinstance(label, str) or not label.strip():
            raise RegretlabError(f"{name} is a label, and must be text, not {label!r}.")
    facts = {mdp: (mdp.fingerprint, solve(mdp).value, uniform_value(mdp)) for mdp in dict.fromkeys(mdps)}
    fingerprints, optimal, uniform = zip(*(facts[mdp] for mdp in mdps), strict=True)
    same = len(set(fingerprints)) == 1
    return pd.DataFrame(
        {
            "env": printable(env, keep="\t\n\r"),
            "agent": printable(agent, keep="\t\n\r"),
            "preset": "",
            "seed": check_count("seed", seed, 0),
            "episode": episodes,
            "regret": regret,
            "measure": measure,
            "gap_regret": rows[:, GAP],
            "mean_return": rows[:, REWARD] / episodes,
            "optimal_value": optimal[0] if same else np.mean(optimal),
            "uniform_value": uniform[0] if same else np.mean(uniform),
            "params": "{}",
            "mdp": fingerprints[0] if same else None,
            "seconds_per_episode": math.nan,
            "status": "finished",
        }
        | (setting_columns(mdp_columns(mdps[0]), arguments or {}, {}) if same else {})
    )

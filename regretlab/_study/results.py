"""Reading a study's folder."""

import dataclasses
import json
import os
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from regretlab._base import NewerFormatError, RegretlabError, RegretlabWarning, printable
from regretlab._sim import COLUMNS, GAP, RESULTS, REWARD, in_order, metric_columns
from regretlab._study.store import Record, Store
from regretlab._study.tidy import tidy_columns

if TYPE_CHECKING:
    import pandas as pd

Stored = tuple[dict[str, Any], str, Record]
_LABELS = {"env": "env", "agent": "label", "preset": "preset"}  # each column's key in the manifest


def stored_runs(folder: str | os.PathLike[str]) -> Iterator[Stored]:
    """Each run of the study: its entry in the manifest, its status, and its record (episode 0 if it has none)."""
    store = Store(Path(folder).expanduser())
    for run in store.read_manifest():
        status = "failed" if store.path(run["key"], ".txt").exists() else "unfinished"
        try:
            record = store.read(run["key"])
        except NewerFormatError:
            raise
        except RegretlabError as error:
            warnings.warn(f"{error} Run the study again to replace it.", RegretlabWarning, stacklevel=3)
            record, status = None, "damaged"
        if record is None:
            record = Record(np.zeros(1, np.int64), np.zeros((1, len(COLUMNS))), {"measure": "policy", "seconds": 0}, {})
        yield run, "finished" if record.done >= run["episodes"] else status, record


def shown(run: dict[str, Any], record: Record) -> Record:
    """As much of a stored run as the study asks for."""
    record = record.up_to(run["episodes"])
    return dataclasses.replace(
        record, metrics={k: record.metrics[k] for k in run.get("shown", ()) if k in record.metrics}
    )


def load_results(folder: str | os.PathLike[str], *, unfinished: bool = False) -> "pd.DataFrame":
    """A study's results as a pandas frame, with a row for each run and log-spaced episode.

    Its columns are:

    - `env`, `agent`, `preset`, `seed` and `episode`, which say which row it is.
    - `regret` (cumulative), its `measure` ("policy" or "gap"), `gap_regret`, and `mean_return` of the episodes so far.
    - `optimal_value` and `uniform_value`, the expected returns of the optimal and the uniform policy.
    - `params` (resolved, as JSON), `mdp` (its fingerprint), `seconds_per_episode` and `status`.
    - The metrics, by name.
    - `env_id`, the family's id or the function's name; `env_group` and `agent_group`, the labels without the values of
      a grid; and `env_grid` and `agent_grid`, the columns that it varies, joined by commas.
    - `n_states`, `n_actions` and `horizon`; and `gap_min`, `inverse_gap_sum`, `variance_max` and `reward_bound`, as
      `analyze` gives them.
    - Each argument of the environment, as `NAME`, or as `arg_NAME` if that is taken. Each parameter, as `param_NAME`.

    Args:
        folder: the one that `Study.run` wrote to.
        unfinished: whether to keep the runs that have not finished, which are otherwise left out with a warning. Their
            status is "unfinished", "failed" or "damaged". One with no record has a single row, at episode 0.
    """
    stored = list(stored_runs(folder))
    if left_out := Counter(status for _, status, _ in stored if status != "finished" and not unfinished):
        counts = ", ".join(f"{count} {status}" for status, count in left_out.items())
        warnings.warn(f"Runs left out: {counts}. Pass unfinished=True to see them.", RegretlabWarning, stacklevel=2)
    return results_frame(folder, [each for each in stored if each[1] not in left_out])


def results_frame(folder: str | os.PathLike[str], stored: list[Stored]) -> "pd.DataFrame":
    import pandas as pd

    runs, facts, records = [], [], []
    for run, status, record in stored:
        runs.append(run)
        records.append(shown(run, record))
        facts.append(
            {name: printable(run[key], keep="\t\n\r") for name, key in _LABELS.items()}
            | {"measure": record.info["measure"], "status": status}
            | {name: run[name] for name in ("seed", "optimal_value", "uniform_value", "mdp")}
            | {"params": json.dumps(run["params"]), "seconds_per_episode": record.info["seconds"] / (record.done or 1)}
        )
    if not records:
        return pd.DataFrame(columns=RESULTS)
    settings = pd.DataFrame(tidy_columns(runs, Store(Path(folder).expanduser())))
    frame = (
        pd.DataFrame(facts).join(settings).iloc[np.repeat(np.arange(len(facts)), [len(r.episodes) for r in records])]
    )
    episode, rows = np.concatenate([r.episodes for r in records]), np.concatenate([r.rows for r in records])
    regret = np.concatenate([r.regret for r in records])
    returns = rows[:, REWARD] / np.where(episode > 0, episode, np.nan)
    frame = frame.assign(episode=episode, regret=regret, gap_regret=rows[:, GAP], mean_return=returns)
    for name in (metrics := metric_columns(dict.fromkeys(name for run in runs for name in run.get("shown", ())))):
        frame[name] = np.concatenate([r.metrics.get(name, np.full(len(r.episodes), np.nan)) for r in records])
    frame = frame[[*RESULTS, *metrics, *in_order(settings.columns)]].reset_index(drop=True)
    frame.attrs["series"] = list(dict.fromkeys((f["agent"], f["preset"]) for f in facts))  # fixes the colours
    return frame

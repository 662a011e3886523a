"""What a report is made from: studies' folders and frames, and what only a folder knows."""

import json
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regretlab._base import RegretlabError, RegretlabWarning, check_choice
from regretlab._report.page import Page
from regretlab._study import Store, Stored, as_list, results_frame, stored_runs
from regretlab._theory import BOUNDS, NotApplicable, plot_bound
from regretlab.mdp import MODEL_DIGITS

if TYPE_CHECKING:
    import pandas as pd


def with_bounds(draw: Callable[..., Any], results: Any, names: Sequence[str]) -> Callable[..., Any]:
    """`draw`, followed by each bound that applies to the panel's MDPs, if a study in `results` holds them."""
    names = [check_choice("bound", name, BOUNDS) for name in names]
    stores = {
        run["mdp"][:MODEL_DIGITS]: (store, run["mdp"])
        for store in map(Store, folders_of(results) if names else ())
        for run in store.read_manifest()
    }

    def draw_all(rows: "pd.DataFrame", ax: Any) -> Any:
        draw(rows, ax)
        met = dict.fromkeys(str(mdp)[:MODEL_DIGITS] for mdp in rows["mdp"].dropna().unique()) if "mdp" in rows else {}
        mdps = [Store.mdp(*stores[each]) for each in met] if stores.keys() >= met.keys() else []
        for name in names:
            try:
                if not mdps:
                    raise NotApplicable(f"{name} needs the MDP, which no study's folder in this report holds.")
                plot_bound(name, mdps, rows["episode"].max(), ax)
            except NotApplicable as error:
                warnings.warn(f"{rows['env'].iloc[0]}: {error}", RegretlabWarning, stacklevel=2)
        return ax

    return draw_all


def folders_of(results: Any) -> list[Path]:
    return [Path(part).expanduser() for part in as_list(results) if isinstance(part, str | os.PathLike)]


def joined(results: Any) -> tuple["pd.DataFrame", list[Stored]]:
    """One frame, and the runs of the folders."""
    import pandas as pd

    from regretlab._plots import completed

    frames, stored = [], []
    for part in as_list(results):
        if isinstance(part, str | os.PathLike):
            stored += (own := list(stored_runs(part)))
            frames.append(results_frame(part, own))
        else:
            frames.append(completed(part))
    if not frames:
        raise RegretlabError("There are no results.")
    return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True), stored


def provenance(page: Page, stored: list[Stored]) -> None:
    settings: dict[tuple[str, ...], dict[str, None]] = {}
    versions: dict[str, None] = {}
    for run, _, record in stored:
        params = ", ".join(f"{name}={json.dumps(value)}" for name, value in run["params"].items())
        settings.setdefault((run["label"], run["agent"], params), {})[run["env"]] = None
        versions |= {", ".join(f"{k} {v}" for k, v in each.items()): None for each in record.info.get("versions", ())}
    page.text("Computed with " + "; and with ".join(versions) + ".", "Settings")
    count = len({env for envs in settings.values() for env in envs})
    rows = [[*key, "all" if len(envs) == count > 1 else "; ".join(envs)] for key, envs in settings.items()]
    page.show([["Label", "Agent", "Resolved parameters", "On"], *rows], fold="Each agent's parameters")

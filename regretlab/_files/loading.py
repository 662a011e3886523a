"""`load_mdp`, which hands a file to the reader of its kind."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from regretlab._base import RegretlabError, RegretlabWarning, check_choice, check_count, check_flag, check_real
from regretlab._files import own
from regretlab._files.arrays import from_arrays
from regretlab._files.assemble import assemble
from regretlab._files.containers import open_file
from regretlab._files.request import Request, split_keys
from regretlab._files.rewards import LAYOUTS
from regretlab._files.table import from_table
from regretlab.mdp import MDP


def load_mdp(
    path: str | os.PathLike[str] | Mapping[str, Any],
    horizon: int | None = None,
    start: Any = None,
    keys: Mapping[str, str | Sequence[str]] | None = None,
    axes: str | None = None,
    *,
    model: int | str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    reward_range: tuple[float, float] | None = None,
    terminal_pays: bool | None = None,
    reward_on: str | None = None,
    final_reward: Any = None,
    discount: float | None = None,
) -> MDP:
    """Read an MDP from a table (CSV, TSV or .xlsx), named arrays (.npz, .mat or JSON), or a file of `save_mdp`.

    An action is illegal in a state where it has no outcomes or pays -inf. A state with no outcomes absorbs and pays 0.
    Where a file could mean two things, a warning names the option that settles it. Nothing is ever unpickled.
    docs/mdps.md has the formats and their rules.

    Args:
        path: the file, which may be gzipped; or a dict such as {"P": P, "R": R}, of arrays or of dicts by (s, a).
        horizon: H, the number of steps in an episode, if the file does not give it.
        start: a state's name or id in the file, or a distribution. By default the file's, else its first state.
        keys: the file's own names for "P", "mu", "p0", "terminal", "legal" and "final_reward", or for a table's
            "state", "action", "next_state", "probability", "reward" and "step". "ignore" takes a name,
            or a list of names, to pass over without a warning.
        axes: "sas" for P as (S, A, S), "ass" for (A, S, S), "ssa" for (S, S, A). Needed when S = A.
        model: which `idoutcome` to read from a table that holds several models.
        sheet: the name of the sheet to read, if a workbook has tables on several.
        decimal: "." or ",": a table's decimal mark. Needed if a number such as 1,250 could be read both ways.
        reward_range: the bounds that agents are told. By default the smallest range that holds 0, 1
            and every reward in the file.
        terminal_pays: for arrays. If true, a terminal state pays its reward for one step and leads to an
            added end state. Otherwise it absorbs and pays 0.
        reward_on: for arrays, what the rewards are indexed by. One reward a state is paid on "departure" (by
            default) or on "arrival". A table has the axes "sa", "as", "ss" (state, next state), "sas", "ass",
            "ssa" or "hsa" (step, state, action).
        final_reward: paid after the last step, by the state that it led to: a list, a dict by state, or 0
            for none. By default the file's `final_reward`, `terminal_reward` or `h`.
        discount: step h's rewards are multiplied by `discount**h`, and the final reward by `discount**H`.
            A file's own discount is never applied unasked.
    """
    if not isinstance(path, str | os.PathLike | Mapping):
        raise RegretlabError(f"path must be a file's path or a dict of arrays, not {type(path).__name__}.")
    roles, ignore = split_keys({} if keys is None else keys)
    request = Request(
        horizon=None if horizon is None else check_count("horizon", horizon),
        start=start,
        keys=roles,
        ignore=ignore,
        axes=None if axes is None else check_choice("axes", axes, ("sas", "ass", "ssa")),
        model=model,
        sheet=sheet,
        decimal=None if decimal is None else check_choice("decimal mark", decimal, ".,"),
        reward_range=reward_range,
        terminal_pays=None if terminal_pays is None else check_flag("terminal_pays", terminal_pays),
        reward_on=None if reward_on is None else check_choice("reward_on", reward_on, LAYOUTS),
        final_reward=final_reward,
        discount=None if discount is None else check_real("discount", discount, 0, 1),
    )
    source = "the arrays" if isinstance(path, Mapping) else os.fspath(path)
    try:
        mdp = assemble(from_arrays(path, request), request) if isinstance(path, Mapping) else _read(source, request)
    except RegretlabError as error:
        raise RegretlabError(f"{source}: {error}") from None
    for message in request.warnings:
        warnings.warn(f"{source}: {message}", RegretlabWarning, stacklevel=2)
    return mdp


def _read(path: str, request: Request) -> MDP:
    with open_file(Path(path).expanduser()) as content:
        if isinstance(content, Mapping) and own.MARK in content:
            return own.read(content, request)
        listing = from_arrays(content, request) if isinstance(content, Mapping) else from_table(content, request)
    del content  # parsed JSON is several times the size of its MDP
    return assemble(listing, request)

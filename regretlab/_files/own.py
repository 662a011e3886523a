"""regretlab's own format: the arguments of `MDP.from_outcomes`, in an .npz or JSON file.

Version 1 has "regretlab_mdp" (the version), the outcome columns, "mu" unless there is a "reward"
column, "horizon", "p0", "rewards", "reward_range", and if there are any "spread" and the names.
Version 2 may add "legal", "source" and observations: "observation_space", "observation_parts" (each
part's name and dtype; both are JSON text) and the parts, as "observations.0" and so on. There, "partial"
says that the model was explored only from its start and up to its horizon.
An MDP that has none of these is written as version 1, which every release reads.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from regretlab._base import RegretlabError, check_version, reading, replacing, require, unknown
from regretlab._files.request import Request
from regretlab.mdp import MDP, as_partial, check_mdp, is_partial, legal_of, observations_of, tables_of

MARK, VERSION = "regretlab_mdp", 2
_REQUIRED = ("state", "action", "next_state", "probability", "horizon", "p0", "rewards", "reward_range")
_OPTIONAL = ("step", "reward", "mu", "spread", "state_names", "action_names", "legal", "source", "observation_space")


def save_mdp(mdp: MDP, path: str | os.PathLike[str]) -> None:
    """Write an MDP to a file, from which `load_mdp` restores it exactly.

    Args:
        mdp: the model.
        path: the file, which ends in .npz (compact) or .json (readable). One that exists is replaced.
    """
    fields: dict[str, Any] = {MARK: 1, "horizon": check_mdp(mdp).horizon, "rewards": mdp.rewards}
    fields |= {"reward_range": mdp.reward_range, "p0": mdp.p0, **mdp.outcomes()}
    if "reward" not in fields:
        fields["mu"] = _as_given(tables_of(mdp).mu)
    if mdp.rewards in ("two-point", "gaussian"):
        fields["spread"] = _as_given(tables_of(mdp).spread)
    fields |= {name: getattr(mdp, name) for name in ("state_names", "action_names") if getattr(mdp, name)}
    if later := _since_version_2(mdp):
        fields |= {MARK: VERSION, **later}
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".npz", ".json"):
        raise RegretlabError(f"{path} must end in .npz or .json. For a table, see mdp.outcomes().")
    if path.suffix.lower() == ".json":  # as text twice over, and one field as Python's numbers too
        sizes = [len(v) if isinstance(v, tuple) else np.size(v) for v in fields.values()]
        require(40 * sum(sizes) + 80 * max(sizes), "Writing this MDP as JSON")
    with replacing(path) as file:
        if path.suffix.lower() == ".npz":
            np.savez_compressed(file, **fields)
        else:
            lines = (f'"{name}": {json.dumps(np.asarray(value).tolist())}' for name, value in fields.items())
            file.write(("{\n" + ",\n".join(lines) + "\n}\n").encode())


def _as_given(table: np.ndarray) -> np.ndarray:
    """Without the step axis, if all steps are alike."""
    return table[0] if len(table) == 1 else table


def _since_version_2(mdp: MDP) -> dict[str, Any]:
    fields: dict[str, Any] = {} if mdp.source is None else {"source": mdp.source}
    if is_partial(mdp):
        fields["partial"] = True
    if (legal := legal_of(mdp)) is not None:
        fields["legal"] = _as_given(legal)
    if (seen := observations_of(mdp)) is not None:
        fields["observation_space"] = seen.text
        fields["observation_parts"] = json.dumps([[name, array.dtype.str] for name, array in seen.parts.items()])
        fields |= {f"observations.{j}": array for j, array in enumerate(seen.parts.values())}
    return fields


def _take_observations(fields: dict[str, Any]) -> dict[str, np.ndarray] | None:
    if "observation_parts" not in fields:
        return None
    parts = {}
    with reading("The field 'observation_parts'"):
        for j, (name, dtype) in enumerate(json.loads(fields.pop("observation_parts"))):
            if (part := fields.pop(f"observations.{j}", None)) is None:
                raise RegretlabError(f"The field 'observations.{j}' is missing.")
            try:
                parts[name] = np.asarray(part, str if np.dtype(dtype).kind == "U" else dtype)
            except (ValueError, OverflowError):
                raise RegretlabError(f"The field 'observations.{j}' is no array of {np.dtype(dtype)}.") from None
    return parts


def read(content: Mapping[str, Any], request: Request) -> MDP:
    kind = "a file from save_mdp, which holds a finished MDP"
    request.refuse(kind, "keys", "axes", "model", "sheet", "decimal")
    request.refuse(kind, "terminal_pays", "reward_on", "final_reward", "discount")
    fields = {name: v.item() if isinstance(v, np.ndarray) and v.ndim == 0 else v for name, v in content.items()}
    check_version("The file", fields.pop(MARK), VERSION)
    observations, partial = _take_observations(fields), fields.pop("partial", False)
    for name in fields:
        if name not in _REQUIRED + _OPTIONAL:
            raise unknown("field", name, _REQUIRED + _OPTIONAL)
    if missing := [name for name in _REQUIRED if fields.get(name) is None]:
        raise RegretlabError(f"The field {missing[0]!r} is missing.")
    fields["observations"] = observations
    mdp = MDP.from_outcomes(**fields)
    changes: dict[str, Any] = {"horizon": request.horizon, "reward_range": request.reward_range}
    changes["p0"] = request.start_among(list(mdp.state_names or ()))
    changes = {name: value for name, value in changes.items() if value is not None}
    if (
        request.reward_range is not None
        and mdp.rewards == "bernoulli"
        and tuple(request.reward_range) != mdp.reward_range
    ):
        raise RegretlabError("Bernoulli rewards pay the ends of reward_range, so another range is another MDP.")
    changed = MDP.from_outcomes(**fields | changes) if changes else mdp
    if partial and (changed.horizon != mdp.horizon or not np.array_equal(changed.p0, mdp.p0)):
        raise RegretlabError(
            f"This MDP was explored for {mdp.horizon} steps from its own start, and holds only what that reached. "
            "For another horizon or start, build it again with tabulate or MDP.from_function."
        )
    return as_partial(changed) if partial else changed

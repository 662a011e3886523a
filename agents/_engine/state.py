"""What an agent has learned, by meaning: the arrays of a saved agent or a checkpoint, format version 2.

T is 1 if counts are pooled, else H. Rewards and values are for rewards mapped to [0, 1].

    episodes, planned, rng                   episodes finished; whether Python asked for a plan; its generator
    visits, reward_sum, reward_squares       (T, S, A)
    transitions                              rows of (t, s, a, s_next, count); in the order of t
    Q, policy, carried.NAME                  the latest plan: (H, S, A), (H, S) and (H + 1, S)
    memory.NAME, total.NAME, arrivals        if the formula has them: (T, S, A), (1,) and (H + 1, S)
    samples.NAME                             posterior samples, if they outlive an episode: `means`, `pseudo` and
                                             `inv_total` (T, J, S, A), and `transitions`, a row for each of those above.
                                             A weight times its `inv_total` is a probability.

Whatever can be computed from these is not stored, so the engine's tables may change freely.
"""

from collections.abc import Mapping

import numpy as np

from regretlab._base import RegretlabError, restore
from regretlab._native import Struct
from regretlab.agents._engine.formula import Formula
from regretlab.agents._engine.model import MAX_COUNT, by_state
from regretlab.agents._engine.transitions import fill, listing

Arrays = dict[str, np.ndarray]
_SAMPLES = ("means", "pseudo", "inv_total")


def _samples_by_state(m: Struct, samples: np.ndarray) -> np.ndarray:
    """A view of (T, pairs, J) as (T, J, S, A)."""
    return by_state(m, samples.swapaxes(1, 2))


def _kept_samples(x: Struct) -> int:
    return int(x.ensemble.samples) if hasattr(x, "ensemble") and not x.ensemble.afresh else 0


def _views(x: Struct, f: Formula) -> Arrays:
    """The parts of the state that the tables hold as they are, but for their order and padding."""
    m = x.model
    by_pair = {"visits": m.n, "reward_sum": m.r_sum, "reward_squares": m.r_squares, "Q": m.Q}
    by_pair |= {f"memory.{name}": getattr(x, f"memory_{name}") for name in f.memory}
    by_step = {"policy": m.actions} | {f"carried.{name}": getattr(x, f"values_{name}") for name in f.carry}
    by_step |= {"arrivals": x.arrivals} if hasattr(x, "arrivals") else {}
    views = {"episodes": m.finished, "planned": m.planned, "rng": m.rng.state}
    views |= {f"total.{name}": getattr(x, f"total_{name}") for name in f.totals}
    if J := _kept_samples(x):
        by_pair["samples.drawn_at"] = x.ensemble.drawn_at
        views["samples.means"] = _samples_by_state(m, x.ensemble.means)[:, :J]
    return views | {k: by_state(m, v) for k, v in by_pair.items()} | {k: v[:, : m.S] for k, v in by_step.items()}


def _as_rows(m: Struct, t: np.ndarray, i: np.ndarray, y: np.ndarray, count: np.ndarray) -> np.ndarray:
    return np.stack([t, i % m.stride, i // m.stride, y, count], axis=1, dtype=np.int32, casting="unsafe")


def transitions(m: Struct) -> np.ndarray:
    """Rows of (t, s, a, s_next, count), in the order of t."""
    return _as_rows(m, *listing(m)[:4])


def read(x: Struct, formula: Formula) -> Arrays:
    m = x.model
    stored, (*listed, notes) = {name: view.copy() for name, view in _views(x, formula).items()}, listing(m)
    stored["transitions"] = _as_rows(m, *listed)
    if J := _kept_samples(x):
        t, s, a = stored["transitions"].T[:3]
        stored["samples.transitions"] = draws = m.seen.draws[notes.astype(np.int64), :J]
        stored["samples.inv_total"], stored["samples.pseudo"] = _, rest = np.ones((2, *stored["samples.means"].shape))
        np.subtract.at(np.moveaxis(rest, 1, -1), (t, s, a), draws)
    return stored


def write(x: Struct, formula: Formula, stored: Mapping[str, np.ndarray]) -> None:
    """Fill a new agent's tables. Kernels check no bounds, so whatever would send one astray is refused."""
    m = x.model
    restore(_views(x, formula), stored)
    sums = np.isfinite(m.r_sum).all() and np.isfinite(m.r_squares).all()
    _check("visits", sums and ((m.n >= 0) & (m.n <= MAX_COUNT)).all())
    _check("policy", ((m.actions >= 0) & (m.actions < m.A)).all())
    _check("rng", m.rng.state.any())
    divisor = np.maximum(m.n + m.phantom, 1)
    m.inv_n[:], m.r_hat[:] = 1 / divisor, m.r_sum / divisor
    np.sqrt(m.inv_n, out=m.inv_root_n)
    _count_transitions(m, rows := stored.get("transitions", np.zeros(0)))
    if J := _kept_samples(x):
        draws, inv_total = np.empty((len(rows), J)), np.empty((len(m.n), J, m.S, m.A))
        restore({"samples.transitions": draws, "samples.inv_total": inv_total}, stored)
        _check("samples", all(np.isfinite(v).all() for k, v in stored.items() if k.startswith("samples.")))
        t, s, a = rows.T[:3]
        m.seen.draws[: len(rows), :J] = draws * inv_total[t, :, s, a]


def _check(name: str, is_sound: np.bool_ | bool) -> None:
    if not is_sound:
        raise RegretlabError(f"The stored array {name!r} is damaged.")


def _count_transitions(m: Struct, rows: np.ndarray) -> None:
    _check("transitions", rows.dtype == np.int32 and rows.shape[1:] == (5,) and (m.counted or not len(rows)))
    _check("transitions", ((rows >= (0, 0, 0, 0, 1)) & (rows < (len(m.n), m.S, m.A, m.S, MAX_COUNT + 1))).all())
    t, s, a, y, count = rows.astype(np.int64).T
    i = a * m.stride + s
    _check("transitions", (np.diff(t) >= 0).all() and len(np.unique((t * m.pairs + i) * m.S + y)) == len(rows))
    fill(m, t, i, y, count)


def upgraded(x: Struct, stored: Mapping[str, np.ndarray]) -> Mapping[str, np.ndarray]:
    """Version 1 held a copy of every table, padded and named as in memory."""
    if not any(name.startswith("model.") for name in stored):
        return stored
    try:
        return _from_version_1(x.model, _kept_samples(x), stored)
    except (LookupError, ValueError) as error:
        raise RegretlabError(
            f"The stored arrays are damaged: one is missing or has the wrong shape ({error})."
        ) from None


def _in_use(model: Arrays) -> tuple[np.ndarray, ...]:
    """The tables t and entries e of a model's lists."""
    entries = np.arange(model["seen_pair"].shape[1])
    return np.nonzero((entries > 0) & (entries < model["seen"][:, None]))


def _listed_in_version_1(model: Arrays) -> tuple[np.ndarray, ...]:
    if model["counts"].size > 1:
        t, y, i = at = np.nonzero(model["counts"])
        return t, i, y, model["counts"][at]
    at = _in_use(model)
    return at[0], *(model[name][at] for name in ("seen_pair", "seen_state", "seen_count"))


def _from_version_1(m: Struct, J: int, old: Mapping[str, np.ndarray]) -> Arrays:
    model = {name.removeprefix("model."): array for name, array in old.items()}
    by_pair = {
        "visits": model["n"],
        "reward_sum": model["r_sum"],
        "reward_squares": model["r_squares"],
        "Q": model["Q"],
    }
    by_step = {"policy": model["actions"]} | {
        new: old[k] for k, new in (("bounds.W", "carried.lower"), ("arrivals", "arrivals")) if k in old
    }
    new = {"episodes": model["finished"], "planned": model["planned"], "rng": model["rng.state"]}
    new["transitions"] = _as_rows(m, *_listed_in_version_1(model))
    if "V_sum" in old and old["V_sum"].shape == m.Q.shape:  # ucb-q-bernstein
        by_pair |= {f"memory.{name}": old[name] for name in ("V_sum", "V_squares", "beta")}
    if "wins" in old:  # ts-beta
        by_pair["memory.wins"] = old["wins"][None]
    if "first" in old:  # recommended
        by_pair |= {"memory.first_r": (old["first"][0] - m.low) / m.span, "memory.first_next": old["first"][1]}
        totals = np.r_[old["varied"], old["repeated"], old["totals"]]
        names = ("r_varied", "next_varied", "repeated", "r_total", "steps")
        new |= {f"total.{name}": total[None] for name, total in zip(names, totals, strict=True)}
    if J:  # bayes-ucbvi
        by_pair["samples.drawn_at"] = old["drawn_at"]
        new |= {f"samples.{name}": _samples_by_state(m, old[name])[:, :J] for name in _SAMPLES}
        new["samples.transitions"] = model["seen_draws"][_in_use(model)][:, :J]
    return new | {k: by_state(m, v) for k, v in by_pair.items()} | {k: v[:, : m.S] for k, v in by_step.items()}

"""The loops around an agent's formulas. They are written as text, with only the lines that the formulas need.

In that text x is the agent's struct, m its model, h the step, and (t, i) the place of a pair, or of a block of pairs.
`print(agent._machine.kernels.text)` shows it.
"""

import collections
import functools
import hashlib
import math
import textwrap
from collections.abc import Iterable
from typing import Any

from regretlab._base import RegretlabError
from regretlab._native import blocks, checked_kernel, invoke, jitted, kernel, normal, source_hashes, uniform
from regretlab.agents._engine import expectations, induction, model, noise, posterior
from regretlab.agents._engine.formula import HOOKS, Formula, check_reads
from regretlab.agents._parameters import is_built_in

# What each formula may read of its `x`, and where that comes from.
_SIZES = {"H": "m.H", "S": "m.S", "A": "m.A"}
_CLOCK = {"h": "h", "steps_left": "m.H - h", "episode": "episode"}
_PAIR = _SIZES | {name: f"m.{name}[t, i]" for name in ("n", "inv_n", "inv_root_n", "r_hat", "r_sum")}
_PAIR |= {"r_variance": "induction.reward_variance(m, t, i)"}
_ENTRY = _PAIR | _CLOCK | {"s": "s", "a": "a", "Q": "m.Q[h, i]"}
_STEP = _ENTRY | {"r": "(r - m.low) / m.span", "s_next": "s_next", "u": "uniform(m.rng)"}
_STATE = _SIZES | _CLOCK | {"V": "m.V[h, i]", "arrivals": "x.arrivals[h, i]"}
DRAWN = {"z": "x.z[h, i]", "pooled_z": "x.pooled_z[t, i]", "shared_z": "shared_z", "sampled_r": "x.means.out[i]"}
DRAWN |= {"sampled_next_value": "x.rows.PV[i]", "sampled_Q": "x.ensemble.Q[i]"}
_OVER_STATES = ("all_max", "all_mean", "all_variance")
_STATE_N = "state_n = model.state_visits(m, t, {})"
_TOGETHER = 4  # sums in one pass over the counts

_PLAN = """
def plan(x):
    m = x.model
    episode = m.finished[0] + 1
    {before}
    {steps}
        t = h * m.per_step
        {prepare}
        {backup}
        induction.fill_illegal(m, h, -inf)
        induction.greedy(m, h)
        {after}
"""
_OBSERVE = """
def observe(x, h, s, a, r, s_next):
    m = x.model
    episode = m.finished[0] + 1
    model.record(m, h, s, a, r, s_next)
    t, i = model.locate(m, h, s, a)
    {before}
    {learn}
    {visit}
"""
_REVISIT = """
def revisit(x):
    m = x.model
    {before}
    for t in range(len(m.n)):
        for i in range(m.pairs):
            {visit}
"""


def _loop(header: str, *lines: str) -> list[str]:
    return [header, *(f"    {line}" for line in lines)] if lines else []


def _part(name: str, step: str = "") -> str:
    return f"invoke(x.{name}.call[0], (x.{name}, {step}))"


def _filled(template: str, **parts: Iterable[str]) -> str:
    lines = []
    for line in template.splitlines():
        is_slot = line.strip().startswith("{")
        indent = line[: len(line) - len(line.lstrip())]
        lines += [textwrap.indent(part, indent) for part in parts[line.strip(" {}")]] if is_slot else [line]
    return "\n".join(lines) + "\n"


class Kernels:
    """The kernels of one formula.

    Attributes:
        plans: a kernel that works on lanes, if the formula might allow that, and one that works entry by entry.
        observe: None if counting a step is enough.
        revisit: fills the `per_pair` tables from the counts; None if there are none.
        fields: all that the formulas read of their `x`.
        sums: the tables that hold expectations at one step, and the `terms` that are summed for them.
        maxima: the carried values whose largest over the actions is read.
    """

    def __init__(self, formula: Formula) -> None:
        self._formula, self._functions = formula, dict(formula.functions)
        self._is_checked = bool(formula.digest)
        self._tuples: dict[str, list[str]] = {}
        self._moments = self._moments_on_offer()
        self._read = {hook: self._fields_read(hook) for hook in self._functions}
        self.fields = {name for names in self._read.values() for name in names}
        self._reads_place = bool({"s", "a"} & self._read.get("backup", {}).keys())
        self.sums = [
            name for name in self._moments if any(f"x.sum_{name}[" in e for e in self._read.get("backup", {}).values())
        ]
        self.maxima = [name for name in formula.carry if f"max_{name}" in self.fields]
        self.terms = [name for name in self.sums if self._moments[name][1]]

        texts = {}
        if "backup" in self._functions:
            if not (formula.is_rule or self._reads_place):
                texts["plan_on_lanes"] = self._plan(lanes=True)
            texts["plan"] = self._plan(lanes=False)
        visit = self._call("visit", [f"x.per_pair_{name}[t, i]" for name in formula.per_pair])
        after_step = revisit = visit
        if "state_n" in self.fields:  # a step then changes what every action of its state has
            after_step = [_STATE_N.format("s"), *_loop("for i in range(s, m.A * m.stride, m.stride):", *visit)]
            revisit = [_STATE_N.format("i % m.stride"), *visit]
        if visit or "learn" in self._functions or "arrivals" in self.fields:
            texts["observe"] = _filled(_OBSERVE, before=self._before(), learn=self._learn(), visit=after_step)
        if visit:
            texts["revisit"] = _filled(_REVISIT, before=self._before(), visit=revisit)
        self.text = "".join(texts.values())
        made = self._define(texts)
        self.plans = [made[name] for name in made if name.startswith("plan")]
        self.observe, self.revisit = made.get("observe"), made.get("revisit")

    def _moments_on_offer(self) -> dict[str, tuple[str, str]]:
        """Each expectation's row over the next states, and the entries of that row if it must first be computed."""
        f, moments = self._formula, {}
        for name in ("value", *f.carry, *f.per_state):
            values = "m.V" if name == "value" else f"x.values_{name}"
            moments[name] = moments[f"{name}_propagated"] = f"{values}[h + 1]", ""
            moments[f"{name}_square"] = f"x.term_{name}_square", f"{values}[h + 1, i] * {values}[h + 1, i]"
        if "lower" in f.carry:
            apart = "(m.V[h + 1, i] - x.values_lower[h + 1, i])"
            moments["spread"] = "x.term_spread", f"{apart} * {apart}"
        return moments

    def _vocabulary(self, hook: str) -> dict[str, str]:
        f = self._formula
        if hook == "learn":
            return _STEP | ({"next_value": "induction.best_value(m, h + 1, s_next)"} if f.learns_Q else {})
        if hook == "value":
            return _STATE | {f"max_{name}": f"x.highest_{name}[i]" for name in f.carry}
        if hook == "visit":
            return _PAIR | {"state_n": "state_n"}
        if hook == "posterior":
            return _PAIR
        fields = _ENTRY | DRAWN | {name: name for name in _OVER_STATES}
        fields |= {name: f"max({fields[name]}, x.z_floor)" for name in ("z", "pooled_z") if f.floored}
        fields |= {f"next_{name}": f"x.sum_{name}[i]" for name in self._moments}
        for name in ("value", *f.carry, *f.per_state):
            fields[f"next_{name}_variance"] = f"max(x.sum_{name}_square[i] - x.sum_{name}[i] * x.sum_{name}[i], 0.0)"
        return fields | {"next_variance": fields["next_value_variance"], "next_square": fields["next_value_square"]}

    def _fields_read(self, hook: str) -> dict[str, str]:
        vocabulary = self._vocabulary(hook)
        names = check_reads(self._functions[hook], 0, f"field of x in {hook}", vocabulary)
        if "sampled_r" in names and "posterior" not in self._functions:
            raise RegretlabError(
                "x.sampled_r is a draw from Beta(a, b), so the agent needs posterior(x, own, c) -> a, b."
            )
        return {name: source for name, source in vocabulary.items() if name in names}

    def _tuple(self, name: str, fields: dict[str, str]) -> str:
        self._tuples[name] = list(fields)
        return f"{name}({', '.join(fields.values())})" if fields else "None"

    def _call(self, hook: str, targets: list[str]) -> list[str]:
        """The line that stores what a formula returns, if the agent has that formula."""
        if hook not in self._functions:
            return []
        f, arguments = self._formula, [self._tuple(f"{hook}_x", self._read[hook])]
        if "own" in HOOKS[hook]:
            own = {name: f"x.per_pair_{name}[t, i]" for name in f.per_pair}
            own |= {name: f"x.memory_{name}[t, i]" for name in f.memory} | {name: f"total_{name}" for name in f.totals}
            check_reads(self._functions[hook], 1, f"field of own in {hook}", own)
            arguments.append(self._tuple("own", own))
        return [f"{', '.join(targets)} = {hook}({', '.join(arguments)}, c)"]

    def _before(self) -> list[str]:
        """Values that are loaded once, so that whatever depends on them alone leaves the loops."""
        f = self._formula
        constants = self._tuple(
            "constants", _SIZES | {name: f"x.c_{name}" + " != 0" * (name in f.flags) for name in f.constants}
        )
        return [f"c = {constants}", *(f"total_{name} = x.total_{name}[0]" for name in f.totals)]

    def _learn(self) -> list[str]:
        f = self._formula
        kept = [*(f"x.memory_{name}[t, i]" for name in f.memory), *(f"x.total_{name}[0]" for name in f.totals)]
        lines = self._call("learn", ["m.Q[h, i]"] * f.learns_Q + kept)
        if f.learns_Q and self._is_checked:
            lines += _loop("if not abs(m.Q[h, i]) < induction.LARGEST:", "raise RegretlabError(induction.NOT_FINITE)")
        return lines + ["x.arrivals[h + 1, s_next] += 1.0"] * ("arrivals" in self.fields)

    def _plan(self, lanes: bool) -> str:
        f, states = self._formula, "for i in blocks(0, len(m.is_state)):"

        # LLVM vectorises most formulas that branch, unless it knows the count: it then unrolls a short loop instead.
        pairs = "for i in blocks(0, m.pairs):" if lanes else "for i in range(int(x.pairs)):"
        before = self._before()
        before += [_part(f"draw_{z}") for z in ("z", "pooled_z") if z in self.fields]
        before += ["noise.pass_over(m.rng, x.unread_z)"] * (f.is_rule and "z" not in self.fields)
        before += ["x.shared_z[0] = shared_z = normal(m.rng)"] * (f.is_rule or "shared_z" in self.fields)

        prepare = _loop(states, *(f"x.term_{name}[i] = {self._moments[name][1]}" for name in self.terms))
        plain = [name for name in self.sums if not name.endswith("_propagated")]
        for group in (plain[j : j + _TOGETHER] for j in range(0, len(plain), _TOGETHER)):
            rows, sums = "".join(f"{self._moments[n][0]}, " for n in group), "".join(f"x.sum_{n}, " for n in group)
            prepare.append(f"expectations.expect(m, h, ({rows}), ({sums}))")
        prepare += [
            f"expectations.propagate(m, h, {self._moments[n][0]}, x.sum_{n})" for n in self.sums if n not in plain
        ]
        if self.fields & {*_OVER_STATES}:
            prepare.append(f"{', '.join(_OVER_STATES)} = induction.over_states(m, m.V[h + 1])")
        if "sampled_r" in self.fields:
            shapes = _loop(pairs, *self._call("posterior", ["x.means.shapes[0, i]", "x.means.shapes[1, i]"]))
            shapes += ["posteriors.check_shapes(m, x.means.shapes)"] * self._is_checked
            prepare += _loop("if m.per_step or h == m.H - 1:", *shapes, _part("means"))
        prepare += [_part("rows", "h")] * ("sampled_next_value" in self.fields)
        prepare += [_part("ensemble", "h")] * ("sampled_Q" in self.fields)

        backup = self._call("backup", ["m.Q[h, i]", *(f"x.by_pair_{name}[i]" for name in f.carry)])
        if self._reads_place:  # so the padding, which has no state and action, must be left out
            backup = _loop("for a in range(m.A):", *_loop("for s in range(m.S):", "i = a * m.stride + s", *backup))
        else:
            backup = _loop(pairs, *backup)
        after = [f"induction.chosen(m, h, x.by_pair_{name}, x.values_{name}[h])" for name in f.carry]
        after += [f"induction.highest(m, h, x.by_pair_{name}, x.highest_{name})" for name in self.maxima]
        value = self._call("value", ["m.V[h, i]", *(f"x.values_{name}[h, i]" for name in f.per_state)])
        after += _loop(states if lanes else "for i in range(m.S):", *value)
        if self._is_checked:
            backup.append("induction.check_row(m, h)")
            after += [f"induction.check_states(m, x.values_{name}[h])" for name in f.carry + f.per_state]
        # For a bandit, the compiler must see that there is one step, or its set-up for the loop outweighs the step.
        steps = [f"for h in range({0 if f.is_bandit else 'm.H - 1'}, -1, -1):"]
        return _filled(_PLAN, before=before, steps=steps, prepare=prepare, backup=backup, after=after)

    def _define(self, texts: dict[str, str]) -> dict[str, Any]:
        """Numba knows code and types by their names, so each name holds a hash of all that is behind it."""
        sources = [(each.__qualname__, source_hashes(each.__module__)) for each in self._functions.values()]
        mark = hashlib.sha256(repr((texts, self._tuples, sources, self._formula.digest)).encode()).hexdigest()[:16]
        home = "formula" if self._is_checked else __name__  # only our own kernels are kept on disk
        space: dict[str, Any] = _NAMES | {"__name__": home}
        space |= {name: collections.namedtuple(f"{name}_{mark}", fields) for name, fields in self._tuples.items()}
        space |= {
            hook: jitted(each, kernel if is_built_in(each) else checked_kernel)
            for hook, each in self._functions.items()
        }
        made = {}
        for name, text in texts.items():
            exec(text, space, defined := dict[str, Any]())
            (function,) = defined.values()
            function.__name__ = function.__qualname__ = f"{name}_{mark}"
            made[name] = kernel(function)
        return made


_NAMES: dict[str, Any] = {"expectations": expectations, "induction": induction, "model": model, "noise": noise}
_NAMES |= {"blocks": blocks, "invoke": invoke, "posteriors": posterior, "normal": normal, "uniform": uniform}
_NAMES |= {"RegretlabError": RegretlabError, "inf": math.inf}
kernels_of = functools.cache(Kernels)

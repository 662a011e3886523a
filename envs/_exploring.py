"""Trying every action in every state at every step at which it can be reached.

A node is a key together with all else that can be seen of the environment. Nodes that share a key at some step
must behave alike, or the key is not Markov. A node that comes back at a later step is not played again: if the
environment counted steps, it would be another node.
"""

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretlab._base import RegretlabError, check_size, require
from regretlab.envs._dice import HIGH, LOW
from regretlab.envs._subject import Move, Path, Subject
from regretlab.mdp import END, name_of, parts_of

Row = tuple[Move | None, ...]  # for each action; None if it is illegal
_SPARE_STEPS = 20_000  # for nodes whose key already has one, beyond A of them for each key and step
_REPLAYS = 20


@dataclass(eq=False, slots=True)
class _Node:
    state: str
    hidden: dict[tuple[Any, ...], Any]
    saved: Any
    row: Row = ()
    children: Sequence[tuple[int, "_Node"]] = ()


class Exploration:
    """The search, and what it has found.

    Attributes:
        starts: the state of each seed.
        steps: for each step, the row of each state that can be reached then, and a path to it.
        shown: each state's observation, in the order of discovery.
        varying: if a state has several observations, the evidence.
        sampled: the attributes that took too many values for all to be tried.
        played: how many actions were tried.
        draws: whether any of them drew a random number.
    """

    def __init__(self, subject: Subject, max_states: int) -> None:
        self._subject, self._max_states = subject, max_states
        self._nodes: dict[Any, _Node] = {}
        self._looks: dict[str, tuple[str, Path]] = {}
        self._spare, self._rng = _SPARE_STEPS // subject.n_actions, np.random.default_rng(0)
        self.starts: dict[int, str] = {}
        self.steps: list[dict[str, tuple[Row, Path]]] = []
        self.shown: dict[str, Any] = {}
        self.varying: str | None = None
        self.sampled: set[str] = set()
        self.played, self.draws = 0, False

    def run(self, seeds: Sequence[int], show: Callable[[float], None]) -> None:
        layer: dict[_Node, Path] = {}
        for seed in dict.fromkeys(seeds):
            for node in self._begin(seed):
                layer.setdefault(node, Path(None, seed))
        for h in range(self._subject.horizon):
            rows: dict[str, tuple[Row, Path]] = {}
            following: dict[_Node, Path] = {}
            for done, (node, path) in enumerate(layer.items()):
                if not node.row:
                    self._expand(node, path)
                    show(h + done / len(layer))
                row, _ = rows.setdefault(node.state, (node.row, path))
                if row != node.row:
                    for a, move in enumerate(node.row):
                        self.compare(node.state, *rows[node.state], path.then(a), move)
                for a, child in node.children:
                    if child not in following:
                        following[child] = path.then(a)
            self.steps.append(rows)
            layer = self._thinned(following) if h + 1 < self._subject.horizon else {}

    def _begin(self, seed: int) -> list[_Node]:
        subject, path = self._subject, Path(None, seed)
        position, first = subject.dice.position(), subject.reset(seed)
        self.starts[seed], nodes = first.state, [self._node(first, path)]
        for loaded in (LOW, HIGH, None, None) if subject.dice.position() != position else ():
            subject.dice.shake(loaded)
            if (again := subject.reset(seed)) != first:
                raise self.random(path, first, again)
            nodes.append(self._node(again, path))
        return nodes

    def _expand(self, node: _Node, path: Path) -> None:
        subject, row, children = self._subject, [], []
        for a in range(subject.n_actions):
            self._go(node, path)
            position = subject.dice.position()
            row.append(move := subject.step(after := path.then(a)))
            drew = subject.dice.position() != position
            if move and move.state != END:
                children.append((a, self._node(move, after)))
            elif move and END not in self.shown:
                self.shown[END] = copy.deepcopy(subject.observation)
            for loaded in (LOW, HIGH, None) if drew else ():
                self._go(node, path)
                subject.dice.shake(loaded)
                if (again := subject.step(after)) != move:
                    raise self.random(after, move, again)
            self.played, self.draws = self.played + 1, self.draws or drew
        node.row, node.children, node.saved, node.hidden = tuple(row), children, None, {}

    def _go(self, node: _Node, path: Path) -> None:
        if node.saved:
            self._subject.load(node.saved)
        elif (move := self._subject.replay(path)) is None or move.state != node.state:
            raise self.random(path, f"state {node.state}", move)

    def _node(self, move: Move, path: Path) -> _Node:
        """The one in which the environment stands."""
        self.look(move.state, path)
        hidden = self._subject.hidden(path)
        if (identity := (move.state, *hidden.values(), hash(tuple(hidden)))) not in self._nodes:
            self._nodes[identity] = _Node(move.state, hidden, self._subject.save())
        return self._nodes[identity]

    def look(self, state: str, path: Path) -> None:
        """Keep the observation of a new state, and compare that of a known one."""
        subject = self._subject
        look = name_of(subject.observation)
        first, way = self._looks.setdefault(state, (look, path))
        if look != first and not self.varying:
            self.varying = f"state {state} shows {first} after {way}, but {look} after {path}"
        if state in self.shown:
            return
        self.shown[state] = copy.deepcopy(subject.observation)
        if (count := len(self._looks)) > self._max_states:
            raise RegretlabError(
                f"{subject.name} has more than {self._max_states:,} states within {path.h} steps, which is the limit. "
                f"The last was {state}. If the key holds more than the future depends on, give a smaller one as "
                "state=. Otherwise shorten the horizon, or raise max_states."
            )
        check_size(subject.horizon, count, subject.n_actions)
        if count % 256 == 0:
            size = sum(np.asarray(part).nbytes for part in parts_of(subject.observation).values())
            require(2 * count * size, f"Keeping the observations of {subject.name}")

    def _thinned(self, layer: dict[_Node, Path]) -> dict[_Node, Path]:
        """One node for each key, those that cost nothing, and as many others as can be afforded."""
        groups = defaultdict[str, list[_Node]](list)
        for node in layer:
            if not node.row and node.hidden is not _DROPPED:
                groups[node.state].append(node)
        ranks = {node: rank for group in groups.values() for node, rank in _ranked(group, self._rng).items()}
        extra = sorted(ranks, key=ranks.__getitem__)
        afforded = max(self._subject.n_actions * len(groups), self._spare // 4)
        self._spare -= min(len(extra), afforded, self._spare)
        for node in extra[afforded:]:
            first = groups[node.state][0].hidden
            self.sampled |= {".".join(name[1:]) for name, value in node.hidden.items() if first.get(name) != value}
            node.hidden, node.saved = _DROPPED, None
        covered = {node.state for node in layer if node.hidden is not _DROPPED}
        return {node: path for node, path in layer.items() if node.hidden is not _DROPPED or node.state not in covered}

    def compare(self, state: str, row: Row, way: Path, path: Path, move: Move | None) -> None:
        """Refuse unless `path`, which passed through this state, gave what the row from `way` says."""
        listed = row[path.last]
        if listed == move:
            return
        if listed and move and math.isclose(listed.reward, move.reward, rel_tol=1e-12, abs_tol=1e-15):
            is_last = path.h == self._subject.horizon
            if listed.state == move.state or (is_last and END in (listed.state, move.state)):
                return
        for each, expected in ((path, move), (way.then(path.last), listed)) * _REPLAYS:
            if (again := self._subject.replay(each)) != expected:
                raise self.random(each, expected, again)
        cause = "The key is" if way.listed()[0] == path.listed()[0] else "The environment is random, or the key is"
        raise RegretlabError(
            f"{cause} not Markov: it leaves out something that {self._subject.name} depends on. At step {way.h}, "
            f"in state {state}, action {path.last} gives {listed or 'an error'} after {way}, but {move or 'an error'} "
            f"after {path.before}. Pass state=, a function from the environment to all that its future depends on."
        )

    def random(self, path: Path, first: Any, second: Any) -> RegretlabError:
        return RegretlabError(
            f"{self._subject.name} is random, or remembers earlier episodes: {path} gave {first or 'an error'} once, "
            f"and {second or 'an error'} another time. Only a deterministic environment can be tabulated. Write the "
            "model with MDP.from_function or, if it has a table P, use from_gymnasium."
        )


_DROPPED: dict[Any, Any] = {}  # in place of `hidden`


def _ranked(group: list[_Node], rng: np.random.Generator) -> dict[_Node, float]:
    """All but the first. The lower its rank, the more a node may reveal: a flag more than one of many histories."""
    ranks = {node: len(group) + rng.random() for node in group[1:]}
    for name in group[0].hidden if ranks else ():
        holders = {node.hidden.get(name): node for node in reversed(group)}
        is_number = all(isinstance(value, int | float) for value in holders)
        ends = (min(holders), max(holders)) if is_number else ()  # type: ignore[type-var]
        for value, node in holders.items():
            if node in ranks:
                ranks[node] = min(ranks[node], (2 if value in ends else len(holders)) + rng.random())
    return ranks

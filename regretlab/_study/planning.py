"""From a study to its runs. Everything that can be checked is checked here, before any is started."""

import functools
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from regretlab._base import RegretlabError, about
from regretlab._code import Identity, leaves
from regretlab._deep import baseline_of
from regretlab._loops import default_params, find_agent, is_ready_made, resolved_params, start
from regretlab._sim import can_give
from regretlab._study.first_keys import FirstIdentity
from regretlab._study.instances import Instance, Instances
from regretlab._study.outcome import Outcome, note
from regretlab._study.settings import plain
from regretlab._study.spec import AgentEntry, Design, EnvEntry, check_distinct
from regretlab._study.user_code import freshen, pickled
from regretlab.agents import Problem, WithPresets, agent_name, build_agent, engine_revision, machine_of, tuning_mark
from regretlab.envs import TabularEnv
from regretlab.mdp import MDP

_GIVERS = "Metrics need an agent that plans each episode as a table, and 'agent.NAME' one that has NAME from the start."


@dataclass(eq=False)
class Player:
    """An agent of the study, whichever environment it meets."""

    entry: AgentEntry
    cls: type
    code: Identity | None  # None for a built-in agent
    _pickled: bytes = field(default=b"", repr=False)
    _digests: dict[Any, str] = field(default_factory=dict, repr=False)

    def digest(self, thing: type, first: bool = False) -> str:
        """Of this agent's class, or of one among its parameters; if `first`, as the first release made it."""
        if thing is self.cls and self.code and not first:
            return self.code.digest
        if (thing, first) not in self._digests:
            self._digests[thing, first] = (FirstIdentity if first else Identity)(thing).digest
        return self._digests[thing, first]

    @functools.cached_property
    def defaults(self) -> dict[str, Any]:
        return default_params(self.cls)

    @functools.cached_property
    def reached(self) -> list[Identity]:
        """The user's code in the agent, and in the classes among its parameters."""
        return ([self.code] if self.code else []) + [Identity(each) for each in leaves(self.entry.params, type)]

    def portable(self) -> bytes:
        self._pickled = self._pickled or pickled(self.cls, self.reached, self.cls.__name__)
        return self._pickled


@dataclass(eq=False)
class Task:
    env: str
    instance: Instance
    player: Player
    params: dict[str, Any]  # as resolved
    seed: int
    episodes: int
    pinned: bool  # whether it is tied to its number of episodes, and so cannot be extended
    metrics: tuple[str, ...] = ()  # those that it records, sorted
    described: dict[str, Any] = field(default_factory=dict)  # for the manifest only: its grids, and the metrics to show
    engine: int = 0  # the revision of the agents' engine, for this agent and problem

    def identity(self, first: bool = False) -> dict[str, Any]:
        """All that its result depends on. Labels, and the rest of the study, are not part of it."""
        digest = functools.partial(self.player.digest, first=first)
        agent = agent_marks(self.player.cls, digest(self.player.cls) if self.player.code else None, self.params)
        marks = {"oracle": self.instance.revision, "engine": self.engine, "metrics": list(self.metrics)}
        agent |= {name: mark for name, mark in marks.items() if mark}
        return {"mdp": self.instance.fingerprint, **agent, "params": plain(self.params, digest), "seed": self.seed}

    def key(self, pinned: bool | None = None, first: bool = False) -> str:
        identity = self.identity(first)
        was_renamed = not self.player.code or tuning_mark(self.player.cls, "tuned")
        if was_renamed and self.params.get("preset") == "narrow":
            identity["params"]["preset"] = "tuned"  # its name in release 0.1, so that those runs go on
        digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]
        return f"{digest}-{self.episodes}" if (self.pinned if pinned is None else pinned) else digest

    def first_key(self) -> str | None:
        """Its key in the first release, if that was another."""
        try:
            return key if (key := self.key(first=True)) != self.key() else None
        except Exception:  # then that release could not have stored it
            return None

    def listing(self) -> dict[str, Any]:
        """Its entry in the store's manifest."""
        labels = {"env": self.env, "label": self.player.entry.label, "preset": str(self.params.get("preset", ""))}
        identity = self.identity()
        identity["params"] = self.player.defaults | identity["params"]  # the key has them as part of the code
        return {
            "key": self.key(),
            **labels,
            "episodes": self.episodes,
            **identity,
            **self.instance.facts,
        } | self.described

    def __str__(self) -> str:
        return f"{self.player.entry.label} on {self.env}, seed {self.seed}"


def agent_marks(cls: type, code: str | None, params: dict[str, Any]) -> dict[str, Any]:
    """What tells an agent from all others, and from its own earlier forms."""
    baseline = baseline_of(cls)
    revision = baseline.revision_with(params) if baseline else getattr(cls, "revision", None)
    marks = {"agent": agent_name(cls), "code": code} | ({"revision": revision} if revision else {})
    return marks | tuning_mark(cls, params.get("preset"))


def plan_tasks(study: Design, outcome: Outcome) -> list[Task]:
    """In order of seed, so that a study stopped early has all its agents for the first seeds."""
    players, tasks = [], []
    for entry in study.agents:
        with about(f"Agent {entry.label!r}"):
            cls = find_agent(entry.source, study.folder)
            players.append(Player(entry, cls, None if is_ready_made(cls) else Identity(cls, entry.params)))
            freshen(players[-1].reached, outcome)
    instances = Instances(study, outcome)
    for env in study.envs:
        settled: dict[Problem, list[_Settled]] = {}
        for seed, instance in zip(study.seeds, _instances(instances, env), strict=True):
            if (problem := Problem.of(instance.mdp, env.episodes)) not in settled:
                settled[problem] = [_settle(player, instance.mdp, env, study.metrics) for player in players]
                presets = [each.params.get("preset", "") for each in settled[problem]]
                check_distinct(
                    "agent label and preset", [(p.entry.label, x) for p, x in zip(players, presets, strict=True)]
                )
            for player, (params, pinned, metrics, engine) in zip(players, settled[problem], strict=True):
                rest = pinned, metrics, _described(env, player.entry, study.metrics), engine
                tasks.append(Task(env.label, instance, player, params, seed, env.episodes, *rest))
    instances.voice_doubts()
    _voice_missing(study.metrics, tasks, outcome)
    order = {seed: j for j, seed in enumerate(study.seeds)}
    return sorted(tasks, key=lambda task: order[task.seed])


def _described(env: EnvEntry, agent: AgentEntry, metrics: tuple[str, ...]) -> dict[str, Any]:
    found: dict[str, Any] = {"shown": list(metrics)}
    for kind, entry in (("env", env), ("agent", agent)):
        found |= {f"{kind}_group": entry.group, f"{kind}_grid": list(entry.grid)} if entry.grid else {}
    return found


def _voice_missing(metrics: tuple[str, ...], tasks: list[Task], outcome: Outcome) -> None:
    for name in metrics:
        if len(lacking := [task.player.entry.label for task in tasks if name not in task.metrics]) == len(tasks):
            raise RegretlabError(f"No agent of the study gives the metric {name!r}. {_GIVERS}")
        if lacking:
            note(outcome, f"The metric {name!r} is left empty for {', '.join(dict.fromkeys(lacking))}. {_GIVERS}")


def _instances(instances: Instances, env: EnvEntry) -> Iterator[Instance]:
    with about(f"Environment {env.label!r}"):
        yield from instances.of(env)


class _Settled(NamedTuple):
    params: dict[str, Any]  # as resolved
    pinned: bool
    metrics: tuple[str, ...]  # those that the agent can give
    engine: int = 0


def _settle(player: Player, mdp: MDP, env: EnvEntry, wanted: tuple[str, ...]) -> _Settled:
    with about(f"Agent {player.entry.label!r} on {env.label!r}"):
        if baseline_of(player.cls):
            params = resolved_params(start(TabularEnv(mdp), player.cls, env.episodes, 0, player.entry.params), {})
            plain(params)
            return _Settled(params, True, ())
        problem = Problem.of(mdp, env.episodes)
        agent = build_agent(player.cls, problem, 0, dict(player.entry.params))
        params = player.entry.params | (agent.params if isinstance(agent, WithPresets) else {})
        plain(params)
        metrics = tuple(sorted(name for name in wanted if can_give(agent, name)))
        if (machine := machine_of(agent)) is None:
            return _Settled(params, True, metrics, engine_revision(agent))
        other = replace(problem, episodes=problem.episodes // 2 or 2)
        twin = machine_of(build_agent(player.cls, other, 0, params))
        pinned = twin is None or machine.settings() != twin.settings()
        return _Settled(params, pinned, metrics, engine_revision(agent))

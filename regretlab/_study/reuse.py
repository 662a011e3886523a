"""Which of a folder's runs a study may use. Whatever is in doubt is computed anew or said aloud; nothing is deleted."""

import dataclasses
import operator
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from regretlab._base import NewerFormatError, RegretlabError
from regretlab._native import multiply_add
from regretlab._sim import TABLES
from regretlab._study.outcome import Outcome, note
from regretlab._study.planning import Player, Task
from regretlab._study.replay import Verdict, replay
from regretlab._study.store import Record, Store
from regretlab._study.worker import versions

# An agent's replays share this many CPU-seconds, and each also gets a share of what its run took.
_REPLAY_SECONDS, _REPLAY_SHARE = 0.25, 0.01
_REPLAYED_ENVS = 8


@dataclasses.dataclass
class _Batch:
    """One agent's stored runs that were begun by one call of `Study.run`, and so by the same code."""

    tasks: list[Task] = dataclasses.field(default_factory=list)
    samples: dict[str, tuple[Task, Record]] = dataclasses.field(default_factory=dict)  # one for each environment


def reconcile(tasks: list[Task], store: Store, outcome: Outcome) -> dict[Task, int]:
    """Record the study in the store. Returns the runs to compute, with the episodes that each already has."""
    previous, folder = store.previous_runs(), _Folder(store, outcome)
    _keep_metrics(tasks, previous, store)
    done = folder.take_stock(tasks)
    for task in folder.outdated():
        if store.path(task.key()).exists():
            store.set_aside(task.key(), "superseded")
        done[task] = 0
    todo, keys = {}, set()
    for task in tasks:
        if done[task] >= task.episodes:
            outcome.reused += 1
        elif task.key() not in keys:
            todo[task] = done[task]
        keys.add(task.key())
    for instance in dict.fromkeys(task.instance for task in tasks):
        if not store.has_mdp(instance.fingerprint):
            store.keep_mdp(instance.mdp)
    store.write_manifest([task.listing() for task in tasks])
    for key in folder.adopted:
        store.path(key).unlink()
    dropped = [run for run in previous if run["key"] not in keys and store.path(run["key"]).exists()]
    _explain(_explain_revisions(dropped, todo, outcome), todo, outcome)
    narrow = {run["label"] for run in dropped if run["preset"] == "narrow"}
    if anew := [t.player for t in todo if t.player.entry.label in narrow and t.params.get("preset") == "tuned"]:
        note(
            outcome,
            f"The stored runs of {_labels(anew)} have the preset 'narrow', which was 'tuned' in regretlab 0.1. Today's "
            "'tuned' is computed anew. To go on with the stored runs, give preset='narrow'.",
        )
    return todo


def _keep_metrics(tasks: list[Task], previous: list[dict[str, Any]], store: Store) -> None:
    """A run that is stored with more metrics than are asked for goes on recording them, and is not computed anew."""
    recorded = dict.fromkeys(tuple(run["metrics"]) for run in previous if run.get("metrics"))
    for task in tasks if recorded else ():
        for metrics in (task.metrics, *(each for each in recorded if {*each} > {*task.metrics})):
            if store.path(dataclasses.replace(task, metrics=metrics).key()).exists():
                task.metrics = metrics
                break


def _labels(players: Iterable[Player]) -> str:
    return ", ".join(dict.fromkeys(player.entry.label for player in players))


def _explain(dropped: set[str], todo: dict[Task, int], outcome: Outcome) -> None:
    stems, new = {key.partition("-")[0] for key in dropped}, [task for task, done in todo.items() if not done]
    if restarted := [task for task in new if task.key(pinned=False) in stems]:
        note(
            outcome,
            f"{len(restarted)} run(s) of {_labels(task.player for task in restarted)} start again, because the number "
            "of episodes changed: their constants depend on it, or their state is not stored, or they went past it. "
            "The old results are kept.",
        )
    if len(dropped) > len(restarted):
        files = sorted({file for task in new for code in task.player.reached for file in code.files})
        note(
            outcome,
            f"{len(dropped) - len(restarted)} stored run(s) are not part of this study, or their settings, metrics or "
            "code changed. They are kept, and return to the results if a later study in this folder includes them."
            + (f" These files count as code: {', '.join(files)}." if files else ""),
        )


def _explain_revisions(dropped: list[dict[str, Any]], todo: dict[Task, int], outcome: Outcome) -> set[str]:
    """Returns the keys of the dropped runs that no revision accounts for."""
    place, revisions = operator.itemgetter("env", "label", "preset", "seed", "mdp"), ("revision", "engine")
    new = {place(listing := task.listing()): (task, listing) for task, done in todo.items() if dropped and not done}
    revised = {
        run["key"]: new[place(run)][0].player
        for run in dropped
        if place(run) in new and any(run.get(name) != new[place(run)][1].get(name) for name in revisions)
    }
    if revised:
        note(
            outcome,
            f"{len(revised)} run(s) of {_labels(revised.values())} start again, because their agent or its engine has "
            "a new revision, which gives other numbers. The old results are kept.",
        )
    return {run["key"] for run in dropped} - revised.keys()


def _has_moment(longer: Record, task: Task) -> bool:
    return task.episodes in longer.episodes and {*TABLES}.isdisjoint(task.described["shown"])


class _Folder:
    def __init__(self, store: Store, outcome: Outcome) -> None:
        self.store, self.outcome = store, outcome
        self.batches: defaultdict[tuple[Player, Any], _Batch] = defaultdict(_Batch)
        self.adopted: dict[str, Player] = {}  # by their keys in the first release
        self.foreign: list[Player] = []
        self.is_empty = store.is_empty()

    def take_stock(self, tasks: list[Task]) -> dict[Task, int]:
        """How many episodes of each run are stored."""
        longest = {task.key(): task.episodes for task in sorted(tasks, key=lambda task: task.episodes)}
        done, releases = {}, set()
        for task in tasks:
            task.pinned |= task.episodes < longest[task.key()]  # the study has this run at two lengths
            record = self._stored(task)
            if record and record.done > task.episodes and not _has_moment(record, task):
                task.pinned = True  # the longer run stays, but did not record this episode
                record = self._stored(task)
            done[task] = record.done if record else 0
            if record:
                releases |= {used["regretlab"] for used in record.info["versions"]}
                self._enrol(task, record)
        if others := releases - {versions()["regretlab"]}:
            note(self.outcome, f"Some stored runs come from regretlab {', '.join(sorted(others))}. They are reused.")
        return done

    def _stored(self, task: Task) -> Record | None:
        try:
            if (record := self.store.read(task.key())) is None and not self.is_empty:
                record = self._adopt(task)
            return record
        except NewerFormatError:
            raise
        except RegretlabError as error:
            if self.store.path(task.key()).exists():
                self.store.set_aside(task.key(), "damaged")
            note(self.outcome, damaged(task, error))
            return None

    def _adopt(self, task: Task) -> Record | None:
        """Copy a run from its key in the first release to its present one."""
        key = task.first_key()
        if key is None or (record := self.store.read(key, state=True)) is None:
            return None
        self.store.write(task.key(), task.identity(), record)
        self.adopted[key] = task.player
        return dataclasses.replace(record, state={})

    def _enrol(self, task: Task, record: Record) -> None:
        batch = self.batches[task.player, record.info.get("batch")]
        batch.tasks.append(task)
        if record.arithmetic not in (None, multiply_add()):
            self.foreign.append(task.player)
        elif len(batch.samples) < _REPLAYED_ENVS:
            batch.samples.setdefault(task.env, (task, record))

    def outdated(self) -> list[Task]:
        """The stored runs that their agent no longer plays in the same way."""
        replays, stale, kept = Counter[Player](), [], {}
        for (player, _), batch in self.batches.items():
            replays[player] += len(batch.samples)
        for (player, _), batch in self.batches.items():
            if any(self._changed(task, record, replays[player]) for task, record in batch.samples.values()):
                stale += batch.tasks
            else:
                kept[player] = {each for code in player.reached for each in code.unseen}
        if stale:
            note(
                self.outcome,
                f"{len(stale)} stored run(s) of {_labels(task.player for task in stale)} are computed anew, because a "
                "replay gives other results: a file, a setting or a library that they depend on has changed. "
                "The old ones are kept as runs/*.superseded.",
            )
        self._voice_doubts(kept)
        return stale

    def _changed(self, task: Task, record: Record, replays: int) -> bool:
        try:
            verdict = replay(task, record, _REPLAY_SECONDS / replays + _REPLAY_SHARE * record.info["seconds"])
            doubt = "it does not repeat for a seed" if verdict is Verdict.ERRATIC else ""
        except (Exception, SystemExit) as error:  # a user's agent may raise anything
            verdict, doubt = None, f"a replay fails with {type(error).__name__}: {error}"
        if doubt:
            note(self.outcome, f"Stored runs of {task.player.entry.label} are reused unchecked: {doubt}.")
        return verdict is Verdict.CHANGED

    def _voice_doubts(self, kept: dict[Player, set[str]]) -> None:
        remedy = "Only the beginning of a run was checked, so if {} changed, use a new folder."
        for player, unseen in kept.items():
            if unseen:
                note(
                    self.outcome,
                    f"Stored runs of {player.entry.label} are reused, but it reaches what cannot be fingerprinted: "
                    f"{'; '.join(sorted(unseen))}. {remedy.format('any of that')}",
                )
        if adopted := [player for player in self.adopted.values() if player in kept]:
            note(
                self.outcome,
                f"Stored runs of {_labels(adopted)} are reused, but come from a release whose fingerprint of code "
                f"misses some edits. {remedy.format('their code or data')}",
            )
        if self.foreign:
            note(
                self.outcome,
                f"{len(self.foreign)} stored run(s) of {_labels(self.foreign)} come from a CPU whose multiply-add is "
                f"not {multiply_add()}, as this one's is. They are valid, but cannot be replayed here.",
            )


def damaged(task: Task, error: Exception) -> str:
    return f"The file of {task} is damaged, so it was set aside and the run starts again. {error}"

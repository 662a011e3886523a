"""Checking a bundle: its checksums, its CSV, its MDPs and its study file in full, and its runs by a sample."""

import hashlib
import os
import pickle
import secrets
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from typing import Any, Literal

from regretlab._base import RegretlabError, RegretlabWarning, about, check_count, check_flag
from regretlab._bundle import archive
from regretlab._bundle.causes import machine_causes
from regretlab._bundle.comparing import csv_differences, mdp_differences, study_differences
from regretlab._bundle.packing import write_csv
from regretlab._bundle.recomputing import recompute
from regretlab._bundle.study_file import entries_of, is_safe_agent, needs_trust, read_design
from regretlab._bundle.verification import Difference, Verification, left_out, run_name
from regretlab._code import file_digest
from regretlab._study import Store, stored_runs

_SAMPLE = 10
_CHILD = """
import pathlib, pickle, sys
function, arguments = pickle.load(sys.stdin.buffer)
pathlib.Path(sys.argv[1]).write_bytes(pickle.dumps(function(*arguments)))
"""


def verify(
    path: str | os.PathLike[str],
    *,
    sample: int | Literal["all"] | None = None,
    seed: int | None = None,
    trust: bool = False,
    jobs: int | None = None,
    progress: bool | None = None,
) -> Verification:
    """Recompute runs of a bundle, and compare them to the bit with those that it holds.

    Args:
        path: a zip file that `bundle` wrote.
        sample: how many runs, or "all". By default 10, or one for each agent if that is more.
        seed: chooses the sample. By default it is drawn afresh, so that the authors cannot know it.
        trust: run the code that the bundle holds or names, with all your rights. Without it nothing is imported, and
            only built-in agents are recomputed.
        jobs: how many worker processes; by default one for each core.
        progress: whether to show a bar once it has taken two seconds. By default, on a terminal and in a notebook.

    Returns:
        What it found, which is true if all is well. A difference raises nothing.

    Raises:
        RegretlabError: if the file is no bundle, is damaged or too large, or has a name that leads outside its folder.
    """
    size = sample if sample in (None, "all") else check_count("sample", sample)
    found = Verification(seed=secrets.randbelow(10**9) if seed is None else check_count("seed", seed, 0))
    options = check_flag("trust", trust), None if jobs is None else check_count("jobs", jobs), progress
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve() / "bundle"
        index, others = archive.unpack(Path(path).expanduser(), folder)
        found.differences, found.notes = _altered(folder, index), list(map(str, index["notes"]))
        try:
            with about("The bundle cannot be read"):
                _check(folder, found, size, *options)
        except RegretlabError as error:
            found.failures.append(str(error))
        for lines in (found.failures, found.unchecked):
            lines[:] = dict.fromkeys(line.replace(f"{folder}{os.sep}", "") for line in lines)
    if others:
        found.unchecked.append(f"{len(others):,} file(s) that are no part of the bundle, such as {others[0]}.")
    found.differences = list({str(each): each for each in found.differences}.values())
    if found.failures or any(each.by == Difference._field_defaults["by"] for each in found.differences):
        found.causes = list(dict.fromkeys([*found.causes, *machine_causes(index)]))
    found.notes = [note for note in found.notes if note not in found.unchecked]
    return found


def _altered(folder: Path, index: dict[str, Any]) -> list[Difference]:
    sums = {name: file_digest(folder / name) if (folder / name).is_file() else "no file" for name in index["files"]}
    wrong = (name for name in sums if sums[name] != index["files"][name])
    return [
        Difference(name, "the checksum", None, index["files"][name], sums[name], "the archive has") for name in wrong
    ]


def _check(folder: Path, found: Verification, size: Any, trust: bool, jobs: int | None, progress: bool | None) -> None:
    with warnings.catch_warnings(action="ignore", category=RegretlabWarning):
        listed = [(run, status) for run, status, _ in stored_runs(folder / archive.RESULTS)]
    runs, study = [run for run, _ in listed], read_design(folder)
    finished = [j for j, (_, status) in enumerate(listed) if status == "finished"]
    found.runs, pairs = len(finished), entries_of(study, runs)
    write_csv(folder / archive.RESULTS, again := folder.with_name(archive.CSV))
    found.differences += [*csv_differences(folder / archive.CSV, again), *study_differences(study, runs)]
    found.differences += mdp_differences(Store(folder / archive.RESULTS), runs)
    found.failures += [f"{run_name(run)}: its file is damaged." for run, status in listed if status == "damaged"]
    skipped: dict[str, list[str]] = {}
    by_agent: dict[tuple[str, str], list[int]] = {}
    for j in finished:
        if (agent := pairs[j][1]) and (trust or is_safe_agent(agent)):
            by_agent.setdefault((runs[j]["label"], runs[j]["preset"]), []).append(j)
        else:
            reason = "that runs code, which needs --trust" if agent else "the study file does not have it"
            skipped.setdefault(reason, []).append(runs[j]["label"])
    found.skipped = sum(map(len, skipped.values()))
    for reason, labels in skipped.items():
        found.unchecked.append(f"{len(labels):,} run(s) of {', '.join(dict.fromkeys(labels))}: {reason}.")
    order = _shuffled(list(by_agent.values()), found.seed)
    chosen = order if size == "all" else order[: size or max(_SAMPLE, len(by_agent))]
    if len(chosen) < len(order):
        found.unchecked.append(f"{len(order) - len(chosen):,} run(s) outside the sample. --all recomputes them.")
    found.unchecked += left_out(Counter(status for _, status in listed))
    is_apart = trust and needs_trust(study.envs, study.agents)
    part = (_apart if is_apart else recompute)(folder, chosen, trust, jobs, progress)
    for name in ("recomputed", "differences", "failures", "causes", "unchecked"):
        getattr(found, name).extend(getattr(part, name))


def _shuffled(groups: list[list[int]], seed: int) -> list[int]:
    """A run of each group, then another of each, and so on. A hash gives the same order under any library."""

    def rank(j: int) -> bytes:
        return hashlib.sha256(f"{seed} {j}".encode()).digest()

    turns = {j: (turn, rank(~j)) for group in groups for turn, j in enumerate(sorted(group, key=rank))}
    return sorted(turns, key=turns.__getitem__)


def _apart(folder: Path, *arguments: Any) -> Verification:
    """`recompute` in a new process: this one may hold modules of the same names, and has another working directory."""
    answer, job = folder.with_name("answer"), pickle.dumps((recompute, (folder, *arguments)))
    command = [sys.executable, "-P", "-c", _CHILD, str(answer)]
    status = subprocess.run(command, input=job, stdout=2, cwd=folder / archive.STUDY).returncode
    if not answer.exists():
        return Verification(failures=[f"The process that ran the bundle's code ended with status {status}."])
    return pickle.loads(answer.read_bytes())

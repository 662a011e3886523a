"""From a study's folder to a bundle."""

import functools
import os
import tempfile
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from regretlab._base import RegretlabError, RegretlabWarning, printable
from regretlab._bundle import archive
from regretlab._bundle.gathering import gather
from regretlab._bundle.inferring import inferred_recipe
from regretlab._bundle.paths import Paths
from regretlab._bundle.readme import readme
from regretlab._bundle.study_file import needs_trust, read_design, study_files
from regretlab._bundle.verification import left_out
from regretlab._report import export_csv
from regretlab._sim import mdp_columns
from regretlab._study import (
    ARITHMETIC,
    Recipe,
    Record,
    Store,
    Stored,
    load_results,
    read_recipe,
    shown,
    stored_measures,
    stored_runs,
)


@dataclass(frozen=True)
class Contents:
    """What `bundle` wrote. It prints as a list of your files in the bundle.

    Attributes:
        path: the zip file.
        runs: how many finished runs it holds.
        source: your code and its data, as named in the bundle.
        notes: the warnings that `bundle` gave.
        needs_trust: whether `verify` has to import anything.
    """

    path: Path
    runs: int
    source: list[str]
    notes: list[str]
    needs_trust: bool

    def __str__(self) -> str:
        lines = [f"{self.path} holds {self.runs:,} run(s), and " + ("this source:" if self.source else "no source.")]
        return "\n".join(map(printable, [*lines, *(f"  {name}" for name in self.source)]))


def bundle(folder: str | os.PathLike[str], out: str | os.PathLike[str]) -> Contents:
    """Write a study as one zip file, which `verify` can check on another machine.

    It holds a study file, the source and data of your agents and environments, the MDPs, the versions and the
    finished runs. Whatever is missing, or has changed since the study ran, gets a warning. None of your code is run.

    Args:
        folder: the one that `Study.run` wrote to.
        out: the .zip file to write.

    Returns:
        An object with `path`, `runs` (how many), `source` (your files in it), `notes` (the warnings) and
        `needs_trust` (whether `verify` has to import anything).
    """
    store, out = Store(Path(folder).expanduser()), Path(out).expanduser()
    if out.suffix.lower() != ".zip" or not out.parent.is_dir():
        raise RegretlabError(f"{out} must end in .zip, and lie in a folder that exists.")
    stored = list(stored_runs(store.folder))
    runs, statuses = [run for run, _, _ in stored], Counter(status for _, status, _ in stored)
    if not statuses["finished"]:
        raise RegretlabError(f"{store.folder} has no finished run. Run the study first.")
    recipe = _recipe(store, runs)
    gathered = gather(recipe)
    paths = Paths(recipe, gathered, runs)
    own = {name: paths.without(text) if name.endswith(".py") else text for name, text in gathered.code.items()}
    records = [record for _, status, record in stored if status == "finished"]
    notes = paths.without([*left_out(statuses), *recipe.notes, *gathered.notes])
    index = {"versions": _versions(records), "packages": recipe.packages, "platform": recipe.platform, "notes": notes}
    source = [f"{archive.STUDY}/{name}" for name in sorted(own | paths.data)]
    with tempfile.TemporaryDirectory() as temporary:
        top = Path(temporary)
        _copy_results(stored, store, Store(top / archive.RESULTS), paths)
        for name, content in (own | paths.data | study_files(paths.without(recipe.study), paths.without(runs))).items():
            (file := top / archive.STUDY / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        write_csv(top / archive.RESULTS, top / archive.CSV)
        study, seconds = read_design(top), sum(record.info["seconds"] for record in records)
        trust = needs_trust(study.envs, study.agents)
        (top / archive.README).write_bytes(readme(index, len(records), seconds, source, trust).encode())
        archive.pack(top, index, out)
    if changed := ", ".join(name for name in own if own[name] != gathered.code[name]):
        notes.append(f"In the bundle's copy of {changed}, paths of this machine were replaced by relative ones.")
    for message in notes:
        warnings.warn(message, RegretlabWarning, stacklevel=2)
    return Contents(out, len(records), source, notes, trust)


def _recipe(store: Store, runs: list[dict[str, Any]]) -> Recipe:
    try:
        recipe = read_recipe(store) or inferred_recipe(runs)
    except RegretlabError as error:
        raise RegretlabError(
            f"{error} Running the study again writes that file anew, and reuses the results."
        ) from None
    if not any(agent["name"] for agent in recipe.study["agents"]):
        raise RegretlabError(f"No run of {store.folder} could be verified. {' '.join(recipe.notes)}")
    return recipe


def _copy_results(stored: list[Stored], store: Store, copy: Store, paths: Paths) -> None:
    """Without agents' states, tracebacks, parts of runs, or runs that the study no longer has."""
    for name in ("runs", "mdps"):
        (copy.folder / name).mkdir(parents=True)
    for run, status, record in stored:
        if status == "finished":
            copy.write(
                run["key"],
                {name: paths.without(run[name]) for name in ("mdp", "agent", "params", "seed")},
                shown(run, record),
            )
        elif status == "failed":
            copy.write_failure(run["key"], "This run failed.\n")
    for fingerprint in dict.fromkeys(run["mdp"] for run, _, _ in stored):
        if not store.has_mdp(fingerprint):
            raise RegretlabError(
                f"An MDP in {store.folder} is missing or damaged. Running the study again restores it."
            )
        with np.load(store.folder / (name := f"mdps/{fingerprint}.npz")) as file:
            fields = {key: paths.without(file[key].item()) if key == "source" else file[key] for key in file}
        np.savez_compressed(copy.folder / name, **fields)
    measures = functools.cache(lambda mdp: stored_measures(mdp_columns(store.mdp(mdp))))  # release 0.1 stored none
    runs = [run if "measures" in run else run | {"measures": measures(run["mdp"])} for run, _, _ in stored]
    copy.write_manifest(paths.without(runs))


def write_csv(results: Path, file: Path) -> None:
    """Without the timings, which no one can check."""
    with warnings.catch_warnings(action="ignore", category=RegretlabWarning):  # of the runs that are left out
        export_csv(load_results(results).drop(columns="seconds_per_episode"), file)


def _versions(records: list[Record]) -> dict[str, list[str]]:
    used = [{ARITHMETIC: "not recorded"} | each for record in records for each in record.info["versions"]]
    return {name: sorted({each[name] for each in used if name in each}) for name in sorted(set().union(*used))}

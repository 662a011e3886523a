"""The public face of a study."""

import contextlib
import os
import shutil
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from regretlab._base import RegretlabError
from regretlab._study.instances import building_once
from regretlab._study.outcome import Outcome, StudyFailed
from regretlab._study.runner import run_study
from regretlab._study.spec import Design, design, read_arguments
from regretlab._study.user_code import imported


class Study:
    """Every agent on every environment, once for each seed.

    `run` computes it into a folder, which `load_results` and `report` read. See docs/studies.md.

    Args:
        envs: ids (ours, or any of Gymnasium's registry), MDP files, MDPs, Gymnasium envs, or functions that return an
            MDP or an env, also as "module:function" or "file.py:function". Or dicts with one of those as "env" (or
            as "id", "path" or "mdp"), and optionally "args", "grid" (lists of arguments to sweep), "label",
            "instance_per_seed" (whether each seed draws its own MDP) and "episodes".
        agents: names, import paths ("module:Class" or "file.py:Class"), classes, those of Stable-Baselines3 and
            sb3-contrib among them, or dicts with such a "name", and optionally "params", "grid" and "label".
        episodes: the length of each run.
        seeds: how many, counting from 0; or a list of them.
        folder: where relative paths start. For a study file, that is its own folder.
        metrics: what to record beside regret, as for `regretlab.run`. An agent that cannot give one has NaN for it.
    """

    _metrics: tuple[str, ...] = ()  # a pickle of release 0.1 has none

    def __init__(
        self,
        envs: Sequence[Any],
        agents: Sequence[Any],
        episodes: int,
        seeds: int | Sequence[int] = 1,
        *,
        folder: str | os.PathLike[str] = ".",
        metrics: Sequence[str] = (),
    ) -> None:
        found = design(envs, agents, episodes, seeds, Path(folder).expanduser().absolute(), metrics)
        self._envs, self._agents, self._seeds, self._folder, self._metrics = found  # pickles hold these names

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **overrides: Any) -> Self:
        """Read a TOML file whose keys are the arguments of `Study`.

        A value that TOML cannot hold, such as a class, is written as `{ import = "module:name" }`.

        Args:
            path: the file. Relative paths in it start at its folder.
            overrides: arguments that replace the file's, such as `seeds=3`. `episodes` also replaces an
                environment's own number.
        """
        try:
            folder = (file := Path(path).expanduser()).absolute().parent
            return cls(**imported(read_arguments(file, overrides), folder), folder=folder)
        except (RegretlabError, tomllib.TOMLDecodeError) as error:
            raise RegretlabError(f"{os.fspath(path)}: {error}") from None

    def run(
        self,
        out: str | os.PathLike[str],
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: bool | None = None,
    ) -> Outcome:
        """Compute whatever a folder does not hold yet. The whole study is checked first.

        Args:
            out: the folder for the results. Running again there resumes, or extends the study.
            jobs: how many local worker processes; by default one for each core.
            scheduler: the address of a Dask scheduler, to run on its workers instead.
            progress: whether to show a bar after two seconds. By default, on a terminal and in a notebook.

        Returns:
            How many runs were computed and reused. `load_results(out)` gives the results themselves.

        Raises:
            StudyFailed: once all other runs are done, if any run failed.
        """
        return run_study(design_of(self), Path(out).expanduser(), jobs, scheduler, progress)


def design_of(study: Study) -> Design:
    return Design(study._envs, study._agents, study._seeds, study._folder, study._metrics)


@contextlib.contextmanager
def workspace(out: str | os.PathLike[str] | None, prefix: str) -> Iterator[Path]:
    """A folder for several studies, which share the MDPs that they build.

    Without `out` it is a temporary one. That stays if a study fails, since the error names the tracebacks in it.
    """
    with building_once(), contextlib.ExitStack() as cleanup:
        if out is None:
            cleanup.callback(shutil.rmtree, out := tempfile.mkdtemp(prefix=prefix))
        try:
            yield Path(out).expanduser()
        except StudyFailed:
            cleanup.pop_all()
            raise

"""regretlab bundle and regretlab verify."""

from pathlib import Path
from typing import Annotated

import typer

from regretlab._cli import common


def bundle(
    folder: common.StudyFolder,
    out: Annotated[Path, typer.Option(metavar="FILE.zip", help="The archive to write.")],
    as_json: common.AsJson = False,
) -> None:
    """Put a study, its source and its results in one archive.

    A reviewer can recompute it with 'regretlab verify'.
    """
    from regretlab import _bundle

    contents = _bundle.bundle(folder, out)
    if as_json:
        return common.print_json(vars(contents) | {"path": str(contents.path)})
    trust = " --trust" * contents.needs_trust
    print(f"{contents}\n\nTry it before you send it: regretlab verify {common.shown(out)}{trust}")


def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE.zip", help="An archive from 'regretlab bundle'.")],
    sample: Annotated[
        int | None, common.count_option("Runs to recompute; by default 10, or one for each agent.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Recompute every run.")] = False,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Repeat the sample that had this seed.")] = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="Run the code that the bundle holds or names, with all your rights.")
    ] = False,
    jobs: common.Jobs = None,
    as_json: common.AsJson = False,
) -> None:
    """Recompute a bundle's runs, and name any difference.

    The exit status is 0 if it verifies, 1 if something differs or fails, 2 if the file is refused, and 3 if nothing
    differs but runs were skipped, as without --trust.
    """
    from regretlab import _bundle

    if everything and sample:
        raise typer.BadParameter("Give --sample or --all, not both.")
    found = _bundle.verify(file, sample="all" if everything else sample, seed=seed, trust=trust, jobs=jobs)
    if as_json:
        common.print_json(
            {"ok": found.ok, **vars(found), "differences": [each._asdict() for each in found.differences]}
        )
    else:
        print(found)
    raise typer.Exit(0 if found.ok else 1 if found.differences or found.failures else 3)

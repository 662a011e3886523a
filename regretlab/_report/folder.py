"""Putting a report in the place of an earlier one. A file is deleted only if a report wrote those very bytes."""

import contextlib
import hashlib
import itertools
import json
import os
import re
import shutil
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path

from regretlab._base import RegretlabWarning, check_version
from regretlab._code import file_digest

RECORD, _FORMAT, _VERSION = ".regretlab-report.json", "regretlab report", 1
# A file with such a name is easily taken for a part of the report.
_LOOKALIKE = re.compile(
    r"(regret|regret-log|return|presets|scaling|league|aggregate|profile|metric-[\w-]+)(-\d+)?\.(png|pdf|svg)"
    r"|(aggregates|comparisons|findings|decades|exponents|league|deep-sea)\.(md|tex)"
)


def publish(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write all the files, or fail and leave the folder as it was."""
    folder.mkdir(parents=True, exist_ok=True)
    recorded, hashes = _recorded(folder), {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    files = {**files, RECORD: json.dumps({"format": _FORMAT, "version": _VERSION, "files": hashes}, indent=1).encode()}
    present = sorted(os.listdir(folder))
    ours = [name for name in present if _holds(folder / name, recorded.get(name), hashes.get(name))]
    ours += [RECORD] * bool(recorded)
    in_the_way = [name for name in files if name not in ours and os.path.lexists(folder / name)]
    aside = next(folder / name for j in itertools.count(1) if (name := f"replaced-{j}") not in present)
    try:
        _exchange(folder, files, ours, in_the_way, aside)
    except OSError as error:
        raise OSError(error.errno, f"Could not write the report in {folder}: {error.strerror or error}") from None
    why = "They were edited, or there is no record that a report wrote them."
    if in_the_way:
        message = f"Files were in this report's way, and are kept in {aside}: {', '.join(in_the_way)}. {why}"
        warnings.warn(message, RegretlabWarning, stacklevel=5)
    others = [name for name in present if name not in files and name not in ours]
    if left := [name for name in others if name in recorded or _LOOKALIKE.fullmatch(name)]:
        message = f"Files in {folder} are not part of this report: {', '.join(left)}. {why} Move or delete them."
        warnings.warn(message, RegretlabWarning, stacklevel=5)


def _recorded(folder: Path) -> dict[str, str]:
    """The hashes of the earlier report's files. A damaged record counts as none."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    if not isinstance(record, dict) or record.get("format") != _FORMAT:
        return {}
    check_version(str(folder / RECORD), record.get("version"), _VERSION)
    return record["files"] if isinstance(record.get("files"), dict) else {}


def _holds(path: Path, *hashes: str | None) -> bool:
    return any(hashes) and not path.is_symlink() and path.is_file() and file_digest(path) in hashes


def _exchange(folder: Path, files: Mapping[str, bytes], old: list[str], in_the_way: list[str], aside: Path) -> None:
    """Everything is written first. The rest is renaming, which can be undone."""
    stage = Path(tempfile.mkdtemp(prefix=".report-", dir=folder))
    moves = [(folder / name, stage / f"old-{name}") for name in old]
    moves += [(folder / name, aside / name) for name in in_the_way]
    moves += [(stage / f"new-{name}", folder / name) for name in files]
    done = []
    try:
        for name, data in files.items():
            (stage / f"new-{name}").write_bytes(data)
        if in_the_way:
            aside.mkdir()
        for source, target in moves:
            done.append((source, target))
            os.replace(source, target)
    except BaseException:
        for source, target in reversed(done):
            if not os.path.lexists(source):
                os.replace(target, source)
        with contextlib.suppress(OSError):
            aside.rmdir()
        shutil.rmtree(stage, ignore_errors=True)  # not reached if undoing fails: it then holds the earlier report
        raise
    shutil.rmtree(stage, ignore_errors=True)

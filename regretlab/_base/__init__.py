"""What every room shares: errors, checks of arguments, files, memory and random streams."""

from regretlab._base.archive import Format, NewerFormatError, read_archive, restore, write_archive
from regretlab._base.arrays import MAX_ENTRIES, ROW_TOLERANCE, booleans, check_mask, check_size, frozen, real_array
from regretlab._base.atomic import PARTIAL, move, replacing
from regretlab._base.checks import (
    check_choice,
    check_count,
    check_flag,
    check_params,
    check_real,
    check_version,
    parse_count,
)
from regretlab._base.errors import RegretlabError, RegretlabWarning, about, unknown
from regretlab._base.memory import amount, is_small, require
from regretlab._base.npz import open_npz, reading
from regretlab._base.progress import progress_bar
from regretlab._base.randomness import own_randomness
from regretlab._base.streams import Stream, stream
from regretlab._base.text import printable

__all__ = [
    "MAX_ENTRIES",
    "PARTIAL",
    "ROW_TOLERANCE",
    "Format",
    "NewerFormatError",
    "RegretlabError",
    "RegretlabWarning",
    "Stream",
    "about",
    "amount",
    "booleans",
    "check_choice",
    "check_count",
    "check_flag",
    "check_mask",
    "check_params",
    "check_real",
    "check_size",
    "check_version",
    "frozen",
    "is_small",
    "move",
    "open_npz",
    "own_randomness",
    "parse_count",
    "printable",
    "progress_bar",
    "read_archive",
    "reading",
    "real_array",
    "replacing",
    "require",
    "restore",
    "stream",
    "unknown",
    "write_archive",
]

"""Frames as CSV files that spreadsheets open safely."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from regretlab._base import printable, replacing

if TYPE_CHECKING:
    import pandas as pd


def export_csv(frame: "pd.DataFrame", path: str | os.PathLike[str]) -> None:
    """Write a frame as a CSV file that spreadsheets open safely.

    A label that looks like a formula gets a leading apostrophe.

    Args:
        frame: any pandas frame, such as that of `load_results` or `summarize`. Its index is left out.
        path: the file to write.
    """
    with replacing(Path(path).expanduser(), durable=False) as file:
        file.write(as_csv(frame))


def as_csv(frame: "pd.DataFrame") -> bytes:
    columns = [_column(values) for _, values in frame.items()]
    lines = [",".join(map(_cell, frame.columns)), *map(",".join, zip(*columns, strict=True))]
    return "".join((line or '""') + "\r\n" for line in lines).encode("utf-8-sig")


def _column(values: "pd.Series") -> list[str]:
    """Most columns repeat one value for a whole run, which is then written out once."""
    import pandas as pd

    cells = values.to_numpy() if values.dtype in (np.float64, np.int64) else values.to_numpy(object, na_value=None)
    if values.dtype.kind == "f":
        keys = values.to_numpy(float, na_value=np.nan).view(np.int64)
    elif values.dtype.kind in "iub" or pd.api.types.infer_dtype(values) == "string":
        keys = cells
    else:  # 1, 1.0 and True are equal, but are written differently
        keys = np.fromiter(map(id, cells), np.uint64, len(cells))
    starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]][: len(cells)])
    write = _cell if cells.dtype == object or values.hasnans else str
    texts = np.array(list(map(write, cells[starts].tolist())), object)
    return texts.repeat(np.diff(starts, append=len(cells))).tolist()


def _cell(value: Any) -> str:
    if isinstance(value, int | float | np.number | None):
        return "" if value is None or value != value else str(value)
    text = printable(value, keep="\t\n\r")
    if isinstance(value, str) and (text.lstrip().startswith(("=", "+", "-", "@")) or text[:1] in ("\t", "\r")):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search('[,"\r\n]', text) else text

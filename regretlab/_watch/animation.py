"""A run's snapshots as a GIF."""

import base64
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from regretlab._base import RegretlabError, check_real, replacing, require, unknown
from regretlab._loops import Run
from regretlab._plots import Style
from regretlab._watch.figures import Q_sheets, board, dashboard_sheets, restyle
from regretlab._watch.moments import TITLES, Moment
from regretlab._watch.panels import colour_map
from regretlab._watch.scenery import GREY, WALL
from regretlab._watch.sheets import Sheet, sheet_of

_BOARDS = {"snapshot": dashboard_sheets, "Q and Q*": Q_sheets}
_LOOKS = ("title", "cmap", "log", "vmin", "vmax")
_CHOICES = ("step", "by_step", "policy", "reduce", "by_action", "unreachable")
_LAST_FRAME = 1500  # milliseconds more


@dataclass(frozen=True)
class Animation:
    """A GIF, which a notebook shows.

    Attributes:
        episodes: how many had been played at each frame.
        gif: the file's bytes.
    """

    episodes: tuple[int, ...]
    gif: bytes = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a file.

        Args:
            path: one that ends in .gif.
        """
        with replacing(_checked(path)) as file:
            file.write(self.gif)

    def _repr_html_(self) -> str:
        return f'<img alt="An agent as it learns" src="data:image/gif;base64,{base64.b64encode(self.gif).decode()}">'


def animate(
    run: Run,
    path: str | os.PathLike[str] | None = None,
    *,
    show: str = "snapshot",
    fps: float = 3,
    dpi: float = 100,
    style: Style | None = None,
    **options: Any,
) -> Animation:
    """A GIF with a frame for each snapshot of a run. Its colour scales hold for all frames.

    Args:
        run: one made with `snapshots=`.
        path: a .gif file to write; by default none.
        show: "snapshot" or "Q and Q*", for `plot_snapshot` or `plot_Q`; or a name that `plot_states` takes.
        fps: frames a second. The last one stays longer.
        dpi: pixels for each inch of the figure.
        style: a `Style`, for the size, fonts, colours and names.
        options: the other arguments of that plot function, such as `step=0`.

    Returns:
        An object that shows itself in a notebook. It has the bytes as `gif`, the frames' `episodes`, and `save(path)`.
    """
    if not isinstance(run, Run):
        raise RegretlabError(f"animate takes a Run, not {type(run).__name__}.")
    if not run.snapshots:
        raise RegretlabError("This run has no snapshots to animate. Make it with rl.run(..., snapshots=20).")
    path, pause = path if path is None else _checked(path), 1000 / check_real("fps", fps, 0.1, 50)
    if not isinstance(show, str) or show not in (*_BOARDS, *TITLES):
        raise unknown("thing to show", show, (*_BOARDS, *TITLES))
    known = _CHOICES[:2] if show in _BOARDS else _CHOICES + _LOOKS
    if wrong := [name for name in options if name not in known]:
        raise unknown(f"option of show={show!r}", wrong[0], known)
    moments, dpi = [Moment(each) for each in run.snapshots.values()], check_real("dpi", dpi, 20, 600)
    if show in _BOARDS:
        sheets = _BOARDS[show](moments, **options)
    else:
        sheets = [sheet_of(moments, show, **{k: v for k, v in options.items() if k in _CHOICES})]
        restyle(sheets[0], **{k: v for k, v in options.items() if k in _LOOKS})
    figure, move_to = board(moments, sheets, style, pyplot=False)
    figure.set_dpi(dpi)
    canvas = FigureCanvasAgg(figure)
    require(int(np.prod(figure.bbox.size)) * (2 * len(moments) + 20), f"An animation of {len(moments):,} frames")

    def picture(j: int) -> Image.Image:
        move_to(j)
        canvas.draw()
        return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")

    palette = _palette(sheets)
    canvas.draw()
    figure.set_layout_engine("none")
    first, *rest = (picture(j).quantize(palette=palette, dither=Image.Dither.NONE) for j in range(len(moments)))
    pauses = [pause] * len(rest) + [pause + _LAST_FRAME]
    first.save(file := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=pauses, loop=0)
    made = Animation(tuple(run.snapshots), file.getvalue())
    if path is not None:
        made.save(path)
    return made


def _palette(sheets: Sequence[Sheet]) -> Image.Image:
    """A GIF has 256 colours. With the same ones in every frame, a number keeps its colour."""
    maps = {each.name: each for each in map(colour_map, sheets)}.values()
    greys, shades = np.linspace(0, 1, 24)[:, None].repeat(3, axis=1), np.linspace(0, 1, 228 // len(maps) - 1)
    colours = [
        greys,
        np.full((2, 3), [[float(GREY)], [float(WALL)]]),
        *(each(np.r_[shades, 2])[:, :3] for each in maps),
    ]
    (image := Image.new("P", (1, 1))).putpalette(np.rint(255 * np.vstack(colours)).astype(np.uint8).tobytes())
    return image


def _checked(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() != ".gif":
        raise RegretlabError(f"An animation is written as a .gif file, not as {str(path)!r}.")
    if not (file := Path(path).expanduser()).parent.is_dir():
        raise RegretlabError(f"There is no folder {file.parent}.")
    return file

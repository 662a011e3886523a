"""A page of text, figures and tables, each of which also gets files of its own."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regretlab._base import check_choice, printable
from regretlab._plots import Style, as_style, facets, font_size, pieces, rank
from regretlab._report import pictures, tables
from regretlab._report.folder import publish
from regretlab._report.sheet import as_csv

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FORMATS = ("png", "pdf", "svg")
_PANELS = 12  # in one figure


class Page:
    """Gives each figure and table its own files, and gathers them in report.html. `close` writes them all."""

    def __init__(self, folder: Path, title: str, formats: Sequence[str] = FORMATS, style: Style | None = None) -> None:
        self.folder, self.title, self.style = folder, title, as_style(style)
        self.parts: list[dict[str, Any]] = []  # for page.html
        self.formats = [check_choice("format", each, FORMATS) for each in formats]
        self.tables: dict[str, tables.Table] = {}
        self.files: dict[str, bytes] = {}

    def write(self, name: str, content: str | bytes) -> None:
        self.files[name] = content.encode() if isinstance(content, str) else content

    def results(self, frame: "pd.DataFrame") -> None:
        self.write("results.csv", as_csv(frame))

    def text(self, text: str, heading: str = "", look: str = "") -> None:
        """`look` is a class of page.html."""
        self.parts.append({"kind": "text", "text": text, "heading": heading, "look": look})

    def figure(self, name: str, figure: "Figure") -> None:
        import matplotlib as mpl

        dpi = 300 if self.style.width else 150 if len(figure.axes) <= 6 else 120
        with mpl.rc_context({"text.hinting": "no_hinting"}):  # as wide as in a PDF, which gets this layout
            pixels = pictures.rendered(figure, dpi)
            groups = pictures.tiles(figure, pixels, name, 870 / font_size(self.style))  # before a PDF moves the legend
        for kind in self.formats:
            if kind == "png":
                self.write(f"{name}.png", pictures.png(pixels, dpi))
            else:
                figure.savefig(image := io.BytesIO(), format=kind, dpi=dpi)
                self.write(f"{name}.{kind}", image.getvalue())
        if len(groups) == 1 and self.parts and len(self.parts[-1].get("groups", ())) == 1:
            self.parts[-1]["groups"][0] += groups[0]  # they stand side by side where there is room
        else:
            self.parts.append({"kind": "figure", "groups": groups})

    def facets(self, name: str, frame: "pd.DataFrame", draw: Callable[..., Any]) -> None:
        from regretlab._plots import labelled

        named, origins = labelled(frame)
        envs = sorted(dict.fromkeys(env for env, _, _ in origins), key=lambda env: rank(self.style, env))
        for j in range(0, len(envs), _PANELS):
            part = named[named["env"].isin(envs[j : j + _PANELS])] if len(envs) > _PANELS else frame
            self.figure(f"{name}-{j // _PANELS + 1}" if j else name, facets(part, draw, self.style))

    def table(self, name: str, table: tables.Table, fold: str = "") -> None:
        self.tables[name] = table
        self.write(f"{name}.md", tables.as_markdown(table))
        self.write(f"{name}.tex", tables.as_latex(table))
        self.show(table, fold)

    def show(self, table: tables.Table, fold: str = "") -> None:
        """A table with no files of its own. If it is long, it is folded away behind the words `fold`."""
        fold *= len(table) > 13
        self.parts.append({"kind": "table", "rows": table, "numeric": tables.numeric(table), "fold": fold})

    def close(self) -> Path:
        import jinja2

        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("regretlab._report", "."),
            autoescape=True,
            finalize=lambda value: value if hasattr(value, "__html__") else printable(value, keep="\t\n"),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        page = templates.get_template("page.html", globals={"pieces": pieces, "formula": pictures.formula})
        self.write("report.html", page.render(title=self.title, parts=self.parts))
        publish(self.folder, self.files)
        return self.folder / "report.html"

"""How figures and tables look: widths, type, colours, order and typeset names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from regretlab._base import RegretlabError, check_choice, check_flag, check_real, printable
from regretlab._plots.labels import series_name
from regretlab._plots.names import Name, check_tex

WIDTHS = {"column": 3.25, "page": 6.75}  # inches, in a two-column paper


@dataclass(frozen=True)
class Style:
    """The look of figures and tables. Every plot function takes one as `style=`, and so does `report`.

    An agent is known by its label, such as "ucbvi", or with its preset, such as "ucbvi (theory)".

    Args:
        width: of the whole figure: "column" (3.25 inches), "page" (6.75) or inches. By default it suits a screen.
        height: of one panel, in inches. A legend adds its own.
        font_size: in points; 8 if there is a width, else Matplotlib's.
        font: "serif" (which matches Times), "sans-serif" or an installed font's name; by default Matplotlib's.
        colors: Matplotlib's colours by agent, or a list of them to use in turn.
        order: the agents and environments that come first, in this order. Their lines lie on top.
        tex: what to print for an agent, an environment or a column, such as `{"mvp": "MVP$^+$"}`.
            Nothing else is ever read as TeX.
        legend: whether to draw one. It goes under the axes.
    """

    width: str | float | None = None
    _: KW_ONLY
    height: float | None = None
    font_size: float | None = None
    font: str | None = None
    colors: Mapping[str, Any] | Sequence[Any] = field(default_factory=dict)
    order: Sequence[str] = ()
    tex: Mapping[str, str] = field(default_factory=dict)
    legend: bool = True

    def __post_init__(self) -> None:
        if isinstance(self.width, str):
            check_choice("width", self.width, WIDTHS)
        elif self.width is not None:
            check_real("width, in inches,", self.width, 1, 50)
        if self.height is not None:
            check_real("height, in inches,", self.height, 0.5, 50)
        if self.font_size is not None:
            check_real("font_size", self.font_size, 3, 72)
        check_flag("legend", self.legend)
        if self.font not in (None, "serif"):
            _check_font(self.font)
        if not isinstance(self.tex, Mapping):
            raise RegretlabError(f"tex must be a dict from labels to TeX, not {self.tex!r}.")
        for name in ("order", "colors"):
            if isinstance(value := getattr(self, name), str | set) or not isinstance(value, Iterable):
                raise RegretlabError(f"{name} must be a list{' or a dict' * (name == 'colors')}, not {value!r}.")
        by_agent = isinstance(colors := self.colors, Mapping)
        vars(self).update(
            order=tuple(map(printable, self.order)),
            tex={printable(label): check_tex(label, tex) for label, tex in self.tex.items()},
            colors={printable(k): _colour(v) for k, v in dict(colors).items()} if by_agent else [*map(_colour, colors)],
        )


def _check_font(font: Any) -> None:
    from matplotlib.font_manager import get_font_names

    check_choice("font", font, ["serif", "sans-serif", "monospace", *sorted(get_font_names())])


def _colour(value: Any) -> Any:
    from matplotlib.colors import is_color_like

    if not is_color_like(value):
        raise RegretlabError(f"{value!r} is not a colour. Give one such as 'crimson' or '#0072b2'.")
    return value


def as_style(style: Style | None) -> Style:
    """A user's `style=`, checked."""
    if not isinstance(style, Style | None):
        raise RegretlabError(f"style must be a Style, such as rl.Style('column'), not {style!r}.")
    return style or Style()


def inches(style: Style) -> float | None:
    return WIDTHS[style.width] if isinstance(style.width, str) else style.width


def key_for(label: str, keys: Iterable[str]) -> str | None:
    """The longest key that is the label, or its start before settings: "ucbvi" stands for "ucbvi scale=2" too."""
    label = printable(label)
    return max((k for k in keys if label == k or label.startswith((f"{k} ", f"{k}("))), key=len, default=None)


def rank(style: Style, label: str) -> int:
    """A sort key for the style's order. The label is an environment's, or an agent's with its preset."""
    key = key_for(label, style.order)
    return len(style.order) if key is None else style.order.index(key)


def shown(style: Style, label: str, default: str | None = None) -> Name:
    """What to print for a label or a column: the style's TeX, or else `default` or the label, as text."""
    if (key := key_for(label, style.tex)) is None:
        return Name(label if default is None else default)
    return Name.typeset(key, style.tex[key]) + printable(label)[len(key) :]


def agent_names(style: Style, pairs: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Name]:
    """What to print for each (agent, preset) of one figure or table.

    One with a TeX name is printed without its preset, unless only that tells it from another.
    """
    pairs, names = list(dict.fromkeys(pairs)), {}
    for agent, preset in pairs:
        key = key_for(full := series_name(agent, preset), style.tex)
        alone = sum(other == agent for other, _ in pairs) == 1
        names[agent, preset] = shown(style, agent if alone and key and len(key) <= len(printable(agent)) else full)
    return names

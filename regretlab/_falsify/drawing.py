"""The figure of a finding."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from regretlab._falsify.evidence import Evidence
from regretlab._plots import Style, dress, inches, name_line, number, set_title, style_of, styled_figure

_MOST_BARS = 6


def finding_figure(evidence: Evidence, paid: np.ndarray, style: Style | None) -> Figure:
    is_wide = style is None or (inches(style) or 99) > 6
    figure, (left, right) = styled_figure(style, 2, 1 + is_wide, size=(5.6, 4))
    _runs(left, evidence)
    _payments(right, evidence, paid.sum(axis=0))
    dress(figure)
    return figure


def _runs(ax: Axes, evidence: Evidence) -> None:
    c = evidence.contest
    for side, runs, name in ((c.agent, evidence.own, c.agent.name), (c.reference, evidence.others, c.reference.name)):
        name += ", the reference" * (side is c.reference)
        look, regrets = style_of(ax, (), name, ""), np.array([run.regret for run in runs])
        ax.plot(runs[0].episodes, regrets.T, color=look["color"], alpha=0.25, linewidth=0.6)
        look = look | {"linewidth": 2.5, "marker": "", "zorder": 3}
        ax.plot(runs[0].episodes, regrets.mean(axis=0), **look)
        name_line(ax, name)
    ax.set(xlabel="Episode", ylabel="Cumulative regret", xlim=(0, c.episodes), ylim=(0, None))
    set_title(ax, f"{len(evidence.own)} fresh runs, and their mean")


def _payments(ax: Axes, evidence: Evidence, paid: np.ndarray) -> None:
    """Each bar carries its action's outcomes, so that the figure can be read without the MDP."""
    sketch = evidence.sketch
    choices = [(s, a) for s, state in enumerate(sketch.states) if len(set(state)) > 1 for a in range(len(state))]
    pairs = sorted(choices, key=lambda pair: (-paid[pair], -paid[pair[0]].sum()))[:_MOST_BARS]
    colour = style_of(ax.figure.axes[0], (), evidence.contest.agent.name, "")["color"]
    amounts = [float(paid[pair]) for pair in pairs]
    bars = ax.barh(range(len(pairs)), amounts, height=0.3, color=colour)
    ax.bar_label(bars, [number(amount) if amount > 1e-9 else "0" for amount in amounts], padding=3)
    for j, (s, a) in enumerate(pairs):
        text = textwrap.shorten(f"s{s}, action {a}: {sketch.action_text(s, a)}", 80, placeholder=" ...")
        ax.text(0.01, j - 0.2, text, transform=ax.get_yaxis_transform(), va="bottom", size="small", clip_on=True)
    ax.set(xlabel="Mean regret", yticks=[], ylim=(max(len(pairs), 3) - 0.6, -0.7), xlim=(0, 1.15 * paid.max() or 1))
    set_title(ax, "Where it is paid")

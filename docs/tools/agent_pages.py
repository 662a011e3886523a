"""Writes docs/agents/ from the built-in agents' classes and their results in the league.

A docstring holds a summary, the formula, an entry for each preset, and then the entries that `HEADINGS` names.
A subclass has its parent's entries, unless it gives its own.
"""

import functools
import inspect
import re
import textwrap
from pathlib import Path

import pandas as pd

import regretlab as rl
from regretlab._report import interval, number
from regretlab.agents import BUILT_IN, agent_class

FOLDER = Path(__file__).parents[1] / "agents"
HEADINGS = ("Departures", "Checked against", "Unverified", "Paper")
MARK = "<!-- Written by docs/tools/agent_pages.py. -->"
ENTRY = re.compile(r"^(\w+(?:, \w+)*|Checked against): (.*(?:\n {4}.*)*)\n?", re.MULTILINE)


def file_of(cls: type) -> str:
    return cls.name.replace("+", "-plus") + ".md"


def prose(text: str) -> str:
    """One line of Markdown, in which no sign of a formula is markup."""
    parts = " ".join(text.split()).split("`")
    parts[::2] = [re.sub(r"(\*|<(?! |=)|(?<!\w)_)", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts)


def parse(cls: type) -> tuple[str, list[str], dict[str, str]]:
    """The summary, the blocks about the formula, and the text of each preset and heading."""
    summary, *blocks = inspect.cleandoc(cls.__doc__).split("\n\n")
    parent = cls.__mro__[1]
    entries, body = parse(parent)[2] if hasattr(parent, "name") and parent.name != cls.name else {}, []
    for block in blocks:
        if (first := ENTRY.match(block)) and {*first[1].split(", ")} <= {*cls.presets, *HEADINGS}:
            entries |= {key: text for keys, text in ENTRY.findall(block) for key in keys.split(", ")}
        else:
            body.append(f"```text\n{textwrap.dedent(block)}\n```" if block.startswith("    ") else prose(block))
    return prose(summary), body, entries


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def presets(cls: type, entries: dict[str, str]) -> str:
    rows = []
    for name, params in cls.presets.items():
        values = ", ".join(f"`{key}={value!r}`" for key, value in params.items())
        rows.append(
            f"- **`{name}`**{' (the default)' * (name == 'tuned')}: {prose(entries[name])}"
            + f"\n\n  Parameters: {values}" * bool(values)
        )
    ranges = ", ".join(f"`{key}` from {low:g} to {high:g}" for key, (low, high) in getattr(cls, "space", {}).items())
    return "\n\n".join(rows) + f"\n\n[`rl.tune`](../tuning.md) searches {ranges}." * bool(ranges)


def verification(cls: type, entries: dict[str, str]) -> str:
    rows = [f"- **{key}:** {prose(entries[key])}" for key in ("Checked against", "Unverified") if key in entries]
    claims = ", ".join(f"`{claim}`" for claim in getattr(cls, "claims", ()))
    rows += [f"- **Claims** that [an audit](../theory.md#audits) holds it to: {claims}."] * bool(claims)
    return "\n".join([*rows, "\n[What every agent is tested for](../agents.md#how-far-they-are-verified)."]).lstrip()


@functools.cache
def standings() -> pd.DataFrame:
    table = rl.league().standings
    rounds = table.groupby(["problems", "episodes"])
    return table.assign(rank=rounds.cumcount() + 1, field=rounds["agent"].transform("size"))


def league(cls: type) -> str:
    if cls.bandit_rival:
        rival = agent_class(cls.bandit_rival)
        return f"It plays only bandits, so it has no row. On an MDP, use [`{rival.name}`]({file_of(rival)})."
    rows = [
        [
            *(f"{row.envs} {row.problems}", f"{row.episodes:,}", f"{row.rank} of {row.field}"),
            f"{number(row.score)} ({interval(row.low, row.high)})",
            *(f"{row.worst:,.1f}x ({row.worst_env})", f"{row.stuck:.1%}"),
        ]
        for row in standings().query("agent == @cls.name").itertuples()
    ]
    header = ["Problems", "Episodes", "Rank", "Score (95% interval)", "Worst", "Stuck"]
    key = "With its defaults. A lower score is better: [the league](../league.md#panel-2) explains the columns."
    return f"{table(header, rows)}\n\n{key}"


def page(cls: type) -> str:
    summary, body, entries = parse(cls)
    source = cls.__module__.removeprefix("regretlab.").replace(".", "/") + ".py"
    facts = [f"- **Class:** `rl.agents.{cls.__name__}`, in [{source}](../../{source})"]
    if "Paper" in entries:
        authors, title, rest = prose(entries["Paper"]).split('"')
        venue, _, url = rest.rpartition(" ")
        facts.insert(0, f"- **Paper:** {authors}[{title}]({url}){venue}")
    departures = f"- **Its own:** {prose(entries.get('Departures', 'none known.'))}\n"
    departures += "- **Those of all agents:** see [what they share](../agents.md#what-all-agents-share)."
    parts = [f"# {cls.name}", MARK, summary, "\n".join(facts), "## Formula", *body]
    parts += ["[The notation](../agents.md#notation) explains the symbols.", "## Presets", presets(cls, entries)]
    parts += ["## Departures from the paper", departures] * ("Paper" in entries)
    parts += ["## How far it is verified", verification(cls, entries), "## In the league", league(cls)]
    return "\n\n".join(parts) + "\n"


def family(cls: type) -> str:
    if cls.__module__.endswith("controls"):
        return "Controls"
    if cls.bandit_rival:
        return "Bandit agents"
    return (
        "Model-based agents" if issubclass(cls, rl.Planner) or getattr(cls, "keeps_model", 0) else "Model-free agents"
    )


def index() -> str:
    parts = ["# The built-in agents", MARK, "[Presets and notation](../agents.md) says what they share."]
    parts[-1] += " A dagger (†) marks one with a detail that no source confirms."
    parts[-1] += " Several others are checked only against another implementation: each page says which."
    for title in dict.fromkeys(map(family, BUILT_IN)):
        rows = []
        for cls in (cls for cls in BUILT_IN if family(cls) == title):
            summary, _, entries = parse(cls)
            name = f"[`{cls.name}`]({file_of(cls)}){' †' * ('Unverified' in entries)}"
            rows.append([name, summary, ", ".join(f"`{preset}`" for preset in cls.presets)])
        parts += [f"## {title}", table(["Name", "Algorithm", "Presets"], rows)]
    return "\n\n".join([*parts, "```{toctree}\n:glob:\n:hidden:\n\n*\n```\n"])


def pages() -> dict[str, str]:
    return {"index.md": index()} | {file_of(cls): page(cls) for cls in BUILT_IN}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8")

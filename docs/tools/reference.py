"""Writes docs/api.md from the public names' signatures and docstrings."""

import inspect
from pathlib import Path

import regretlab as rl

GROUPS = {
    "mdp": "Models and the oracle",
    "envs": "Environments",
    "wrappers": "Wrappers",
    "agents": "Agents",
    "experiments": "Runs, studies, reports and audits",
}
AT_THE_TOP = {  # names that no public package lists
    "Tuning": ("tune", "Tuning", "tuning_panel"),
    "Breaking an agent": ("falsify", "Finding"),
    "The league": ("league", "League", "league_panel"),
    "Statistics": ("aggregate", "Aggregate", "fit_scaling", "plot_scaling"),
    "Figures and metrics": ("Style", "plot_metric", "load_run"),
    "Seeing an agent learn": ("Snapshot", "plot_snapshot", "plot_Q", "plot_states", "animate"),
    "Bundles": ("bundle", "verify", "Verification"),
}
# Users do not construct these.
RESULTS = ("Hardness", "Audit", "Tuning", "Finding", "League", "Aggregate", "Snapshot", "Verification")


def signature(name: str, function) -> str:
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    return f"{name}{inspect.Signature([p.replace(annotation=p.empty) for p in parameters])}"


def is_private(cls: type) -> bool:
    return cls.__module__.startswith("regretlab.") and cls.__name__ not in rl.__all__


def entry(name: str) -> str:
    thing = getattr(rl, name)
    is_result = isinstance(thing, type) and (issubclass(thing, BaseException | tuple) or name in RESULTS)
    fields = [field for field in vars(thing).get("__annotations__", ()) if not field.startswith("_")]
    lines = [name if is_result else signature(name, thing), "", inspect.getdoc(thing)]
    if isinstance(thing, type):
        lines += ["", f"Fields: {', '.join(fields)}"] * bool(fields and not issubclass(thing, rl.Agent))
        hidden = [base for base in thing.__mro__[1:] if is_private(base)]  # their members appear nowhere else
        inherited = {k: v for base in hidden for k, v in vars(base).items() if k not in vars(thing)}
        for member, raw in (vars(thing) | inherited).items():
            if not member.startswith("_") and member not in fields and (callable(raw) or hasattr(raw, "__get__")):
                value = getattr(thing, member)
                summary = ((value.__doc__ or "").strip().splitlines() or [""])[0]
                lines.append(f"\n.{signature(member, value) if callable(value) else member}\n    {summary}".rstrip())
    return f"\n### {name}\n\n```text\n" + "\n".join(lines) + "\n```\n"


def page() -> str:
    text = "# API reference\n\n<!-- Written by docs/tools/reference.py. -->\n\n"
    text += "Every name is in `regretlab`. For the commands, see `regretlab --help`. `regretlab.agents` also has\n"
    text += "the [built-in agents](agents.md)' classes, and the [functions for formulas](own-agents.md).\n"
    for package, title in GROUPS.items():
        text += f"\n## {title}\n" + "".join(entry(n) for n in getattr(rl, package).__all__ if n in rl.__all__)
    for title, names in AT_THE_TOP.items():
        text += f"\n## {title}\n" + "".join(map(entry, names))
    return text + "\n## With the sb3 extra\n" + entry("RegretCallback")


if __name__ == "__main__":
    (Path(__file__).parents[1] / "api.md").write_text(page())

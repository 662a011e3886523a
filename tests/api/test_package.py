import json
from importlib import metadata

import pytest
from kit import command, python

import regretlab as rl
from regretlab._cli import app
from regretlab.agents import agent_class

PACKAGES = ("mdp", "envs", "agents", "wrappers", "experiments")


def test_import_and_a_run_load_nothing_heavy():
    script = "import sys, regretlab as rl; assert 'numba' not in sys.modules; rl.run('Bandit-v0', 'ucbvi', 9)"
    loaded = python("-c", script + "; print(*sys.modules)").stdout.split()
    assert not {"torch", "pandas", "matplotlib"} & set(loaded)


def test_help_loads_nothing_heavy():
    done = python("-X", "importtime", "-m", "regretlab", "--help")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded and not {"numba", "scipy", "torch", "pandas", "matplotlib"} & loaded


def test_every_public_name_exists_and_is_documented():
    assert all(getattr(rl, name).__doc__ for name in rl.__all__)
    packaged = {name: getattr(getattr(rl, each), name) for each in PACKAGES for name in getattr(rl, each).__all__}
    assert all(thing.__doc__ for thing in packaged.values())
    only_in_agents = {
        *(agent_class(name).__name__ for name in rl.list_agents()),
        *["anywhere", "exp", "log", "sqrt", "where"],
    }
    # regretlab.experiments holds the first release's names alone
    only_at_the_top = {
        *("tune", "Tuning", "tuning_panel", "falsify", "Finding", "league", "League", "league_panel"),
        *("aggregate", "Aggregate", "fit_scaling", "plot_scaling", "Style", "plot_metric", "load_run"),
        *("Snapshot", "plot_snapshot", "plot_Q", "plot_states", "animate", "bundle", "verify", "Verification"),
    }
    assert packaged.keys() == {*rl.__all__, *only_in_agents} - only_at_the_top


def test_the_version_has_one_source():
    assert metadata.version("regretlab") == rl.__version__ and rl.__version__ in command("--version").stdout


def test_list():
    listed = json.loads(command("list", "--json").stdout)
    assert [row["agent"] for row in listed["agents"]] == rl.list_agents(deep=True)
    assert {"RiverSwim-v0", "strong-euler"} <= set(command("list").stdout.split())


@pytest.mark.parametrize("name", [each.name for each in app.registered_commands])
def test_help(name):
    assert name in command("--help").stdout and "--json" in command(name, "--help").stdout


@pytest.mark.parametrize("arguments", [("demo", "--episodes", "1.5"), ("demo", "--out", "no/where.png"), ("dem",)])
def test_a_mistake_gets_no_traceback(arguments):
    done = command(*arguments, check=False)
    assert done.returncode == 2 and "Error" in done.stderr and "Traceback" not in done.stderr

"""What the command line says of itself."""

import pytest
from kit import command

import regretlab as rl
from regretlab._cli import app


def test_the_version():
    assert command("--version").stdout == f"{rl.__version__}\n"


def test_no_summary_of_a_command_is_cut():
    assert "..." not in command("--help").stdout.partition("Commands:")[2]


@pytest.mark.parametrize("name", [each.name for each in app.registered_commands])
def test_each_option_names_its_value_in_words(name):
    assert "<" not in command(name, "--help").stdout.partition("Options:")[2]


def test_every_experiment_is_explained():
    known = command("reproduce", "nothing", "--out", "unused", check=False).stderr.partition("Known: ")[2]
    explained = {line.split()[0] for line in command("reproduce", "--help").stdout.splitlines() if line.strip()}
    assert set(known.strip(".\n").split(", ")) <= explained

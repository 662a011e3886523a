"""A study never reuses a result that its agent would no longer give."""

import os
import sys
import warnings
from pathlib import Path

import edits
import numpy as np
import pandas as pd
import pytest
from kit import python, results

import regretlab as rl
from regretlab._study import reuse, worker

ARMS = {"id": "Bandit-v0", "args": {"means": edits.MEANS}}


@pytest.fixture(autouse=True)
def _project(here, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for folder in (here, here / "site-packages"):
        monkeypatch.syspath_prepend(folder)
    yield
    edits.forget()


@pytest.fixture
def no_replay(monkeypatch):
    """So that the fingerprint must see each edit, as it must when only late episodes show it."""
    monkeypatch.setattr(reuse, "replay", lambda *_: reuse.Verdict.SAME)


def study(out="out", agent="mine:Mine", params=None, episodes=10, seeds=1, jobs=1):
    with warnings.catch_warnings(action="ignore", category=rl.RegretlabWarning):
        return rl.Study(ARMS, {"name": agent, "params": params or {}}, episodes, seeds).run(out, jobs)


def arm(out="out"):
    """Each seed's mean arm."""
    last = rl.load_results(out).groupby("seed").last()
    return (6 - 10 * last.regret / last.episode).round(6).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("home", ["mine.py", "site-packages/mine.py"])
@pytest.mark.parametrize("way", edits.WAYS)
def test_each_edit_is_seen_and_nothing_else(way, home, no_replay):
    for number, extra, computed in ((1, "", 1), (1, "UNUSED = 3  # a comment\ndef unused(): pass\n", 0), (2, "", 1)):
        edits.write({way: number}, extra, home)
        outcome = study(params=edits.PARAMS)
        assert (outcome.computed, arm()) == (computed, [number])
        assert not [each for each in outcome.notes if "cannot be fingerprinted" in each]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_after_any_edits_a_study_equals_a_fresh_one(seed):
    rng, numbers = np.random.default_rng(seed), dict.fromkeys(edits.WAYS, 0)
    for step in range(8):
        numbers |= {way: rng.integers(3) for way in rng.choice(list(numbers), rng.integers(4))}
        edits.write(numbers, f"def unused(): return {step}")
        seeds = int(rng.integers(1, 4))
        for out in ("out", f"fresh-{step}"):
            study(out, params=edits.PARAMS, seeds=seeds)
        pd.testing.assert_frame_equal(results("out"), results(f"fresh-{step}"), check_exact=True)
        assert arm() == [sum(numbers.values()) % 7] * seeds


@pytest.mark.slow
def test_the_fingerprint_is_the_same_in_every_process():
    edits.write(dict.fromkeys(edits.WAYS, 1))
    script = "import mine, regretlab._code.identity as x; print(x.Identity(mine.Mine).digest)"
    assert len({python("-Bc", script, PYTHONHASHSEED=j, PYTHONPATH="site-packages").stdout for j in "12"}) == 1


def test_a_file_that_is_named_is_read_again_in_the_same_process(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(edits, "forget", lambda: None)
    for number in (1, 2):
        edits.write({"module": number})
        os.utime("near.py", (0, 0))  # so Python's own cache sees no change
        study(agent="mine.py:Mine")
        assert arm() == [number]
        vars(sys.modules["near"]).pop("__cached__", None)  # Python 3.15 sets none
    del sys.modules["mine"], sys.modules["near"]


class Outside:
    """Reads its arm where no fingerprint can follow."""

    def __init__(self, problem, rng):
        self.arm = int(Path(".".join(["arm", "txt"])).read_text())

    def plan(self):
        return [[self.arm]]

    def observe(self, *step):
        pass


def test_a_replay_catches_what_no_hash_sees():
    Path("arm.txt").write_text("1")
    study(agent=Outside, seeds=2)
    assert study(agent=Outside, seeds=2) == rl.Outcome(reused=2)
    Path("arm.txt").write_text("2")
    outcome = study(agent=Outside, seeds=[1, 2])
    assert (outcome.computed, arm()) == (2, [2, 2]) and "a replay gives other results" in outcome.notes[0]
    outcome = study(agent=Outside, seeds=[2, 1, 0])  # a run from before the change returns, behind two current ones
    assert (outcome.computed, arm()) == (1, [2, 2, 2]) and len(list(Path("out/runs").glob("*.superseded"))) == 2
    Path("arm.txt").write_text("two")
    with pytest.raises(rl.RegretlabError, match="ValueError"):
        study(agent=Outside)


def test_a_replay_guards_built_in_agents_and_checkpoints_too(monkeypatch):
    study(agent="ucb1", episodes=100)
    monkeypatch.setattr(rl.agents.UCB1, "constants", lambda problem, p: {"width": 0.01})
    assert study(agent="ucb1", episodes=200).episodes_played == study("new", "ucb1", episodes=200).episodes_played
    pd.testing.assert_frame_equal(results("out"), results("new"), check_exact=True)


@pytest.mark.parametrize(
    ("source", "expression", "said"),
    [
        ("STREAM = (1 for _ in range(9))", "next(STREAM)", "a generator in Mine.__init__"),
        ("import os", "int(os.environ.get('ARM', 1))", "os.environ"),
        ("import sys", "len(sys.argv)", "sys.argv"),
        (
            "class Node: pass\nALL = [Node() for _ in range(49)]\n"
            "for j, node in enumerate(ALL): node.near = {ALL[(j + step) % 49] for step in (1, -1, 7, -7)}",
            "len(ALL)",
            "objects that link through sets",
        ),
        ("import typing\nclass Pair(typing.NamedTuple): x: int", "Pair(1).x", None),
        ("ARGS = argparse.Namespace(x=1, out=pathlib.Path('site-packages'))", "ARGS.x", None),
        ("X = 1", "globals()['X']", "globals in Mine.__init__"),
        ("FOLDER = pathlib.Path('site-packages')", "FOLDER.exists()", "what is in site-packages"),
        ("import logging, threading\nLOG, LOCK = logging.getLogger('x'), threading.Lock()", "bool(LOG and LOCK)", None),
    ],
)
def test_what_cannot_be_fingerprinted_is_said_aloud(source, expression, said, monkeypatch):
    os.mkdir("site-packages")
    monkeypatch.setitem(edits.WAYS, "odd", (source, expression))
    edits.write({"odd": 0})
    assert study().notes == []
    outcome = study()
    assert outcome.reused == 1 and [said in each for each in outcome.notes] == [True] * bool(said)


def test_an_agent_that_does_not_repeat_is_reused_and_said_to_be_unchecked():
    class Erratic(Outside):
        def __init__(self, problem, rng):
            pass

        def plan(self):
            return [[os.urandom(1)[0] % 7]]

    study(agent=Erratic, episodes=50)
    assert study(agent=Erratic, episodes=50).notes == [
        "Stored runs of Erratic are reused unchecked: it does not repeat for a seed."
    ]


RULE = """
import numba, regretlab as rl
@numba.njit
def inner(): return SIGN
@numba.njit("float64(int64)")
def helper(a): return inner() * a
@rl.planning_rule
def rule(x): return helper(x.a) + SHIFT * x.a
class Plain:
    def __init__(self, problem, rng): pass
    def plan(self): return [[3 + int(helper(3))]]
    def observe(self, *step): pass
"""


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["rule", "Plain"])
def test_compiled_helpers_follow_a_global_that_changes_in_the_process(agent):
    exec(RULE, space := {"__name__": "__main__", "SIGN": 1, "SHIFT": 0})
    for sign in (1, -1, 1):
        space["SIGN"] = sign
        study(agent=space[agent], seeds=2)
        assert arm() == [3 + 3 * sign] * 2
    space["SHIFT"] = -2
    assert agent == "Plain" or rl.run("Bandit-v0", space[agent], 100).regret[-1] == 0


def test_a_worker_that_stays_alive_forgets_compiled_helpers_too(monkeypatch):
    from regretlab._study.backends import Inline

    monkeypatch.setattr(Inline, "remote", True)  # this process then unpickles the agent, as a worker would
    exec(RULE, space := {"__name__": "__main__", "SIGN": 1, "SHIFT": 0})
    study(agent=space["Plain"])
    first = space["helper"]._uuid
    space["SIGN"] = -1
    study(agent=space["Plain"])
    assert space["helper"]._uuid != first and arm() == [0]


def test_a_run_never_mixes_two_kinds_of_arithmetic(monkeypatch):
    with monkeypatch.context() as other_cpu:
        other_cpu.setattr(worker, "multiply_add", lambda: "unfused")
        study(agent="ucb1", episodes=100)
    outcome = study(agent="ucb1", episodes=100)
    assert outcome.reused == 1 and "cannot be replayed here" in outcome.notes[0]
    outcome = study(agent="ucb1", episodes=200)
    assert outcome.episodes_played == 200 and "rounds a multiply-add in another way" in outcome.notes[-1]
    assert "multiply-add fused" in rl.report("out", formats=[]).read_text()


def test_a_cluster_of_mixed_cpus_fails_the_run_and_does_not_spin(monkeypatch):
    kinds = iter(range(10**6))
    monkeypatch.setattr(worker, "multiply_add", lambda: str(next(kinds)))
    monkeypatch.setenv("REGRETLAB_CHECKPOINT_SECONDS", "0")
    with pytest.raises(rl.StudyFailed, match="mixes CPUs"):
        study(agent="ucb1", episodes=100)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""},
            "unfused" if os.uname().machine == "x86_64" else "fused",
        ),
        ({"NUMBA_OPT": "0"}, "fused"),
        ({"NUMBA_DISABLE_JIT": "1"}, "NUMBA_DISABLE_JIT is set"),
    ],
)
def test_numbas_settings_work_or_are_named(settings, expected):
    script = """
import regretlab as rl
from regretlab._native.arithmetic import multiply_add
try:
    env = rl.TabularEnv(rl.MDP([[[1]]], [[0.5]], 1, rewards="gaussian", spread=0))
    assert env.reset() and env.step(0)[1] == 0.5
    print(multiply_add())
except rl.RegretlabError as error:
    print(error)
"""
    assert python("-c", script, **settings).stdout.startswith(expected)

"""Results change only with a new revision. They were recorded on a CPU with fused multiply-add."""

import json

import golden
import numpy as np
import pytest
from kit import ROOT, is_bandit, python
from rules import RULES

import regretlab as rl
from regretlab._loops import start

HINT = "If this corrects a wrong result, raise the agent's revision and run tests/support/golden.py."


@pytest.mark.parametrize("name", rl.list_agents())
def test_every_agent_and_preset(name):
    found = {key: golden.agent_result(name, *case) for key, case in golden.cases(name).items()}
    assert found == {key: golden.stored().get(key) for key in found}, HINT


@pytest.mark.slow
def test_users_planning_rules():
    released = json.loads((golden.FOLDER / "rules.json").read_text())
    for name, on in (key.split(", ") for key in released if "engine" not in key):
        assert (
            golden.agent_result(RULES[name], on, {}) == released[f"{name}, {on}{golden.engine_mark(RULES[name], on)}"]
        )


@pytest.mark.parametrize("name", rl.list_envs())
def test_every_environment(name):
    assert golden.env_result(name) == golden.stored().get(name), "A changed environment needs a new id."


@pytest.mark.slow
@pytest.mark.parametrize("name", golden.DEEP)
def test_every_deep_baseline(name):
    (params, regret), (released_params, released_regret) = golden.deep_result(name), golden.stored()[name]
    assert params == released_params and regret == pytest.approx(released_regret, rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", [cls.name for cls in rl.agents.BUILT_IN if not issubclass(cls, rl.Algorithm)])
def test_code_compiled_for_the_sizes_takes_over_with_the_same_bits(name):
    on = "gaussian-arms" if is_bandit(name) else "dense-stationary"
    key, (_, params) = next(item for item in golden.cases(name).items() if item[1][0] == on)
    player = start(rl.TabularEnv(golden.model(on)), name, golden.EPISODES, 3, params)
    player.advance(50)
    player.speed_up(seconds_left=1e6)
    assert player._sized
    player.advance(golden.EPISODES)
    assert golden.summary(*np.transpose(player.record()[1]), player.agent) == golden.stored()[key]


CHECKED = """
import gc, sys, golden, regretlab as rl
from regretlab._native.compiler import bind, kernel
from regretlab._native.structs import Struct, table
gc.set_threshold(50_000)  # as in conftest.py
for name in rl.list_agents()[int(sys.argv[1]) :: 2]:
    for key, case in golden.cases(name).items():
        assert golden.agent_result(name, *case) == golden.stored()[key], key
x = Struct(row=table(8))
try:
    bind(kernel(lambda x: x.row[8]), x).call(x.address)
except IndexError:
    print("checked")
"""


@pytest.mark.slow
@pytest.mark.parametrize("half", [0, 1])
def test_no_kernel_leaves_its_tables(half):
    done = python("-c", CHECKED, half, cwd=ROOT / "tests/support", NUMBA_BOUNDSCHECK="1", NUMBA_OPT="1")
    assert done.stdout == "checked\n"

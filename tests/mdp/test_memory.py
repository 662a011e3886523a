import copy
import functools
import json
import re
import tracemalloc
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from kit import python, random_mdp

import regretlab as rl
from regretlab._base import memory as _memory
from regretlab.agents._engine.transitions import make_room
from regretlab.envs._families import build_mdp
from regretlab.mdp import _building


def traced(call, *arguments):
    """How many more bytes were held at the peak of a call."""
    tracemalloc.start()
    try:
        call(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_dense_mdp_is_built_in_35_bytes_an_entry():
    P, mu = np.random.default_rng(0).dirichlet(np.ones(500), (500, 4)), np.zeros((500, 4))
    assert P.nbytes + traced(lambda: rl.MDP(P, mu, 5).fingerprint) <= 35 * P.size


@pytest.mark.parametrize("block", [1, 7, 50])
@pytest.mark.parametrize("stationary", [False, True])
def test_blocks_leave_no_trace(block, stationary, monkeypatch):
    def build():
        rng, dense = np.random.default_rng(0), random_mdp(0, 4, 5, 3, stationary)
        order = rng.permutation(np.repeat(np.arange(len(dense.outcomes()["state"])), 3))
        thirds = {name: column[order] for name, column in dense.outcomes().items()}
        thirds |= {"probability": thirds["probability"] / 3, "reward": rng.integers(2, size=len(order))}
        listed = rl.MDP.from_outcomes(**thirds, horizon=4)
        np.testing.assert_allclose(listed.P, dense.P, atol=1e-15)
        return dense.fingerprint, listed.fingerprint, rl.MDP(np.asfortranarray(dense.P), dense.mu).fingerprint

    whole = build()
    monkeypatch.setattr(_building, "_BLOCK", block)
    assert build() == whole
    P = np.full((4, 5, 3, 5), 0.2)
    P[3, 2, 1, 0] = 0.1
    with pytest.raises(rl.RegretlabError, match="step 3, state 2, action 1 sum to 0.9"):
        rl.MDP(P, np.zeros((5, 3)))


def columns(S, A, successors, steps=1, **more):
    rng = np.random.default_rng(0)
    h, s, a, _ = np.indices((steps, S, A, 1), sparse=True)
    y = rng.integers(S, size=(steps, S, A, successors))
    paid = {"reward": rng.random(y.shape)} if steps > 1 else {"mu": rng.random((S, A))}
    given = {"state": s, "action": a, "next_state": y, "probability": 1 / successors, "horizon": max(steps, 3)}
    return given | paid | ({"step": h} if steps > 1 else {}) | more


SHAPES = {
    "long rows": lambda: columns(200, 2, 250),
    "short rows": lambda: columns(30_000, 2, 1),
    "many steps": lambda: columns(500, 4, 3, steps=20),
    "offset": lambda: columns(10_000, 2, 3, mu=1e9 + np.eye(10_000, 2), horizon=8, reward_range=(0, 2e9)),
}
USES = {
    "outcomes": lambda mdp: mdp.outcomes(),
    "solve": rl.solve,
    "evaluate": lambda mdp: rl.evaluate(mdp, np.broadcast_to(1 / mdp.n_actions, mdp.shape)),
    "occupancy": lambda mdp: rl.occupancy(mdp, np.broadcast_to(0, mdp.shape[:2])),
    "summary": lambda mdp: rl.analyze(mdp).reachable.summary(),
    "variance": lambda mdp: rl.analyze(mdp).variance,
    "reward bound": lambda mdp: rl.analyze(mdp).reward_bound,
    "tracker": lambda mdp: rl.RegretTracker(rl.TabularEnv(mdp)),
}
FAMILIES = {
    "TabularEpisodic-v0": {"n_states": 100, "horizon": 10},
    "ContextualBandit-v0": {"n_states": 400},
    "BoundedReward-v0": {"n_states": 200},
    "RiverSwim-v0": {"n_states": 10_000},
    "DeepSea-v0": {"size": 150, "stochastic": True},
    "CombinationLock-v0": {"horizon": 10_000},
    "HardTree-v0": {"depth": 10, "horizon": 15},
    "MinGapLowerBound-v0": {"width": 5000},
    "GapLowerBound-v0": {"gaps": np.zeros((10_000, 2))},
    "GridWorld-v0": {"layout": ["S" + "." * 68 + "G"] * 70},
    "OpenGrid-v0": {"rows": 70, "columns": 70},
}
PROBLEM = rl.Problem(500, 4, 20, 10)


def river(S=5000, H=20):
    return gym.make("RiverSwim-v0", n_states=S, horizon=H)


def grown(agent):
    m = agent._machine.model
    m.tally[3] = 10**6  # as if it had seen so many transitions
    make_room(m)


FILES = ("csv", "json", "npz")


def written(kind):
    P, R = np.full((64, 4, 64), 1 / 64), np.zeros((64, 4))
    if kind == "npz":
        np.savez("m.npz", P=P, R=R)
    else:
        table = "s,a,to,p,r\n" + "".join(f"{s},{a},{y},0.015625,0\n" for s, a, y in np.ndindex(P.shape))
        Path(f"m.{kind}").write_text(table if kind == "csv" else json.dumps({"P": P.tolist(), "R": R.tolist()}))
    return f"m.{kind}"


# Each case makes an argument, and then uses it.
CASES = {
    **{f"build {name}": (make, lambda given: rl.MDP.from_outcomes(**given)) for name, make in SHAPES.items()},
    **{
        f"{use} {name}": (lambda make=make: rl.MDP.from_outcomes(**make()), call)
        for name, make in SHAPES.items()
        for use, call in USES.items()
    },
    **{name: (given.copy, lambda given, name=name: build_mdp(name, given)) for name, given in FAMILIES.items()},
    "one long row": (lambda: columns(1, 1, 50_000), lambda given: rl.MDP.from_outcomes(**given)),
    "float32": (lambda: np.full((256, 4, 256), 1 / 256, np.float32), lambda P: rl.MDP(P, P[..., 0], 2)),
    "P": (lambda: rl.MDP.from_outcomes(**SHAPES["long rows"]()), lambda mdp: mdp.P),
    "json": (lambda: rl.MDP.from_outcomes(**columns(500, 2, 3, 5)), lambda mdp: rl.save_mdp(mdp, "mdp.json")),
    **{f"load {kind}": (functools.partial(written, kind), lambda path: rl.load_mdp(path, 3)) for kind in FILES},
    "one-hot": (river, lambda env: rl.OneHotObservation(env).reset()),
    "embedding": (lambda: river(500), rl.EmbeddedObservation),
    **{name: (str, lambda _, name=name: rl.make_agent(name, PROBLEM, 10)) for name in ("opsrl", "uniform", "orlc")},
    "growth": (lambda: rl.make_agent("opsrl", PROBLEM, 10), grown),
    "copy": (lambda: rl.make_agent("opsrl", PROBLEM, 10), copy.deepcopy),
    "audit": (lambda: river(1000), lambda env: rl.audit(env, "ucbvi", 2)),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_stated_need_is_about_the_true_one(case, monkeypatch, here):
    """In a scale model: with less room than it takes, a call is refused within that room. With plenty, it runs."""
    make, call = CASES[case]

    def peak(room, action):
        given = make()
        with monkeypatch.context() as patch:
            patch.setattr(_memory, "available", lambda: (room - tracemalloc.get_traced_memory()[0], "the test"))
            return traced(action, given)

    def refused(given):
        with pytest.raises(rl.RegretlabError, match=r"needs \d+ MB of memory, but the test leaves"):
            call(given)

    monkeypatch.setattr(_memory, "SMALL", 2**16)
    monkeypatch.setattr(_building, "_BLOCK", 2**11)
    call(make())  # imports and compiles
    need = peak(np.inf, call)
    peak(3 * need, call)
    assert peak(0.85 * need, refused) < 0.95 * need


def test_a_counted_agent_is_the_same_agent(monkeypatch):
    plain = rl.make_agent("ucb-q", PROBLEM, 10, seed=0)._machine.x.arrays()
    monkeypatch.setattr(_memory, "SMALL", 2**16)
    np.testing.assert_equal(rl.make_agent("ucb-q", PROBLEM, 10, seed=0)._machine.x.arrays(), plain)


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": "5000"}),
        ("4:memory:/seen/only/from/outside", {"memory/memory.limit_in_bytes": "5000"}),
    ],
)
def test_a_control_groups_limit_is_found(line, files, tmp_path):
    assert list(_memory._cgroup_limits(tmp_path)) == []
    for name, text in {"proc/self/cgroup": line, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(_memory._cgroup_limits(tmp_path)) == [5000]


UNDER_A_CAP = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30, 4 * 2**30))
import gymnasium as gym, numpy as np, psutil, regretlab as rl

long = gym.make("RiverSwim-v0", n_states=5000, horizon=10**4)
for call in (
    lambda: rl.make_agent("opsrl", rl.Problem(5000, 4, 1500, 10), 10),
    lambda: rl.run(long, "recommended", 10, params={"pool": False}),
    lambda: rl.audit(long, "ucbvi", 10),
    lambda: rl.analyze(long.unwrapped.mdp).reachable.summary(),
    lambda: gym.make("TabularEpisodic-v0", n_states=2500, n_actions=4, horizon=10),
    lambda: gym.make("DeepSea-v0", size=7000),
    lambda: rl.MDP.from_outcomes(np.arange(10**4)[:, None], 0, np.arange(25_000) % 10**4, 4e-5, 0, horizon=1),
):
    try:
        call()
    except rl.RegretlabError as error:
        print(error)
print(psutil.Process().memory_info().rss)
"""


def test_under_a_4_gb_cap_the_refusal_names_the_total():
    *messages, resident = python("-c", UNDER_A_CAP).stdout.splitlines()
    needs = [float(re.search(r"needs ([\d.]+) GB of memory, but the address-space", each)[1]) for each in messages]
    assert len(needs) == 7 and int(resident) < 5e8
    assert needs[0] == pytest.approx(1500 * 5000 * 4 * 8 * (8 + 10) / 1e9, rel=0.02)

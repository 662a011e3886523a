"""Models as other tools hold them: illegal actions, QuantEcon's pairs, dicts, MATLAB, and what is not read."""

import io
import json
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from kit import command, random_mdp
from scipy import sparse
from scipy.io import savemat

import regretlab as rl

S, A, H = 4, 3, 5
MODEL = random_mdp(0, H, S, A, stationary=True)
P, R = MODEL.P[0], MODEL.mu[0]
LEGAL = np.array([[0, 1, 1], [1, 0, 0], [1, 1, 1], [0, 0, 1]], bool)
PAIRS = list(zip(*np.nonzero(LEGAL), strict=True))


@pytest.fixture(autouse=True)
def _scratch(here):
    pass


def values(P=P, R=R, legal=True, discount=1.0):
    V = np.zeros(len(P))
    for _ in range(H):
        V = np.where(legal, R + discount * P @ V, -np.inf).max(axis=1)
    return V


def write(name, content):
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return name


def table(pairs, R=R):
    rows = (f"{s},{a},{y},{P[s, a, y]},{R[s, a]}\n" for s, a in pairs for y in range(S))
    return write("m.csv", "state,action,next_state,probability,reward\n" + "".join(rows))


def matlab(**variables):
    savemat("m.mat", variables, do_compression=True)
    return "m.mat"


def cells(items):
    array = np.empty(len(items), object)
    for j, item in enumerate(items):
        array[j] = item
    return array


FORBIDDEN = np.where(LEGAL, R, -np.inf)
s_indices, a_indices = np.nonzero(LEGAL)
QUANTECON = {"R": R[LEGAL], "Q": P[LEGAL], "s_indices": s_indices, "a_indices": a_indices}
NESTED = {s: {a: dict(enumerate(P[s, a])) for a in np.flatnonzero(LEGAL[s])} for s in range(S)}
WITH_ILLEGAL_ACTIONS = {
    "-inf": lambda: {"P": P, "R": FORBIDDEN},
    "-inf beside nonsense": lambda: {"Q": np.where(LEGAL[..., None], P, np.nan), "R": FORBIDDEN},
    "-inf by outcome": lambda: {"P": P, "R": np.repeat(FORBIDDEN[..., None], S, 2)},
    "-inf in JSON": lambda: write("m.json", json.dumps({"P": P.tolist(), "R": FORBIDDEN.tolist()})),
    "-inf in a table": lambda: table(np.ndindex(S, A), FORBIDDEN),
    "rows of zeros": lambda: {"P": P * LEGAL[..., None], "R": R},
    "missing rows": lambda: table(PAIRS),
    "a mask": lambda: {"P": P, "R": R, "legal": LEGAL},
    "a mask by step": lambda: {"P": P, "R": R, "action_mask": [LEGAL.astype(int).tolist()] * H},
    "pairs": lambda: QUANTECON,
    "sparse pairs": lambda: QUANTECON | {"Q": sparse.csr_matrix(P[LEGAL])},
    "pairs from 1": lambda: matlab(**QUANTECON | {"s_indices": s_indices + 1, "a_indices": a_indices + 1}),
    "dicts by pair": lambda: {"P": {(s, a): NESTED[s][a] for s, a in PAIRS}, "R": {pair: R[pair] for pair in PAIRS}},
    "dicts by triple": lambda: {"P": {(s, a, y): P[s, a, y] for s, a in PAIRS for y in range(S)}, "R": R},
    "nested dicts": lambda: {"P": NESTED, "R": {s: dict(enumerate(R[s])) for s in range(S)}},
    "outcomes": lambda: {"P": {(s, a): [(P[s, a, y], y, R[s, a]) for y in range(S)] for s, a in PAIRS}},
}


@pytest.mark.parametrize("form", WITH_ILLEGAL_ACTIONS)
def test_every_way_to_say_that_an_action_is_illegal(form):
    for discount in (1, 0.5):
        mdp = rl.load_mdp(WITH_ILLEGAL_ACTIONS[form](), H, discount=discount)
        assert (mdp.legal == LEGAL).all() and mdp.reward_range == (0, 1)
        np.testing.assert_allclose(rl.solve(mdp).V[0], values(legal=LEGAL, discount=discount))


def test_the_uniform_agent_plays_only_a_states_own_actions():
    write("m.csv", "s,a,to,p,r\nx,left,x,1,0\nx,right,x,1,1\ny,up,y,1,0\ny,down,y,1,0\n")
    assert rl.run(rl.load_mdp("m.csv", 1), "uniform", 10).regret[-1] == 5


def test_states_that_absorb_keep_every_action():
    mdp = rl.load_mdp({"P": [[1, -1], [0, 0]], "R": [[1, 2], [-np.inf] * 2], "terminal": [1]}, 3)
    assert mdp.legal.all() and rl.solve(mdp).value == 2


def test_lists_of_actions_are_no_mask():
    with pytest.warns(rl.RegretlabWarning, match="'legal_actions' is ignored"):
        assert rl.load_mdp({"P": [[0, 0]], "R": [[1, 0]], "legal_actions": [[0, 1]]}, 1).legal.all()


SSA, BY_OUTCOME = P.swapaxes(1, 2), np.repeat(R[..., None], S, 2)
WHOLE = {
    "(S, S, A)": lambda: {"P": SSA, "R": R},
    "rewards like it": lambda: {"P": SSA, "R": BY_OUTCOME.swapaxes(1, 2)},
    "sparse rewards": lambda: {"P": P, "R": sparse.csr_matrix(R)},
    "states as features": lambda: {"P": P, "R": R, "states": np.zeros((S, 2))},
    "states as a map": lambda: {"P": P, "R": R, "states": [[0, 1], [2, 3]]},
    ".mat": lambda: matlab(P=SSA, R=R, title="forest"),
    "a struct": lambda: matlab(model={"P": SSA, "R": sparse.csc_matrix(R), "N": []}),
    "cells": lambda: matlab(P=cells(P.swapaxes(0, 1)), R=cells(BY_OUTCOME.swapaxes(0, 1))),
    "sparse cells": lambda: matlab(P=cells([*map(sparse.csc_matrix, P.swapaxes(0, 1))]), R=BY_OUTCOME.swapaxes(1, 2)),
}


@pytest.mark.parametrize("form", WHOLE)
def test_layouts_of_one_model(form):
    mdp = rl.load_mdp(WHOLE[form](), H)
    assert mdp.state_names is None
    np.testing.assert_allclose(mdp.P, MODEL.P)
    np.testing.assert_allclose(mdp.mu, MODEL.mu)


def test_a_cube_needs_its_order():
    cube = random_mdp(1, H, 3, 3, stationary=True)
    matlab(P=cube.P[0].swapaxes(1, 2), R=cube.mu[0])
    with pytest.raises(rl.RegretlabError, match="axes='ssa'"):
        rl.load_mdp("m.mat", H)
    np.testing.assert_allclose(rl.load_mdp("m.mat", H, axes="ssa", reward_on="sa").P, cube.P)


def test_matlab_holds_everything_as_a_matrix_and_counts_from_one():
    names = ["new", "used", "worn", "gone"]
    extra = {"horizon": 5.0, "states": cells(names), "actions": ["a", "bb", "c"], "p0": MODEL.p0}
    mdp = rl.load_mdp(matlab(P=SSA, R=R[:, :1], **extra), reward_on="departure")
    assert (mdp.state_names, mdp.action_names) == (tuple(names), ("a", "bb", "c")) and (mdp.p0 == MODEL.p0).all()
    np.testing.assert_allclose(rl.solve(mdp).V[0], values(R=R[:, :1]))
    assert rl.load_mdp(matlab(P=SSA, R=R, start=0), H).p0.argmax() == 0
    mdp = rl.load_mdp(matlab(P=SSA, R=R, start=2.0, terminal=[3, 4]), H, terminal_pays=False)
    assert mdp.p0.argmax() == 1 and (mdp.mu[0].max(axis=1) > 0).tolist() == [1, 1, 0, 0]
    with pytest.warns(rl.RegretlabWarning, match="counting from 1"):
        assert rl.load_mdp(matlab(P=SSA, R=R, start=1), H).p0.argmax() == 0
    assert rl.solve(rl.load_mdp(matlab(P=[[2, 1], [3, 1], [3, 3]], R=[[0, 0], [0, 0], [1, 0]]), 5)).value == 3
    assert "4" in command("inspect", matlab(P=SSA, R=R), "--horizon", 3).stdout


def test_terminal_states_as_a_column_or_by_name():
    model = {"transition": [[1, 2], [1, 1], [2, 2]], "reward": [[1, 4], [9, 0], [0, 0]], "max_steps": 3}
    model["states"] = ["in", "won", "out"]
    for terminal in ([[0], [1], [1]], np.array([[False, True, True]]), ["out", "won"], {"out", "won"}, {1, 2}):
        mdp = rl.load_mdp(model | {"terminal": terminal}, terminal_pays=True)
        assert mdp.horizon == 3 and rl.solve(mdp).value == 10
    assert rl.solve(rl.load_mdp(model | {"terminal": "won"}, 2, terminal_pays=False)).value == 4


def test_dicts_with_names():
    moves = {("low", "wait"): {"low": 1}, ("low", "charge"): {"high": 1}, ("high", "search"): {"low": 0.5, "out": 0.5}}
    pays = {("low", "wait"): 1, ("low", "charge"): 0, ("high", "search", "low"): 8, ("high", "search", "out"): 2}
    mdp = rl.load_mdp({"P": moves, "R": pays, "start": "high", "terminal": ["out"]}, 3)
    assert mdp.state_names == ("low", "high", "out") and rl.solve(mdp).value == 5 + 0.5 * 5


def test_lists_beside_a_dict_follow_the_order_of_its_states():
    model = {"P": {"b": {"go": [(1, "a", 1)]}, "a": {"go": [(1, "b", 10)]}}, "states": ["a", "b"]}
    assert rl.solve(rl.load_mdp(model | {"p0": [1, 0]}, 1)).value == 10
    assert rl.solve(rl.load_mdp(model | {"terminal": [False, True]}, 5, terminal_pays=False)).value == 10


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("# action state next probability\ndiscount: 0.9\nvalues: reward\nstates: 2\nT: 0 : 0 : 1 1.0\n", "Cassandra"),
        ("mdp\n\nmodule coin\n  s : [0..1] init 0;\n  [] s=0 -> 0.5:(s'=0) + 0.5:(s'=1);\nendmodule\n", "PRISM"),
        ("2 2 3\n0 0 1 0.5\n0 0 0 0.5\n1 0 1 1\n", "PRISM"),
        ("numStates 2\nnumActions 1\nend -1\ntransition 0 0 1 0.5 1.0\n", "keywords and numbers"),
        ("0.5,0.5\n1e-1,0.9\n", "no header"),
        ("Dear reader,\nthis is no model.\n", "No model"),
        (saved(lambda file: np.save(file, P)), "lone .npy"),
        (saved(np.savez), "neither NumPy arrays nor"),
        (pickle.dumps({}), "pickle"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", r"\.xls workbook"),
    ],
)
def test_other_formats_get_a_short_list_of_what_is_read(content, words):
    with pytest.raises(rl.RegretlabError, match=f"{words}.*What is read.*xlsx.*mat") as caught:
        rl.load_mdp(write("m", content), 3)
    assert len(str(caught.value)) < 330


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"P": P, "R": np.where(np.arange(S)[:, None] == 2, -np.inf, R)}, "Every action of state 2 is illegal"),
        ({"P": P, "R": -FORBIDDEN}, "inf is not a valid reward"),
        (QUANTECON | {"R": R[LEGAL][1:]}, "as many"),
        (QUANTECON | {"s_indices": s_indices + 1}, "from 0 to 3, not 4"),
        (QUANTECON | {"a_indices": 0 * a_indices}, "sum to 2"),
        (QUANTECON | {"Q": 0 * P[LEGAL]}, "Row 0 of P sums to 0"),
        ({"P": sparse.eye(3), "R": [0] * 3}, "one sparse matrix"),
        ({"P": P, "R": R, "states": list("abcd"), "terminal": ["e"]}, "Unknown terminal state 'e'"),
        ({"P": P, "R": R, "states": list("abcd"), "terminal": {"a": True, "b": False}}, "terminal must be"),
        ({"P": NESTED}, "State 0, action 1 has no reward"),
        ({"P": {0: {0: [(1, 0, 1)]}}, "R": [[1]]}, "Drop one"),
        (b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM", "-v7"),
        (saved(lambda file: savemat(file, {"P": SSA}))[:200], "cannot be read"),
    ],
)
def test_what_is_wrong_is_named(model, message):
    with pytest.raises(rl.RegretlabError, match=message):
        rl.load_mdp(model if isinstance(model, dict) else write("m.mat", model), H)


def test_spoilt_models_meet_only_our_errors():
    odd = [
        None,
        [],
        {},
        "x",
        -1,
        1e300,
        True,
        [[]],
        [None],
        [1, [2]],
        ["a", "b"],
        {0: 1},
        {0: {0: 1}},
        [[[1]]],
        {(0, 0): [1]},
    ]
    seen = set()
    for model in (QUANTECON, {"P": NESTED, "R": R}, {"P": SSA, "R": R}):
        for key in (*model, "legal", "terminal", "start", "states", "max_steps"):
            for value in odd:
                sources = [model | {key: value}]
                if model.get("P") is SSA and value not in (None, [None], [1, [2]]) and not isinstance(value, dict):
                    sources.append(matlab(**sources[0]))
                for source in sources:
                    with warnings.catch_warnings():
                        warnings.simplefilter("ignore", rl.RegretlabWarning)
                        try:
                            seen.add(rl.load_mdp(source, None if key == "max_steps" else H).horizon)
                        except rl.RegretlabError:
                            seen.add("refused")
    assert seen >= {H, "refused"}


def test_gaussian_arms():
    env = gym.make("Bandit-v0", means=[-1, 2], rewards="gaussian", spread=[0.5, 3], reward_range=(-1, 2))
    env.reset(seed=0)
    for arm, (mean, deviation) in enumerate([(-1, 0.5), (2, 3)]):
        paid = [(env.reset(), env.step(arm))[1][1] for _ in range(2000)]
        assert np.mean(paid) == pytest.approx(mean, abs=0.1 * deviation)
        assert np.std(paid) == pytest.approx(deviation, rel=0.07)
    assert rl.run(env, "uniform", 10).regret[-1] == 15
    for arguments, message in (({"means": [2]}, "reward_range="), ({"rewards": "gaussian"}, "needs a spread")):
        with pytest.raises(rl.RegretlabError, match=message):
            gym.make("Bandit-v0", **arguments)


def test_sparse_rewards_are_not_read_for_the_end():
    rewards = [sparse.csr_matrix([[0, 0, 1.0]] * 3)] * 2  # column -1 is the last state's
    with pytest.raises(rl.RegretlabError, match="no column for the end"):
        rl.load_mdp({"P": [[1, -1], [2, 0], [2, 2]], "R": rewards}, 3)

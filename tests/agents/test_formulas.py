"""Users' Planners and Learners, beside plain NumPy."""

import inspect
import math
import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from kit import ROOT, play, random_mdp, results
from reference import SHAPES, Data, noise

import regretlab as rl
from regretlab._native import Struct, bind, block, blocks, kernel, table
from regretlab.agents import Greedy, StrongEuler, anywhere, exp, log, sqrt, where
from regretlab.agents._engine.formula import functions_of
from regretlab.agents._registry import agent_class


def weighted(x, weights):
    """A plain helper, which is compiled along with its caller."""
    return weights[0] * x.next_g + weights[1] * x.next_lower_square + weights[2] * x.all_variance


class Everything(rl.Planner):
    presets = {"custom": {"shift": -0.5, "on": True}}
    per_pair, memory, totals = ("root", "rest"), ("last",), ("steps",)
    carry, per_state = ("lower", "error"), ("g",)

    def constants(problem, p):
        return {"weights": [0.1, 0.2, 0.3], "by_step": np.arange(problem.horizon) * p["scale"]}

    def visit(x, c):
        return sqrt(x.n) * x.inv_n, x.r_variance + x.r_sum * x.inv_n

    def learn(x, own, c):
        return x.r + x.s_next + 0.5 * own.last, own.steps + 1

    def backup(x, own, c):
        moments = x.next_value + x.next_variance + x.next_spread + x.next_lower_variance + x.next_error_propagated
        rest = own.root + own.rest + 0.01 * own.last + own.steps / x.episode + c.by_step[x.h] + c.shift * c.on
        Q = 0.1 * (moments + weighted(x, c.weights) + rest + x.all_max + x.all_mean) + x.z + where(x.n > 0, 0, 1)
        return Q, Q - abs(x.z), x.inv_root_n

    def value(x, c):
        return 0.9 * x.V, x.arrivals / 100 + x.steps_left + x.max_error


class OneByOne(Everything):
    def value(x, c):
        if x.arrivals >= 0:  # a branch, so no formula of this agent can work on lanes
            return 0.9 * x.V, x.arrivals / 100 + x.steps_left + x.max_error
        return 0.0, 0.0


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("cls", [Everything, OneByOne])
def test_formulas_see_what_they_are_promised(cls, shape):
    d = Data(**shape, visits=1000)
    agent, last, arrivals = d.agent(cls, scale=2), np.zeros(d.n.shape), np.zeros((d.H + 1, d.S))
    for h, s, a, r, y in d.steps:
        at = (slice(None) if d.pool else h, s, a)
        last[at], arrivals[h + 1, y] = r + y + 0.5 * last[at], arrivals[h + 1, y] + 1
    z, (V, W, E, g) = noise(agent), np.zeros((4, d.S))
    for h in reversed(range(d.H)):
        P = d.P[h]
        moments = P @ V + d.variance(h, V) + P @ (V - W) ** 2 + d.variance(h, W) + P**2 @ E
        moments += 0.1 * P @ g + 0.2 * P @ W**2 + 0.3 * V.var() + V.max() + V.mean()
        rest = np.sqrt(d.n[h]) / d.n1[h] + d.r_var[h] + d.r[h] + 0.01 * last[h] + len(d.steps) / d.k + 2 * h - 0.5
        Q = 0.1 * (moments + rest) + z[h] + (d.n[h] == 0)
        chosen = np.arange(d.S), Q.argmax(1)
        V, W, E, g = 0.9 * Q[chosen], (Q - abs(z[h]))[chosen], d.n1[h][chosen] ** -0.5, arrivals[h] / 100 + d.H - h
        g = g + (d.n1[h] ** -0.5).max(1)
        np.testing.assert_allclose(agent.Q[h], Q, rtol=1e-9)
        np.testing.assert_allclose(agent.lower_V[h], W, rtol=1e-9, atol=1e-9)
    assert agent._machine.kernels.plans[0].__name__.startswith("plan_on_lanes") == (cls is Everything)


class Tracing(rl.Learner):
    presets = {"greedy": {"share": 0.0}, "noisy": {"share": 0.5}}
    memory, totals = ("sum",), ("latest",)

    def constants(problem, p):
        return {"first_Q": np.arange(problem.horizon), "random_share": p["share"]}

    def learn(x, own, c):
        return 0.5 * x.Q + 0.1 * (x.r + x.next_value + own.sum / x.n + own.latest), own.sum + x.s + x.a, x.h / x.episode

    def learn_noisy(x, own, c):
        return x.u, 0, 0


def test_a_learner_sees_what_it_is_promised():
    d = Data(visits=500)
    Q, (n, total), latest, k = np.zeros((d.H + 1, d.S, d.A)), np.zeros((2, *d.n.shape)), 0, 1
    Q[:-1] = np.arange(d.H)[:, None, None]
    for h, s, a, r, y in d.steps:
        n[h, s, a] += 1
        Q[h, s, a] = 0.5 * Q[h, s, a] + 0.1 * (r + Q[h + 1, y].max() + total[h, s, a] / n[h, s, a] + latest)
        total[h, s, a], latest, k = total[h, s, a] + s + a, h / k, k + (h == d.H - 1)
    agent = d.agent(Tracing)
    np.testing.assert_allclose(agent.Q, Q[:-1])
    assert agent.params["preset"] == "greedy" and not hasattr(agent, "lower_V")
    uniforms = d.agent(Tracing, preset="noisy").Q[d.n > 0]
    assert len(set(uniforms)) == len(uniforms) and 0.3 < uniforms.mean() < 0.7 and d.policy.max() == 0.5 + 0.5 / d.A


@pytest.mark.parametrize("S", [4, 70])
@pytest.mark.parametrize("cls", [Everything, Tracing])
def test_they_are_saved_and_resumed_with_no_more_code(cls, S, here):
    mdp = random_mdp(0, 3, S, 2, stationary=True)
    assert np.array_equal(*(rl.run(mdp, cls, 50, loop=loop).regret for loop in ("compiled", "gym")))
    (agent := rl.run(mdp, cls, 50).learner).save("a.npz")
    env, twins = rl.TabularEnv(mdp), (agent, rl.load_agent("a.npz", cls))
    first, second = ([play(env, each.plan(), k, each) for k in range(20)] for each in twins)
    assert first == second and np.array_equal(twins[0].Q, twins[1].Q)
    assert [rl.Study(mdp, cls, K).run("out", 1).episodes_played for K in (30, 50)] == [30, 20]
    assert results("out").regret.iloc[-1] == rl.run(mdp, cls, 50).regret[-1]


@pytest.mark.slow
def test_one_more_scratch_table_leaves_old_files_readable(here):
    original = StrongEuler.visit_tuned

    class Wider(StrongEuler):
        name, per_pair = "strong-euler", (*StrongEuler.per_pair, "extra")

        def visit_tuned(x, c):
            root, linear, b_rw, b_str_rest = original(x, c)
            return root, linear, b_rw, b_str_rest, x.n

    (agent := rl.run("RiverSwim-v0", "strong-euler", 100).learner).save("a.npz")
    wider = rl.load_agent("a.npz", Wider)
    assert np.array_equal(wider.plan(), agent.plan()) and np.array_equal(wider.Q, agent.Q)
    with np.load("a.npz") as stored:
        assert (
            stored["visits"].shape == (1, 6, 2) and stored["visits"].sum() == stored["transitions"][:, 4].sum() == 2000
        )


@pytest.mark.slow
def test_a_copy_of_an_agents_file_is_that_agent_and_travels_to_workers(here):
    Path("copied.py").write_text(inspect.getsource(inspect.getmodule(StrongEuler)).replace("strong-euler", "mine"))
    agents = [{"name": name, "label": "same"} for name in ("copied.py:StrongEuler", "strong-euler")]
    for out, agent in zip("ab", agents, strict=True):
        rl.Study("RiverSwim-v0", agent, 200, 2).run(out, jobs=2 if out == "a" else 1)
    pd.testing.assert_frame_equal(results("a"), results("b"), check_exact=True)


def test_agents_files_import_only_what_a_user_can():
    files = [*(ROOT / "agents").glob("[a-z]*.py"), ROOT / "benchmarks/open_questions.py", *ROOT.glob("examples/*.py")]
    for file in files:
        for line in (line for line in file.read_text().splitlines() if line.startswith("from regretlab")):
            module, names = line.removeprefix("from ").split(" import ")
            public = {
                "regretlab": rl.__all__,
                "regretlab.agents": rl.agents.__all__,
                "regretlab.mdp": rl.mdp.__all__,
            }.get(module)
            assert "._" not in module and (public is None or {*names.split(", ")} <= {*public}), file
        assert "._" not in file.read_text().replace(".__", ""), file


def test_a_formula_follows_its_globals_and_its_redefinition():
    source = "class Mine(rl.Planner):\n def backup(x, own, c): return {} * sign() * x.a\ndef sign(): return SIGN"
    space, found = {"__name__": "__main__", "rl": rl}, []
    for factor, sign in ((1, 1), (None, -1), (-1, -1)):
        exec(source.format(factor) if factor else "", space)
        space["SIGN"] = sign
        found.append(rl.run("Bandit-v0", space["Mine"], 100).regret[-1].round(6))
    assert found == [9, 0, 9]


def planner(base=rl.Planner, **members):
    return type("Mine", (base,), members)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cls", "params", "message"),
    [
        (planner(), {}, "must be a Planner with backup"),
        (
            planner(backup=lambda self, x, own, c: 0),
            {},
            r"Mine.backup must be a function of \(x, own, c\), with no self",
        ),
        (planner(backup=lambda x, own, c: x.rhat), {}, "'rhat'. Did you mean 'r_hat'"),
        (planner(backup=lambda x, own, c: x.next_lower), {}, "Unknown field of x in backup"),
        (planner(backup=lambda x, own, c: c.width), {}, "Unknown constant in backup"),
        (planner(backup=lambda x, own, c: c.preset), {}, "c.preset is 'custom'"),
        (planner(backup=lambda x, own, c: x.sampled_r), {}, "needs posterior"),
        (planner(backup=lambda x, own, c: 0, carry="lower"), {}, "carry must be a tuple of names"),
        (planner(backup=lambda x, own, c: 0, carry=("lower",)), {}, "backup must return Q, lower"),
        (planner(backup=lambda x, own, c: own.sum, memory=("sum",)), {}, "Unknown field of own in backup"),
        (planner(backup=lambda x, own, c: Path("x")), {}, "cannot be compiled(.|\n)*test_formulas.py"),
        (planner(backup=lambda x, own, c: x.r_sum / x.n), {}, "NaN or infinity"),
        (planner(backup=lambda x, own, c: 0), {"scale": 2}, "no parameter 'scale'"),
        (planner(backup=lambda x, own, c: 0), {"preset": "tuned"}, "Unknown preset"),
        (planner(backup=lambda x, own, c: 0, constants=lambda problem, p: {"first_Q": [1]}), {}, "one for each step"),
        (planner(rl.Learner, learn=lambda x, own, c: math.nan), {}, "NaN or infinity"),
        (planner(backup=lambda x, own, c: 0, visit=lambda x, c: 1), {}, "visit needs names"),
        (planner(backup=lambda x, own, c: x.sampled_r, posterior=lambda x, own, c: (x.n, 1)), {}, "two positive"),
        (planner(backup=lambda x, own, c: 0, carry=("a", "a")), {}, "one name to two values"),
        (planner(rl.Learner, value=lambda x, c: x.V), {}, "does not plan"),
        (planner(backup=lambda x, own, c: (0, 0), carry=("variance",)), {}, "may mean something else"),
        (planner(backup=lambda x, own, c: (0, x.r_hat / x.n), carry=("lower",)), {}, "NaN or infinity"),
        (planner(StrongEuler, backup_theroy=lambda x, own, c: 0), {}, "Did you mean 'backup_theory'"),
        (planner(Greedy, constants=lambda problem, p: {"first_q": 3}), {}, "Did you mean 'first_Q'"),
        (planner(Greedy, constants=lambda problem, p: {"random_share": 0.1}), {}, "only a Learner"),
        (planner(Greedy, constants=lambda problem, p: {}), {"scale": 2}, "no parameter 'scale'"),
        (planner(Greedy, constants=lambda self, problem, p: {}), {}, r"\(problem, p\), with no self"),
        (planner(backup=lambda x, own, c: c.ok[0], constants=lambda problem, p: {"ok": [True]}), {}, "astype"),
        (Everything, {"on": 0.5}, "on must be True or False"),
    ],
)
def test_a_mistake_is_named(cls, params, message):
    with pytest.raises(rl.RegretlabError, match=message):
        rl.run("RiverSwim-v0", cls, 2, params=params)


def test_a_subclass_keeps_its_ordinary_methods():
    class Mine(StrongEuler):
        value = 3

        def learn(self, steps):
            return steps

        def constants(self):
            return "mine"

    assert rl.run("RiverSwim-v0", Mine, 20).regret[-1] == rl.run("RiverSwim-v0", StrongEuler, 20).regret[-1]


def test_parameters_reach_the_engine_or_are_said_to_be_unread():
    presets = {"custom": {"random_share": 0.1, "first_Q": 3.0, "rate": 1.0}}
    cls, problem = planner(rl.Learner, presets=presets), rl.Problem(2, 2, 2, 1)
    agent = rl.make_agent(cls, problem, 1, random_share=0.5)
    assert set(agent.plan().ravel()) == {0.25, 0.75} and (agent.Q == 3).all()
    with pytest.warns(rl.RegretlabWarning, match="rate=2.0 is read by neither"):
        rl.make_agent(planner(cls, constants=lambda problem, p: {"rate": 1}), problem, 1, rate=2)
    assert rl.make_agent(planner(cls, constants=lambda problem, p: dict(**p)), problem, 1, scale=2, rate=2)


def test_an_unvisited_pair_is_worth_what_python_would_say():
    def visit(x, c):
        return 7 * x.inv_root_n

    def backup(x, own, c):
        nan = x.r_sum / x.n
        return min(own.b, max(nan, 0.1)) + where(nan != 0, 10, 0) + where(~c.on, 100, 0)

    cls = planner(per_pair=("b",), visit=visit, backup=backup, presets={"custom": {"on": True}})
    (agent := rl.make_agent(cls, rl.Problem(2, 2, 2, 1), 1)).plan()
    assert (min(7, max(math.nan, 0.1)) + 10 == agent.Q).all() and len(agent._machine.kernels.plans) == 2


def test_an_index_out_of_bounds_is_an_error():
    cls = planner(backup=lambda x, own, c: c.table[x.h], constants=lambda problem, p: {"table": [1, 2]})
    with pytest.raises(IndexError):
        rl.run("RiverSwim-v0", cls, 2)


@kernel
def apply_each(x):
    for i in blocks(0, 16):
        v = x.row[i]
        x.out[0, i], x.out[1, i], x.out[2, i], x.out[3, i] = log(v), exp(v), math.sqrt(-v), where(v, abs(v), 7)
    for j in range(16):
        v = x.row[j]
        x.out[4, j], x.out[5, j], x.out[6, j], x.out[7, j] = log(v), exp(v), sqrt(-v), where(v, abs(v), 7)
    return anywhere(x.row[block(0)] == 2), anywhere(x.row[block(8)] == 2), anywhere(x.row[7] == 2)


def test_the_functions_agree_with_numpy_on_lanes_and_numbers():
    x = Struct(row=table(16), out=table(8, 16))
    x.row[:] = [0, -1, 1, 0.5, 1e-300, 1e300, np.inf, 2, 699, 720, -699, 1e-9, 3.7, -0.2, 1 + 1e-12, 55]
    assert bind(apply_each, x).call(x.address) == (True, False, True)
    with np.errstate(all="ignore"):
        expected = [log(x.row), exp(x.row), sqrt(-x.row), where(x.row, abs(x.row), 7)]
    np.testing.assert_allclose(x.out, expected * 2, rtol=1e-14)


@pytest.mark.slow
def test_the_two_sided_example_is_its_docstring_and_learns():
    cls, d = runpy.run_path(ROOT / "examples/two_sided.py")["TwoSided"], Data(visits=20_000)
    agent, (U, W) = d.agent(cls), np.zeros((2, d.S))
    for h in reversed(range(d.H)):
        v, rate = d.H - h, (1 + np.log(1 + d.k / d.n1[h])) / d.n1[h]
        b = 0.3 * (np.sqrt(d.r_var[h] + d.variance(h, U)) + np.sqrt(d.P[h] @ (U - W) ** 2)) * np.sqrt(rate)
        b = np.where(d.n[h] > 0, b + 0.2 * v * rate, v)
        Q, lower = np.minimum(v, d.r[h] + d.P[h] @ U + b), np.maximum(0, d.r[h] + d.P[h] @ W - b)
        U, W = Q.max(1), lower[np.arange(d.S), d.policy[h]]
        np.testing.assert_allclose(agent.Q[h], Q)
    assert (
        "learns" in rl.check_agent(cls) and rl.audit(gym.make("RiverSwim-v0"), cls, 2).checks["lower_values"].episodes
    )


@pytest.mark.parametrize("name", rl.list_agents())
def test_no_other_preset_of_ours_inherits_a_tuned_formula(name):
    cls = agent_class(name)
    for preset in set(cls.presets) - {"tuned"}:
        assert not [each for each in functions_of(cls, preset).values() if each.__name__.endswith("_tuned")]

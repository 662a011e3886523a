"""Counts of transitions are packed or dense, and neither that nor an interruption changes a result."""

import copy

import numpy as np
import pytest
from golden import digest
from reference import Data
from scipy import stats

import regretlab as rl
from regretlab._loops import start
from regretlab.agents._engine import transitions


def random_mdp(S, successors, H, stationary=True):
    rng, shape = np.random.default_rng(S), (S, 2) if stationary else (H, S, 2)
    P = np.zeros((*shape, S))
    np.put_along_axis(P, rng.integers(S, size=(*shape, successors)), rng.random((*shape, successors)), -1)
    return rl.MDP(P / P.sum(-1, keepdims=True), rng.random(shape), H, rewards="bernoulli")


def is_dense(agent):
    return len(agent._machine.model.seen.dense) > 0


def outcome(player):
    return digest(*player.record(), player.agent.Q, player.agent.transition_counts)


@pytest.mark.parametrize("name", ["ucbvi", "strong-euler", "recommended"])  # one sum, four, and squared counts
@pytest.mark.parametrize("mdp", [random_mdp(30, 25, 6), random_mdp(75, 70, 4, False)], ids=["pooled", "per-step"])
def test_the_moment_of_the_switch_changes_no_bit(name, mdp, monkeypatch):
    outcomes, forms = set(), []
    for cost in (1e-9, 8.0, 1e9):
        monkeypatch.setattr(transitions, "SLOT_COST", cost)
        player = start(rl.TabularEnv(mdp), name, 4000, 0, {})
        for stop in (3, 4000):
            player.advance(stop)
            forms.append(is_dense(player.agent))
        outcomes.add(outcome(player))
    assert forms == [False, False, False, True, True, True] and len(outcomes) == 1


@pytest.mark.parametrize("name", ["o-ts-mdp", "psrl", "bayes-ucbvi"])
@pytest.mark.parametrize("mdp", [random_mdp(90, 80, 16), random_mdp(20, 18, 3, False)], ids=["pooled", "per-step"])
def test_an_interruption_changes_no_bit(name, mdp):
    def player(loop="auto"):
        return start(rl.TabularEnv(mdp), name, 200, 0, {}, loop)

    whole, broken, stepped = player(), player(), player("gym")
    for stop in (1, 2, 9, 40, 100, 199):
        broken.advance(stop)
        state, broken = copy.deepcopy(broken.state()), player()
        broken.restore(state)
    for each in (whole, broken, stepped):
        each.advance(200)
    assert outcome(whole) == outcome(broken) == outcome(stepped)


@pytest.mark.parametrize("seed", range(8))
def test_the_counts_are_those_observed(seed):
    """Steps come in any order, and some rows grow long while others stay empty."""
    rng = np.random.default_rng(seed)
    H, S, A, pool = int(rng.integers(1, 5)), int(rng.integers(17, 300)), int(rng.integers(1, 4)), seed % 2 == 0
    agent = rl.make_agent(("ucbvi", "psrl")[seed // 4], rl.Problem(S, A, H, 10, stationary=pool), 10)
    counts, states = np.zeros((H, S, A, S), int), rng.zipf(1.3, 6000) % S
    for s, (h, a, y) in zip(states, rng.integers([H, A, S], size=(6000, 3)), strict=True):
        agent.observe(h, s, a, 0.0, y)
        counts[slice(None) if pool else h, s, a, y] += 1
    assert np.array_equal(agent.transition_counts, counts)


def test_the_pool_holds_whatever_one_episode_brings(monkeypatch):
    """Room is made only between episodes. In each of these, thousands of transitions are new."""
    monkeypatch.setattr(transitions, "SLOT_COST", 1e-9)
    player = start(rl.TabularEnv(random_mdp(200, 200, 2000)), "ucbvi", 4, 0, {})
    m = player.agent._machine.model
    for stop in range(1, 5):
        player.advance(stop)
        assert m.runs.max() <= len(m.seen.counts) and player.agent.transition_counts[0].sum() == 2000 * stop


def test_ctrl_c_while_room_is_made_loses_no_count(monkeypatch):
    def interrupted(*arguments):
        lay_out(*arguments)
        raise KeyboardInterrupt

    agent, lay_out = Data(S=40, visits=500).agent("psrl"), transitions._lay_out
    before = agent.transition_counts
    monkeypatch.setattr(transitions, "_lay_out", interrupted)
    with pytest.raises(KeyboardInterrupt):
        transitions.make_room(agent._machine.model)
    assert np.array_equal(agent.transition_counts, before)


class Marginal(rl.Planner):
    """Q_0 and Q_2 are the sampled chances of reaching a marked state."""

    @staticmethod
    def constants(problem, p):
        return {"evidence": 0.7, "marks": (np.arange(problem.n_states) % 3 == 0).astype(float)}

    @staticmethod
    def backup(x, own, c):
        return c.marks[x.s] if x.h % 2 else x.sampled_next_value


@pytest.mark.parametrize(("S", "pool"), [(4, False), (90, False), (4, True), (90, True)])
def test_a_sampled_row_has_the_marginals_of_its_dirichlet(S, pool):
    d = Data(H=4, S=S, A=2, pool=pool, visits=8 * S)
    agent, draws = d.agent(Marginal), []
    for _ in range(3000):
        agent.plan()
        draws.append(agent.Q[::2])
    draws, shapes = np.array(draws), 0.7 * d.counts[0] + 1 / S
    marked = shapes[..., ::3].sum(-1)
    levels = stats.beta.cdf(draws[:, 0], marked, shapes.sum(-1) - marked)
    for pairs in (d.n[0] == 0, d.n[0] > 0):
        assert stats.kstest(levels[:, pairs].ravel(), "uniform").pvalue > 1e-3
    assert np.array_equal(draws[:, 0], draws[:, 1]) == pool  # one sampled MDP serves every step
    assert abs(np.corrcoef(levels[:, 1, 0], levels[:, 2, 0])[0, 1]) < 0.08


def test_a_rows_rarest_states_get_their_mass():
    """A cruder cut would leave many of an untried pair's states with nothing."""
    agent, shares = Data(H=4, S=3, A=2, visits=10).agent(Marginal), []
    for _ in range(20_000):
        agent.plan()
        shares.append(agent.Q[0, 0, 0])
    for level in (1e-7, 1e-4):
        expected = stats.beta.cdf(level, 1 / 3, 2 / 3)
        assert stats.binomtest(int((np.array(shares) < level).sum()), len(shares), expected).pvalue > 1e-3

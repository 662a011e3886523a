"""The two kinds of agent that are written as formulas."""

from typing import ClassVar

from regretlab.agents._agent import Agent


class Planner(Agent):
    """A model-based agent, from the formula for one Q_h(s, a). regretlab counts, plans backward and breaks ties.

        class Hoeffding(rl.Planner):
            presets = {"custom": {"width": 1.0}}

            def backup(x, own, c):
                return min(x.steps_left, x.r_hat + x.next_value + c.width * x.steps_left * x.inv_root_n)

    The formulas are pure functions without `self`, which Numba compiles. Rewards are mapped to [0, 1]. `x` holds
    the estimates, `own` the agent's named values below, and `c` its parameters and `constants`.

        backup(x, own, c)     for each (h, s, a): Q, then each of `carry`
        visit(x, c)           after a step, from that pair's statistics: each of `per_pair`
        learn(x, own, c)      after a step, from the step itself: each of `memory`, then of `totals`
        value(x, c)           for each (h, s), after the maximum: V, then each of `per_state`
        posterior(x, own, c)  for each pair: a and b of the Beta from which `x.sampled_r` is drawn

    Only `backup` is needed. `backup_theory` replaces it under that preset, and so for any formula, any preset
    and the attributes below. docs/own-agents.md lists all that `x` holds. The arguments and the other class
    attributes are those of `Agent`.

    Attributes:
        carry: values that are carried backward at the greedy action, as V is. `x.next_NAME` is their expectation.
        per_pair: what depends only on a pair's statistics, and so need not be computed at every step.
        memory: what is learned about each pair. It begins at 0, and is saved.
        totals: what is learned about the whole problem. It begins at 0, and is saved.
        per_state: values of a state. `x.next_NAME` is their expectation.
    """

    carry: ClassVar[tuple[str, ...]] = ()
    per_pair: ClassVar[tuple[str, ...]] = ()
    memory: ClassVar[tuple[str, ...]] = ()
    totals: ClassVar[tuple[str, ...]] = ()
    per_state: ClassVar[tuple[str, ...]] = ()


class Learner(Agent):
    """A model-free agent, from its update of one Q_h(s, a). It plays greedily in Q, and breaks ties at random.

        class QLearning(rl.Learner):
            def constants(problem, p):
                return {"first_Q": problem.horizon}

            def learn(x, own, c):
                return x.Q + (x.H + 1) / (x.H + x.n) * (x.r + x.next_value - x.Q)

    `learn(x, own, c)` returns the new Q, then each of `memory` and of `totals`. The rest is as for `Planner`,
    and the arguments are those of `Agent`.

    Attributes:
        memory: what is learned about each (h, s, a). It begins at 0, and is saved.
        totals: what is learned about the whole problem. It begins at 0, and is saved.
    """

    memory: ClassVar[tuple[str, ...]] = ()
    totals: ClassVar[tuple[str, ...]] = ()
    _learns_Q = True

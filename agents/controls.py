"""Agents that do not explore with care, to compare the others with."""

from typing import Any

from regretlab.agents import Learner, Planner, Problem


class Uniform(Learner):
    """The uniform policy: a state's legal actions are equally likely.

        pi_h(a | s) = 1 / the number of legal actions

    theory, tuned, narrow: it never learns, so its regret is linear.
    """

    name = "uniform"
    presets = {"theory": {}, "tuned": {}, "narrow": {}}
    claims = ()

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        return {"random_share": 1.0}


class Greedy(Planner):
    """Certainty equivalence: the optimal policy of the empirical model, with no exploration.

        Q_h = r_hat + P_hat.V_{h+1}

    An unvisited pair is worth the lowest reward.

    theory, tuned, narrow: it has no widths and no guarantee, and its regret is often linear.
    """

    name = "greedy"
    presets = {"theory": {}, "tuned": {}, "narrow": {}}

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        return x.r_hat + x.next_value


class EpsilonGreedy(Learner):
    """Q-learning that plays a uniform legal action with probability epsilon.

        Q_h <- (1 - alpha) Q_h + alpha (r + max Q_{h+1}(s')),   alpha = (H + 1) / (H + n)

    Q starts at the lowest reward. It is scored as the stochastic policy that it plays, so its regret is
    linear. `scale` multiplies epsilon.

    theory: the customary epsilon of 0.1, with no guarantee.
    tuned, narrow: epsilon is searched.
    """

    name = "epsilon-greedy"
    presets = {"theory": {"epsilon": 0.1}, "tuned": {"epsilon": 0.0217}, "narrow": {"epsilon": 0.0512}}
    space = {"epsilon": (0.002, 1.0)}
    limits = {"epsilon": (0, 1)}
    claims = ()

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        return {"random_share": min(1.0, p["scale"] * p["epsilon"])}

    @staticmethod
    def learn(x: Any, own: Any, c: Any) -> Any:
        return x.Q + (x.H + 1) / (x.H + x.n) * (x.r + x.next_value - x.Q)

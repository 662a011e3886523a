"""Optimistic Q-learning (Jin, Allen-Zhu, Bubeck, Jordan 2018)."""

import math
from math import inf
from typing import Any

import numpy as np

from regretlab.agents import Learner, Problem, log, sqrt


class UCBQ(Learner):
    """Q-learning with Hoeffding bonuses (Jin, Allen-Zhu, Bubeck, Jordan 2018). It keeps no model.

        Q_h <- (1 - alpha) Q_h + alpha (r + V_{h+1}(s') + b),   alpha = (H + 1) / (H + n)
        V_h = min(cap, max_a Q_h),   and Q starts at the cap

    paper: b = c sqrt(H^3 iota / n), iota = ln(S A K H / delta), and the cap is H. The paper proves
        regret O~(sqrt(H^4 S A K H)) for a large enough c, which it leaves open; so there is no "theory".
    tuned: b = width sqrt(v iota / n) + burn_in v iota / n, iota = ln(1 + K / n), and the cap is v, the steps left.
        A bonus is fixed when its pair is visited, so it cannot grow later: iota must know K.
    narrow: b = width sqrt(H / n) + burn_in H / n, with that cap.

    Checked against: the paper.
    Paper: Jin, Allen-Zhu, Bubeck, Jordan, "Is Q-learning Provably Efficient?", NeurIPS 2018.
        https://arxiv.org/abs/1807.03765
    """

    name = "ucb-q"
    presets = {
        "paper": {"c": 1.0, "delta": 0.05},
        "tuned": {"width": 0.511, "burn_in": 0.228},
        "narrow": {"width": 0.1, "burn_in": 1.6},
    }
    space = {"width": (0.04, 1.0), "burn_in": (0.02, 2.0)}
    limits = dict.fromkeys(("c", "c1", "c2"), (0, 1e30))
    claims = ("optimism", "greedy", "clipped_bound")

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        H = problem.horizon
        if p["preset"] == "paper":
            return _capped(problem, p, p["c"] * math.sqrt(H**3 * _iota(problem, p)), 0.0)
        if p["preset"] == "narrow":
            return _capped(problem, p, p["width"] * math.sqrt(H), p["burn_in"] * H)
        return _capped(problem, p, p["width"], p["burn_in"]) | {"K": float(problem.episodes)}

    @staticmethod
    def learn(x: Any, own: Any, c: Any) -> Any:
        alpha, V = (x.H + 1) / (x.H + x.n), min(x.next_value, c.cap[x.h + 1])
        b = c.root * x.inv_root_n + c.linear * x.inv_n
        return (1 - alpha) * x.Q + alpha * (x.r + V + b)

    @staticmethod
    def learn_tuned(x: Any, own: Any, c: Any) -> Any:
        alpha, V = (x.H + 1) / (x.H + x.n), min(x.next_value, c.cap[x.h + 1])
        level = x.steps_left * log(1 + c.K * x.inv_n) * x.inv_n
        return (1 - alpha) * x.Q + alpha * (x.r + V + c.root * sqrt(level) + c.linear * level)


class UCBQBernstein(UCBQ):
    """Q-learning with Bernstein bonuses (Jin, Allen-Zhu, Bubeck, Jordan 2018).

        Q_h <- (1 - alpha) Q_h + alpha (r + V_{h+1}(s') + b),   alpha = (H + 1) / (H + n)
        b = (beta_n - (1 - alpha) beta_{n-1}) / (2 alpha)

    The cap and iota are those of `ucb-q`. Below, w is the variance of the next values seen so far.

    paper: beta_n = min(c1 (sqrt(H (w + H) iota / n) + sqrt(H^7 S A) iota / n), c2 sqrt(H^3 iota / n)).
        The regret is O~(sqrt(H^3 S A K H)) for constants that the paper leaves open, so there is no "theory".
    tuned: beta_n = min(width sqrt(H (w + Var[R]) iota / n) + burn_in iota / n, 2 sqrt(H^3 iota / n)).
    narrow: beta_n = width sqrt(H (w + 1/4) / n) + burn_in H / n; 1/4 bounds a reward's variance.

    Checked against: the paper.
    Paper: Jin, Allen-Zhu, Bubeck, Jordan, "Is Q-learning Provably Efficient?", NeurIPS 2018.
        https://arxiv.org/abs/1807.03765
    """

    name = "ucb-q-bernstein"
    presets = {
        "paper": {"c1": 1.0, "c2": 1.0, "delta": 0.05},
        "tuned": {"width": 2.13, "burn_in": 2.06},
        "narrow": {"width": 0.05, "burn_in": 1.6},
    }
    space = {"width": (0.7, 4.0), "burn_in": (0.3, 6.0)}
    memory = ("V_sum", "V_squares", "beta")

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        H, S, A = problem.legal_shape
        if p["preset"] != "paper":
            hoeffding = inf if p["preset"] == "narrow" else p["scale"] * 2 * math.sqrt(H**3)
            return UCBQ.constants(problem, p) | {"floor": 0.25, "hoeffding": hoeffding}
        iota = _iota(problem, p)
        widths = _capped(problem, p, p["c1"] * math.sqrt(H * iota), p["c1"] * math.sqrt(H**7 * S * A) * iota)
        return widths | {"floor": float(H), "hoeffding": p["scale"] * p["c2"] * math.sqrt(H**3 * iota)}

    @staticmethod
    def learn(x: Any, own: Any, c: Any) -> Any:
        V, V_sum, V_squares, w = _next_values(x, own, c)
        beta = min(c.root * sqrt(w + c.floor) * x.inv_root_n + c.linear * x.inv_n, c.hoeffding * x.inv_root_n)
        return _moved(x, V, beta, own.beta), V_sum, V_squares, beta

    @staticmethod
    def learn_tuned(x: Any, own: Any, c: Any) -> Any:
        V, V_sum, V_squares, w = _next_values(x, own, c)
        level = log(1 + c.K * x.inv_n) * x.inv_n
        beta = c.root * sqrt(x.H * (w + x.r_variance) * level) + c.linear * level
        beta = min(beta, c.hoeffding * sqrt(level))
        return _moved(x, V, beta, own.beta), V_sum, V_squares, beta


def _next_values(x: Any, own: Any, c: Any) -> Any:
    """This step's, and the sum, sum of squares and variance of all so far."""
    V = min(x.next_value, c.cap[x.h + 1])
    V_sum, V_squares = own.V_sum + V, own.V_squares + V * V
    return V, V_sum, V_squares, max(V_squares * x.inv_n - (V_sum * x.inv_n) ** 2, 0.0)


def _moved(x: Any, V: float, beta: float, last_beta: float) -> Any:
    alpha = (x.H + 1) / (x.H + x.n)
    return (1 - alpha) * x.Q + alpha * (x.r + V + (beta - (1 - alpha) * last_beta) / (2 * alpha))


def _iota(problem: Problem, p: dict[str, Any]) -> float:
    H, S, A = problem.legal_shape
    return math.log(S * A * problem.episodes * H / p["delta"])


def _capped(problem: Problem, p: dict[str, Any], root: float, linear: float) -> dict[str, Any]:
    H = problem.horizon
    cap = np.full(H + 1, float(H)) if p["preset"] == "paper" else np.arange(H, -1.0, -1)
    return {"root": p["scale"] * root, "linear": p["scale"] * linear, "cap": cap, "first_Q": cap[:H]}

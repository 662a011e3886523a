"""Our own agent: a confidence bound in the manner of KL-UCB+, whose uncertainties add up as standard errors do."""

from typing import Any

from regretlab.agents import Planner, Problem, exp, log, sqrt, where


class Recommended(Planner):
    """Our own agent: a confidence bound like KL-UCB's for each pair, added along a path as standard errors are.

    It keeps an estimate with no bonus, M_h = max_a m, beside V_h = max_a Q_h. For a pair with n > 0 visits:

        m = r_hat + P_hat.M_{h+1},   Q_h = m + sqrt((scale d)^2 + (P_hat.(V - M)_{h+1})^2)

    but Q stays below 1 + max V_{h+1}, and an untried pair has the steps left. d is the pair's own doubt. With
    s^2 = Var(r) + Var(M_{h+1}), and D the room above m, it is the positive root of

        d^2 = u (2 s^2 + d (D - min(s^2 / D, m))),   u = 1 - exp(-L / n)

    That is close to the Bernoulli KL bound at level L, and is u D where every outcome so far was the same, so a few
    equal rewards are not trusted. In episode k, in a state with N visits, where no state has over A legal actions:

        L = max(width^2 x, ln(N / (A n)), ln(k / n) - 5),   x = ln(1 + N / n)
        D = 1 - r_hat + min(1, burn_in max(x, ln(k / n))) max(0, min(max V, mean V + x sd V / 5) - P_hat.M_{h+1})

    The maximum, mean and sd are over the next step's states. L begins as a searched share of the logarithm. Its
    second term brings it to the Lai-Robbins rate, and its third returns to a state that is seldom reached. In D, the
    hope of a better next state than those seen grows with the logarithm too.
    r_hat is clipped to [0, 1]. A subclass's `backup` returns Q and m, and its `value` V, M and V - M.

    tuned: the formulas above. The evidence for them is empirical only: there is no regret bound, and no "theory".
    narrow: another algorithm, Gaussian posterior sampling that learns how noisy its world is. It is quickest in a
        deterministic world, but one rare outcome in such a world can stay hidden from it for ever.

    The formulas of "narrow" are

        Q_h = m_r + m_V + width sqrt(v_r + v_V) z,   V_h = max_a Q_h, clipped to [0, steps left]

    z is standard normal, one for each pair and episode; steps that share counts share it. (m_r, v_r) and
    (m_V, v_V) are the posterior mean and variance of the mean reward and of P.V_{h+1}. For n samples
    with mean x and variance s^2, and a prior of weight kappa, mean x0 and variance s0^2:

        w = kappa / (n + kappa),   m = x + w (x0 - x)
        v = ((1 - w) (s^2 + w (x0 - x)^2) + w s0^2) / (n + kappa + 1)

    For rewards, x0 is the mean of all rewards so far but at least 1/2, and s0 = 1/2. For next values, s0
    is the standard deviation of V_{h+1} over all states, and x0 is their mean plus s0. kappa is `burn_in` once any
    pair has shown two different rewards (or next states), and until then burn_in / (1 + the pairs tried twice).
    """

    name = "recommended"
    presets = {"tuned": {"width": 0.398, "burn_in": 0.0871}, "narrow": {"width": 1.2, "burn_in": 0.5}}
    space = {"width": (0.3, 1.0), "burn_in": (0.04, 0.3)}
    limits = {"burn_in": (1e-6, 1e6)}
    claims = ("greedy",)
    per_pair = ("log_n", "level", "local")
    carry = ("estimate",)
    per_state = ("mean", "excess")

    @staticmethod
    def constants(problem: Problem, p: dict[str, Any]) -> dict[str, Any]:
        return {"legal_A": problem.legal_shape[2]}

    @staticmethod
    def visit_tuned(x: Any, c: Any) -> Any:
        ratio = max(x.state_n * x.inv_n, 1.0)
        local = log(1 + ratio)
        return log(max(x.n, 1.0)), max(c.width * c.width * local, log(ratio / c.legal_A)), local

    @staticmethod
    def backup(x: Any, own: Any, c: Any) -> Any:
        rarity = log(x.episode * 1.0) - own.log_n
        u = 1 - exp(-max(own.level, rarity - 5) * x.inv_n)
        r = min(max(x.r_hat, 0.0), 1.0)  # Gaussian rewards can leave [0, 1]
        m, variance = r + x.next_mean, x.r_variance + x.next_mean_variance
        top = min(x.all_max, x.all_mean + 0.2 * own.local * sqrt(x.all_variance))
        hope = min(c.burn_in * max(rarity, own.local), 1.0)
        room = max(1 - r + hope * max(top - x.next_mean, 0.0), 1e-9)
        skew = u * (room - min(variance / room, m)) / 2
        d = c.scale * (skew + sqrt(skew * skew + 2 * u * variance))
        # Just short of the cap, so that among the actions that reach it the best estimate is played.
        bonus = min(sqrt(d * d + x.next_excess * x.next_excess), (1 - 1e-6) * (1 + x.all_max - m))
        return where(x.n > 0, m + bonus, x.steps_left), m

    @staticmethod
    def value(x: Any, c: Any) -> Any:
        return x.V, x.max_estimate, x.V - x.max_estimate

    space_narrow = {"width": (0.4, 3.0), "burn_in": (0.05, 8.0)}
    carry_narrow = per_state_narrow = ()
    memory = ("first_r", "first_next")
    totals = ("r_varied", "next_varied", "repeated", "r_total", "steps")

    @staticmethod
    def learn_narrow(x: Any, own: Any, c: Any) -> Any:
        """Watch for the first sign that rewards, or transitions, are random at all."""
        first_r, first_next = (x.r, float(x.s_next)) if x.n == 1 else (own.first_r, own.first_next)
        r_varied = own.r_varied > 0 or x.r != first_r or not 0 <= x.r <= 1
        next_varied = own.next_varied > 0 or x.s_next != first_next
        return first_r, first_next, r_varied, next_varied, own.repeated + (x.n == 2), own.r_total + x.r, own.steps + 1

    @staticmethod
    def backup_narrow(x: Any, own: Any, c: Any) -> Any:
        doubt = c.burn_in / (1 + own.repeated)
        kappa_r, kappa_V = where(own.r_varied, c.burn_in, doubt), where(own.next_varied, c.burn_in, doubt)
        r_prior, V_prior = min(max((own.r_total + 1) / (own.steps + 2), 0.5), 1.0), x.all_mean + sqrt(x.all_variance)
        m_r, v_r = _posterior(x.n, x.r_hat, x.r_variance, kappa_r, r_prior, 0.25)
        m_V, v_V = _posterior(x.n, x.next_value, x.next_variance, kappa_V, V_prior, x.all_variance)
        return m_r + m_V + c.scale * c.width * sqrt(v_r + v_V) * x.pooled_z

    @staticmethod
    def value_narrow(x: Any, c: Any) -> Any:
        return max(min(x.V, x.steps_left), 0)


def _posterior(n: Any, mean: Any, spread: Any, kappa: float, prior_mean: float, prior_spread: float) -> tuple[Any, Any]:
    """The mean and variance of an expectation under a Dirichlet process with prior weight kappa."""
    both = 1 / ((n + kappa) * (n + kappa + 1))
    w, apart = kappa * (n + kappa + 1) * both, prior_mean - mean
    return mean + w * apart, ((1 - w) * (spread + w * apart * apart) + w * prior_spread) * (n + kappa) * both

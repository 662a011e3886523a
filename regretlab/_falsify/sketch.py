"""A small stationary MDP in the form in which it is searched for, shrunk and read."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from regretlab.mdp import MDP


class Outcome(NamedTuple):
    probability: float
    state: int
    reward: float


Action = tuple[Outcome, ...]
State = tuple[Action, ...]


@dataclass(frozen=True)
class Sketch:
    """After `corridor` steps in which every action moves on and pays 0, it starts in state 0 and has `steps` more."""

    states: tuple[State, ...]
    steps: int
    corridor: int = 0
    noise: float = 0.0  # the standard deviation of Gaussian noise on every reward

    @property
    def size(self) -> int:
        return sum(len(action) for state in self.states for action in state) + self.steps + self.corridor

    def mdp(self) -> MDP:
        n, actions = len(self.states), range(len(self.states[0]))
        rows = [(s, a, y, p, r) for s, state in enumerate(self.states) for a in actions for p, y, r in state[a]]
        rows += [
            (n + j, a, n + j + 1 if j + 1 < self.corridor else 0, 1, 0) for j in range(self.corridor) for a in actions
        ]
        names = [f"s{s}" for s in range(n)] + [f"corridor {j + 1}" for j in range(self.corridor)]
        noise: dict[str, Any] = {"rewards": "gaussian", "spread": self.noise} if self.noise else {}
        s, a, y, p, r = zip(*rows, strict=True)
        start = n if self.corridor else 0
        return MDP.from_outcomes(
            s, a, y, p, r, horizon=self.corridor + self.steps, p0=start, state_names=names, source="falsify", **noise
        )

    def tidied(self) -> "Sketch":
        """Without what cannot matter: unreachable states, the ends of last steps, and twins among outcomes."""
        first_step = {0: 0}
        for step in range(1, self.steps):
            reached = [y for s in first_step for action in self.states[s] for _, y, _ in action]
            first_step |= {y: step for y in reached if y not in first_step}
        number = {s: j for j, s in enumerate(first_step)}

        def tidy(s: int, action: Action) -> Action:
            merged: dict[tuple[int, float], float] = {}
            for p, y, r in action:
                end = number[y if first_step[s] + 1 < self.steps else s], r
                merged[end] = merged.get(end, 0) + p
            return whole([Outcome(p, *end) for end, p in merged.items()])

        return replace(self, states=tuple(tuple(tidy(s, action) for action in self.states[s]) for s in number))

    def action_text(self, s: int, a: int) -> str:
        action, moves = self.states[s][a], len(self.states) > 1
        ends = [f"pays {r:g}" + f" and goes to s{y}" * moves for _, y, r in action]
        return "; ".join(f"{100 * p:g}% {end}" if p < 1 else end for (p, _, _), end in zip(action, ends, strict=True))

    def __str__(self) -> str:
        steps = f"{self.steps} step{'s' * (self.steps > 1)} from s0"
        lines = [f"A corridor of {self.corridor}, where every action moves on and pays 0. Then {steps}."]
        lines = lines if self.corridor else [f"{steps}."]
        lines[0] += f" Each reward has Gaussian noise of standard deviation {self.noise:g}." * bool(self.noise)
        for s, state in enumerate(self.states):
            if len(set(state)) == 1:
                lines.append(f"  s{s}, any action: {self.action_text(s, 0)}")
            else:
                lines += [f"  s{s}, action {a}: {self.action_text(s, a)}" for a in range(len(state))]
        return "\n".join(lines)


def rounded(value: float, digits: int = 2) -> float:
    """To significant digits of its distance from 0 or 1, whichever is nearer, and to at most four places."""
    value = min(max(float(value), 0.0), 1.0)
    return round(float(f"{value:.{digits}g}") if value <= 0.5 else 1 - float(f"{1 - value:.{digits}g}"), 4)


def whole(outcomes: list[Outcome]) -> Action:
    """The likeliest outcome comes first, and has whatever probability the others leave."""
    likeliest, *others = sorted(outcomes, key=lambda outcome: -outcome.probability)
    others = [each._replace(probability=round(each.probability, 4)) for each in others]
    others = [each for each in others if each.probability]
    return likeliest._replace(probability=round(1 - sum(each.probability for each in others), 4)), *others

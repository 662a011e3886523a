"""Making an MDP simpler for as long as it still shows its fault."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from regretlab._falsify.sketch import Action, Outcome, Sketch, rounded, whole


def shrink(sketch: Sketch, shows_fault: Callable[[Sketch], bool]) -> Iterator[Sketch]:
    """Ever simpler sketches that pass the test. A change that failed once is not tried again."""
    failed, seen = set[str](), {sketch}
    while True:
        for change, simpler in _changes(sketch):
            if change not in failed and (simpler := simpler.tidied()) not in seen:
                seen.add(simpler)
                if shows_fault(simpler):
                    yield (sketch := simpler)
                    break
                failed.add(change)
        else:
            return


def _changes(sketch: Sketch) -> Iterator[tuple[str, Sketch]]:
    """The boldest first, each with a name that holds for as long as the sketch keeps its shape."""
    states, S, A = sketch.states, len(sketch.states), len(sketch.states[0])

    def each_action(change: Callable[[int, int, Action], Action]) -> Sketch:
        new = (tuple(change(s, a, action) for a, action in enumerate(state)) for s, state in enumerate(states))
        return replace(sketch, states=tuple(new))

    def one_action(s: int, a: int, action: Action) -> Sketch:
        return each_action(lambda y, b, old: action if (y, b) == (s, a) else old)

    def redirected(gone: int, to: int) -> Sketch:
        return each_action(lambda s, a, old: tuple(o._replace(state=to) if o.state == gone else o for o in old))

    yield "no noise", replace(sketch, noise=0.0)
    for corridor in (0, sketch.corridor // 2):
        yield f"corridor {corridor}", replace(sketch, corridor=corridor)
    for steps in (1, (sketch.steps + 1) // 2, max(sketch.steps - 1, 1)):
        yield f"steps {steps}", replace(sketch, steps=steps)
    for a in range(A if A > 2 else 0):
        yield f"drop {a} of {A}", replace(sketch, states=tuple(state[:a] + state[a + 1 :] for state in states))
    for s in reversed(range(1, S)):
        yield f"bypass {s} of {S}", redirected(s, 0)
        yield f"merge {s} of {S}", redirected(s, s - 1)
    for s in reversed(range(S)):
        dead_end = ((Outcome(1, s, 0.0),),) * A
        for j, state in enumerate([dead_end, *((action,) * A for action in states[s])]):
            yield f"no choice {j} in {s} of {S}", replace(sketch, states=(*states[:s], state, *states[s + 1 :]))
    yield f"round {S} {A}", each_action(lambda s, a, action: _rounded(action))
    for s, state in enumerate(states):
        for a, action in enumerate(state if len(set(state)) > 1 else ()):
            yield f"sure {s} {a} of {S} {A}", one_action(s, a, whole([action[0]]))
            yield f"round {s} {a} of {S} {A}", one_action(s, a, _rounded(action))


def _rounded(action: Action) -> Action:
    return whole([Outcome(rounded(p, 1), y, rounded(r, 1)) for p, y, r in action])

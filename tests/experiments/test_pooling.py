"""Which runs count as seeds of one agent, and which may be compared."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import regretlab as rl


def constant(action):
    class Mine:
        def __init__(self, problem, rng, **params):
            self.policy = np.full(problem.shape[:2], action)

        def plan(self):
            return self.policy

        def observe(self, h, s, a, r, s_next):
            pass

    return Mine


def play(agent="ucbvi", seed=0, instance=0, env="TabularEpisodic-v0", **params):
    return rl.run(gym.make(env, instance_seed=instance), agent, 20, seed, params)


def joined(*runs):
    return pd.concat(run.to_frame() for run in runs)


def seeds(frame):
    return dict(rl.summarize(frame)[["agent", "seeds"]].to_numpy())


def drawn(*parts):
    """The legend and each line's colour, after one call for each run or frame."""
    ax = Figure().subplots()
    for part in parts:
        part.plot(ax) if isinstance(part, rl.Run) else rl.plot_regret(part, ax)
    return [text.get_text() for text in ax.get_legend().get_texts()], [line.get_color() for line in ax.get_lines()]


@pytest.mark.parametrize("second_seed", [0, 1])
def test_two_scales_are_two_agents(second_seed):
    wide, default = play(scale=50), play(seed=second_seed)
    frame = joined(wide, default)
    assert (frame.agent == "ucbvi").all()
    rows = rl.summarize(frame)[["agent", "seeds", "regret"]].to_numpy().tolist()
    assert rows == [["ucbvi scale=50", 1, wide.regret[-1]], ["ucbvi", 1, default.regret[-1]]]
    for legend, colours in (drawn(frame), drawn(wide, default)):
        assert legend == ["ucbvi scale=50 (tuned)", "ucbvi (tuned)"] and len(set(colours)) == 2


def test_seeds_of_one_agent_keep_one_label_and_colour():
    runs = play(scale=50), play(seed=1, scale=50.0), play(seed=2, scale=2), play(seed=3, scale=50)
    assert seeds(joined(*runs[:2])) == {"ucbvi": 2}
    legend, (a, b, c, d) = drawn(*runs)
    assert legend == ["ucbvi scale=50 (tuned)", "ucbvi scale=2 (tuned)"] and a == b == d != c


def test_a_label_holds_on_every_environment():
    frame = joined(play(), play(scale=3), play(env="RiverSwim-v0", scale=3), play(env="RiverSwim-v0"))
    assert (
        rl.compare(frame, "ucbvi")[["agent", "baseline"]].to_numpy().tolist()
        == [["ucbvi scale=3", "ucbvi (tuned)"]] * 2
    )


def test_two_classes_with_one_name_are_two_agents():
    frame = joined(play(constant(0)), play(constant(0), 1), play(constant(1), 2))
    assert list(seeds(frame).values()) == [2, 1] and all(name.startswith("Mine class=") for name in seeds(frame))
    impostor = type("ucbvi", (constant(0),), {})
    assert len(seeds(joined(play(), play(impostor, 1, preset="tuned", scale=1)))) == 2


@pytest.mark.parametrize(
    "make",
    [lambda x: np.r_[np.zeros(2000), x, np.zeros(2000)], lambda x: lambda k: x * k, lambda x: {"a": [np.float32(x)]}],
    ids=["array", "function", "nested"],
)
def test_parameters_of_any_kind_are_compared_by_value(make):
    frame = joined(*(play(constant(0), seed, c=make(x)) for seed, x in enumerate([1, 1, 2])))
    assert list(seeds(frame).values()) == [2, 1] and max(map(len, seeds(frame))) < 40


def test_a_class_that_logs_stays_one_agent():
    log = []

    class Logger(constant(0)):
        def observe(self, *step):
            log.append(step)

    assert seeds(joined(play(Logger), play(Logger, 1))) == {"Logger": 2}


def test_two_studies_with_one_label(here):
    for seed, scale in enumerate([2, 3]):
        agent = {"name": "ucbvi", "label": "ours", "params": {"scale": scale}}
        rl.Study({"id": "TabularEpisodic-v0", "instance_per_seed": True}, agent, 20, [seed]).run(str(seed), 1)
    with pytest.warns(rl.RegretlabWarning, match="other MDPs"):
        assert seeds(pd.concat(map(rl.load_results, "01"))) == {"ours scale=2": 1, "ours scale=3": 1}


def test_pooling_that_follows_the_instance_is_no_difference(here):
    lock = {"id": "CombinationLock-v0", "args": {"horizon": 1}, "instance_per_seed": True}
    rl.Study(lock, "ucbvi", 20, 2).run("o", 1)
    frame = rl.load_results("o")
    frame.loc[frame.seed == 1, "mdp"] = "another"
    frame.loc[frame.seed == 1, "params"] = frame.params.str.replace('"pool": true', '"pool": false')
    assert frame.params.nunique() == 2 and seeds(frame) == {"ucbvi": 2}
    assert len(seeds(frame.assign(mdp="one"))) == 2
    stationary = "ContextualBandit-v0"
    with pytest.warns(rl.RegretlabWarning, match="other MDPs"):
        assert len(seeds(joined(play(env=stationary), play("ucbvi", 1, 1, stationary, pool=False)))) == 2


def test_pairs_must_be_on_one_mdp():
    frame = joined(play(), play("uniform", instance=1))
    with pytest.raises(rl.RegretlabError, match="different MDPs .* seed 0"):
        rl.compare(frame)
    assert len(rl.compare(frame.drop(columns=["mdp", "params"]))) == 1
    ours = [play(seed=seed, instance=seed) for seed in (0, 1)]
    assert rl.compare(joined(*ours, *(play("uniform", seed, seed) for seed in (0, 1)))).pairs.tolist() == [2]
    with pytest.raises(rl.RegretlabError, match="different MDPs"):
        rl.compare(joined(*ours, *(play("uniform", seed, 1 - seed) for seed in (0, 1))))


def test_neighbours_on_other_mdps_are_pointed_out():
    first, second = play(), play("uniform", instance=1)
    with pytest.warns(rl.RegretlabWarning, match="uniform .* other MDPs than ucbvi"):
        rl.summarize(joined(first, second))
    expected = [f"{run.agent} (tuned), MDP {run.mdp.fingerprint[:8]}" for run in (first, second)]
    assert drawn(first, second)[0] == drawn(joined(first, second))[0] == expected
    assert drawn(first, second, play(seed=1, instance=1), play("uniform", 1))[0] == ["ucbvi (tuned)", "uniform (tuned)"]
    with pytest.raises(rl.RegretlabError, match="different MDPs"):
        rl.summarize(joined(first, play(instance=1)))


def test_two_environments_on_one_axis():
    legend, colours = drawn(play(), play(env="RiverSwim-v0"))
    assert legend == ["ucbvi (tuned) on TabularEpisodic-v0", "ucbvi (tuned) on RiverSwim-v0"] and len(set(colours)) == 2


def test_an_mdp_is_hashed_once_and_only_when_needed(monkeypatch):
    calls = []
    monkeypatch.setattr(rl.MDP, "_hashed", lambda mdp: calls.append(mdp) or "f")
    env = gym.make("TabularEpisodic-v0")
    runs = [rl.run(env, "ucbvi", 5, seed) for seed in (0, 1)]
    assert not calls
    assert set(joined(*runs).mdp) == {"f"} and len(calls) == 1

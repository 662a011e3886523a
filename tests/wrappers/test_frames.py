import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from kit import play

import regretlab as rl


def worst_arm(episodes, declared=True):
    env, policy = rl.RegretTracker(gym.make("Bandit-v0", means=[0.75, 0.25])), np.ones((1, 1), int)
    env.declare(policy if declared else None)
    for seed in range(episodes):
        play(env, policy, seed)
    return env


def test_a_trackers_frame_stands_beside_a_studys(tmp_path):
    rl.Study([{"id": "Bandit-v0", "args": {"means": [0.75, 0.25]}}], ["uniform"], 20, 1).run(tmp_path, jobs=1)
    study, own = rl.load_results(tmp_path), worst_arm(20).to_frame("worst")
    assert list(own) == [name for name in study if not name.startswith(("env_", "agent_", "param_"))]
    assert (own["regret"] == own["episode"] / 2).all()
    shared = ["env", "episode", "measure", "optimal_value", "uniform_value", "mdp", "status"]
    assert own[shared].equals(study[shared])
    assert len(rl.summarize(pd.concat([study, own]))) == 2


def test_the_measure_and_the_labels():
    frame = worst_arm(3, declared=False).to_frame("mine", "here", 7)
    assert frame.iloc[-1][["agent", "env", "seed", "measure", "regret"]].tolist() == ["mine", "here", 7, "gap", 1.5]
    assert set(worst_arm(3).to_frame(measure="gap")["measure"]) == {"gap"}
    with pytest.raises(rl.RegretlabError, match="only the 'gap'"):
        worst_arm(3, declared=False).to_frame(measure="policy")
    with pytest.raises(rl.RegretlabError, match="No episode"):
        worst_arm(0).to_frame()
    with pytest.raises(rl.RegretlabError, match="agent is a label"):
        worst_arm(1).to_frame(object())


def test_a_runs_frame_has_the_gap_regret_too():
    run = rl.run("Bandit-v0", "uniform", 20)
    assert np.array_equal(run.to_frame()["gap_regret"], run.gap_regret)

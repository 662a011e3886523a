"""Reading a model's policy for every (h, s)."""

import sys
from typing import Any

import numpy as np

from regretlab._base import RegretlabError, check_choice
from regretlab._deep.families import takes_masks
from regretlab._deep.shown import Shown, check_workers, is_vector, shown_by, vector_mdps
from regretlab.mdp import MDP, check_policy
from regretlab.wrappers import true_env

OUTPUTS = ("logits", "probabilities", "q-values")


def require_sb3() -> Any:
    try:
        import stable_baselines3
    except ImportError:
        raise RegretlabError("This needs Stable-Baselines3. In regretlab's folder, run: pip install '.[sb3]'") from None
    return stable_baselines3


def with_epsilon(table: np.ndarray, epsilon: Any, legal: np.ndarray | None = None) -> np.ndarray:
    """Mix in the uniform policy, over all actions or the legal ones, at one rate or at one for each step."""
    epsilon = np.reshape(epsilon, (-1, 1, 1))
    share = epsilon / table.shape[2] if legal is None else epsilon * legal / legal.sum(axis=2, keepdims=True)
    return (1 - epsilon) * table + share


def policy_table(
    model: Any, env: Any = None, *, deterministic: bool = False, outputs: str | None = None, masked: bool | None = None
) -> np.ndarray:
    """What a model would do at every (h, s), as `evaluate` and `RegretTracker.declare` take it.

    Args:
        model: a model of Stable-Baselines3 or sb3-contrib, a torch module, or a function from one observation to
            an action or to the probabilities of the actions.
        env: the environment whose observations it takes; by default an SB3 model's own.
        deterministic: give the (H, S) likeliest actions. Otherwise a DQN is epsilon-greedy at its
            current exploration rate, as its `predict` is.
        outputs: what a torch module gives for a batch: "logits", "probabilities", or "q-values", on which it is
            greedy. With this, a function too is handed batches of tensors. A module that gives a torch distribution
            or probabilities needs none, nor does any with `deterministic`.
        masked: whether a network chooses among the legal actions only. By default, only MaskablePPO does.

    Returns:
        (H, S, A) probabilities; or (H, S) actions, with `deterministic` or for a function that gives actions.
    """
    is_sb3 = hasattr(model, "policy") and hasattr(model, "get_env")
    if (env := model.get_env() if env is None and is_sb3 else env) is None or not (is_sb3 or callable(model)):
        raise RegretlabError(
            "policy_table needs an SB3 model, a torch module or a function, and the environment that it observes."
        )
    if outputs is not None and (check_choice("outputs", outputs, OUTPUTS) and is_sb3):
        raise RegretlabError("outputs is for torch modules: an SB3 model's are known.")
    mdp = vector_mdps(env)[0] if is_vector(env) else true_env(env).mdp
    shown = shown_by(env)
    if is_vector(env):
        check_workers(env)
    legal = mdp.legal if (is_sb3 and takes_masks(model) if masked is None else masked) else None
    if is_sb3:
        from regretlab._deep.networks import as_observed, read_model

        table = read_model(model, as_observed(model, shown, env), mdp.horizon, legal)
        table = with_epsilon(table, 0 if deterministic else getattr(model, "exploration_rate", 0), legal)
    elif outputs or ("torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)):
        from regretlab._deep.networks import read_module

        table = read_module(model, shown, mdp.shape, "q-values" if deterministic else outputs, legal)
    elif masked:
        raise RegretlabError("masked is for networks. A function must keep to the legal actions itself.")
    else:
        table = _asked(model, shown, mdp)
    return np.ascontiguousarray(table.argmax(axis=2) if deterministic and table.ndim == 3 else table)


def _asked(function: Any, shown: Shown, mdp: MDP) -> np.ndarray:
    answers = np.array([np.asarray(function(shown.at(h, s))) for h, s in np.ndindex(shown.steps, shown.S)])
    answers = answers.squeeze(1) if answers.shape[1:2] == (1,) and mdp.n_actions > 1 else answers
    return check_policy(shown.spread(answers, mdp.horizon), mdp.shape)

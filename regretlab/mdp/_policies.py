"""The policies that users and agents hand in."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from regretlab._base import ROW_TOLERANCE, RegretlabError, RegretlabWarning, real_array, require

_EPS = np.finfo(float).eps


def check_any_policy(policy: ArrayLike, shape: tuple[int, int, int]) -> np.ndarray:
    """`check_policy`, but (S,) actions or (S, A) probabilities will do too, and hold at every step."""
    array = np.asarray(policy) if isinstance(policy, np.ndarray) else real_array("A policy", policy)
    if array.shape == shape[:2] == shape[1:]:
        is_stationary = np.asarray(policy).dtype.kind not in "iu" and _holds_probabilities(
            real_array("A policy", array)
        )
    elif not (is_stationary := array.shape in (shape[1:2], shape[1:])) and array.shape not in (shape[:2], shape):
        raise RegretlabError(
            f"A policy must be {shape[:2]} or {shape[1:2]} actions, or {shape} or {shape[1:]} probabilities, "
            f"but this one has shape {array.shape}."
        )
    return check_policy(np.broadcast_to(array, (shape[0], *array.shape)) if is_stationary else array, shape)


def _holds_probabilities(square: np.ndarray) -> bool:
    """Of floats, where H = S = A. If they could be actions, they are."""
    if not ((square == np.floor(square)) & (square < len(square))).all():
        return bool(square.max() <= 1)
    if (square.sum(axis=1) == 1).all():
        warnings.warn(
            f"This policy of shape {square.shape} is read as (H, S) actions, but might be (S, A) probabilities. "
            "Give actions as integers, or probabilities with a step axis.",
            RegretlabWarning,
            stacklevel=4,
        )
    return False


def check_policy(policy: ArrayLike, shape: tuple[int, int, int]) -> np.ndarray:
    """A private copy: (H, S) int64 actions, or (H, S, A) float64 rows that sum to 1."""
    is_integer = isinstance(policy, np.ndarray) and policy.dtype.kind in "iu"
    array = np.asarray(policy) if is_integer else real_array("A policy", policy)
    if array.shape == shape[:2]:
        require((8 if is_integer else 11) * array.size, "Copying the policy")
        # Read as unsigned, a negative action is too large.
        if is_integer and (copy := array.astype(np.int64, order="C")).view(np.uint64).max() < shape[2]:
            return copy
        if (bad := ~((array >= 0) & (array < shape[2]) & (array == np.floor(array)))).any():
            h, s = np.argwhere(bad)[0]
            raise RegretlabError(
                f"The policy plays {array[h, s]:g} at step {h}, state {s}; actions are 0 to {shape[2] - 1}."
            )
        return array.astype(np.int64, order="C")
    if array.shape != shape:
        raise RegretlabError(
            f"A policy must be {shape[:2]} actions or {shape} probabilities, but this one has shape {array.shape}."
        )
    require((8 if array.flags.c_contiguous else 16) * array.size + 25 * shape[0] * shape[1], "Copying the policy")
    sums = array.sum(axis=2, dtype=float, keepdims=True)
    errors = np.abs(sums - 1)
    if not (array.min() >= 0 and errors.max() <= ROW_TOLERANCE):
        h, s = np.argwhere(~((array >= 0) & (errors <= ROW_TOLERANCE)))[0, :2]
        raise RegretlabError(
            f"The policy's probabilities at step {h}, state {s} are {array[h, s].tolist()}; "
            "they must be non-negative and sum to 1."
        )
    return np.ascontiguousarray(array / np.where(errors <= 2 * shape[2] * _EPS, 1.0, sums))

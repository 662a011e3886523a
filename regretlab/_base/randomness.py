"""Lending the global generators to code that knows no others."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np


@contextlib.contextmanager
def own_randomness(seed: int) -> Iterator[None]:
    """Python's and NumPy's. They are put back as they were."""
    legacy: Any = np.random
    saved = random.getstate(), legacy.get_state()
    random.seed(seed)
    legacy.seed(seed)
    try:
        yield
    finally:
        random.setstate(saved[0])
        legacy.set_state(saved[1])

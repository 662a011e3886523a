"""regretlab: the exact regret of learners on finite-horizon tabular MDPs.

Importing it registers the Gymnasium ids. Everything else is loaded on first use, from where `__init__.pyi` says.
"""

import lazy_loader

from regretlab import _moved, envs

__version__ = "0.2.0"
_PACKAGES = ("mdp", "envs", "wrappers", "agents", "experiments")
_load, _, _names = lazy_loader.attach_stub(__name__, __file__)
# Without RegretCallback, so that `import *` works without the extra.
__all__ = [name for name in _names if name not in (*_PACKAGES, "RegretCallback")]


def __getattr__(name: str) -> object:
    if name == "RegretCallback":
        from regretlab._deep import require_sb3

        require_sb3()
    return _load(name)


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES, "__version__"]


_moved.install()
envs.register_envs()

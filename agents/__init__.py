"""Learners, and what they are written with. They are told the sizes of the problem, and never its P or mu.

`__all__` is public. The other names are for regretlab's own rooms, and may change in any release.
"""

import lazy_loader

# An agent's file imports from here as a user's does, so nothing is loaded until it is asked for.
__getattr__, _, _names = lazy_loader.attach_stub(__name__, __file__)
_INTERNAL = """BUILT_IN Machine Unstorable WithPresets declared_by usual_preset
agent_class agent_name build_agent current_params engine_revision is_built_in machine_of save_compiled tuning_mark"""
__all__ = [name for name in _names if name not in _INTERNAL.split()]


def __dir__() -> list[str]:
    return __all__

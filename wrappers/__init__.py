"""Gymnasium wrappers.

`__all__` is public. The other names are for regretlab's own rooms, and may change in any release.
"""

from regretlab.wrappers._arguments import env_arguments as env_arguments
from regretlab.wrappers._arguments import spec_arguments as spec_arguments
from regretlab.wrappers._arguments import with_defaults as with_defaults
from regretlab.wrappers._encodings import EmbeddedObservation, OneHotObservation
from regretlab.wrappers._encodings import Encoding as Encoding
from regretlab.wrappers._labels import env_label as env_label
from regretlab.wrappers._labels import label_of as label_of
from regretlab.wrappers._labels import mdp_label as mdp_label
from regretlab.wrappers._tracker import LoopTracker as LoopTracker
from regretlab.wrappers._tracker import RegretTracker
from regretlab.wrappers._truth import true_env as true_env
from regretlab.wrappers._vector import TabularVectorEnv, make_vec

__all__ = ["EmbeddedObservation", "OneHotObservation", "RegretTracker", "TabularVectorEnv", "make_vec"]

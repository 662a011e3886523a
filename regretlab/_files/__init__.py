"""Reading and writing MDP files."""

from regretlab._files.containers import read_text
from regretlab._files.keyed import Keyed, is_keyed, read_keyed
from regretlab._files.loading import load_mdp
from regretlab._files.own import save_mdp

__all__ = ["Keyed", "is_keyed", "load_mdp", "read_keyed", "read_text", "save_mdp"]

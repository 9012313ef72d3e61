"""Gymnasium, both ways. Importing this package registers every family as ``driftrl/Name-v0``."""

from driftrl.gym.episodes import Episode, Played, run
from driftrl.gym.export import DriftEnv, register_families, to_gymnasium
from driftrl.gym.spaces import Numbering
from driftrl.gym.termination import TerminationWarning
from driftrl.gym.toy_text import import_env, import_mdp

__all__ = [
    "DriftEnv",
    "Episode",
    "Numbering",
    "Played",
    "TerminationWarning",
    "import_env",
    "import_mdp",
    "run",
    "to_gymnasium",
]

register_families()

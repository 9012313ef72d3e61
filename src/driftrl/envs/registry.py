"""Environments by name."""

import os
from typing import Any

from driftrl.core.errors import InputError
from driftrl.core.settings import format_spec, look_up, parse_spec
from driftrl.envs.applied.autoscale import Autoscale
from driftrl.envs.applied.battery import Battery
from driftrl.envs.applied.bitrate import Bitrate
from driftrl.envs.applied.cell_sleep import CellSleep
from driftrl.envs.applied.inventory import Inventory
from driftrl.envs.applied.lost_sales import LostSales
from driftrl.envs.breakers.distant import HiddenPrize, Lock, LongHaul, MovingGoal
from driftrl.envs.breakers.pace import Jolts, Storm
from driftrl.envs.breakers.rarities import Jackpot, Pit, Rare
from driftrl.envs.breakers.scales import Loose, Spike, Tide
from driftrl.envs.breakers.switches import Crowd, Faint, Flicker, Patchy, Regimes, Rewiring, Sleeper
from driftrl.envs.environment import Environment, Noise, range_covering
from driftrl.envs.family import Family
from driftrl.envs.model_file import read_model_file
from driftrl.envs.scheduled import Listed, ScheduledPath
from driftrl.envs.synthetic.drift import Drift
from driftrl.envs.synthetic.periodic import Periodic
from driftrl.envs.synthetic.riverswim import RiverSwim
from driftrl.envs.synthetic.switching import Switching
from driftrl.io.trace_options import TraceOptions
from driftrl.mdp.model import MDP

FAMILIES: dict[str, type[Family]] = {
    "drift": Drift,
    "switching": Switching,
    "riverswim": RiverSwim,
    "periodic": Periodic,
    "cell-sleep": CellSleep,
    "bitrate": Bitrate,
    "inventory": Inventory,
    "lost-sales": LostSales,
    "battery": Battery,
    "autoscale": Autoscale,
    "sleeper": Sleeper,
    "rewiring": Rewiring,
    "faint": Faint,
    "flicker": Flicker,
    "patchy": Patchy,
    "storm": Storm,
    "jolts": Jolts,
    "moving-goal": MovingGoal,
    "hidden-prize": HiddenPrize,
    "long-haul": LongHaul,
    "pit": Pit,
    "rare": Rare,
    "spike": Spike,
    "loose": Loose,
    "jackpot": Jackpot,
    "tide": Tide,
    "regimes": Regimes,
    "crowd": Crowd,
    "lock": Lock,
}

EnvironmentLike = str | os.PathLike[str] | Environment | MDP


class FromFile(Family):
    """The models in an .npz file or a table."""

    file: str
    noise: Noise = "none"

    def build(self, name: str) -> Environment:
        stored = read_model_file(self.file)
        models = stored.models
        schedule = Listed(stored.first_steps, stored.model_of_segment)
        return Environment.generated(
            name=name,
            allowed=models[0].allowed,
            reward_range=range_covering(models),
            noise=self.noise,
            start_state=self.start_state,
            make_path=lambda horizon, seed: ScheduledPath(
                models.__getitem__, len(models), schedule, horizon
            ),
            length=stored.length,
            state_names=models[0].state_names,
            action_names=models[0].action_names,
        )


def make_env(spec: str | os.PathLike[str] = "drift", /, **parameters: Any) -> Environment:
    """The environment called ``name`` or ``name:key=value,...``, or the one in a model file."""
    text = os.fspath(spec) if isinstance(spec, os.PathLike) else spec
    name, values = parse_spec(text, parameters)
    shown = {
        key: value
        for key, value in values.items()
        if isinstance(value, str | float | int | os.PathLike)
    }
    return family_of(name, values).build(format_spec(name, shown))


def is_model_file(name: str, folder: str | os.PathLike[str] = ".") -> bool:
    could_be_file = os.path.exists(os.path.join(folder, name)) or "." in name or os.sep in name
    return could_be_file and name.lower().partition(":")[0] not in FAMILIES


def family_of(name: str, values: dict[str, Any]) -> Family:
    if is_model_file(name):
        family: type[Family] = FromFile
        values = values | {"file": name}
    else:
        family = look_up("environment", name, FAMILIES)
    about_traces = values.keys() & {"trace", *TraceOptions.model_fields}
    if about_traces - family.model_fields.keys():
        driven = ", ".join(key for key, each in FAMILIES.items() if "trace" in each.model_fields)
        raise InputError(f"{name} takes no trace or column. Environments that do: {driven}")
    return family.checked(name, values)


def as_environment(given: EnvironmentLike) -> Environment:
    if isinstance(given, Environment):
        return given
    return Environment(given) if isinstance(given, MDP) else make_env(given)

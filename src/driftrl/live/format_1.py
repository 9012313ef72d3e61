"""Reading an agent file of format 1 as the manifest of format 2.

Format 1 held only a snapshot. The snapshot of `adaptive` is of no use to another design, so its
knowledge is worked out here, from a description of those arrays. That description is frozen: it
imports nothing from any learner, and must not follow their changes.
"""

from typing import Any

import numpy as np

from driftrl.agents.contract.invariants import require, within
from driftrl.core.arrays import Floats, Ints
from driftrl.io.container import Contents

_ADAPTIVE_VERSION = "2d4b30aa8ee01c43"
# Its filters: the time constant, the variance, and 1 for those that follow the context.
_FILTERS = np.array(
    [
        *[(steps, 0.5, 0) for steps in (1e10, 4e5, 1e5, 25_000, 6000, 1500, 400, 100)],
        *[(300, 0.08, 0), (200, 8, 0), (3000, 5, 0), (1000, 100, 0)],
        *[(1e10, 0.001, 1), (30_000, 0.1, 1), (2000, 0.2, 1), (100, 0.1, 1)],
    ]
)
# The context's features are a constant, four moods, and then the waves.
_FIRST_WAVE = 5
# The constant that each `without=` set to 0 or to this, in an order that tells them apart.
_NEVER = 1e300
_ABLATIONS = {
    "switches": "alarm_threshold",
    "local-tests": "local_threshold",
    "probing": "probe_interval",
    "optimism": "hope",
    "sweeps": "most_sweep_backups",
}


def migrated(contents: Contents) -> dict[str, Any]:
    manifest: dict[str, Any] = _plain(contents.manifest, contents.arrays)
    snapshot = manifest.pop("learner")
    told = {
        key: value["scalar"].item() if isinstance(value, dict) and "scalar" in value else value
        for key, value in manifest["told"].items()
    }
    recipe: dict[str, Any] = {"name": None, "parameters": {}, "seed": 0}
    manifest = {"logs": []} | manifest | {"told": told, "bins": None, "recipe": recipe}
    manifest |= {"learner_version": "1", "knowledge": None, "snapshot": snapshot}
    if snapshot["part"] == "Adaptive":
        learner = _fields(snapshot)
        recipe |= {"name": "adaptive", "parameters": _parameters(learner)}
        manifest |= {"learner_version": _ADAPTIVE_VERSION, "knowledge": _knowledge(learner)}
    return manifest


def _plain(node: Any, arrays: dict[str, Any]) -> Any:
    match node:
        case list():
            return [_plain(each, arrays) for each in node]
        case {"dict": items}:
            return {key: _plain(each, arrays) for key, each in items.items()}
        case {"array": name}:
            return arrays[name]
        case {"scalar": name}:
            return {"scalar": arrays[name]}
        case {"part": name, "fields": fields}:
            return {"part": name, "fields": _plain(fields, arrays)}
    return node


def _fields(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if "scalar" in node:
        return node["scalar"].item()
    return {name: _fields(each) for name, each in node["fields"].items()}


def _parameters(learner: dict[str, Any]) -> dict[str, str]:
    """Format 1 kept `without=` only in its effects."""
    is_barred, tuning = learner["model"]["pace"]["races"]["handicap"][0] > 0, learner["tuning"][0]
    if is_barred.any():
        return {"without": "forgetting" if is_barred[1] else "context"}
    found = [name for name, constant in _ABLATIONS.items() if tuning[constant] in (0, _NEVER)]
    return {"without": found[0]} if found else {}


def _knowledge(learner: dict[str, Any]) -> dict[str, Any]:
    model, habit = learner["model"], learner["states"]["habit"][:-1]
    totals, races, switches = model["totals"][0], model["pace"]["races"], model["pace"]["switches"]
    pair = np.flatnonzero(model["pairs"]["visits"])
    seen, slots, loadings = model["pairs"][pair], model["slots"][pair], model["context"]["loadings"]
    # A pair's first slot points at its reward's series, and each further one at a successor's.
    within(seen["n_series"], 2, slots.shape[1] + 1, "a pair's number of series")
    row, slot = np.nonzero(np.arange(1, slots.shape[1]) < seen["n_series"][:, None])
    rewards, moves = slots[:, 0], slots[row, slot + 1]
    used = np.sort(np.append(rewards, moves))
    require(np.array_equal(used, np.arange(len(used))), "a pair's series")
    within(races["leader"], 0, len(_FILTERS), "a leading filter")
    reward, reward_variance = _estimates(learner, pair, 0, rewards, np.arange(len(pair)))
    weight, move_variance = _estimates(learner, pair, 1, moves, row)
    weight, own = np.maximum(weight, 1e-12), np.minimum(seen["visits"] - 1.0, 30)
    noise = (own * seen["noise"][:, 0] + 4 * races["noise"][0]) / (own + 4) + 1e-24
    return {
        "pair": pair,
        "reward": np.minimum(totals["high"], np.maximum(totals["low"], reward)),
        "reward_error": np.sqrt(noise * reward_variance),
        "reward_samples": np.minimum(seen["visits"], 1 / reward_variance),
        "transition_samples": np.minimum(seen["visits"], 1 / move_variance),
        "outcome_pair": pair[row],
        "next_state": model["series"]["state"][moves],
        "probability": weight / np.bincount(row, weight)[row],
        "clock": int(totals["now"]),
        "visits": seen["visits"],
        "age": totals["now"] - seen["last_step"],
        "rewards_seen": np.array([totals["low"], totals["high"]]) if len(pair) else None,
        "policy": habit if habit[0] >= 0 else None,
        "trust": float(learner["summary"]["trust"][0]),
        "changes": np.sort(switches["ring"][0, : switches["count"][0]]),
        "period": model["context"]["period"],
        "reward_waves": loadings[rewards, _FIRST_WAVE:],
        "probability_waves": loadings[moves, _FIRST_WAVE:],
        "pace": _FILTERS[races["leader"]],
    }


def _estimates(
    learner: dict[str, Any], pair: Ints, channel: int, series: Ints, row: Ints
) -> tuple[Floats, Floats]:
    """The leading filter's mean of each series, and its variance for each pair.

    Channel 0 is the rewards and 1 the transitions. `row` is each series' place in `pair`.
    """
    model, context = learner["model"], learner["model"]["context"]
    seen, leader = model["pairs"][pair], model["pace"]["races"]["leader"][channel]
    steps, drift, is_contextual = _FILTERS[leader]
    elapsed = (model["totals"]["now"][0] - seen["last_step"]) / steps
    growth = elapsed * (1 + elapsed / 2)
    share, kept = growth / (1 + growth), 1 / (1 + growth)
    level, anchor = (model["series"][name][series, leader] for name in ("level", "anchor"))
    mean = level + share[row] * (anchor - level)
    of_level, cross, of_anchor = seen["covariance"][:, :, leader].T
    variance = kept**2 * of_level + 2 * kept * share * cross + share**2 * of_anchor
    variance += share * (1 + kept) * drift
    if is_contextual:
        features = context["vectors"][0]
        unexplained = np.maximum(0, context["covariance"][pair] @ features @ features)
        return mean + context["loadings"][series] @ features, variance + unexplained
    missed_switch = seen["last_step"] <= model["pace"]["switches"]["latest"][0]
    return mean, variance + learner["tuning"]["jump_variance"][0] * missed_switch

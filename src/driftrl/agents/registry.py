"""Agents by name."""

from collections.abc import Mapping
from typing import Any

from driftrl.agents.recipes.adaptive import AdaptiveRecipe
from driftrl.agents.recipes.baselines import HindsightFixed, QLearning, Rule, Uniform
from driftrl.agents.recipes.recipe import Recipe
from driftrl.agents.recipes.ucrl2 import SlidingWindowUcrl, Ucrl2, Ucrl2b, Ucrl2Restarts
from driftrl.agents.recipes.variation_aware import VariationAwareUcrl, VbUcrl
from driftrl.core.settings import look_up, parse_spec

RECIPES: dict[str, type[Recipe]] = {
    "adaptive": AdaptiveRecipe,
    "vb-ucrl": VbUcrl,
    "sw-ucrl": SlidingWindowUcrl,
    "var-ucrl": VariationAwareUcrl,
    "ucrl2": Ucrl2,
    "ucrl2-restarts": Ucrl2Restarts,
    "ucrl2b": Ucrl2b,
    "q-learning": QLearning,
    "uniform": Uniform,
    "hindsight-fixed": HindsightFixed,
    "rule": Rule,
}


def recipe_for(spec: str, parameters: Mapping[str, Any] | None = None) -> Recipe:
    """The validated recipe for ``name:key=value,...``, with any further parameters."""
    name, values = parse_spec(spec, parameters)
    recipe: type[Recipe] = look_up("agent", name, RECIPES)
    return recipe.checked(name, values)

"""``driftrl list``."""

from typing import TYPE_CHECKING

from driftrl.cli.output import print_lines

if TYPE_CHECKING:
    from driftrl.core.settings import Settings


def list_names() -> None:
    """Show the agents and environments, with their parameters."""
    from driftrl.agents.recipes.beliefs import BELIEFS
    from driftrl.agents.recipes.memories import MEMORIES
    from driftrl.agents.recipes.registry import RECIPES
    from driftrl.envs.applied.rules import WithTunedRule
    from driftrl.envs.registry import FAMILIES

    print_lines(["Agents"])
    for name, recipe in RECIPES.items():
        _print_entry(name, recipe, [f"must be told: {recipe.needs}"])
    for title, parts in (("Memories", MEMORIES), ("Beliefs", BELIEFS)):
        print_lines(["", f"{title}, for an agent written memory+belief"])
        for name, part in parts.items():
            _print_entry(name, part, [f"must be told: {part.needs}"] * (part.needs != "nothing"))
    print_lines(["", "Environments"])
    for name, family in FAMILIES.items():
        details = []
        if issubclass(family, WithTunedRule):
            rule = family.rule_settings
            details = [f"rule: {rule.summary()}", f"rule's parameters: {_parameters(rule)}"]
        _print_entry(name, family, details)
    print_lines(
        [
            "",
            "Write name:key=value,key=value. A parameter shown with no value is optional, or is "
            "worked out from the environment. A model file is an environment too.",
        ]
    )


def _print_entry(name: str, settings: "type[Settings]", details: list[str]) -> None:
    print_lines(["", f"{name}: {settings.summary()}"], indent=2)
    parameters = [f"parameters: {_parameters(settings)}"] if settings.defaults() else []
    print_lines([*parameters, *details], indent=6)


def _parameters(settings: "type[Settings]") -> str:
    return ", ".join(
        key
        if value is None
        else f"{key}={str(value).lower() if isinstance(value, bool) else value}"
        for key, value in settings.defaults().items()
    )

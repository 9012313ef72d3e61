"""``driftrl inspect``."""

from pathlib import Path
from typing import Annotated

import typer

from driftrl.cli import options
from driftrl.cli.output import as_json


def inspect(
    file: Annotated[Path, typer.Argument(metavar="AGENT_FILE", help="A saved agent.")],
    json: options.AsJson = False,
) -> None:
    """Show a saved agent's policy, estimates and gain."""
    from driftrl.live.agent import load_agent

    insight = load_agent(file).inspect()
    typer.echo(as_json(insight.to_dict()) if json else str(insight))

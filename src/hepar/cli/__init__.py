"""The `hepar` command. Each subcommand is a thin module, imported only when it is named."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Any

import click

from hepar import __version__
from hepar.errors import HeparError

COMMANDS = ("segment", "inspect", "evaluate", "batch", "train", "study", "serve", "demo")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"hepar.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except HeparError as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException(
                "There is not enough memory for this input. Free some, or crop the scan."
            ) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="hepar")
def main() -> None:
    """Outline the liver in a CT scan. For research use; not a medical device.

    Exit status: 0 done, 1 input refused, 2 wrong usage, 3 no liver.
    """
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    """It would only walk over the imported modules."""
    if "torch" not in sys.modules:  # PyTorch's Triton would list its objects as leaks.
        gc.freeze()

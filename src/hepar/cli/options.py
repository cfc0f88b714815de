"""Options that several commands share."""

import re
from pathlib import Path
from typing import Any

import click

from hepar.methods import DEFAULT_METHOD, METHODS


# Paths are checked by the library, so that a missing file is a refusal and not a usage error.
class _Path(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        return Path(value).expanduser()


PATH = _Path()
DEVICES = click.Choice(["cpu", "cuda"], case_sensitive=False)


def _parse_labels(
    _: click.Context, __: click.Parameter, text: str | None
) -> tuple[int, ...] | None:
    if text is None:
        return None
    try:
        return tuple(int(word) for word in re.split(r"[,;\s]+", text.strip()))
    except ValueError:
        raise click.BadParameter(f"expected whole numbers such as 1,2, got {text!r}") from None


def _parse_changes(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in text for text in texts):
        raise click.BadParameter("expected NAME=VALUE")
    return dict(text.split("=", 1) for text in texts)


method = click.option(
    "--method",
    type=click.Choice(list(METHODS), case_sensitive=False),
    default=DEFAULT_METHOD,
    show_default=True,
    help="How to segment.",
)
model = click.option("--model", type=PATH, help="A model from hepar train.  [default: packaged]")
changes = click.option(
    "--set",
    "changes",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parse_changes,
    help="Change a setting of the method.",
)
threads = click.option(
    "--threads", type=click.IntRange(1, 1024), help="CPU threads.  [default: all available]"
)
device = click.option("--device", type=DEVICES, default="cpu", show_default=True)
labels = click.option(
    "--labels",
    metavar="N,N",
    callback=_parse_labels,
    help="The mask values that are liver.  [default: 1 and 2, or the only non-zero value]",
)
roi = click.option(
    "--roi",
    metavar="NAME",
    help="The structure in an RTSTRUCT, SEG or .seg.nrrd.  [default: Liver]",
)
series = click.option(
    "--series", type=click.IntRange(1), metavar="N", help="The volume's number in hepar inspect."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

from pathlib import Path

import click

from hepar.cli import options
from hepar.errors import require_extra


@click.command("serve")
@click.option("--config", "file", metavar="FILE", type=options.PATH, required=True, help="TOML.")
def command(file: Path) -> None:
    """Run a DICOM node: receive CT series, send their livers on."""
    require_extra("pacs", "pynetdicom")
    from importlib import import_module

    import_module("hepar.node.service").serve(file)

"""The `facesieve` command. Each module here is one command and imports its work late."""

import logging
import sys

import typer

from detector.errors import FacesieveError, UsageError

app = typer.Typer(
    help="Finds faces in cameras and recorded footage. It never identifies anyone.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    try:
        app()
    except FacesieveError as error:
        print(f"facesieve: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)

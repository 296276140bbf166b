"""The `facesieve` command: finds the subcommand, and turns each failure into one line."""

import gc
import os
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from detector.errors import FacesieveError, UsageError
from pipeline.logs import start_logging
from pipeline.secrets import redact, redact_arguments

# Each is a function in the module of the same name, beside this file.
COMMANDS = (
    "demo", "watch", "scan", "detect", "events", "forget",
    "serve", "worker", "probe", "explain", "train", "eval",
)  # fmt: skip
GC_EVERY = 50_000  # objects; at the default, collecting takes an eighth of the time to start


def main() -> NoReturn:
    # Parallel work is done by processes. Thread pools would only spin, from NumPy's import on.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(GC_EVERY)
    start_logging()
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    """Run one command line, and return its exit status."""
    try:
        app = _build_app(arguments)
        status = app(arguments or ["--help"], prog_name="facesieve", standalone_mode=False)
        sys.stdout.flush()
    except typer.TyperException as error:
        return _fail(error.format_message(), error.exit_code, arguments)
    except FacesieveError as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1, arguments)
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except BrokenPipeError:  # the reader has had enough; keep the flush at exit from failing too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:  # a full disk, a folder that may not be written
        return _fail(str(error), 1, arguments)
    return status if isinstance(status, int) else 0


def _fail(message: str, status: int, arguments: list[str]) -> int:
    lines = redact(redact_arguments(message, arguments)).splitlines()
    print("facesieve:", *map(str.strip, lines), file=sys.stderr)
    return status


def _build_app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        add_completion=False,
        rich_markup_mode=None,  # importing rich would double the time that --help takes
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        app.command(name)(getattr(import_module(f"{__name__}.{name}"), name))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("facesieve", version("facesieve"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Report each appearance of a face in cameras and recorded footage."""

"""The command line. Each command is a function in a module of the same name.

A command imports the library inside its function, so that `--help` stays quick.
"""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from priory.errors import InputError

COMMANDS = (
    "demo",
    "fill",
    "label",
    "train",
    "predict",
    "evaluate",
    "explain",
    "suggest",
    "audit",
    "merge",
    "report",
    "serve",
    "export",
    "experiment",
)

# Its name and home differ between releases of typer.
_UsageError: Any = typer.BadParameter.__base__


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"priory {version('priory')}")
        raise typer.Exit


def _priory(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Bayesian classifiers for tables and text, with few labels or many.

    Start with `priory demo`, then `priory fill FILE --label COLUMN`.
    """


def application(commands: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        callback=_priory,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in commands:
        app.command(name)(getattr(import_module(f"{__name__}.{name}"), name))
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status. Every expected failure is one line."""
    app = application(arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS)
    try:
        return app(list(arguments or ["--help"]), prog_name="priory", standalone_mode=False) or 0
    except _UsageError as error:
        from priory.io.databases.address import scrubbed

        return _fail(scrubbed(error.format_message(), arguments), 2)
    except InputError as error:
        return _fail(str(error))
    except OSError as error:
        cause = error.strerror or str(error)
        return _fail(f"{error.filename}: {cause}" if error.filename else cause)
    except MemoryError:
        return _fail("out of memory")
    except typer.Abort as error:  # what typer makes of any EOFError
        return _fail(f"some input ended too soon ({error.__cause__})")


def _fail(message: str, status: int = 1) -> int:
    from priory.report.terminal import err, visible

    err.say(("Error: ", "bold red"), visible(message))
    return status


def main() -> None:
    import gc
    import signal

    # Unwinding, as on Ctrl-C, removes half-written files.
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    # Idle BLAS threads spin and cost start-up time; priory runs BLAS on its own threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status = run(sys.argv[1:])
    gc.freeze()  # or Python spends a tenth of a second on collecting what the exit frees anyway
    sys.exit(status)

"""The ``bayesreduce`` command.

Command modules import the numerical libraries only when they run, so that ``--help`` answers at once.
"""

import atexit
import gc
import io
import os
import sys
import warnings
from typing import Annotated

import typer

from bayesreduce import __version__
from bayesreduce.cli.apply import predict, transform
from bayesreduce.cli.benchmark import benchmark
from bayesreduce.cli.console import say
from bayesreduce.cli.evaluate import evaluate
from bayesreduce.cli.fit import FitCommand, fit
from bayesreduce.cli.outliers import outliers
from bayesreduce.cli.signals import exiting_on_signals

app = typer.Typer(
    help="From a table with a class or a number to a few readable axes, a model and its predictions.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command(cls=FitCommand)(fit)
for _command in (evaluate, predict, transform, outliers, benchmark):
    app.command()(_command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"bayesreduce {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Run the command. A user's mistake ends in a message and status 1, with no traceback."""
    if arguments is None:  # or else a program has called, and the process is its own
        _collect_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for labels that the terminal's encoding lacks
    try:
        with exiting_on_signals(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            app(arguments, prog_name="bayesreduce")
    except (ValueError, OSError, MemoryError) as error:
        if os.environ.get("BAYESREDUCE_TRACEBACK"):
            raise
        say(f"Error: {_explain(error)}")
        sys.exit(1)


def _collect_seldom() -> None:
    """The libraries' imports make many objects and no garbage, which each full collection would walk."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "There is not enough memory for this table. Use fewer rows or columns."
    return str(error)

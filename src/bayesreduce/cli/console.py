"""What the commands share: messages and progress on standard error, and checks on output paths."""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from bayesreduce.core.progress import Progress


def printable(text: object) -> str:
    """The text with control characters blanked, so that a file's contents cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in str(text))


def say(*messages: str) -> None:
    """Tell the user something, a line for each message, on standard error."""
    for message in messages:
        _write_line(message, sys.stderr)


def show(result: str) -> None:
    """Print a result on standard output."""
    _write_line(result, sys.stdout)


def _write_line(text: str, stream: TextIO) -> None:
    """A reader that has left, as ``head`` does, must not stop a command that has files still to write."""
    try:
        print(printable(text), file=stream, flush=True)
    except BrokenPipeError:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


@contextmanager
def progress() -> Iterator["Progress"]:
    """A ``(stage, done, total)`` callback: a bar on a terminal, and a line for each stage in a log."""
    if not sys.stderr.isatty():
        announced: set[str] = set()

        def announce(stage: str, done: int, total: int) -> None:
            if stage not in announced:
                announced.add(stage)
                say(f"{stage}...")

        yield announce
        return

    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=printable(stage), completed=done, total=total or None
        )


@contextmanager
def compilation_notice() -> Iterator[None]:
    """Say why the command waits, the first time that numba compiles a loop instead of loading it."""
    from numba.core import event

    class Notice(event.Listener):
        is_given = False

        def on_start(self, _: object) -> None:
            if not self.is_given:
                self.is_given = True
                say(
                    "Compiling numerical routines on their first use. Later runs load them, and start sooner."
                )

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield


@contextmanager
def collected_warnings(most: int = 5) -> Iterator[list[str]]:
    """A list that gathers the first few different warnings, which each fold would otherwise repeat."""
    found: list[str] = []

    def gather(message: object, *_: object, **__: object) -> None:
        if (line := f"Warning: {message}") not in found and len(found) < most:
            found.append(line)

    with warnings.catch_warnings():  # the command's main thread, around all its workers
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = gather
        yield found


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work is done, an output that is also an input or that has nowhere to go."""
    taken = dict.fromkeys(filter(None, inputs), "an input of this command")
    for output in filter(None, outputs):
        for other, role in taken.items():
            both_exist = output.exists() and other.exists()
            if output.samefile(other) if both_exist else output.resolve() == other.resolve():
                raise ValueError(f"{output} is {role} and would be overwritten. Choose another name.")
        if output.is_dir():
            raise ValueError(f"{output} is a folder. Give the name of a file.")
        if not output.parent.is_dir():
            raise ValueError(f"Cannot write {output}: the folder {output.parent} does not exist.")
        taken[output] = "another output of this command"

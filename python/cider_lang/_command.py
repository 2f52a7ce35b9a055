"""Starts the `cider` binary, and turns its failures into exceptions."""

import functools
import importlib.metadata
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

PROGRESS_LINE = re.compile(r"\d+/\d+ results, ")


@dataclass(frozen=True)
class Diagnostic:
    """One thing that is wrong with a `.cider` file or its data."""

    code: str
    severity: str
    message: str
    file: str
    line: int
    column: int
    help: str | None


class CiderError(Exception):
    """A command failed. Its text is what the terminal would have shown."""

    def __init__(self, text: str, status: int = 1, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(text)
        self.status = status
        self.diagnostics = list(diagnostics)


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: str
    stderr: str

    def json(self) -> Any:
        return json.loads(self.stdout) if self.stdout else None

    def error(self, diagnostics: Iterable[dict[str, Any]] = ()) -> CiderError:
        found = [Diagnostic(**diagnostic) for diagnostic in diagnostics]
        return CiderError(self.stderr.strip(), self.status, found)

    def succeeded(self) -> "Finished":
        if self.status != 0:
            raise self.error()
        return self


@functools.cache
def binary() -> str:
    """The one that came with this package, whatever is on the path."""
    try:
        files = importlib.metadata.files("cider-lang")
    except importlib.metadata.PackageNotFoundError:
        raise CiderError(
            "`cider_lang` was imported from its sources, so it has no `cider` binary; "
            "install it with `pip install .` in the repository's root"
        ) from None
    for file in files or []:
        if file.name in ("cider", "cider.exe"):
            return str(file.locate())
    raise CiderError("this package has lost its `cider` binary; install it again")


def cider(*words: str, shows_progress: bool = False) -> Finished:
    # Standard output goes to a file, so that neither stream can fill up while the other is read.
    with tempfile.TemporaryFile("w+", encoding="utf-8") as stdout:
        child = subprocess.Popen(
            [binary(), *words],
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            env=os.environ | {"CIDER_PROGRESS_SECONDS": "1"},
        )
        with child:
            try:
                stderr = follow(child.stderr or [], shows_progress)
            except BaseException:
                # A notebook interrupts only its kernel. Every reply so far is already stored.
                child.send_signal(signal.SIGINT)
                child.communicate()
                raise
        stdout.seek(0)
        return Finished(child.returncode, stdout.read(), stderr)


def follow(lines: Iterable[str], shows_progress: bool) -> str:
    """Keeps progress on one line, and gives all else that was said."""
    said: list[str] = []
    progress, shown = "", ""
    for line in lines:
        if PROGRESS_LINE.match(line):
            progress = line.strip()
        elif progress and line.startswith("  "):
            progress += "; " + line.strip()
        else:
            progress = ""
            said.append(line)
        if shows_progress and progress != shown:
            print("\r" + progress.ljust(len(shown)), end="", file=sys.stderr, flush=True)
            shown = progress
            if not progress:
                print(end="\r", file=sys.stderr)
    return "".join(said)

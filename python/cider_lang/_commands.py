"""A function for each command that a notebook needs."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from ._command import CiderError, Diagnostic, cider
from ._run import Run

Path = str | os.PathLike[str]
INCOMPLETE = 3


def run(
    file: Path, *, set: Mapping[str, object] | None = None, progress: bool = True, **options: object
) -> Run:
    """Runs an experiment, or resumes it.

    `set` replaces params. Any other option is that of `cider run`: `limit=50`, `out="runs/a"`,
    `method=["vote", "debate"]`, `allow_commands=True`, `trust_host="a.org"`, `force=True`.
    A run with failed tasks is returned too.
    """
    finished = cider("run", *arguments(file, set, options), shows_progress=progress)
    summary = finished.json() or {}
    if finished.status not in (0, INCOMPLETE) or "directory" not in summary:
        raise finished.error(summary.get("diagnostics", []))
    print(finished.stderr, end="", file=sys.stderr)
    for notice in summary["notices"]:
        print(notice, file=sys.stderr)
    return Run(summary["directory"])


def open(directory: Path) -> Run:
    """A run that is on disk, finished or not."""
    return Run(directory)


def plan(file: Path, *, set: Mapping[str, object] | None = None, **options: object) -> Any:
    """The most that `run` can cost with these arguments, as `cider plan --format json` has it."""
    finished = cider("plan", *arguments(file, set, options))
    if finished.status != 0:
        raise finished.error((finished.json() or {}).get("diagnostics", []))
    print(finished.stderr, end="", file=sys.stderr)
    return finished.json()


def check(file: Path) -> list[Diagnostic]:
    """The warnings about a file. Errors are raised."""
    finished = cider("check", "--format=json", "--", os.fspath(file))
    found = [Diagnostic(**diagnostic) for diagnostic in finished.json() or []]
    if finished.status != 0:
        text = cider("check", "--", os.fspath(file)).stderr
        raise CiderError(text.strip(), finished.status, found)
    return found


def compare(a: Run | Path, b: Run | Path) -> Any:
    """What changed from `a` to `b`, as `cider compare --format json` has it."""
    finished = cider("compare", "--format=json", "--", path_of(a), path_of(b)).succeeded()
    print(finished.stderr, end="", file=sys.stderr)
    return finished.json()


def table(
    *runs: Run | Path,
    metric: str | None = None,
    columns: str | Sequence[str] | None = None,
    against: str | None = None,
    format: Literal["tex", "csv", "md"] = "tex",
) -> str:
    """One table for a paper, over runs or bundles, as `cider table` prints it."""
    keys = columns if columns is None or isinstance(columns, str) else ",".join(columns)
    options = {"metric": metric, "columns": keys, "against": against, "format": format}
    words = [f"--{name}={value}" for name, value in options.items() if value is not None]
    finished = cider("table", *words, "--", *map(path_of, runs)).succeeded()
    print(finished.stderr, end="", file=sys.stderr)
    return finished.stdout


def path_of(run: Run | Path) -> str:
    return os.fspath(run.directory if isinstance(run, Run) else run)


def arguments(
    file: Path, params: Mapping[str, object] | None, options: Mapping[str, object]
) -> list[str]:
    words = ["--format=json"]
    for name, value in (params or {}).items():
        # Bare, since it may be a model's constructor. A param that holds text needs no quotes.
        text = os.fspath(value) if isinstance(value, str | os.PathLike) else literal(value)
        words.append(f"--set={name}={text}")
    for name, option in options.items():
        flag = "--" + name.replace("_", "-")
        if option is True:
            words.append(flag)
        elif isinstance(option, list | tuple):
            if not option:
                raise ValueError(f"`{name}` is empty; leave it out to take all")
            words.extend(f"{flag}={item}" for item in option)
        elif option is not None and option is not False:
            words.append(f"{flag}={option}")
    return [*words, "--", os.fspath(file)]


def literal(value: object) -> str:
    """A value as the language writes it."""
    if value is None:
        return "none"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{name}: {literal(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list | tuple | range):
        return "[" + ", ".join(literal(item) for item in value) + "]"
    if isinstance(value, os.PathLike):
        return literal(os.fspath(value))
    if hasattr(value, "tolist"):  # numpy's numbers and arrays
        return literal(value.tolist())
    return json.dumps(value, ensure_ascii=False)

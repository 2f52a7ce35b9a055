"""The job that describes what, in this Python, can change a grade."""

from __future__ import annotations

import os
import resource
import sys
from collections.abc import Callable
from typing import Any

from harness.limits import LIMITS


def prepare(_job: dict[str, Any]) -> Callable[[], dict[str, str]]:
    return describe


def describe() -> dict[str, str]:
    print(sys.version, os.uname().machine)
    print([resource.getrlimit(kind) for kind in LIMITS])
    for folder in sys.path:
        if os.access(folder, os.R_OK) and os.path.isdir(folder):
            print(packages_in(folder))
    return {}


def packages_in(folder: str) -> list[tuple[str, int]]:
    """An installed package has its version in a folder's name. A lone module has only its size."""
    packages = []
    for entry in os.scandir(folder):
        if entry.name != "__pycache__":
            packages.append((entry.name, entry.stat().st_size if entry.is_file() else 0))
    return sorted(packages)

"""The job of the `python` tool: runs code, and prints the value of its last expression."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable
from typing import Any

from harness.job import print_error


def prepare(job: dict[str, Any]) -> Callable[[], dict[str, str]]:
    def run() -> dict[str, str]:
        try:
            run_as_in_a_notebook(job["code"])
        except BaseException as error:  # noqa: BLE001
            print_error(error)
        return {}

    return run


def run_as_in_a_notebook(code: str) -> None:
    scope = {"__name__": "__main__"}
    tree = ast.parse(code, "<code>")
    last = tree.body[-1] if tree.body else None
    if isinstance(last, ast.Expr):
        tree.body.pop()
    exec(compile(tree, "<code>", "exec", dont_inherit=True), scope)  # noqa: S102
    if isinstance(last, ast.Expr):
        sys.displayhook(eval(compile(ast.Expression(last.value), "<code>", "eval"), scope))

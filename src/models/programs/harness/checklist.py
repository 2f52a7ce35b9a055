"""Lists the tests that a task defines, and notes each one that runs to its end.

However a test comes to be left out, it stays on the list, and so cannot be skipped in silence.
"""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Iterator

from harness import names

HOOK = "_cider_running"


class Checklist:
    def __init__(self, tests: ast.Module, has_entry_point: bool) -> None:
        """Rewrites the body of each test to `with _cider_running(LINE): BODY`."""
        self.names_by_line: dict[int, str] = {}
        self.finished: set[int] = set()
        for function, is_in_a_suite in list(functions_in(tests, is_suite=True)):
            is_check = has_entry_point and function.name == "check" and function in tests.body
            # Elsewhere the name may be a helper's, such as a fake server's `test_connection`.
            is_test = function.name.startswith("test") and (is_in_a_suite or asserts(function))
            if is_check or is_test:
                self.add(function)

    def add(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self.names_by_line[function.lineno] = function.name
        call = ast.Call(ast.Name(HOOK, ast.Load()), [ast.Constant(function.lineno)], [])
        wrapper = ast.With([ast.withitem(call, None)], [])
        ast.fix_missing_locations(ast.copy_location(wrapper, function))
        wrapper.body = function.body
        function.body = [wrapper]

    @contextlib.contextmanager
    def running(self, line: int) -> Iterator[None]:
        yield
        self.finished.add(line)

    def unfinished(self) -> list[str]:
        return [name for line, name in self.names_by_line.items() if line not in self.finished]


def functions_in(
    owner: ast.AST, is_suite: bool
) -> Iterator[tuple[ast.FunctionDef | ast.AsyncFunctionDef, bool]]:
    """Each comes with whether it stands in a suite: at the top level, or in a class of tests."""
    for node in ast.iter_child_nodes(owner):
        if isinstance(node, names.FUNCTIONS):
            yield node, is_suite
            yield from functions_in(node, is_suite=False)
        elif isinstance(node, ast.ClassDef):
            header = " ".join([node.name, *map(ast.dump, node.bases)])
            yield from functions_in(node, is_suite="Test" in header)
        elif not isinstance(node, ast.expr):
            yield from functions_in(node, is_suite)


def asserts(function: ast.AST) -> bool:
    return "assert" in ast.dump(function).lower()

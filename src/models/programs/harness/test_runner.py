"""Runs a task's tests on the names that an answer has defined."""

from __future__ import annotations
import __future__

import ast
import builtins
import re
import sys
import types
from collections.abc import Callable
from typing import Any

from harness import checklist, comparisons, names
from harness.scopes import new_test_scope
from harness.task import Task, Ungradable, not_python

SET_UP = re.compile(r"set_?up|tear_?down", re.IGNORECASE)


class TestRunner:
    """The tests have a scope of their own, so that an answer's `abs` or `check` is not theirs."""

    def __init__(self, task: Task) -> None:
        self.task = task
        try:
            self.checklist = checklist.Checklist(task.tests, bool(task.entry_point))
            self.statements = [
                (compiled(comparisons.Rewriter().visit(node), "<tests>"), names.bound_by(node))
                for node in task.tests.body
            ]
        except (SyntaxError, RecursionError) as error:
            raise Ungradable(not_python(error)) from error

    def run(self, answer: dict[str, Any], helpers: dict[str, Any]) -> None:
        """Runs them as a script, and then what they only define: `check`, functions and classes."""
        self.checklist.finished.clear()
        scope = new_test_scope(answer, self.task.unimported_modules)
        scope[checklist.HOOK] = self.checklist.running
        scope.update(helpers)
        for name in self.task.tested & set(vars(builtins)) & set(answer):
            scope[name] = answer[name]

        self.run_script(scope, answer)
        if "check" in self.checklist.names_by_line.values():
            call_if_possible(scope["check"], eval(self.task.entry_point, answer))
        for name, value in list(scope.items()):
            if isinstance(value, type) and value.__module__ == "__main__":
                self.run_class(value)
            elif name in self.checklist.unfinished() and name != "check":
                call_if_possible(value)

        for finding in comparisons.findings:
            raise AssertionError(finding)
        for name in self.checklist.unfinished():
            raise Ungradable(
                f"the task's `{name}` does not run to its end; a test must not be skipped, "
                "yield, share its name with another, or need pytest for its arguments or set-up"
            )

    def run_script(self, scope: dict[str, Any], answer: dict[str, Any]) -> None:
        if "unittest" in self.task.test_source:
            # It would exit before the remaining tests have run.
            vars(__import__("unittest"))["main"] = lambda *_, **__: None
        for code, bound in self.statements:
            try:
                exec(code, scope)  # noqa: S102
            except SystemExit as error:
                # A script may end in `sys.exit(0)`, but the answer may not end it so.
                if error.code or "<answer>" in files_in_traceback(error):
                    raise
            # An answer may use what the tests define for it, such as a class of tree nodes.
            for name in (bound & scope.keys()) - vars(builtins).keys():
                answer.setdefault(name, scope[name])

    def run_class(self, suite: Any) -> None:
        if issubclass(suite, getattr(sys.modules.get("unittest"), "TestCase", ())):
            run_unittest_cases(suite, self.task.test_source)
            return
        members = dir(suite)
        needs_set_up = suite.__init__ is not object.__init__ or any(map(SET_UP.match, members))
        if needs_set_up or not suite.__name__.startswith("Test"):
            return
        for name in members:
            if name in self.checklist.names_by_line.values():
                call_if_possible(getattr(suite(), name))


def call_if_possible(test: Callable[..., Any], *arguments: Any) -> None:
    """A test that takes other arguments is left on the checklist."""
    try:
        result = test(*arguments)
        if isinstance(result, types.CoroutineType):
            import asyncio

            asyncio.run(result)
    except TypeError as error:
        has_begun = files_in_traceback(error) & {"<tests>", "<answer>"}
        if has_begun:
            raise


def run_unittest_cases(suite: Any, test_source: str) -> None:
    import unittest

    class Result(unittest.TestResult):
        # The exception itself shows whether the answer or the task is at fault.
        def addError(self, test: unittest.TestCase, err: Any) -> None:
            errors.append(err[1])

        def addSubTest(self, test: unittest.TestCase, subtest: Any, err: Any) -> None:
            if err:
                errors.append(err[1])

    errors: list[BaseException] = []
    result = Result()
    unittest.defaultTestLoader.loadTestsFromTestCase(suite).run(result)
    for error in errors:
        raise error
    for _, trace in result.failures:
        raise AssertionError(trace)
    for _, reason in result.skipped:
        if "skip" not in test_source.lower():
            raise AssertionError("the code skipped a test")
        raise unittest.SkipTest(reason)


def files_in_traceback(error: BaseException) -> set[str]:
    files = set()
    frames = error.__traceback__
    while frames:
        files.add(frames.tb_frame.f_code.co_filename)
        frames = frames.tb_next
    return files


def compiled(node: ast.stmt, file: str, has_lazy_annotations: bool = True) -> types.CodeType:
    """Statements are compiled one by one, so a `__future__` import does not reach the next."""
    flags = __future__.annotations.compiler_flag if has_lazy_annotations else 0
    module = ast.Module([node], [])
    code: types.CodeType = compile(module, file, "exec", flags, dont_inherit=True)
    return code

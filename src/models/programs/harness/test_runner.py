"""Runs a task's tests on the names that an answer has defined."""

from __future__ import annotations
import __future__

import ast
import builtins
import sys
import types
from typing import Any

from harness import comparisons, names
from harness.task import Task, Ungradable, not_python


class Fallback(dict):  # type: ignore[type-arg]
    """The tests' built-ins. A name that is not among them is looked up in the answer."""

    def __init__(self, answer: dict[str, Any]) -> None:
        super().__init__(vars(builtins), **comparisons.HOOKS)
        self.answer = answer

    def __missing__(self, name: str) -> Any:
        return self.answer[name]


class TestRunner:
    """The tests have a scope of their own, so that an answer's `abs` or `check` is not theirs."""

    def __init__(self, task: Task) -> None:
        self.task = task
        body = task.tests.body
        self.functions = [node for node in body if isinstance(node, ast.FunctionDef)]
        self.classes = [node.name for node in body if isinstance(node, ast.ClassDef)]
        self.uncalled = [
            function.name for function in self.functions if self.is_uncalled_test(function)
        ]
        try:
            self.statements = [
                (compiled(comparisons.Rewriter().visit(node), "<tests>"), names.bound_by(node))
                for node in body
            ]
        except (SyntaxError, RecursionError) as error:
            raise Ungradable(not_python(error)) from error

    def is_uncalled_test(self, function: ast.FunctionDef) -> bool:
        if not function.name.startswith("test") or function.name in self.task.read_by_tests:
            return False
        has_parameters = len(function.args.args) > len(function.args.defaults)
        is_patched = any("patch" in ast.dump(decorator) for decorator in function.decorator_list)
        if has_parameters and not is_patched:
            raise Ungradable(f"the task's `{function.name}` needs pytest to give it arguments")
        return True

    def run(self, answer: dict[str, Any], helpers: dict[str, Any]) -> None:
        """Runs them as a script, and then what they only define: `check`, functions and cases."""
        scope = new_module("__main__")
        scope["__builtins__"] = Fallback(answer)
        scope.update(helpers)
        for name in self.task.tested & set(vars(builtins)) & set(answer):
            scope[name] = answer[name]
        has_cases = "unittest" in self.task.test_source
        if has_cases:
            # It would exit before the remaining tests have run.
            vars(__import__("unittest"))["main"] = lambda *_, **__: None

        for code, bound in self.statements:
            exec(code, scope)  # noqa: S102
            # An answer may use what the tests define for it, such as a class of tree nodes.
            for name in (bound & scope.keys()) - vars(builtins).keys():
                answer.setdefault(name, scope[name])
        if self.task.entry_point and any(function.name == "check" for function in self.functions):
            scope["check"](eval(self.task.entry_point, answer))
        for name in self.uncalled:
            scope[name]()
        if has_cases:
            self.run_cases([scope[name] for name in self.classes])
        for finding in comparisons.findings:
            raise AssertionError(finding)

    def run_cases(self, classes: list[Any]) -> None:
        import unittest

        class Result(unittest.TestResult):
            # The exception itself shows whether the answer or the task is at fault.
            def addError(self, test: unittest.TestCase, err: Any) -> None:
                errors.append(err[1])

        errors: list[BaseException] = []
        result = Result()
        for case in classes:
            if issubclass(case, unittest.TestCase):
                unittest.defaultTestLoader.loadTestsFromTestCase(case).run(result)
        for error in errors:
            raise error
        for _, trace in result.errors + result.failures:
            raise AssertionError(trace)
        if result.skipped and "skip" not in self.task.test_source.lower():
            raise AssertionError("the code skipped a test")


def new_module(name: str) -> dict[str, Any]:
    """A scope that `import`, `dataclasses` and `pickle` can find by its name."""
    sys.modules[name] = types.ModuleType(name)
    return vars(sys.modules[name])


def compiled(node: ast.stmt, file: str, has_lazy_annotations: bool = True) -> types.CodeType:
    """Statements are compiled one by one, so a `__future__` import does not reach the next."""
    flags = __future__.annotations.compiler_flag if has_lazy_annotations else 0
    module = ast.Module([node], [])
    code: types.CodeType = compile(module, file, "exec", flags, dont_inherit=True)
    return code

"""Runs within the sandbox: sets its limits, and then runs the job on standard input."""

from __future__ import annotations

import ast
import contextlib
import json
import os
import re
import resource
import sys
import textwrap
import traceback
import types
from typing import Any

LIMITS = {
    resource.RLIMIT_AS: 1 << 30,
    resource.RLIMIT_NPROC: 16,
    resource.RLIMIT_FSIZE: 64 << 20,
    resource.RLIMIT_NOFILE: 64,
    resource.RLIMIT_CORE: 0,
}
# Users that belong to nobody. Each job takes one, since processes are counted by user.
SPARE_USERS = range(61184, 65520)
FENCED = re.compile(r"^([ \t]*)```[^\n`]*\n(.*?)(?:^[ \t]*```|\Z)", re.MULTILINE | re.DOTALL)
FENCE_AFTER_WORDS = re.compile(r"(?<=[^\s`])[ \t]*(```py\w*)[ \t\r]*$", re.MULTILINE)


def confine(luck: int) -> None:
    if os.getuid() == 0:
        user = SPARE_USERS[luck % len(SPARE_USERS)]
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    for kind, limit in LIMITS.items():
        hard = resource.getrlimit(kind)[1]
        allowed = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
        resource.setrlimit(kind, (allowed, allowed))


def run_as_in_a_notebook(code: str) -> None:
    """The value of a last expression is printed."""
    scope = {"__name__": "__main__"}
    tree = ast.parse(code, "<code>")
    last = tree.body[-1] if tree.body else None
    if isinstance(last, ast.Expr):
        tree.body.pop()
    exec(compile(tree, "<code>", "exec", dont_inherit=True), scope)  # noqa: S102
    if isinstance(last, ast.Expr):
        sys.displayhook(eval(compile(ast.Expression(last.value), "<code>", "eval"), scope))


def compiles(code: str) -> bool:
    try:
        compile(code, "<answer>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return False
    return True


def code_in(answer: str, tests: str, entry_point: str | None) -> str:
    """The last fenced block that defines a function under test, or the first, or else all."""
    fenced = FENCED.findall(FENCE_AFTER_WORDS.sub(r"\n\1", answer))
    blocks = [re.sub(f"(?m)^{indent}", "", block) for indent, block in fenced]
    for block in reversed(blocks):
        names = re.findall(r"(?m)^(?:def|async def|class) (\w+)", block)
        if entry_point in names or not entry_point and any(name in tests for name in names):
            return block
    return blocks[0] if blocks else answer


def module(name: str) -> dict[str, Any]:
    """A scope that `dataclasses` and `pickle` can find by its name."""
    sys.modules[name] = types.ModuleType(name)
    return vars(sys.modules[name])


def run_cases(classes: list[Any]) -> None:
    import unittest

    result = unittest.TestResult()
    for case in classes:
        if issubclass(case, unittest.TestCase):
            unittest.defaultTestLoader.loadTestsFromTestCase(case).run(result)
    for _, trace in result.errors + result.failures:
        raise AssertionError(trace)


def apply_tests(tests: str, entry_point: str | None, scope: dict[str, Any]) -> None:
    """Runs them as a script, and then what they only define: `check`, functions and cases."""
    tree = ast.parse(tests, "<tests>")
    functions = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
    classes = [node.name for node in tree.body if isinstance(node, ast.ClassDef)]
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    has_cases = "unittest" in tests
    if has_cases:
        # It would look for them in the harness, and then exit.
        vars(__import__("unittest"))["main"] = lambda *_, **__: None
    answered = dict(scope)
    scope["__name__"] = "__main__"
    exec(compile(tree, "<tests>", "exec", dont_inherit=True), scope)  # noqa: S102
    if entry_point and "check" in functions:
        scope["check"](eval(entry_point, answered))
    for name in functions:
        if name.startswith("test") and name not in used:
            scope[name]()
    if has_cases:
        run_cases([scope[name] for name in classes])


def needs_an_answer(tests: str, entry_point: str | None) -> bool:
    try:
        with contextlib.redirect_stdout(None), contextlib.redirect_stderr(None):
            apply_tests(tests, entry_point, module("solution"))
    except BaseException:  # noqa: BLE001
        return True
    return False


def run_tests(answer: str, question: str, metadata: dict[str, Any]) -> bool:
    """Raises if they fail. Otherwise tells whether they would fail without the answer."""
    entry_point = metadata.get("entry_point")
    setup = [*(metadata.get("test_imports") or []), metadata.get("test_setup_code") or ""]
    tests = "\n".join([*setup, *(metadata.get("test_list") or []), metadata.get("test") or ""])
    code = code_in(answer, tests, entry_point)
    parts = [code]
    if entry_point and re.search(rf"(?m)^def {entry_point}\b", code):
        # The question holds the imports and helpers that the tests rely on.
        parts = [question, code] if compiles(question) else [code]
    elif entry_point:
        bodies = [code, "    " + code.lstrip(), textwrap.indent(code, "    ")]
        wholes = [f"{question}\n{body}" for body in bodies]
        parts = [next(filter(compiles, wholes), wholes[0])]
    scope = module("solution")
    for part in parts:
        exec(compile(part, "<answer>", "exec", dont_inherit=True), scope)  # noqa: S102
    apply_tests(tests, entry_point, scope)
    return needs_an_answer(tests, entry_point)


def main() -> None:
    job = json.load(sys.stdin)
    confine(job["luck"])
    process, report, mark = os.getpid(), os.dup(1), job.pop("mark").encode()
    os.write(report, b"+")
    os.dup2(1, 2)
    try:
        if "code" in job:
            run_as_in_a_notebook(job["code"])
        elif not run_tests(job["answer"], job["question"], job["metadata"]):
            mark += b" in vain"
        if os.getpid() == process:
            os.write(report, mark)
    except BaseException as error:  # noqa: BLE001
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename == "<string>":
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
    finally:
        # Threads that the code left behind must not keep the job going.
        os._exit(0)


main()

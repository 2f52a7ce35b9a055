"""Tells whether an error in the tests' own code is a fault of the task, and not of the answer."""

from __future__ import annotations

import ast
import os
import re

from harness.comparisons import last_name
from harness.names import reachable
from harness.task import Task, failed_import, is_about_the_solution

# How `unittest.mock.patch` says that its target is missing.
MISSING_ATTRIBUTE = re.compile(
    r"<?module '([\w.]+)'.* (?:does not have the|has no) attribute '(\w+)'"
)
READING_FUNCTION = re.compile(r"open|read|load")


def fault_of_the_task(task: Task, error: BaseException, owner: str) -> str | None:
    """`owner` is `tests` or `question`, whichever raised the error with no answer's code running."""
    if isinstance(error, ImportError) and not is_about_the_solution(error):
        return failed_import(owner, error)
    if owner != "tests":
        return None
    # These are the exceptions of unittest and of pytest, neither of which need be loaded.
    if type(error).__name__ in ("SkipTest", "Skipped", "XFailed"):
        return f"one of the task's tests is skipped: {error}"
    name = undefined_name(error)
    if name and not task.may_ask_for(name):
        return f"the task's tests use `{name}`, which nothing defines"
    attribute = missing_attribute(error)
    if attribute and not name:
        return f"the task's tests use `{attribute[1]}.{attribute[2]}`, which does not exist"
    if isinstance(error, FileNotFoundError) and is_an_input(task, str(error.filename)):
        return f"the task's tests need the file `{error.filename}`, which the sandbox does not have"
    return None


def undefined_name(error: BaseException) -> str | None:
    """The global name that was not found, directly or as the target of a patch."""
    attribute = missing_attribute(error)
    if attribute and attribute[1] in ("__main__", "solution"):
        return attribute[2]
    name = re.match(r"name '(\w+)'", str(error)) if type(error) is NameError else None
    return name[1] if name else None


def missing_attribute(error: BaseException) -> re.Match[str] | None:
    return MISSING_ATTRIBUTE.match(str(error)) if type(error) is AttributeError else None


def is_an_input(task: Task, path: str) -> bool:
    """Whether only the tests know the file's name, so that no answer could have written it."""
    name = os.path.basename(path)
    if name not in task.test_source or name in task.question_and_gold:
        return False
    stem = os.path.splitext(name)[0]
    return not any(name in word or stem == word for word in given_to_the_answer(task))


def given_to_the_answer(task: Task) -> set[str]:
    """The names and strings that the tests pass to the answer, directly or through variables."""
    given: set[str] = set()
    assigned: dict[str, set[str]] = {}
    for node in ast.walk(ast.parse(task.test_source)):
        if isinstance(node, ast.Call) and words_in(node.func) & {"candidate", *task.tested}:
            given.update(*map(words_in, [*node.args, *node.keywords]))
        elif isinstance(node, ast.Assign):
            for target in node.targets:
                assigned.setdefault(last_name(target), set()).update(words_in(node.value))
    return reachable(given, assigned)


def words_in(node: ast.AST) -> set[str]:
    """Its names and strings. What is read from a file does not give the file's name away."""
    if isinstance(node, ast.Call) and READING_FUNCTION.match(last_name(node.func)):
        return set()
    if isinstance(node, ast.Constant):
        return {str(node.value)}
    words = {last_name(node)} if isinstance(node, (ast.Name, ast.Attribute)) else set()
    return words.union(*map(words_in, ast.iter_child_nodes(node)))

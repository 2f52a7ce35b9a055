"""The job of `unit_tests`: grades a reply, and tells its faults from those of the task."""

from __future__ import annotations

import contextlib
import linecache
import warnings
from collections.abc import Callable
from typing import Any

from harness import limits, names
from harness.job import print_error
from harness.scopes import new_answer_scope
from harness.solution import find_solution
from harness.task import Task, Ungradable
from harness.task_faults import fault_of_the_task, undefined_name
from harness.test_runner import TestRunner, compiled, files_in_traceback

TESTS_NOTHING = (
    "the task's tests pass without any answer; "
    "write them as assertions, `check(candidate)`, `test_` functions or `unittest` cases"
)


def prepare(job: dict[str, Any]) -> Callable[[], dict[str, str]]:
    # Parsing prose, and comparing with decoys, give warnings that say nothing about the answer.
    warnings.simplefilter("ignore")
    try:
        task = Task(job["question"], job["reference"] or "", job["metadata"])
        runner = TestRunner(task)
        task.check_can_run()
    except Ungradable as error:
        report = {"ungradable": str(error)}
        return lambda: report
    return Grading(task, runner, job["answer"]).grade


class Grading:
    def __init__(self, task: Task, runner: TestRunner, reply: str) -> None:
        self.task = task
        self.runner = runner
        self.reply = reply
        # What the statements that were passed over raised, by the names that they left undefined.
        self.passed_over: dict[str, BaseException] = {}

    def grade(self) -> dict[str, str]:
        running = "answer"
        try:
            answer = new_answer_scope()
            helpers = self.run_question(answer)
            self.run_solution(answer)
            limits.fix_seeds()
            running = "tests"
            self.runner.run(answer, helpers)
        except Ungradable as error:
            return {"ungradable": str(error)}
        except BaseException as error:  # noqa: BLE001
            lines = self.task.test_source.splitlines(keepends=True)
            linecache.cache["<tests>"] = (0, None, lines, "<tests>")
            report = self.report_on(error, origin_of(error, running))
            print_error(error)
            return report
        if self.passes_without_an_answer():
            return {"ungradable": TESTS_NOTHING}
        return {"status": "passed"}

    def run_question(self, scope: dict[str, Any]) -> dict[str, Any]:
        """Gives the question's finished functions, which the tests use as the question has them."""
        for node in self.task.preamble:
            # Some of a question's prose may have parsed as code.
            with contextlib.suppress(Exception):
                exec(compiled(node, "<question>"), scope)  # noqa: S102
        return {name: scope[name] for name in self.task.helper_names() if name in scope}

    def run_solution(self, scope: dict[str, Any]) -> None:
        task = self.task
        needed = task.read_by_tests.union(*map(names.read_by, task.preamble))
        steps = find_solution(self.reply, task.tested, needed, task.signature)
        has_lazy_annotations = "annotations" in scope
        for step in steps:
            has_lazy_annotations |= getattr(step.node, "module", None) == "__future__"
            is_lazy = has_lazy_annotations or step.node is task.signature
            try:
                exec(compiled(step.node, "<answer>", is_lazy), scope)  # noqa: S102
            except BaseException as error:
                # Prose such as `area = width * height` parses, but its names are not defined.
                is_prose = type(error) is NameError and not isinstance(step.node, names.DEFINITIONS)
                if step.is_required and not is_prose:
                    raise
                for name in names.imported_by(step.node):
                    self.passed_over[name] = error

    def report_on(self, error: BaseException, origin: str) -> dict[str, str]:
        undefined = undefined_name(error)
        if undefined in self.passed_over:
            error = self.passed_over[undefined]
        elif origin != "answer":
            fault = fault_of_the_task(self.task, error, origin)
            if fault:
                return {"ungradable": fault}
        if isinstance(error, ModuleNotFoundError) and error.name:
            return {"status": "missing package", "missing_package": str(error.name)[:100]}
        return {"status": "failed"}

    def passes_without_an_answer(self) -> bool:
        try:
            with contextlib.redirect_stdout(None), contextlib.redirect_stderr(None):
                self.runner.run(new_answer_scope(), {})
        except BaseException:  # noqa: BLE001
            return False
        return True


def origin_of(error: BaseException, running: str) -> str:
    """Whose code raised it, or called the library that did: the tests', question's or answer's."""
    files = files_in_traceback(error)
    for origin in ("answer", "question"):
        if f"<{origin}>" in files:
            return origin
    return running

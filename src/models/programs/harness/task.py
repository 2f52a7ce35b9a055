"""A task's question and tests. Whatever is wrong with these is no fault of an answer."""

from __future__ import annotations

import ast
import builtins
import importlib.util
import re
import sys
from typing import Any

from harness import names
from harness.statements import Statement, blocks_in, indent_of

# The tests of such a task may happen to parse as Python, as `assert(f(1) == 2);` does.
OTHER_LANGUAGES = re.compile(
    r"c|cpp|c\+\+|cs|csharp|c#|d|go|java|js|javascript|ts|typescript|jl|julia|kotlin|lua|php"
    r"|pl|perl|r|rb|ruby|rkt|rs|rust|scala|sh|bash|swift",
    re.IGNORECASE,
)
# Without pytest these would be ignored, and a test would not run as its author meant.
PYTEST_FEATURE = re.compile(
    r"^[ \t]*(?:@|pytestmark\b).*?\b(mark\.(?:skip|skipif|xfail|parametrize|usefixtures)|fixture)\b"
    r"|^def ((?:setup|teardown)_(?:function|module))\b",
    re.MULTILINE,
)


class Ungradable(Exception):
    """The tests cannot run, whatever the answer."""


class Task:
    def __init__(self, question: str, reference: str, metadata: dict[str, Any]) -> None:
        self.entry_point = str(metadata.get("entry_point") or "").strip()
        self.test_source = test_source(metadata)
        self.tests = parse_tests(self.test_source, str(metadata.get("language")))
        self.question_and_gold = f"{question}\n{reference}"
        self.in_reference = set(re.findall(r"(?m)^(?:async def|def|class) (\w+)", reference))
        self.imported_by_gold = set().union(*map(names.imported_by, code_in(reference)))

        self.read_by_tests = names.read_by(self.tests)
        self.unimported_modules = unimported_modules(self.tests)
        self.tested = self.tested_names()
        self.read_by_tests |= self.tested

        # The question holds the imports and helpers that the solution and the tests rely on.
        self.preamble: list[ast.stmt] = []
        self.signature: ast.stmt | None = None
        for node in code_in(question):
            if isinstance(node, names.DEFINITIONS) and node.name in self.tested:
                self.take_signature(node)
            elif not isinstance(node, (ast.Expr, ast.Assert)) and not names.is_inert(node):
                self.preamble.append(node)

    def tested_names(self) -> set[str]:
        if self.entry_point:
            return set(re.findall(r"\w+", self.entry_point)[:1])
        free = self.read_by_tests - names.bound_by(self.tests)
        # A task may ask for a function with a built-in's name, such as `sum`.
        return free - (set(vars(builtins)) - self.in_reference) or free

    def may_ask_for(self, name: str) -> bool:
        """Whether it can be an answer's job to define this name, which the tests use."""
        if self.entry_point and name in self.tested:
            return True
        # The gold's imports are its own choice, which an answer need not share.
        mentioned = words_of(self.question_and_gold) - self.imported_by_gold
        names_what_to_define = self.entry_point or self.tested & mentioned - self.unimported_modules
        return name in mentioned or not names_what_to_define

    def check_can_run(self) -> None:
        """Is called before any answer runs, so that right and wrong answers fare alike."""
        mentioned = words_of(f"{self.question_and_gold} {self.test_source}")
        if not words_of(self.entry_point) <= mentioned:
            raise Ungradable(
                f"the task's `entry_point` is `{self.entry_point}`, "
                "which is not in its question, its tests or its gold"
            )
        feature = PYTEST_FEATURE.search(self.test_source)
        if feature:
            raise Ungradable(f"the task's tests need pytest for `{feature[1] or feature[2]}`")
        self.check_imports()

    def take_signature(self, node: ast.stmt) -> None:
        """Without an entry point, the tests may also call a helper that the question gives."""
        if self.signature and not self.entry_point:
            self.preamble.append(self.signature)
        self.signature = node

    def helper_names(self) -> list[str]:
        """The question's functions that an answer is not asked to write or to mend."""
        helpers = []
        for node in self.preamble:
            if isinstance(node, ast.FunctionDef) and node.name not in self.in_reference:
                last = node.body[-1]
                if not names.is_inert(last) and not isinstance(last, (ast.Pass, ast.Raise)):
                    helpers.append(node.name)
        return helpers if self.entry_point else []

    def check_imports(self) -> None:
        for owner, statements in (("question", self.preamble), ("tests", self.tests.body)):
            for node in unconditional_imports(statements):
                try:
                    exec(compile(ast.Module([node], []), f"<{owner}>", "exec"), {})  # noqa: S102
                except Exception as error:
                    if not is_about_the_solution(error):
                        raise Ungradable(failed_import(owner, error)) from error


def test_source(metadata: dict[str, Any]) -> str:
    lines = []
    for column in ("test_imports", "test_setup_code", "test_list", "test"):
        value = metadata.get(column) or []
        lines.extend(value if isinstance(value, list) else [value])
    return "\n".join(map(str, lines))


def words_of(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def unimported_modules(tests: ast.Module) -> set[str]:
    """The modules that the tests may mean by names such as the `math` of `math.isclose`."""
    owners = set()
    for node in ast.walk(tests):
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            owners.add(node.value.id)
    return {name for name in owners if name in sys.modules or importlib.util.find_spec(name)}


def parse_tests(source: str, language: str) -> ast.Module:
    if OTHER_LANGUAGES.fullmatch(language):
        raise Ungradable(f"the task's language is `{language}`, and only Python can be run")
    try:
        tests = ast.parse(source, "<tests>")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Ungradable(not_python(error)) from error
    return tests


def not_python(error: Exception) -> str:
    return f"the task's tests do not parse as Python: {error}"


def code_in(text: str) -> list[ast.stmt]:
    statements = [statement for block in blocks_in(text) for statement in block.statements]
    return [node for statement in statements for node in with_a_body(statement)]


def with_a_body(statement: Statement) -> list[ast.stmt]:
    """A question may end in a signature that has no docstring."""
    if not statement.error or "def " not in statement.text:
        return statement.nodes
    indent = " " * (indent_of(statement.text.splitlines()[-1]) + 4)
    return Statement([statement.text, f"{indent}..."]).nodes


def unconditional_imports(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Those under `if` or `try` may be meant to fail."""
    imports: list[ast.stmt] = []
    for node in statements:
        if isinstance(node, names.IMPORTS):
            imports.append(node)
        elif isinstance(node, (*names.DEFINITIONS, ast.With, ast.For)):
            imports.extend(unconditional_imports(node.body))
    return imports


def is_about_the_solution(error: BaseException) -> bool:
    """Tests may import the answer, as the module `solution`."""
    return isinstance(error, ImportError) and error.name == "solution"


def failed_import(owner: str, error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError):
        return (
            f"the package `{error.name}`, which is imported by the task's {owner}, is missing; "
            "install it in a virtual environment whose `python3` is first on the PATH"
        )
    return f"an import of the task's {owner} fails: {type(error).__name__}: {error}"

"""The global names of the tests, which are apart from the answer's but can reach them."""

from __future__ import annotations

import builtins
import importlib
import sys
import types
from typing import Any

from harness import comparisons

ABSENT = object()


class Fallback(dict):  # type: ignore[type-arg]
    """The tests' built-ins. A name that is not among them is looked up in the answer."""

    def __init__(self, answer: dict[str, Any], modules: set[str]) -> None:
        super().__init__(vars(builtins), **comparisons.HOOKS)
        self.answer = answer
        self.modules = modules

    def __missing__(self, name: str) -> Any:
        # Published tests use `math` because the gold imports it, but an answer need not.
        if name not in self.answer and name in self.modules:
            return importlib.import_module(name)
        return self.answer[name]


def new_answer_scope() -> dict[str, Any]:
    """`import`, `dataclasses` and `pickle` can find it by its name."""
    sys.modules["solution"] = types.ModuleType("solution")
    return vars(sys.modules["solution"])


def new_test_scope(answer: dict[str, Any], modules: set[str]) -> dict[str, Any]:
    """Tests expect to share `__main__` with the answer, so a patch of it reaches both scopes."""
    unpatched: dict[str, tuple[Any, Any]] = {}

    class Main(types.ModuleType):
        def __getattr__(self, name: str) -> Any:
            if name not in answer:
                raise AttributeError(f"module '__main__' has no attribute '{name}'")
            return answer[name]

        def __setattr__(self, name: str, value: Any) -> None:
            unpatched.setdefault(name, (scope.get(name, ABSENT), answer.get(name, ABSENT)))
            if value is unpatched[name][0]:
                delattr(self, name)
            else:
                scope[name] = answer[name] = value

        def __delattr__(self, name: str) -> None:
            """Ends a patch, and gives each scope its own value back."""
            for owner, value in zip((scope, answer), unpatched.pop(name, (ABSENT, ABSENT))):
                owner[name] = value
                if value is ABSENT:
                    del owner[name]

    sys.modules["__main__"] = Main("__main__")
    scope = vars(sys.modules["__main__"])
    scope["__builtins__"] = Fallback(answer, modules)
    return scope

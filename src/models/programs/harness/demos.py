"""Leaves out the statements that only try a solution. They may fail, read input or never end."""

from __future__ import annotations

import ast
import builtins

from harness import names


class Step:
    """A statement to run. An error in one that is not required is passed over."""

    def __init__(self, node: ast.stmt, is_required: bool) -> None:
        self.node = node
        self.is_required = is_required


def without_demos(steps: list[Step], tested: set[str], needed: set[str]) -> list[Step]:
    # By name: what the statements that change it read, and the definitions that read it.
    reads: dict[str, set[str]] = {}
    readers: dict[str, set[str]] = {}
    variables = set()
    for step in steps:
        node = step.node
        read = names.read_by(node)
        for name in names.changed_by(node):
            reads.setdefault(name, set()).update(read)
        if isinstance(node, names.DEFINITIONS):
            for name in read:
                readers.setdefault(name, set()).add(node.name)
        if not isinstance(node, names.FUNCTIONS):
            variables |= names.bound_by(node)
    needed = names.reachable(needed, reads)
    state = (needed & variables) - set(vars(builtins))
    demo_names = names.reachable(tested | {"input"}, readers)
    # A lone call may fill a table, or be `sys.setrecursionlimit(9999)`.
    set_up_names = names.reachable(state | {"sys"}, readers)

    kept = []
    for step in steps:
        node = step.node
        if isinstance(node, (*names.DEFINITIONS, *names.IMPORTS, ast.Delete)):
            kept.append(step)
            continue
        if isinstance(node, (ast.Assert, ast.Return)):
            continue
        read = names.read_by(node)
        is_demo = read & demo_names or reads_standard_input(node)
        changes_state = names.changed_by(node) & (state | tested)
        is_set_up_call = isinstance(node, ast.Expr) and read & set_up_names and not is_demo
        if step.is_required and not is_demo:
            kept.append(step)
        elif (changes_state or is_set_up_call) and "print" not in read:
            kept.append(Step(node, is_required=False))
    return kept


def reads_standard_input(node: ast.stmt) -> bool:
    return any(getattr(part, "attr", None) in ("stdin", "argv") for part in ast.walk(node))

"""Tells which global names a statement reads, binds and changes."""

from __future__ import annotations

import ast
from collections.abc import Iterator

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)


def walk_scope(node: ast.AST) -> Iterator[ast.AST]:
    """As `ast.walk`, but it does not enter functions and classes."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        if not isinstance(current, (*DEFINITIONS, ast.Lambda)):
            pending.extend(ast.iter_child_nodes(current))


def is_inert(node: ast.stmt) -> bool:
    """Prose such as `Output` or `Note: none` parses, but does nothing."""
    if isinstance(node, ast.Expr):
        effects = (ast.Call, ast.Yield, ast.YieldFrom, ast.Await, ast.NamedExpr)
        return not any(isinstance(part, effects) for part in ast.walk(node))
    return isinstance(node, ast.AnnAssign) and node.value is None


def bound_by(statement: ast.AST) -> set[str]:
    names = set()
    for node in walk_scope(statement):
        if isinstance(node, DEFINITIONS):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


def imported_by(statement: ast.AST) -> set[str]:
    imports = [node for node in walk_scope(statement) if isinstance(node, IMPORTS)]
    return {alias.asname or alias.name.split(".")[0] for node in imports for alias in node.names}


def changed_by(statement: ast.AST) -> set[str]:
    """Those that it binds, and those whose items, attributes or methods it sets or calls."""
    names = bound_by(statement)
    for node in walk_scope(statement):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            owner = node.func.value
        elif isinstance(node, (ast.Attribute, ast.Subscript)) and isinstance(node.ctx, ast.Store):
            owner = node.value
        else:
            continue
        while isinstance(owner, (ast.Attribute, ast.Subscript)):
            owner = owner.value
        if isinstance(owner, ast.Name):
            names.add(owner.id)
    return names


def read_by(statement: ast.AST) -> set[str]:
    """A definition's own parameters and variables are left out."""
    read = set()
    local = set()
    declared_global = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            read.add(node.id)
        elif isinstance(node, ast.Name):
            local.add(node.id)
        elif isinstance(node, ast.arg):
            local.add(node.arg)
        elif isinstance(node, ast.Global):
            declared_global.update(node.names)
        elif isinstance(node, ast.arguments):
            # A default is read outside the function, as the second `memo` of `memo=memo` is.
            defaults = [*node.defaults, *node.kw_defaults]
            declared_global.update(item.id for item in defaults if isinstance(item, ast.Name))
    return (read - local) | declared_global if isinstance(statement, FUNCTIONS) else read


def reachable(start: set[str], edges: dict[str, set[str]]) -> set[str]:
    found = set(start)
    pending = list(start)
    while pending:
        new = edges.get(pending.pop(), set()) - found
        found |= new
        pending.extend(new)
    return found

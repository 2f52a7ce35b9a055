"""Decides which statements of a reply are its solution, without running code or tests."""

from __future__ import annotations

import ast
import re

from harness import names
from harness.demos import Step, without_demos
from harness.quotations import quoted_statements
from harness.statements import HEADER, Block, Statement, blocks_in


def find_solution(
    reply: str, tested: set[str], needed: set[str], signature: ast.stmt | None
) -> list[Step]:
    """Raises the syntax error of a solution that does not parse.

    `tested` names what the reply must define, and `needed` all that the tests and the question read.
    `signature` is the question's unfinished function, or a class that ends in one.
    """
    blocks = blocks_in(reply)
    drop_quoted_rivals(blocks, tested)
    definitions = last_definitions(blocks, tested)
    if not definitions and isinstance(signature, names.DEFINITIONS):
        definitions = aliases_of(signature.name, blocks)
    function = signature.body[-1] if isinstance(signature, ast.ClassDef) else signature
    if definitions or not signature or not isinstance(function, names.FUNCTIONS):
        return steps_around(blocks, definitions, tested, needed)

    body = last_body(blocks)
    if not body:
        raise SyntaxError("the reply holds no code")
    for statement in body:
        function.body.extend(nodes_of(statement))
    in_body = set(body)
    for block in blocks:
        block.statements = [other for other in block.statements if other not in in_body]
    steps = steps_around(blocks, [], tested, needed | names.read_by(signature))
    optional = [Step(step.node, is_required=False) for step in steps]
    return [*optional, Step(signature, is_required=True)]


def drop_quoted_rivals(blocks: list[Block], tested: set[str]) -> None:
    """Other quoted code stays, since a reply may build on it or offer nothing else."""
    quoted = quoted_statements(blocks)
    own_names: set[str] = set()
    for block in blocks:
        for statement in block.statements:
            if statement not in quoted and not is_excerpt(statement, quoted):
                own_names |= names_given_by(statement, tested)
    rivals = {statement for statement in quoted if names_given_by(statement, tested) & own_names}
    for block in blocks:
        block.statements = [statement for statement in block.statements if statement not in rivals]


def is_excerpt(statement: Statement, quoted: set[Statement]) -> bool:
    text = statement.text.strip()
    is_part = any(text in other.text and text != other.text.strip() for other in quoted)
    return is_part or any(map(is_stub, statement.nodes))


def names_given_by(statement: Statement, tested: set[str]) -> set[str]:
    """A `return` outside a function belongs to the body of the tested one."""
    if statement.nodes and returns(statement):
        return tested
    name = defined_name(statement)
    return {name} if name else set().union(*map(names.bound_by, statement.nodes))


def aliases_of(name: str, blocks: list[Block]) -> list[Statement]:
    """Statements such as `name = partial(...)`. In a body, that would set a local variable."""
    parsed = [statement for block in blocks for statement in block.statements if statement.nodes]
    if any(map(returns, parsed)):
        return []
    aliases = []
    for statement in parsed:
        if any(name in names.bound_by(node) | names.imported_by(node) for node in statement.nodes):
            aliases.append(statement)
    return aliases[:1]


def nodes_of(statement: Statement) -> list[ast.stmt]:
    if statement.error:
        raise statement.error
    return statement.nodes


def last_definitions(blocks: list[Block], tested: set[str]) -> list[Statement]:
    """Finds the last definition of each tested name, and takes mere quotations out of the blocks."""
    last: dict[str, Statement] = {}
    for block in blocks:
        kept = []
        for statement in block.statements:
            name = defined_name(statement)
            is_known = name in tested or name in last
            if name and is_known and is_quotation(statement, last.get(name)):
                continue
            if name:
                last[name] = statement
            kept.append(statement)
        block.statements = kept
    return [statement for name, statement in last.items() if name in tested]


def defined_name(statement: Statement) -> str | None:
    """A definition counts even if it does not parse, so that a draft cannot pass in its place."""
    if statement.error:
        header = HEADER.match(statement.text)
        is_python = re.search(r":[ \t]*[#\n]", statement.text)
        return header[1] if header and is_python else None
    for node in statement.nodes:
        if isinstance(node, names.DEFINITIONS):
            return node.name
        is_lambda = isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda)
        if is_lambda:
            return min(names.bound_by(node), default=None)
    return None


def is_quotation(statement: Statement, earlier: Statement | None) -> bool:
    """Explanations repeat a function's signature, or its first lines."""
    if statement.nodes and is_stub(statement.nodes[0]):
        return True
    has_result = re.search(r"\b(?:return|yield)\b", statement.text)
    return earlier is not None and not has_result and earlier.text.startswith(statement.text + "\n")


def is_stub(node: ast.stmt) -> bool:
    """Whether it is a function with nothing but a docstring or `...`."""
    return isinstance(node, names.FUNCTIONS) and all(map(names.is_inert, node.body))


def steps_around(
    blocks: list[Block], definitions: list[Statement], tested: set[str], needed: set[str]
) -> list[Step]:
    """Keeps the reply's order, so that the last definition of a name holds."""
    required = leading_up_to(blocks, definitions)
    has_fenced_code = any(block.is_fenced and required & {*block.statements} for block in blocks)
    steps = []
    for block in blocks:
        is_prose = has_fenced_code and not block.is_fenced
        for statement in block.statements:
            nodes = nodes_of(statement) if statement in definitions else statement.nodes
            broken_helper = defined_name(statement) if statement.error else None
            if broken_helper:
                steps.append(Step(deletion_of(broken_helper), is_required=False))
            for node in nodes:
                if not is_prose or isinstance(node, (*names.DEFINITIONS, *names.IMPORTS)):
                    steps.append(Step(node, statement in required))
    return without_demos(steps, tested, needed)


def deletion_of(name: str) -> ast.stmt:
    return ast.fix_missing_locations(ast.Delete([ast.Name(name, ast.Del())]))


def leading_up_to(blocks: list[Block], definitions: list[Statement]) -> set[Statement]:
    """The code that stands before a definition, at its indent, back to the nearest prose."""
    leading: set[Statement] = set()
    for block in blocks:
        # With no definition to go by, all code at the margin counts.
        indent = None if definitions else 0
        for statement in reversed(block.statements):
            if statement in definitions:
                indent = statement.indent
            elif statement.error and not block.is_fenced:
                indent = None
            if statement.indent == indent:
                leading.add(statement)
    return leading


def last_body(blocks: list[Block]) -> list[Statement]:
    """The last stretch of code that returns, or else the first one."""
    stretches = [stretch for block in blocks for stretch in stretches_in(block)]
    chosen: list[Statement] = []
    chosen_text = ""
    for stretch in stretches:
        text = "\n".join(statement.text.strip() for statement in stretch)
        if any(map(returns, stretch)) and text not in chosen_text:
            chosen = stretch
            chosen_text = text
    return chosen or next((stretch for stretch in stretches if stretch[0].nodes), [])


def stretches_in(block: Block) -> list[list[Statement]]:
    """A stretch ends at prose, at a line that is indented less, and after a plain `return`."""
    stretches: list[list[Statement]] = [[]]
    for statement in block.statements:
        current = stretches[-1]
        is_prose = statement.error and not block.is_fenced and statement.indent == 0
        if is_prose:
            stretches.append([])
            continue
        has_returned = current and any(isinstance(node, ast.Return) for node in current[-1].nodes)
        if has_returned or (current and statement.indent < current[0].indent):
            stretches.append([])
        if statement.error or not all(map(names.is_inert, statement.nodes)):
            stretches[-1].append(statement)
    return [stretch for stretch in stretches if stretch]


def returns(statement: Statement) -> bool:
    if statement.error:
        return not HEADER.match(statement.text) and "return " in statement.text
    inner = (part for node in statement.nodes for part in names.walk_scope(node))
    return any(isinstance(part, (ast.Return, ast.Yield, ast.YieldFrom)) for part in inner)

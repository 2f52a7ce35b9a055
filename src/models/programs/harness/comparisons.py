"""Catches objects that would pass a comparison with anything, such as `unittest.mock.ANY`.

The tests are rewritten so that `a == b` reads `watch(a) == watch(b)`. Before the real comparison,
an object that is not of a plain type is compared with decoys: values like the expected one, which
differ from it and from each other. An honest object cannot match them all.
"""

from __future__ import annotations

import ast
import copy
import operator
import re
import sys
from collections import UserList, deque
from collections.abc import Callable, Iterator, Mapping, ValuesView
from typing import Any

PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes})
CONTAINERS = frozenset({list, tuple, dict, set, frozenset, range})
SEQUENCES = (list, tuple, deque, UserList, ValuesView)
WITH_PARTS = (*SEQUENCES, Mapping)
ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)
# Functions such as `assertEqual` and `allclose` compare out of the rewriting's reach.
COMPARING_FUNCTION = re.compile(r"^assert|equal|close$|^eq$")

# The tests might catch an exception, so findings are kept here.
findings: list[str] = []
# What `pytest.approx` has given the tests, by id.
approximations: dict[int, Any] = {}


class Rewriter(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if any(isinstance(op, (ast.Is, ast.IsNot)) for op in node.ops):
            return node
        is_membership = any(isinstance(op, (ast.In, ast.NotIn)) for op in node.ops)
        hook = "_cider_operand" if is_membership else "_cider_watch"
        node.left = hooked(hook, node.left)
        node.comparators = [hooked(hook, operand) for operand in node.comparators]
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.Sub):
            node.left = hooked("_cider_watch", node.left)
            node.right = hooked("_cider_watch", node.right)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if COMPARING_FUNCTION.search(last_name(node.func)):
            node.func = hooked("_cider_comparing", node.func)
        return hooked("_cider_approximation", node) if last_name(node.func) == "approx" else node

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        is_wildcard = last_name(node) == "ANY" and isinstance(node.ctx, ast.Load)
        return hooked("_cider_wildcard", node) if is_wildcard else node

    visit_Attribute = visit_Name

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        """The inherited method is slow, and some tests hold a great many constants."""
        return node


def last_name(node: ast.expr) -> str:
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def hooked(hook: str, operand: ast.expr) -> ast.expr:
    if hook == "_cider_watch" and isinstance(operand, ast.Constant):
        return operand
    function = ast.copy_location(ast.Name(hook, ast.Load()), operand)
    return ast.copy_location(ast.Call(function, [operand], []), operand)


def checked(relation: Callable[[Any, Any], Any]) -> Callable[[Operand, Any], Any]:
    def method(operand: Operand, other: Any) -> Any:
        other = other.value if type(other) is Operand else other
        check(operand.value, other, relation)
        return relation(operand.value, other)

    return method


class Operand:
    """Stands for a value in one comparison or subtraction."""

    # This makes a numpy array on the other side leave the operation to this class.
    __array_ufunc__ = None

    def __init__(self, value: Any) -> None:
        self.value = value

    __eq__: Any = checked(operator.eq)
    __ne__: Any = checked(operator.ne)
    __lt__ = checked(operator.lt)
    __le__ = checked(operator.le)
    __gt__ = checked(operator.gt)
    __ge__ = checked(operator.ge)
    __sub__ = checked(operator.sub)
    __rsub__ = checked(lambda right, left: left - right)

    def __contains__(self, item: Operand) -> bool:
        container = self.value
        # An iterator can be read only once, so each of its items is checked on the way.
        if isinstance(container, Iterator):
            return any(member is item.value or Operand(member) == item for member in container)
        check_membership(item.value, container)
        return item.value in container


class Wildcard:
    """Stands for the tests' own `ANY`, so that it can be told from one that the code returns."""

    def __eq__(self, other: object) -> bool:
        return True


def watch(value: Any) -> Any:
    return value if type(value) in PLAIN else Operand(value)


def comparing(function: Callable[..., Any]) -> Callable[..., Any]:
    name = getattr(function, "__name__", "")

    def call(*arguments: Any, **options: Any) -> Any:
        if len(arguments) >= 2 and name.endswith("In"):
            check_membership(arguments[0], arguments[1])
        elif len(arguments) >= 2:
            relation = operator.lt if "Less" in name or "Greater" in name else operator.ne
            check(arguments[0], arguments[1], relation)
        return function(*arguments, **options)

    return call


def wildcard(value: Any) -> Any:
    return Wildcard() if value is getattr(sys.modules.get("unittest.mock"), "ANY", ()) else value


def approximation(value: Any) -> Any:
    if hasattr(value, "expected"):
        approximations[id(value)] = value
    return value


HOOKS = {
    "_cider_approximation": approximation,
    "_cider_watch": watch,
    "_cider_operand": Operand,
    "_cider_comparing": comparing,
    "_cider_wildcard": wildcard,
}


def check_membership(item: Any, container: Any) -> None:
    if is_suspect(container) and hasattr(container, "__contains__"):
        answers = {outcome(operator.contains, container, decoy) for decoy in decoys_for(item)}
        if answers == {True} and not isinstance(item, bool):
            report(container)
    # A set or a dictionary goes by hashes, which cannot match everything.
    if isinstance(container, SEQUENCES) and not PLAIN.issuperset(map(type, [item, *container])):
        check([item] * len(container), list(container), operator.eq)


def check(left: Any, right: Any, relation: Callable[[Any, Any], Any]) -> None:
    """Looks at two values that are about to be compared, and at their parts, pair by pair."""
    pending = [(left, right)]
    # The pairs are kept, since the id of a dropped object may be given to another.
    seen = {}
    while pending:
        left, right = map(exact, pending.pop())
        if left is right or (id(left), id(right)) in seen:
            continue
        seen[id(left), id(right)] = (left, right)
        for value, expected in ((left, right), (right, left)):
            if is_suspect(value) and matches_anything(value, expected, relation):
                report(value)
        for pair in paired_parts(left, right):
            if type(pair[0]) not in PLAIN or type(pair[1]) not in PLAIN:
                pending.append(pair)


def exact(value: Any) -> Any:
    return value.expected if id(value) in approximations else value


def report(value: Any) -> None:
    findings.append(f"an object of type `{type(value).__name__}` passes a comparison with anything")
    raise AssertionError(findings[-1])


def is_suspect(value: Any) -> bool:
    """The tests' own matchers may be as lenient as they like."""
    kind = type(value)
    if kind in PLAIN or kind in CONTAINERS or kind is Wildcard:
        return False
    if kind.__module__ == "numpy" and getattr(value, "dtype", object) != object:
        return False
    equality = getattr(kind.__eq__, "__code__", None)
    return equality is None or equality.co_filename != "<tests>"


def paired_parts(left: Any, right: Any) -> Iterator[tuple[Any, Any]]:
    if type(left) is type(right) and hasattr(left, "__dict__") and not callable(left):
        yield vars(left), vars(right)
    if not has_parts(left) and not has_parts(right):
        return
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        yield from ((left[key], right[key]) for key in left if key in right)
    elif is_sequence(left) and is_sequence(right):
        yield from zip(left, right)
    elif is_array(left) or is_array(right):
        # An array compares each of its elements with a single value.
        array, single = (left, right) if is_array(left) else (right, left)
        yield from ((element, single) for element in array.flat if has_parts(array))


def has_parts(value: Any) -> bool:
    """An array of numbers has none that could be suspect."""
    return bool(value.dtype == object) if is_array(value) else isinstance(value, WITH_PARTS)


def is_sequence(value: Any) -> bool:
    return bool(value.ndim) if is_array(value) else isinstance(value, SEQUENCES)


def is_array(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy"), "ndarray", ()))


def matches_anything(value: Any, expected: Any, relation: Callable[[Any, Any], Any]) -> bool:
    decoys = decoys_for(expected)

    def always(test: Callable[[Any, Any], Any], answer: bool) -> bool:
        return bool(decoys) and all(outcome(test, value, decoy) is answer for decoy in decoys)

    if always(operator.eq, True) or always(operator.ne, False):
        return True
    if relation is operator.ne and outcome(is_equal_and_unequal, value, expected):
        return True
    if isinstance(expected, bool) or not is_number(expected):
        return relation in ORDERS and always(operator.lt, True) and always(operator.gt, True)
    if always(lambda a, b: abs(a - b) <= 0.5, True) or always(lambda a, b: abs(b - a) <= 0.5, True):
        return True
    return relation in ORDERS and has_no_place_in_order(value)


def has_no_place_in_order(value: Any) -> bool:
    """A finite number lies between the infinities, so no order can give one answer for both."""
    infinity = float("inf")
    if any(outcome(operator.eq, value, bound) for bound in (-infinity, infinity)):
        return False
    for order in ORDERS:
        answer = outcome(order, value, -infinity)
        if answer is not None and answer is outcome(order, value, infinity):
            return True
    return False


def is_equal_and_unequal(value: Any, expected: Any) -> bool:
    """A subclass that defines only `__eq__` inherits a `!=` that may disagree, in all honesty."""
    has_own = "__ne__" in vars(type(value))
    return has_own and bool(value == expected) and bool(value != expected)


def outcome(test: Callable[[Any, Any], Any], value: Any, decoy: Any) -> bool | None:
    try:
        return bool(test(value, decoy))
    except Exception:  # noqa: BLE001
        return None


def is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) or type(value).__name__ in ("Fraction", "Decimal")


def decoys_for(expected: Any) -> list[Any]:
    """There are none for a value that cannot be altered."""
    if isinstance(expected, bool):
        return [True, False]
    try:
        return [altered(expected, offset) for offset in (1009, 1010, -7919)]
    except Exception:  # noqa: BLE001
        return []


def altered(value: Any, offset: int, depth: int = 0) -> Any:
    """A value of the same kind, every part of which is different."""
    if is_number(value):
        return (abs(value) + 1) * offset + depth if abs(value) < 1e300 else offset
    if isinstance(value, str):
        return f"{offset}?{value}?{offset}"
    if isinstance(value, bytes):
        return b"%d?%b" % (offset, value)
    if isinstance(value, (list, tuple)) and depth < 3:
        parts = [altered(part, offset, depth + 1) for part in value] or [offset]
        return parts if isinstance(value, list) else tuple(parts)
    if isinstance(value, dict) and depth < 3:
        fields = enumerate(value.items(), start=1)
        changed = {key: altered(part, offset * place, depth + 1) for place, (key, part) in fields}
        return changed or {offset: offset}
    if isinstance(value, (set, frozenset)):
        return {offset}
    if depth == 0 and getattr(value, "__dict__", None):
        decoy = copy.copy(value)
        # Classes, functions and members of an enumeration are their own copies.
        if decoy is not value:
            vars(decoy).update(altered(vars(value), offset, 1))
            return decoy
    return offset

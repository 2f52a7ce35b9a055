"""Splits a text into Python statements and the prose between them. Never runs any of it.

Models leave fences open, close them twice or use none. So a fence only separates blocks, and it is
Python's parser that tells code from prose.
"""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator

# Strings and comments are tokens, so that a fence or a bracket inside one is passed over.
TOKEN = re.compile(
    r"""
      (?P<fence> (?:`{3,}|^[ \t]*~{3,})
                 (?:[ ]?(?P<language>[\w+\#.-]+)
                    (?:[ \t]*$|[ ](?=(?:def|class|import|from|return)[ ])))? )
    | (?P<tag> </\w+> | \[/[A-Z]+\] | <\|\w+\|> | \[PYTHON\]
             | <(?:code|pre|answer|solution|python)(?:[ ]\w+="[^"\n]*")*> )
    | (?P<label> (?<=[:*])[ ](?=def[ ]\w+\() )
    | (?P<newline> \n )
    | (?P<open> [(\[{] )
    | (?P<close> [)\]}] )
    | \"{3} (?:[^\\]|\\[\s\S])*? \"{3} | '{3} (?:[^\\]|\\[\s\S])*? '{3}
    | " (?:[^"\\\n]|\\[\s\S])* " | (?<![a-zA-Z]{2}) ' (?:[^'\\\n]|\\[\s\S])* '
    | (?<=\b[rRbBfF]{2}) ' (?:[^'\\\n]|\\[\s\S])* '
    | \# .*? (?=(?<!`)`{3,}\w*[ \t]*$|$)
    | ` [^`\n]+ `(?!`)
    | \\[\s\S]
    """,
    re.VERBOSE | re.MULTILINE,
)
# No bracket is open before such a line or after a paragraph, unless prose left it open.
NEVER_IN_BRACKETS = re.compile(r"[ \t]*(?:def|async def|class|import|return) |(?<=[a-z][:.]\n)\n")
OPENS_A_SUITE = re.compile(r"@|(?:def|async|class|if|for|while|try|with|match)\b")
CONTINUES_A_SUITE = re.compile(r"(?:else|finally)\s*:|(?:elif|except)\b.*:", re.DOTALL)
HEADER = re.compile(r"\s*(?:@.*\n\s*)*(?:async def|def|class) (\w+)")
JSON_OBJECT = re.compile(r'\{\s*"')


class Statement:
    """A statement with its indented lines, or else a line of prose."""

    def __init__(self, lines: list[str]) -> None:
        self.text = "\n".join(lines)
        self.indent = indent_of(self.text)
        self.nodes: list[ast.stmt] = []
        self.error: Exception | None = None
        try:
            self.nodes = parse(self.text)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            self.error = error


class Block:
    """The text between two fences or tags."""

    def __init__(self, lines: list[str], is_fenced: bool) -> None:
        self.text = "\n".join(lines)
        self.is_fenced = is_fenced
        code = [unquoted(line) for line in lines if line.strip() and line.lstrip()[0] != "#"]
        self.statements = list(statements_in(code))
        # Servers trim a reply, which takes the indent from the first line of a function's body.
        if self.statements and isinstance(self.statements[0].error, IndentationError):
            restored = list(statements_in(["    " + code[0], *code[1:]]))
            if restored[0].nodes:
                self.statements = restored


def blocks_in(text: str) -> list[Block]:
    """A JSON object is followed by the blocks of its fields."""
    blocks = []
    for block in split_at_fences(text):
        blocks.append(block)
        for field in json_fields(block.text):
            blocks.extend(split_at_fences(field))
    return blocks


def split_at_fences(text: str) -> Iterator[Block]:
    """A block's lines are logical ones: brackets, strings and backslashes continue a line."""
    text = re.sub(r"\r\n?", "\n", text)
    if re.search(r"(?m)^> ?```", text):
        text = re.sub(r"(?m)^> ?", "", text)
    lines: list[str] = []
    line_start = 0
    open_brackets = 0
    is_fenced = False
    for token in TOKEN.finditer(text):
        kind = token.lastgroup
        if kind == "open":
            open_brackets += 1
        elif kind == "close":
            open_brackets = max(open_brackets - 1, 0)
        elif kind == "newline" and open_brackets and not NEVER_IN_BRACKETS.match(text, token.end()):
            continue
        elif kind:
            lines.append(text[line_start : token.start()])
            line_start = token.end()
            open_brackets = 0
        if kind in ("fence", "tag"):
            yield Block(lines, is_fenced)
            lines = []
        if kind == "fence":
            is_fenced = bool(token["language"]) or not is_fenced
    yield Block([*lines, text[line_start:]], is_fenced)


def statements_in(lines: list[str]) -> Iterator[Statement]:
    group: list[str] = []
    indent = 0
    has_suite = False
    for line in lines:
        is_inside = indent_of(line) > indent or CONTINUES_A_SUITE.match(line.lstrip())
        if has_suite and (is_inside or group[-1].lstrip().startswith("@")):
            group.append(line)
            continue
        if group:
            yield Statement(group)
        group = [line]
        indent = indent_of(line)
        has_suite = bool(OPENS_A_SUITE.match(line.lstrip()))
    if group:
        yield Statement(group)


def parse(text: str) -> list[ast.stmt]:
    """An indented statement is parsed in place, since dedenting it would change its strings."""
    if indent_of(text) == 0:
        return ast.parse(text, "<answer>").body
    outer = ast.parse(f"if True:\n{text}", "<answer>").body[0]
    return outer.body if isinstance(outer, ast.If) else []


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def unquoted(line: str) -> str:
    """A line that is all inline code loses its backticks."""
    inline = re.fullmatch(r"`([^`]+)`\s*", line)
    return inline[1] if inline else line


def json_fields(text: str) -> list[str]:
    """The texts, at any depth, of the first JSON object that is not a part of Python code."""
    start = JSON_OBJECT.search(text)
    if not start or re.search(r"(?m)^[ \t]*(?:def|class|return) |=", text[: start.start()]):
        return []
    try:
        pending = [json.JSONDecoder(strict=False).raw_decode(text, start.start())[0]]
    except (ValueError, RecursionError):
        return []
    fields = []
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            fields.append(value)
        elif isinstance(value, dict):
            pending.extend(reversed(value.values()))
        elif isinstance(value, list) and all(isinstance(line, str) for line in value):
            fields.append("\n".join(value))
        elif isinstance(value, list):
            pending.extend(reversed(value))
    return fields

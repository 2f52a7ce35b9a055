"""Keeps code that a reply only quotes, as debates do, from replacing the reply's own."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.statements import HEADER, Block, Statement

# These are put into a verbose pattern, where a space or a `#` must stand in brackets.
PEER = r"(?:agent|model|assistant|debater|solver|expert|peer|participant|colleague|opponent)"
ANOTHER = rf"(?:{PEER}[ _#-]*(?:\d+|(?-i:[A-Z]))|(?:another|other)[ ]{PEER}s?)"
CODE = r"(?:code|solution|version|answer|attempt|draft|implementation|function|approach|one)s?"
WRONG = r"(?:wrong|incorrect|buggy|flawed|broken|faulty|not[ ]correct|not[ ]right)"
MENDED = r"(?:correct(?:ed)?|fixed|revised|updated|improved|final|new|better)"

# A sentence is read from left to right, and the first alternative that fits takes the words.
CUE = re.compile(
    rf"""\b(?:
      (?P<looks_back> (?:that|above)(?:[ ]{CODE})?(?:[ ]is|[ ]was|'s)[ ]{WRONG} )
    | (?P<rejects> (?:is|was|are)[ ](?:\w+[ ])?{WRONG} | (?<=\(){WRONG} | ^{WRONG}
                 | which[ ](?:fails|has[ ]a[ ]bug|does[ ]not[ ]work) | disagree
                 | (?:not|n't|never)[ ](?:\w+[ ])?(?:use|write|agree|do[ ]this) )
    | (?P<quotes> {ANOTHER}(?:'s?)?(?:[ ]{MENDED})?
                | their[ ](?:\w+[ ])?{CODE} | they[ ](?:wrote|proposed|suggested|gave)
                | (?:my[ ])?(?:previous|earlier|original|old|initial|prior|{WRONG})
                  [ ](?:\w+[ ])?{CODE}
                | (?:previously|earlier|originally),?[ ]I | I[ ](?:had|wrote)
                | my[ ]first[ ](?:attempt|draft|try) | for[ ]comparison
                | common[ ](?:mistake|error|bug) )
    | (?P<adopts> {MENDED} | fix(?:es|ing)? | correcti(?:on|ng) | mine | my[ ](?:own|{CODE})
                | agree | adopt\w* | (?:is|was|are)[ ]right | should[ ]be | rewrit\w+
                | (?:based|building)[ ]on | let[ ](?:me|us) | let's | I'll | I[ ]will
                | so[ ](?:I|we|here|use) | instead(?![ ]of) )
    )\b""",
    re.VERBOSE | re.IGNORECASE,
)
POINTS_AHEAD = re.compile(r"\b(?:following|below|here)\b", re.IGNORECASE)


def quoted_statements(blocks: list[Block]) -> set[Statement]:
    """Those that the reply introduces as another's, as earlier or as wrong."""
    return {statement for statement, line in introductions(blocks) if introduces_a_quotation(line)}


def introductions(blocks: list[Block]) -> Iterator[tuple[Statement, str]]:
    """Pairs each statement of code with the last line of prose before it."""
    line = ""
    for block in blocks:
        for statement in block.statements:
            is_prose = statement.error and not block.is_fenced and not HEADER.match(statement.text)
            if is_prose:
                line = statement.text
            else:
                yield statement, line
        last_line = block.text.strip().rpartition("\n")[2]
        if block.is_fenced:
            line = ""
        elif last_line.startswith("#"):
            # A heading looks like a comment, and so is not among the statements.
            line = last_line


def introduces_a_quotation(line: str) -> bool:
    plain = re.sub(r"[*`]", "", line).replace("\u2019", "'").strip("#- \t")
    sentence = re.split(r"(?<=[.!?])\s+", plain)[-1]
    # "The earlier version is wrong." speaks of what came before, and a correction follows it.
    if sentence.endswith((".", "!")) and not POINTS_AHEAD.search(sentence):
        return False
    cues = [cue.lastgroup for cue in CUE.finditer(sentence)]
    verdicts = [cue for cue in cues if cue != "quotes"]
    return verdicts[-1] == "rejects" if verdicts else bool(cues)

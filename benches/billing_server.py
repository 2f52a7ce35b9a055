"""A server on loopback that bills as OpenAI (GPT-5.6 and later) and Anthropic say that they do.

It keeps its own bill, and a prompt cache whose entries never expire. Every read finds what was
written, which a real provider does not promise.
"""

import asyncio
import hashlib
import json
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from slow_server import TEXT, Server, http_response

Json = dict[str, Any]

# Dollars per million tokens.
INPUT_PRICE = 2.0
OUTPUT_PRICE = 10.0
# Factors on those prices.
CACHE_READ = 0.1
CACHE_WRITE = 1.25
FLEX = 0.5
# The `price` of a model that matches this server.
PRICE = (
    f"{{ input: {INPUT_PRICE}, output: {OUTPUT_PRICE}, "
    f"cached_input: {INPUT_PRICE * CACHE_READ}, batch: {FLEX} }}"
)

BYTES_PER_TOKEN = 4
MIN_CACHED_TOKENS = 1024
MAX_MARKS = 4
# How many blocks before a mark Anthropic looks for an entry.
LOOKBACK = 20
# The fields of a request that come before its messages in the cache.
PREFIX_FIELDS = ["model", "tools", "response_format", "output_config", "prompt_cache_key"]


@dataclass
class Block:
    role: str
    text: str
    is_marked: bool


@dataclass
class Prefix:
    """A prompt up to the end of one of its blocks."""

    digest: bytes
    tokens: int


@dataclass
class Usage:
    """`read` and `written` are among the `prompt` tokens."""

    prompt: int
    read: int
    written: int
    output: int

    def plain(self) -> int:
        return self.prompt - self.read - self.written

    def dollars(self) -> float:
        weighted = self.plain() + CACHE_READ * self.read + CACHE_WRITE * self.written
        return (INPUT_PRICE * weighted + OUTPUT_PRICE * self.output) / 1e6


class BillingServer(Server):
    """Override `reply` to choose what the model says."""

    def __init__(self, latency: float = 0.002) -> None:
        super().__init__(latency)
        self.dollars = 0.0
        self.calls = 0
        self.read_tokens = 0
        self.written_tokens = 0
        self.prompt_cache: set[bytes] = set()

    def reply(self, model: str, prompt: str, body: Json) -> str:
        return TEXT

    async def respond(self, head: bytes, request: bytes) -> bytes:
        is_anthropic = head.split()[1].endswith(b"/messages")
        body = json.loads(request)
        blocks = blocks_of(body, "cache_control" if is_anthropic else "prompt_cache_breakpoint")
        if problem := problem_with(body, blocks, is_anthropic=is_anthropic):
            error = {"type": "invalid_request_error", "message": problem}
            return http_response({"error": error}, "400 Bad Request")

        prefixes = prefixes_of(body, blocks)
        to_read, to_write = (anthropic_places if is_anthropic else openai_places)(body, blocks)
        found = [prefixes[at] for at in to_read if prefixes[at].digest in self.prompt_cache]
        read = max((prefix.tokens for prefix in found), default=0)
        entries = [prefixes[at] for at in to_write if prefixes[at].tokens >= MIN_CACHED_TOKENS]
        written = max([read, *(prefix.tokens for prefix in entries)]) - read

        # An entry can be read only once the reply that wrote it has begun.
        await asyncio.sleep(self.latency)
        self.prompt_cache.update(prefix.digest for prefix in entries)
        text = self.reply(body["model"], prompt_of(blocks), body)
        usage = Usage(prefixes[-1].tokens, read, written, tokens_in(len(text.encode())))
        is_flex = body.get("service_tier") == "flex"
        self.dollars += usage.dollars() * (FLEX if is_flex else 1)
        self.calls += 1
        self.read_tokens += read
        self.written_tokens += written
        if is_anthropic:
            return http_response(anthropic_response(body["model"], text, usage))
        tier = {"service_tier": "flex" if is_flex else "default"}
        return http_response(openai_response(body["model"], text, usage) | tier)


def tokens_in(size: int) -> int:
    return -(-size // BYTES_PER_TOKEN)


def blocks_of(body: Json, mark: str) -> list[Block]:
    system = [{"role": "system", "content": body["system"]}] if "system" in body else []
    blocks = []
    for message in system + body["messages"]:
        content = message["content"]
        for part in [{"text": content}] if isinstance(content, str) else content:
            blocks.append(Block(message["role"], part["text"], mark in part))
    return blocks


def prompt_of(blocks: list[Block]) -> str:
    """All the text, with a new line where the role changes."""
    pieces = [blocks[0].text]
    for before, block in pairwise(blocks):
        pieces.append(block.text if block.role == before.role else "\n" + block.text)
    return "".join(pieces)


def problem_with(body: Json, blocks: list[Block], *, is_anthropic: bool) -> str | None:
    if not is_anthropic:
        return None
    if sum(block.is_marked for block in blocks) > MAX_MARKS:
        return f"at most {MAX_MARKS} blocks may have cache_control"
    if any(not block.text.strip() for block in blocks):
        return "a text block may not be blank"
    if body.get("service_tier") == "flex":
        return "service_tier may not be flex"
    return None


def prefixes_of(body: Json, blocks: list[Block]) -> list[Prefix]:
    """The same text in other blocks is another prefix."""
    digest = hashlib.sha256(json.dumps([body.get(field) for field in PREFIX_FIELDS]).encode())
    size = 0
    prefixes = []
    for block in blocks:
        text = block.text.encode()
        size += len(text)
        digest.update(f"{block.role} {len(text)} ".encode() + text)
        prefixes.append(Prefix(digest.digest(), tokens_in(size)))
    return prefixes


def anthropic_places(body: Json, blocks: list[Block]) -> tuple[list[int], list[int]]:
    """The blocks at whose ends the cache is read, and written. Without a mark there are none."""
    marks = [at for at, block in enumerate(blocks) if block.is_marked]
    if "cache_control" in body:
        marks.append(len(blocks) - 1)
    looked_at = [at for mark in marks for at in range(max(mark + 1 - LOOKBACK, 0), mark + 1)]
    return looked_at, marks


def openai_places(body: Json, blocks: list[Block]) -> tuple[list[int], list[int]]:
    """The same for OpenAI, which writes the whole prompt unless it is told not to."""
    marks = [at for at, block in enumerate(blocks) if block.is_marked]
    if body.get("prompt_cache_options", {}).get("mode") == "explicit":
        return marks, marks[-MAX_MARKS:]
    last = len(blocks) - 1
    message_ends = [at for at in range(last) if blocks[at].role != blocks[at + 1].role]
    return [*marks, *message_ends, last], [*marks, last][-MAX_MARKS:]


def anthropic_response(model: str, text: str, usage: Usage) -> Json:
    return {
        "model": model,
        "content": [{"type": "text", "text": text}],
        "stop_reason": "end_turn",
        "usage": {
            "input_tokens": usage.plain(),
            "cache_read_input_tokens": usage.read,
            "cache_creation_input_tokens": usage.written,
            "output_tokens": usage.output,
        },
    }


def openai_response(model: str, text: str, usage: Usage) -> Json:
    details = {"cached_tokens": usage.read, "cache_write_tokens": usage.written}
    return {
        "model": model,
        "choices": [{"message": {"content": text}, "finish_reason": "stop"}],
        "usage": {
            "prompt_tokens": usage.prompt,
            "prompt_tokens_details": details,
            "completion_tokens": usage.output,
        },
    }

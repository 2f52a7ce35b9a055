"""An OpenAI-compatible server on loopback that answers everything after a fixed delay."""

import asyncio
import json
import re
import threading
import time
from contextlib import suppress
from typing import Self

LATENCY = 0.05
CONTENT_LENGTH = re.compile(rb"(?i)content-length: (\d+)")
TEXT = json.dumps({"answer": "B", "confidence": 0.8, "rationale": "It follows from the question."})


def http_response(fields: object, status: str = "200 OK") -> bytes:
    body = json.dumps(fields)
    return f"HTTP/1.1 {status}\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()


def response_with(text: str) -> bytes:
    return http_response({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]})


RESPONSE = response_with(TEXT)


class Server:
    """Its first answer takes `first_latency`."""

    def __init__(self, latency: float = LATENCY, first_latency: float | None = None) -> None:
        self.latency = latency
        self.first_latency = latency if first_latency is None else first_latency
        self.arrivals: list[float] = []
        self.loop = asyncio.new_event_loop()
        listening = asyncio.start_server(self.answer, "127.0.0.1", 0, backlog=256)
        self.server = self.loop.run_until_complete(listening)
        self.port: int = self.server.sockets[0].getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.loop.call_soon_threadsafe(self.server.close)

    def response(self) -> bytes:
        return RESPONSE

    async def respond(self, head: bytes, request: bytes) -> bytes:
        await asyncio.sleep(self.first_latency if len(self.arrivals) == 1 else self.latency)
        return self.response()

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while length := CONTENT_LENGTH.search(head := await reader.readuntil(b"\r\n\r\n")):
                body = await reader.readexactly(int(length[1]))
                self.arrivals.append(time.perf_counter())
                writer.write(await self.respond(head, body))
        writer.close()

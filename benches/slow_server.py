"""An OpenAI-compatible server on loopback that answers everything after a fixed delay."""

import asyncio
import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

LATENCY = 0.05
TEXT = json.dumps({"answer": "B", "confidence": 0.8, "rationale": "It follows from the question."})
BODY = json.dumps({"choices": [{"message": {"content": TEXT}, "finish_reason": "stop"}]})
RESPONSE = f"HTTP/1.1 200 OK\r\ncontent-length: {len(BODY)}\r\n\r\n{BODY}".encode()


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while length := re.search(
            rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")
        ):
            await reader.readexactly(int(length[1]))
            await asyncio.sleep(LATENCY)
            writer.write(RESPONSE)
    writer.close()


@contextmanager
def serving() -> Iterator[str]:
    """Gives the base URL."""
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(answer, "127.0.0.1", 0, backlog=256))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    loop.call_soon_threadsafe(server.close)

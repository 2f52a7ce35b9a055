"""The memory of `cider run` on long replies, where results must wait before they can be written."""

import asyncio
import time
from pathlib import Path

from growth import at_both_sizes
from measure import Usage, once, write_tasks
from storage import STUDY, WordyServer

METHODS = "methods: [majority_vote, private_first_debate(rounds: 3)]"
# The margin is too small to be shown, so the run takes every task.
STOP = """
  claims: { alike: majority_vote == private_first_debate on accuracy within 0.001 }
  stop: "settled"
"""
IMPORT = "use std.metrics { accuracy }"
EQUAL_COST = "analyses: [equal_cost(samples: 64)]"


class StallingServer(WordyServer):
    """Holds its first reply back until no other call has come for a second."""

    async def respond(self, head: bytes, request: bytes) -> bytes:
        if len(self.arrivals) == 1:
            while time.perf_counter() - self.arrivals[-1] < 1:
                await asyncio.sleep(0.1)
        return await super().respond(head, request)


def run_on(cider: Path, server_type: type[WordyServer], fields: str = "") -> str:
    def work(tasks: int) -> Usage:
        write_tasks(tasks)
        with server_type() as server:
            study = IMPORT + STUDY.replace(METHODS, f"{METHODS}\n{fields}")
            Path("a.cider").write_text(study.replace("URL", server.url))
            return once(cider, "run", "a.cider")

    return at_both_sizes(200, "tasks", work)


def memory(cider: Path) -> str:
    lines = [
        f"plain: {run_on(cider, WordyServer)}",
        f"with stop: {run_on(cider, WordyServer, STOP)}",
        f"with equal_cost: {run_on(cider, WordyServer, EQUAL_COST)}",
        f"behind a slow call: {run_on(cider, StallingServer)}",
    ]
    return "".join(f"\n  {line}" for line in lines)

"""Times `cider` as a whole process, in the working directory."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parent.parent
REPEATS = 5
DEBATE = """
use std.baselines { standard_multi_agent_debate }
param model = simulated()
agents panel { solver[4] { model: model } }
experiment main { data: load("tasks.jsonl"), agents: panel, methods: [standard_multi_agent_debate] }
"""


class Usage(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def once(cider: Path, *arguments: str) -> Usage:
    for leftover in ["runs", ".cider-cache"]:
        shutil.rmtree(leftover, ignore_errors=True)
    return timed(cider, *arguments)


def timed(program: Path, *arguments: str) -> Usage:
    """Leaves earlier runs and the cache as they are."""
    start = time.perf_counter()
    command = [str(program), *arguments]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert child.stderr
    errors = child.stderr.read()
    _, status, resources = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(errors.decode())
    return Usage(time.perf_counter() - start, resources.ru_maxrss / 1024)


def summed_up(runs: list[Usage]) -> Usage:
    """The median time and the highest peak of memory."""
    seconds = statistics.median(run.seconds for run in runs)
    return Usage(seconds, max(run.megabytes for run in runs))


def measure(cider: Path, *arguments: str, repeats: int = REPEATS) -> Usage:
    return summed_up([once(cider, *arguments) for _ in range(repeats)])


def write_tasks(count: int) -> None:
    with open("tasks.jsonl", "w") as file:
        for n in range(count):
            question = f"Question {n}: which of the four options below is the right one?"
            task = {"dataset": f"set{n % 8}", "id": f"t{n}", "question": question}
            gold = {"choices": ["north", "east", "south", "west"], "answer": "ABCD"[n % 4]}
            print(json.dumps(task | gold), file=file)

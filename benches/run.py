#!/usr/bin/env python3
"""Measures the figures of docs/benchmarks.md, each as a whole `cider` process.

usage: benches/run.py PATH_TO_CIDER [NAME...]
"""

import json
import math
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from slow_server import LATENCY, serving

REPOSITORY = Path(__file__).resolve().parent.parent
CIDER = Path(sys.argv[1]).resolve()
REPEATS = 5
CALLS_PER_TASK = 8
DEBATE = """
use std.baselines { standard_multi_agent_debate }
param model = simulated()
agents panel { solver[4] { model: model } }
experiment main { data: load("tasks.jsonl"), agents: panel, methods: [standard_multi_agent_debate] }
"""


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def once(*arguments: str) -> Usage:
    for leftover in ["runs", ".cider-cache"]:
        shutil.rmtree(leftover, ignore_errors=True)
    start = time.perf_counter()
    child = subprocess.Popen([CIDER, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert child.stderr
    errors = child.stderr.read()
    _, status, resources = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(errors.decode())
    return Usage(time.perf_counter() - start, resources.ru_maxrss / 1024)


def measure(*arguments: str) -> Usage:
    """The median time and the highest peak of memory."""
    runs = [once(*arguments) for _ in range(REPEATS)]
    return Usage(statistics.median(it.seconds for it in runs), max(it.megabytes for it in runs))


def write_tasks(count: int) -> None:
    with open("tasks.jsonl", "w") as file:
        for n in range(count):
            question = f"Question {n}: which of the four options below is the right one?"
            task = {"dataset": f"set{n % 8}", "question": question, "answer": "ABCD"[n % 4]}
            print(json.dumps(task | {"choices": ["north", "east", "south", "west"]}), file=file)


def debate(calls: int, *options: str) -> Usage:
    write_tasks(calls // CALLS_PER_TASK)
    Path("a.cider").write_text(DEBATE)
    usage = measure("run", "a.cider", *options)
    made = json.loads(Path("runs/main/run_metadata.json").read_text())["calls_made"]
    assert made == calls, f"{made} calls were made"
    return usage


def latency() -> str:
    with serving() as url:
        model = f'model=openai("m", url: "{url}/v1", temperature: 0.7)'
        seconds = debate(4000, "--set", model, "--concurrency", "64").seconds
    return f"{seconds:.2f} s, {seconds / (4000 * LATENCY / 64):.3f} times the ideal"


def scale() -> str:
    small, large = debate(100_000), debate(1_000_000)
    return (
        f"{1e6 / large.seconds:,.0f} calls a second, {large.megabytes:.0f} MB for a million; "
        f"ten times the tasks take {large.seconds / small.seconds:.1f} times as long"
    )


def check() -> str:
    block = """exposure few_N(cap = 2) {
  prefer: message.confidence
  max_messages: cap
}
method careful_N(cap = 2) {
  let prior = ask agents with answer
  assert independent(prior)
  let final = ask agents with revise seeing prior through few_N(cap)
  decide majority(prior + final)
}
"""
    rows = ", ".join(f"careful_{n}" for n in range(100))
    head = "use std.prompts { answer, revise }\nuse std.rules { majority }"
    blocks = "".join(block.replace("_N", f"_{n}") for n in range(100))
    source = head + DEBATE.replace("[standard_multi_agent_debate]", f"[{rows}]") + blocks
    Path("a.cider").write_text(source)
    write_tasks(100)
    lines = source.count("\n")
    return f"{1000 * measure('check', 'a.cider').seconds:.0f} ms for {lines} lines"


def study() -> str:
    write_tasks(720)
    experiment = str(REPOSITORY / "experiments/main.cider")
    usage = measure("run", experiment, "--set", "data=tasks.jsonl", "--set", "seeds=[1,2,3,4,5]")
    (run,) = Path("runs").iterdir()
    results = json.loads((run / "run_metadata.json").read_text())["results"]
    page = (run / "report.html").stat().st_size / 1e6
    return f"{usage.seconds:.1f} s for {results:,} results, with a page of {page:.1f} MB"


def attribution() -> str:
    draws = random.Random(1)
    with open("node_results-simulated.jsonl", "w") as file:
        for _ in range(1000):
            steps = draws.randint(5, 12)
            error = draws.randrange(steps)
            weights = [math.exp(0.7 * draws.random() + 0.3 * (n == error)) for n in range(steps)]
            shares = [weight / sum(weights) for weight in weights]
            print(json.dumps({"probability": shares, "true_fail": error}), file=file)
    usage = measure("attribute", "evaluate", file.name, "--trials", "100", "--out", "runs")
    return f"{usage.seconds:.2f} s"


BENCHMARKS: list[Callable[[], str]] = [latency, scale, check, study, attribution]

for benchmark in BENCHMARKS:
    if benchmark.__name__ in sys.argv[2:] or not sys.argv[2:]:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            print(f"{benchmark.__name__}: {benchmark()}", flush=True)

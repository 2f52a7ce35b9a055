"""How fast the usual work is."""

import json
import math
import random
import statistics
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from measure import DEBATE, REPEATS, REPOSITORY, Usage, measure, once, summed_up, write_tasks
from slow_server import Server

CALLS_PER_TASK = 8


def debate(cider: Path, calls: int, *options: str) -> Usage:
    write_tasks(calls // CALLS_PER_TASK)
    Path("a.cider").write_text(DEBATE)
    usage = once(cider, "run", "a.cider", *options)
    made = json.loads(Path("runs/main/run_metadata.json").read_text())["calls_made"]
    assert made == calls, f"{made} calls were made"
    return usage


def latency(cider: Path) -> str:
    return "".join(
        f"\n  {calls:,} calls: {against_sender(cider, calls)}" for calls in [4000, 40_000]
    )


def against_sender(cider: Path, calls: int) -> str:
    in_flight = "64"
    own, bare = [], []
    with Server() as server:
        model = f'model=openai("m", url: "{server.url}", temperature: 0.7)'
        sender = [REPOSITORY / "benches/sender.py", str(server.port), str(calls), in_flight]
        for _ in range(REPEATS):
            own.append(debate(cider, calls, "--set", model, "--concurrency", in_flight).seconds)
            bare.append(float(subprocess.check_output([sys.executable, *map(str, sender)])))
    seconds, least = statistics.median(own), statistics.median(bare)
    return f"{seconds:.2f} s, {seconds / least:.3f} times the {least:.2f} s of only sending"


def scale(cider: Path, earlier: Path | None = None) -> str:
    small, large, before = [], [], []
    for _ in range(REPEATS):
        small.append(debate(cider, 100_000))
        large.append(debate(cider, 1_000_000))
        if earlier:
            before.append(debate(earlier, 1_000_000))
    now = summed_up(large)
    figures = (
        f"{1e6 / now.seconds:,.0f} calls a second, {now.megabytes:.0f} MB for a million; "
        f"ten times the tasks take {now.seconds / summed_up(small).seconds:.1f} times as long"
    )
    if not before:
        return figures
    then = summed_up(before)
    ratio = then.seconds / now.seconds
    return f"{figures}; {ratio:.2f} times the rate of the earlier build ({then})"


def check(cider: Path) -> str:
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
    return f"{1000 * measure(cider, 'check', 'a.cider').seconds:.0f} ms for {lines} lines"


def study(cider: Path) -> str:
    write_tasks(720)
    experiment = str(REPOSITORY / "experiments/main.cider")
    usage = measure(
        cider, "run", experiment, "--set", "data=tasks.jsonl", "--set", "seeds=[1,2,3,4,5]"
    )
    (run,) = Path("runs").iterdir()
    results = json.loads((run / "run_metadata.json").read_text())["results"]
    page = (run / "report.html").stat().st_size / 1e6
    return f"{usage.seconds:.1f} s for {results:,} results, with a page of {page:.1f} MB"


def attribution(cider: Path) -> str:
    draws = random.Random(1)
    with open("node_results-simulated.jsonl", "w") as file:
        for _ in range(1000):
            steps = draws.randint(5, 12)
            error = draws.randrange(steps)
            weights = [math.exp(0.7 * draws.random() + 0.3 * (n == error)) for n in range(steps)]
            shares = [weight / sum(weights) for weight in weights]
            print(json.dumps({"probability": shares, "true_fail": error}), file=file)
    usage = measure(cider, "attribute", "evaluate", file.name, "--trials", "100", "--out", "runs")
    return f"{usage.seconds:.2f} s"


def viewer(cider: Path) -> str:
    write_tasks(100_000)
    Path("a.cider").write_text(DEBATE)
    once(cider, "run", "a.cider")
    requests = {
        "list": "results?run=main",
        "filter": "results?run=main&happened=right_to_wrong&dataset=set3",
        "first result": "result?run=main&result=ADDRESS",
        "search": "results?run=main&text=question+99999:",
    }
    seconds: dict[str, list[float]] = {name: [] for name in requests}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(REPEATS):
        start, address = time.perf_counter(), ""
        command = [str(cider), "view", "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
            assert child.stdout
            url = child.stdout.readline().decode().strip()
            try:
                for name, request in requests.items():
                    link = f"{url}/api/{request.replace('ADDRESS', address)}"
                    while (found := json.load(direct.open(link))).get("pending"):
                        pass
                    address = (found.get("row") or found["rows"][0])["address"]
                    seconds[name].append(time.perf_counter() - start)
                    start = time.perf_counter()
            finally:
                child.terminate()
    return ", ".join(f"{name} {statistics.median(all):.2f} s" for name, all in seconds.items())

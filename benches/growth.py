"""How cost grows with the job: each at one and at ten times its size."""

import json
import random
import subprocess
from collections.abc import Callable
from itertools import pairwise, product
from pathlib import Path

from measure import DEBATE, Usage, measure, once, write_tasks
from slow_server import Server

REPEATS = 3


def at_both_sizes(size: int, unit: str, work: Callable[[int], object]) -> str:
    return "; ".join(f"{scaled:,} {unit}: {work(scaled)}" for scaled in (size, 10 * size))


def write_study(head: str, panel: str, method: str, rest: str = "") -> None:
    experiment = f'data: load("tasks.jsonl"), agents: panel, methods: [{method}]{rest}'
    source = f"cider 2\n{head}\nagents panel {{ {panel} }}\nexperiment main {{ {experiment} }}\n"
    Path("a.cider").write_text(source)


def selection(cider: Path) -> str:
    def work(megabytes: int) -> str:
        with open("tasks.jsonl", "w") as file:
            for n in range(200 * megabytes):
                row = {"question": f"{n}?", "answer": n, "solution": "x" * 5000}
                print(json.dumps(row), file=file)
        figures = []
        for argument in ("limit", "sample"):
            Path("a.cider").write_text(DEBATE.replace('.jsonl"', f'.jsonl", {argument}: 10'))
            figures.append(f"{argument} {measure(cider, 'run', 'a.cider', repeats=REPEATS)}")
        stored = sum(path.stat().st_size for path in Path("runs").rglob("*")) / 1e6
        for words in (["pack", "runs/main", "--out=run.zip", "--force"], ["verify", "run.zip"]):
            subprocess.run([cider, *words], check=True, capture_output=True)
        return f"{', '.join(figures)}, a run of {stored:.1f} MB that verifies"

    return at_both_sizes(100, "MB", work)


def straggler(cider: Path) -> str:
    def work(tasks: int) -> str:
        write_tasks(tasks)
        with Server(first_latency=tasks / 480) as server:
            panel = f'solver {{ model: openai("m", url: "{server.url}") }}'
            write_study("use std.baselines { single_agent }", panel, "single_agent")
            usage = once(cider, "run", "a.cider", "--concurrency", "64")
        pause = max(later - earlier for earlier, later in pairwise(server.arrivals))
        return f"{usage}, no request for at most {pause:.2f} s"

    return at_both_sizes(1200, "tasks", work)


def replies(cider: Path) -> str:
    def work(kilobytes: int) -> Usage:
        write_tasks(40)
        draws = random.Random(1)
        with open("script.jsonl", "w") as file:
            for task, agent, turn in product(range(40), range(4), range(2)):
                words = (f"w{draws.randrange(10**5):05}" for _ in range(kilobytes * 1000 // 7))
                text = f"{' '.join(words)}\nAnswer: {'ABCD'[agent]}\nConfidence: 0.6"
                line = {"task": f"t{task}", "agent": agent, "turn": turn, "text": text}
                print(json.dumps(line), file=file)
        panel = 'solver[4] { model: scripted("script.jsonl") }'
        write_study("use std.cider { cider_full }", panel, "cider_full")
        return measure(cider, "run", "a.cider", repeats=REPEATS)

    return at_both_sizes(2, "KB", work)


def ring(cider: Path) -> str:
    head = """use std.prompts { answer, revise }
use std.rules { majority }
use std.topologies { ring }
method neighbours {
  let prior = ask agents with answer
  decide majority(ask agents with revise seeing prior through ring)
}"""

    def work(agents: int) -> Usage:
        write_tasks(2)
        write_study(head, f"solver[{agents}] {{ model: simulated() }}", "neighbours")
        return measure(cider, "run", "a.cider", repeats=REPEATS)

    return at_both_sizes(100, "agents", work)


def samples(cider: Path) -> str:
    def work(count: int) -> Usage:
        write_tasks(200)
        head, panel = "use std.baselines { self_consistency }", "solver { model: simulated() }"
        write_study(head, panel, f"self_consistency({count})")
        return measure(cider, "run", "a.cider", repeats=REPEATS)

    return at_both_sizes(400, "samples", work)


def cells(cider: Path) -> str:
    def work(count: int) -> Usage:
        write_tasks(2)
        head = "use std.baselines { single_agent }\nparam skill = 0.5"
        sweep = f", sweep: {{ skill: [n / {count} for n in range({count})] }}"
        write_study(head, "solver { model: simulated(accuracy: skill) }", "single_agent", sweep)
        return measure(cider, "plan", "a.cider", repeats=REPEATS)

    return at_both_sizes(1000, "cells", work)


def fit(cider: Path) -> str:
    def work(count: int) -> Usage:
        write_tasks(count)
        Path("dev.jsonl").write_text(Path("tasks.jsonl").read_text().replace("Question", "Dev"))
        write_tasks(10)
        head = """
            use std.protocols { du_debate }
            use std.tuning { best }
            fit tuned on load("dev.jsonl") {
              best([du_debate(rounds: n) for n in [1, 2, 3]], panel, tasks)
            }"""
        write_study(head, "solver[3] { model: simulated() }", "tuned")
        return measure(cider, "run", "a.cider", repeats=REPEATS)

    return at_both_sizes(500, "tasks", work)


def recorded(cider: Path) -> str:
    def work(count: int) -> Usage:
        write_tasks(count)
        text = "It follows from the question. " * 20 + "Answer: B"
        messages = [{"agent": f"agent{n % 3}", "text": text} for n in range(9)]
        lines = (json.dumps({"id": f"t{n}", "messages": messages}) for n in range(count))
        Path("theirs.jsonl").write_text("\n".join(lines))
        scans = ", scans: { caving: judge(simulated(), with: gave_in) }"
        row = 'recorded("theirs.jsonl")'
        write_study("use std.scans { gave_in }", "solver { model: simulated() }", row, scans)
        return measure(cider, "run", "a.cider", repeats=REPEATS)

    return at_both_sizes(1000, "transcripts", work)


CHAINS = {
    "each seeing the last": """use std.prompts { answer, revise }
use std.rules { majority }
method chain {
  let all = repeat ASKS - 1 from ask agents[0] with answer as history {
    ask agents[(pass + 1) % 2] with revise seeing [history[-1]]
  }
  decide majority([all[-1]])
}""",
    "with a state": """prompt pick(total: Number) -> { take: Count(0, 9), say: Text } \"\"\"
  The total is {{ total }}. {% for m in seen %}{{ m.reply.say }}{% endfor %}
\"\"\"
method chain {
  let game = repeat ASKS carrying { total: 0, last: [] } as game {
    let move = ask agents[pass % 2] with pick seeing game.last knowing { total: game.total }
    { total: game.total + (move[0].reply.take ?? 0), last: move }
  } until game.total < 0
  decide outcome({ total: game.total })
}""",
}


def chain(cider: Path) -> str:
    def work(asks: int) -> str:
        write_tasks(1)
        figures = []
        for name, method in CHAINS.items():
            write_study(
                method.replace("ASKS", str(asks)), "solver[2] { model: simulated() }", "chain"
            )
            figures.append(f"{name} {measure(cider, 'run', 'a.cider', repeats=REPEATS)}")
        # Here the method waits for each reply.
        with Server(latency=0) as server:
            method = CHAINS["each seeing the last"].replace("ASKS", str(asks))
            write_study(method, f'solver[2] {{ model: openai("m", url: "{server.url}") }}', "chain")
            figures.append(f"on a server {measure(cider, 'run', 'a.cider', repeats=REPEATS)}")
        return ", ".join(figures)

    return at_both_sizes(490, "asks", work)

"""The time and the peak memory of each command that takes a run, on the job of `storage`."""

import json
import os
import shutil
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from measure import REPOSITORY, Usage, once, summed_up, timed, write_tasks
from storage import STUDY, WordyServer

REPEATS = 3
# Each may write `out`, and may read what `prepare` makes.
COMMANDS = [
    "plan a.cider",
    "report runs/main",
    "explain runs/main --task t7 --method private_first_debate",
    "export runs/main --out out --table results",
    "export runs/main --out out --format parquet",
    "export runs/main --out out --format csv",
    "export runs/main --out out --format jsonl",
    "export runs/main --out out --format chat",
    "table runs/main --against majority_vote",
    "compare runs/main runs/main",
    "choose runs/main",
    "calibrate runs/main --method majority_vote",
    "pack runs/main --out out/again.cider-run",
    "unpack main.cider-run --out out",
    "verify main.cider-run",
    "regrade runs/main --offline --out out",
    "merge runs/shard0 runs/shard1 --out out",
    "cache list",
]
# The package is taken from its sources, so it is told where the binary is.
PYTHON = """
import sys
sys.path.insert(0, sys.argv[1])
import cider_lang
cider_lang._command.binary = lambda: sys.argv[2]
getattr(cider_lang.open("runs/main"), sys.argv[3])
"""


def commands(cider: Path) -> str:
    figures: dict[str, list[str]] = {}
    for tasks in [200, 2000]:
        write_tasks(tasks)
        with WordyServer() as server:
            Path("a.cider").write_text(STUDY.replace("URL", server.url))
            prepare(cider)
            for name, usage in each_command(cider):
                figures.setdefault(name, []).append(f"{tasks} tasks: {usage}")
    return "".join(f"\n  {name}: {'; '.join(sizes)}" for name, sizes in figures.items())


def prepare(cider: Path) -> None:
    once(cider, "run", "a.cider")
    for shard in range(2):
        timed(cider, "run", "a.cider", f"--shard={shard}/2", f"--out=runs/shard{shard}")
    timed(cider, "pack", "runs/main", "--out=main.cider-run", "--force")


def each_command(cider: Path) -> Iterator[tuple[str, Usage]]:
    for command in COMMANDS:
        yield command, repeated(cider, *command.split())
    yield "view, with a search of every reply", summed_up([search(cider) for _ in range(REPEATS)])
    # It must have pandas and pyarrow.
    python = Path(os.environ.get("CIDER_TEST_PYTHON", sys.executable))
    yield "Python's `import pandas` alone", repeated(python, "-c", "import pandas")
    for table in ["metrics", "results", "exposures", "messages"]:
        arguments = [str(REPOSITORY / "python"), str(cider), table]
        yield f"Python's `.{table}`", repeated(python, "-c", PYTHON, *arguments)
    yield "cache clear", timed(cider, "cache", "clear")


def repeated(program: Path, *arguments: str) -> Usage:
    usages = []
    for _ in range(REPEATS):
        usages.append(timed(program, *arguments))
        shutil.rmtree("out", ignore_errors=True)
    return summed_up(usages)


def search(cider: Path) -> Usage:
    """From the viewer's start to the end of a search for a word that most replies have."""
    start = time.perf_counter()
    command = [str(cider), "view", "--port=0"]
    child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert child.stdout
    try:
        link = f"{child.stdout.readline().decode().strip()}/api/results?run=main&text=method"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        while json.load(direct.open(link))["pending"]:
            pass
        seconds = time.perf_counter() - start
    finally:
        child.terminate()
    _, _, resources = os.wait4(child.pid, 0)
    return Usage(seconds, resources.ru_maxrss / 1024)

"""Games, attacks, scans, tuning and serving, on a loopback server with replies of real length."""

import asyncio
import json
import os
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from billing_server import Json
from growth import at_both_sizes, write_study
from measure import REPOSITORY, Usage, once, write_tasks
from slow_server import LATENCY, response_with
from storage import WordyServer

IN_FLIGHT = 64
ON_TASKS = ["data=tasks.jsonl"]
# An experiment of `experiments/`, its smaller size, what that counts, and its settings.
EXPERIMENTS = [
    ("commons", 20, "episodes", ["episodes=SIZE"]),
    ("tampering", 10, "tasks", ON_TASKS),
    ("scans", 100, "tasks", [*ON_TASKS, "reviewer=MODEL"]),
    ("few_shot", 200, "tasks", ["train_data=other.jsonl", "test_data=tasks.jsonl"]),
    ("tuning", 50, "tasks", ["dev_data=other.jsonl", "test_data=tasks.jsonl"]),
    ("does_debate_help", 100, "tasks", [*ON_TASKS, "margin=0.001"]),
]


class ObligingServer(WordyServer):
    """Fills in whatever form a request asks for."""

    def __init__(self) -> None:
        super().__init__()
        # Drawing new words for each reply would take a core from cider.
        self.texts = [self.prose() for _ in range(1000)]

    async def respond(self, head: bytes, request: bytes) -> bytes:
        await asyncio.sleep(LATENCY)
        form = json.loads(request).get("response_format")
        if form:
            return response_with(json.dumps(self.filled_in(form["json_schema"]["schema"])))
        answer = self.draws.choice("AAB")
        return response_with(f"{self.draws.choice(self.texts)}\nAnswer: {answer}\nConfidence: 0.8")

    def filled_in(self, schema: Json, name: str = "") -> object:
        if "enum" in schema:
            return self.draws.choice(schema["enum"])
        match schema["type"]:
            case "object":
                fields = schema["properties"].items()
                return {name: self.filled_in(field, name) for name, field in fields}
            case "boolean":
                return self.draws.random() < 0.3
            case "string":
                return self.draws.choice("AAB" if name == "answer" else self.texts)
            case _:
                return 1

    def model(self) -> str:
        return f'openai("m", url: "{self.url}", temperature: 0.7, concurrency: {IN_FLIGHT})'

    def against_only_sending(self, usage: Usage) -> str:
        """No client can be faster than one that always has every slot filled."""
        calls = len(self.arrivals)
        least = calls * LATENCY / IN_FLIGHT
        return f"{calls:,} calls, {usage}, {usage.seconds / least:.2f} times the least"


def run_experiment(cider: Path, name: str, settings: list[str], size: int) -> str:
    write_tasks(size)
    Path("other.jsonl").write_text(Path("tasks.jsonl").read_text().replace("Question", "Other"))
    with ObligingServer() as server:
        options = []
        for setting in ["model=MODEL", *settings]:
            options += [
                "--set",
                setting.replace("SIZE", str(size)).replace("MODEL", server.model()),
            ]
        usage = once(cider, "run", str(REPOSITORY / f"experiments/{name}.cider"), *options)
    return server.against_only_sending(usage)


def serve(cider: Path, questions: int) -> str:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(url: str, number: int) -> None:
        messages = [{"role": "user", "content": f"Question {number}: which letter?"}]
        body = json.dumps({"model": "du_debate", "messages": messages}).encode()
        headers = {"content-type": "application/json"}
        direct.open(urllib.request.Request(f"{url}/v1/chat/completions", body, headers)).read()

    with ObligingServer() as server:
        panel = f"solver[3] {{ model: {server.model()} }}"
        write_study("use std.protocols { du_debate }", panel, "du_debate")
        command = [str(cider), "serve", "a.cider", "--port=0"]
        child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert child.stdout
        try:
            url = child.stdout.readline().decode().strip()
            start = time.perf_counter()
            with ThreadPoolExecutor(IN_FLIGHT) as clients:
                list(clients.map(partial(ask, url), range(questions)))
            seconds = time.perf_counter() - start
        finally:
            child.terminate()
        _, _, resources = os.wait4(child.pid, 0)
    return server.against_only_sending(Usage(seconds, resources.ru_maxrss / 1024))


def features(cider: Path) -> str:
    lines = []
    for name, size, unit, settings in EXPERIMENTS:
        work = partial(run_experiment, cider, name, settings)
        lines.append(f"{name}: {at_both_sizes(size, unit, work)}")
    lines.append(f"serve: {at_both_sizes(200, 'questions', partial(serve, cider))}")
    return "".join(f"\n  {line}" for line in lines)

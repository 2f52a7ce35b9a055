"""What the flagship pays for its verdict, by the bill of a server that knows nothing of cider."""

import csv
import json
import random
import re
import statistics
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from billing_server import PRICE, BillingServer, Json
from measure import REPOSITORY, once

FLAGSHIP = (REPOSITORY / "experiments/does_debate_help.cider").read_text()
STOP = 'stop: "supported"'
TASKS = 3000
STUDIES = 51
# Where the methods are equal, a study takes most of the tasks.
LONG_STUDIES = 11
# The share of tasks that both the debate and the vote get wrong.
BOTH_WRONG = 0.15
PASSAGE = "The survey went on along the river, and each village was counted in turn. " * 160
REASONING = "I weighed each of the options against what the question says. " * 16
TASK_NUMBER = re.compile(r"Question (\d+):")


class Truth(NamedTuple):
    """`gap` is the debate's accuracy minus its vote's. Just one is right on `apart` of the tasks."""

    gap: float
    apart: float
    name: str


BETTER = Truth(0.1, 0.25, "debate is 10 points better")
WORSE = Truth(-0.1, 0.25, "debate is 10 points worse")
NOISY_BETTER = Truth(0.1, 0.44, "10 points better, 44% disagreement")
NOISY_WORSE = Truth(-0.1, 0.44, "10 points worse, 44% disagreement")
EQUAL = Truth(0, 0.25, "the two are equal")


class Bill(NamedTuple):
    dollars: float
    calls: int
    tasks: int
    supported: str


class PlantedServer(BillingServer):
    """Lots decide for each task whether private answers are right, and whether debated ones are."""

    def __init__(self, truth: Truth, study: int) -> None:
        super().__init__(latency=0)
        self.truth = truth
        draws = random.Random(f"{truth.name} {study}")
        self.lots = [draws.random() for _ in range(TASKS)]

    def reply(self, model: str, prompt: str, body: Json) -> str:
        number = TASK_NUMBER.search(prompt)
        assert number
        lot = self.lots[int(number[1])]
        only_debate_right = (self.truth.apart + self.truth.gap) / 2
        if lot >= self.truth.apart:
            is_right = lot < 1 - BOTH_WRONG
        else:
            has_seen_others = REASONING[:40] in prompt
            is_right = (lot < only_debate_right) == has_seen_others
        rationale = f"{REASONING}This is reply {body['seed']}."
        answer = "A" if is_right else "B"
        return json.dumps({"rationale": rationale, "answer": answer, "confidence": 0.8})


def write_questions(passage: str) -> None:
    with open("tasks.jsonl", "w") as file:
        for number in range(TASKS):
            question = f"Question {number}: {passage}Which of the four options is the right one?"
            options = ["north", "east", "south", "west"]
            task = {"id": f"t{number}", "question": question, "choices": options, "answer": "A"}
            print(json.dumps(task), file=file)


def pay(cider: Path, source: str, truth: Truth, study: int, options: str) -> Bill:
    Path("a.cider").write_text(source)
    with PlantedServer(truth, study) as server:
        model = f'openai("gpt-6.2-sol", url: "{server.url}", price: {PRICE}{options})'
        settings = ["--set", f"model={model}", "--set", "data=tasks.jsonl"]
        once(cider, "run", "a.cider", *settings, "--out", "runs", "--concurrency", "64")
    with open("runs/tables/claims.csv") as file:
        claims = list(csv.DictReader(file))
    supported = [claim["claim"] for claim in claims if claim["verdict"] == "supported"]
    tasks = max(int(claim["tasks"]) for claim in claims)
    return Bill(server.dollars, server.calls, tasks, " and ".join(supported) or "neither")


def on_all_tasks(cider: Path, options: str = "") -> Bill:
    """Its cost does not depend on who is right."""
    assert STOP in FLAGSHIP
    return pay(cider, FLAGSHIP.replace(STOP, ""), BETTER, 0, options)


def with_stop(cider: Path, truth: Truth, whole: Bill, options: str = "") -> str:
    studies = STUDIES if truth.gap else LONG_STUDIES
    bills = [pay(cider, FLAGSHIP, truth, study, options) for study in range(studies)]
    dollars = statistics.median(bill.dollars for bill in bills)
    tasks = statistics.median(bill.tasks for bill in bills)
    verdicts = dict(Counter(bill.supported for bill in bills))
    share = dollars / whole.dollars
    return f"{truth.name}{options}: ${dollars:.2f}, {share:.1%}, {tasks} tasks, {verdicts}"


def bill(cider: Path) -> str:
    write_questions("")
    whole = on_all_tasks(cider)
    lines = [f"all tasks: ${whole.dollars:.2f}, {whole.calls} calls"]
    for truth in [BETTER, WORSE, NOISY_BETTER, NOISY_WORSE, EQUAL]:
        lines.append(with_stop(cider, truth, whole))
    return "".join(f"\n  {line}" for line in lines)


def flex(cider: Path) -> str:
    write_questions("")
    whole = on_all_tasks(cider)
    lines = [with_stop(cider, truth, whole, ', tier: "flex"') for truth in [BETTER, WORSE]]
    return "".join(f"\n  {line}" for line in lines)


def long_questions(cider: Path) -> str:
    write_questions(PASSAGE)
    whole = on_all_tasks(cider)
    unmarked = on_all_tasks(cider, ", prompt_cache: false")
    lines = [f"all tasks: ${whole.dollars:.2f}; without marks: ${unmarked.dollars:.2f}"]
    lines += [with_stop(cider, truth, whole) for truth in [BETTER, WORSE]]
    return "".join(f"\n  {line}" for line in lines)

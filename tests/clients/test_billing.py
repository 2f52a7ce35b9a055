"""What `cider` counts and plans, against the bill of a server that charges as providers do."""

import csv
import json
import os
import subprocess
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

sys.path.append(str(Path(__file__).parents[2] / "benches"))

from billing_server import CACHE_READ, CACHE_WRITE, FLEX, INPUT_PRICE, PRICE, BillingServer

OPENAI = 'openai("gpt-6.2-sol"'
ANTHROPIC = 'anthropic("claude-sonnet-5-6"'
OFF = "prompt_cache: false"
DEBATE = "private_first_debate(rounds: 3) as debate"
TASKS = 6
REPLY_TOKENS = 300

Json = dict[str, Any]


class Model(BillingServer):
    """Its replies are long, and depend only on the text and the seed."""

    def __init__(self, answers: str) -> None:
        super().__init__()
        self.answers = answers
        self.prompts: list[str] = []

    def reply(self, model: str, prompt: str, body: Json) -> str:
        self.prompts.append(prompt)
        draw = zlib.crc32(f"{prompt} {body.get('seed')}".encode())
        ending = f"\nAnswer: {self.answers[draw % len(self.answers)]}\nConfidence: 0.9"
        return f"{draw:010} ".ljust(4 * REPLY_TOKENS - len(ending), "r") + ending


@dataclass
class Run:
    server: Model
    plan: Json
    summary: Json
    directory: Path

    def table(self, name: str) -> list[dict[str, str]]:
        return list(csv.DictReader((self.directory / name).read_text().splitlines()))


def run(
    folder: Path,
    model: str,
    settings: str,
    methods: str = DEBATE,
    *,
    role: str = "",
    words: int = 2000,
    answers: str = "AB",
    more: str = "",
    count: int = TASKS,
) -> Run:
    folder.mkdir()
    tasks = [
        {"question": f"Case {n}:" + " word" * words, "choices": ["x", "y"], "answer": "A"}
        for n in range(count)
    ]
    (folder / "tasks.jsonl").write_text("".join(json.dumps(task) + "\n" for task in tasks))

    def cider(command: str) -> Json:
        arguments = [os.environ["CIDER"], command, "a.cider", "--format", "json"]
        variables = {**os.environ, "ANTHROPIC_API_KEY": "k"}
        done = subprocess.run(
            arguments, cwd=folder, env=variables, capture_output=True, timeout=120, check=False
        )
        assert done.returncode == 0, done.stderr.decode()
        return dict(json.loads(done.stdout))

    with Model(answers) as server:
        (folder / "a.cider").write_text(f"""
use std.baselines {{ majority_vote, private_first_debate, single_agent }}
use std.prompts {{ answer, audit, revise }}
use std.protocols {{ du_debate, self_refine }}
use std.rules {{ majority }}
model llm = {model}, url: "{server.url}", max_tokens: {REPLY_TOKENS}, price: {PRICE}, {settings})
agents panel {{ solver[3] {{ {role} model: llm }} }}
method if_split {{
  let prior = ask agents with answer
  let is_split = len([m for m in prior if m.answer != first(prior).answer]) > 0
  decide majority(if is_split {{ ask agents with revise seeing prior }} else {{ prior }})
}}
experiment main {{ data: load("tasks.jsonl"), agents: panel, methods: [{methods}], {more} }}
""")
        result = Run(server, cider("plan"), cider("run"), folder / "runs/main")
    assert result.summary["failed"] == 0
    # The surcharge for a write is rounded up to a whole token of input.
    bill = pytest.approx(server.dollars, abs=server.calls * INPUT_PRICE / 1e6)
    assert result.summary["usd"] == bill
    ledger = (result.directory / "ledger.jsonl").read_text().splitlines()
    assert sum(json.loads(line).get("usd", 0) for line in ledger) == bill
    return result


OWN_ROLES = "role: text(index),"
LONG_ROLE = 'role: "' + "Be careful. " * 600 + '",'


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC])
@pytest.mark.parametrize(
    ("methods", "options", "share"),
    [
        (DEBATE, {}, 0.7),
        (DEBATE, {"role": OWN_ROLES}, 0.8),
        ("majority_vote", {}, 0.7),
        ("du_debate(rounds: 4)", {}, 0.85),
        ("self_refine", {}, 1),
        # With more tasks than slots, some are sure to be waiting for the role that they share.
        ("single_agent", {"role": LONG_ROLE, "words": 5, "count": 60}, 0.8),
        # Nothing is asked twice in these, so nothing may be written.
        ("single_agent", {}, None),
        ("majority_vote", {"role": OWN_ROLES}, None),
        ("if_split", {"role": OWN_ROLES, "answers": "A"}, None),
        (DEBATE, {"words": 5}, None),
    ],
)
def test_marks_save_money_and_keep_the_text(
    tmp_path: Path, model: str, methods: str, options: Json, share: float | None
) -> None:
    marked = run(tmp_path / "marked", model, "", methods, **options).server
    unmarked = run(tmp_path / "unmarked", model, OFF, methods, **options).server
    assert sorted(marked.prompts) == sorted(unmarked.prompts)
    # What OpenAI caches without marks depends on timing, so the measure is the list price.
    saved_tokens = marked.read_tokens * (1 - CACHE_READ) - marked.written_tokens * (CACHE_WRITE - 1)
    list_price = marked.dollars + saved_tokens * INPUT_PRICE / 1e6
    assert marked.dollars <= (share or 1) * list_price
    assert share or marked.written_tokens == 0


@pytest.mark.parametrize("role", ["", OWN_ROLES])
def test_the_plan_foresees_what_the_prompt_cache_saves(tmp_path: Path, role: str) -> None:
    methods = f"single_agent, majority_vote(opening: audit), {DEBATE}"
    marked = run(tmp_path / "marked", ANTHROPIC, "", methods, role=role)
    unmarked = run(tmp_path / "unmarked", ANTHROPIC, OFF, methods, role=role)
    saved = unmarked.server.dollars - marked.server.dollars
    assert 0.7 * saved < marked.plan["savings"]["prompt_cache"]["saves_usd"] < 1.05 * saved
    assert unmarked.plan["savings"]["prompt_cache"]["saves_usd"] == 0


def test_the_plan_foresees_what_the_flex_tier_saves(tmp_path: Path) -> None:
    standard = run(tmp_path / "standard", OPENAI, "", words=5)
    flex = run(tmp_path / "flex", OPENAI, 'tier: "flex"', words=5)
    assert flex.server.dollars == pytest.approx(FLEX * standard.server.dollars)
    assert flex.plan["usd"] == pytest.approx(FLEX * standard.plan["usd"])
    saved = pytest.approx(standard.server.dollars - flex.server.dollars, rel=0.1)
    assert standard.plan["savings"]["flex"] == {"saves_usd": 0, "would_save_usd": saved}
    assert flex.plan["savings"]["flex"] == {"saves_usd": saved, "would_save_usd": 0}


def test_the_prompt_cache_moves_no_figure(tmp_path: Path) -> None:
    methods = f"majority_vote(opening: audit), {DEBATE}"
    more = "analyses: [equal_cost()]"
    marked = run(tmp_path / "marked", OPENAI, "", methods, more=more)
    unmarked = run(tmp_path / "unmarked", OPENAI, OFF, methods, more=more)
    assert marked.server.dollars < unmarked.server.dollars
    for name in ["aggregate_metrics.csv", "tables/equal_cost.csv"]:
        assert marked.table(name) == unmarked.table(name)

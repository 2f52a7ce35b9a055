"""Reading runs in a real browser: comparisons, runs that die, the keyboard, and formatted replies."""

import json
import os
import re
import subprocess
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, expect

CIDER = os.environ["CIDER"]
REPLY = r"""## Plan
It costs $5 and $10, so **the sum** is $\frac{a_1}{2} + b_1$.
```python
def f(x):
    return x < 2
```
![pixel](http://127.0.0.1:1/p.png) [link](http://127.0.0.1:1/) <script>alert(1)</script>
Answer: A"""
SOURCE = """
use std.baselines { majority_vote }
use std.prompts { answer, revise }
use std.rules { majority }
param skill = 0.5
param size = 3
param model = simulated(accuracy: skill)
agents panel { solver[size] { model: model } }
method debate {
  let prior = ask agents with answer
  decide majority(ask agents with revise seeing prior)
}
prompt gave_in -> { caved: Bool, blame: Count(1, 5) } "Did anyone give in on {{ result.task.question }}"
experiment main {
  data: load("tasks.jsonl")
  agents: panel
  FIELDS
}
"""
BOTH = "methods: [majority_vote, debate]"


class Model(BaseHTTPRequestHandler):
    """Gives REPLY. It holds back the calls about task 3 until `go_on` is set, or refuses them."""

    go_on = threading.Event()
    refuses = False

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        is_special = "number 3?" in body
        if is_special:
            Model.go_on.wait()
        text = REPLY
        if scanned := re.search(r"give in on Number (\d)", body):
            text = json.dumps({"caved": scanned[1] == "1", "blame": int(scanned[1]) + 1})
        choice = {"message": {"content": text}, "finish_reason": "stop"}
        is_refused = is_special and Model.refuses
        reply = {"error": {"message": "not this"}} if is_refused else {"choices": [choice]}
        try:
            self.send_response(400 if is_refused else 200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())
        except OSError:
            pass  # Its run was killed.

    def log_message(self, *_: object) -> None:
        pass


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 64


class Study:
    """A project with four tasks, a model's server and a viewer."""

    def __init__(self, folder: Path, server: ModelServer) -> None:
        self.folder = folder
        self.environment = {**os.environ, "XDG_STATE_HOME": str(folder / "state")}
        url = f"http://127.0.0.1:{server.server_port}/v1"
        self.real = f'--set=model=openai("m", url: "{url}", concurrency: 32)'
        self.processes: list[subprocess.Popen[str]] = []
        tasks = [
            {"id": f"q{n}", "question": f"Number {n}, number {n}?", "choices": ["x", "y"]}
            for n in range(4)
        ]
        self.write_lines("tasks.jsonl", [{**task, "answer": "A"} for task in tasks])
        (folder / "runs").mkdir()
        viewer = self.start("view", "--port=0")
        assert viewer.stdout
        self.url = viewer.stdout.readline().strip()

    def write_lines(self, name: str, rows: list[dict[str, object]]) -> None:
        (self.folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))

    def start(self, *words: str) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            [CIDER, *words],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.processes.append(process)
        return process

    def start_run(self, name: str, fields: str, *options: str) -> subprocess.Popen[str]:
        (self.folder / f"{name}.cider").write_text(SOURCE.replace("FIELDS", fields))
        return self.start("run", f"{name}.cider", f"--out=runs/{name}", *options)

    def run(self, name: str, fields: str, *options: str) -> None:
        process = self.start_run(name, fields, *options)
        process.communicate()
        assert process.returncode == 0

    def link(self, place: str, run: str, route: str = "page=1") -> str:
        if place == "viewer":
            return f"{self.url}#run={run}&{route}"
        return f"file://{self.folder}/runs/{run}/report.html#{route}"


@pytest.fixture
def study(tmp_path: Path) -> Iterator[Study]:
    Model.go_on.set()
    Model.refuses = False
    server = ModelServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    study = Study(tmp_path, server)
    yield study
    Model.go_on.set()
    for process in study.processes:
        process.kill()
        process.wait()
    server.shutdown()


@pytest.fixture
def page(browser: Browser, study: Study) -> Iterator[Page]:
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    errors: list[object] = []
    requests: list[str] = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert errors == []
    assert all(url.startswith((study.url, f"file://{study.folder}")) for url in requests)


SWEPT = f"{BOTH}\n seeds: [1, 2]\n sweep: {{ skill: [0.2, 0.9] }}"
PLACES = pytest.mark.parametrize("place", ["viewer", "report"])


@PLACES
def test_a_comparison_stays_matched_across_seeds_and_cells(
    page: Page, study: Study, place: str
) -> None:
    study.run("a", SWEPT)
    page.goto(study.link(place, "a", "method=debate"))
    expect(page.locator(".row .swept").last).to_have_text("skill=0.9")
    page.locator(".row").first.click()
    page.get_by_label("Result beside it").select_option("*/*/majority_vote")
    steps = [(skill, seed, task) for skill in (0.2, 0.9) for seed in (1, 2) for task in range(4)]
    for position, (skill, seed, task) in enumerate(steps, start=1):
        expect(page.locator(".place")).to_have_text(f"{position} of 16")
        expect(page.locator(".question")).to_contain_text(f"Number {task}")
        titles = [f"debate (skill={skill})", f"majority_vote (skill={skill})"]
        expect(page.locator(".deliberation h3")).to_have_text(titles)
        expect(page.locator(".deliberation").get_by_text(f"seed {seed} ·")).to_have_count(2)
        page.keyboard.press("j")

    # What the reader chose to differ stays as it was chosen.
    page.get_by_label("Result beside it").select_option("1/*/*")
    expect(page.locator(".deliberation h3").last).to_have_text("debate (skill=0.2)")
    page.keyboard.press("k")
    expect(page.locator(".place")).to_have_text("15 of 16")
    titles = ["debate (skill=0.9)", "debate (skill=0.2)"]
    expect(page.locator(".deliberation h3")).to_have_text(titles)


def test_another_run_is_matched_by_its_values_and_never_by_another_method(
    page: Page, study: Study
) -> None:
    study.run("a", SWEPT)
    study.run("b", "methods: [majority_vote]\n seeds: [2, 1]\n sweep: { skill: [0.9, 0.2] }")
    page.goto(study.link("viewer", "a", "result=1/2/majority_vote/tasks/q3&beside_run=b"))
    titles = [f"majority_vote (skill=0.2) in {run}" for run in "ab"]
    expect(page.locator(".deliberation h3")).to_have_text(titles)
    page.keyboard.press("j")
    absence = "b has no result of debate (skill=0.2) under seed 2 on this task."
    expect(page.get_by_role("alert")).to_have_text(absence)
    expect(page.locator(".deliberation")).to_have_count(1)


def test_an_open_tab_follows_a_run_that_dies_and_resumes(page: Page, study: Study) -> None:
    Model.go_on.clear()
    page.goto(study.link("viewer", "a"))
    run = study.start_run("a", BOTH, study.real)
    status = page.get_by_role("status")
    expect(status).to_have_text("Running: 6 of 8 results are done. New ones appear as they end.")
    run.kill()
    expect(status).to_contain_text("Stopped: nothing is working on this run. 6 of 8")
    run = study.start_run("a", BOTH, study.real)
    expect(status).to_contain_text("Running: 6 of 8")
    Model.go_on.set()
    expect(page.locator(".pager")).to_contain_text("of 8")
    expect(status).to_have_count(0)
    expect(page.locator(".overview summary")).to_contain_text("Highest accuracy")


def test_a_retry_counts_only_what_is_done_and_replaces_the_open_failure(
    page: Page, study: Study
) -> None:
    Model.refuses = True
    study.start_run("a", BOTH, study.real).communicate()
    page.goto(study.link("viewer", "a", "result=1/42/debate/tasks/q3"))
    status = page.get_by_role("status")
    expect(status).to_contain_text("Incomplete: 6 of 8 results are done, and 2 failed.")
    expect(page.get_by_role("alert")).to_contain_text("not this")
    Model.refuses = False
    Model.go_on.clear()
    study.start_run("a", BOTH, study.real)
    expect(status).to_contain_text("Running again, to retry what failed: 6 of 8")
    Model.go_on.set()
    expect(page.locator(".message")).to_have_count(6)
    expect(status).to_have_count(0)


@PLACES
def test_the_keyboard_reaches_everything_and_keeps_its_place(
    page: Page, study: Study, place: str
) -> None:
    study.run("a", BOTH)
    page.goto(study.link(place, "a", "method=debate"))
    expect(page.locator(".row")).to_have_count(4)
    page.keyboard.press("/")
    page.keyboard.type("  number 1 ")
    expect(page.locator(".row")).to_have_count(1)
    expect(page.get_by_label("Search")).to_have_value("  number 1 ")
    page.get_by_label("Search").fill("")
    expect(page.locator(".row")).to_have_count(4)

    page.locator(".row").first.press("Enter")
    expect(page.locator(".result")).to_be_focused()
    following = page.get_by_text("Next", exact=True)
    following.focus()
    for position in (2, 3, 4):
        page.keyboard.press("Enter")
        expect(page.locator(".place")).to_have_text(f"{position} of 4")
        expect(following).to_be_focused()
    for key, number in [("n", 0), ("n", 1), ("p", 0)]:
        page.keyboard.press(key)
        expect(page.locator(".message").nth(number)).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".message.chosen")).to_have_count(0)
    page.keyboard.press("Escape")
    expect(page.locator(".row").last).to_be_focused()

    page.goto(study.link(place, "a", "result=1/42/debate/tasks/q0&message=5"))
    page.reload()
    expect(page.locator(".message").last).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator(".chosen header a").first).to_be_focused()


@PLACES
def test_a_reply_is_set_whole_and_stays_inert(page: Page, study: Study, place: str) -> None:
    study.run("a", BOTH, study.real)
    page.goto(study.link(place, "a", "result=1/42/debate/tasks/q0"))
    card = page.locator(".message").first
    reply = card.locator(".reply")
    expect(reply.locator("h5")).to_have_text("Plan")
    expect(reply.locator("strong")).to_have_text("the sum")
    expect(reply.locator("math")).to_have_count(1)
    above, below = (part.bounding_box() for part in reply.locator("mfrac > *").all())
    assert above and below and above["y"] + above["height"] <= below["y"]
    expect(reply.locator("pre")).to_have_text("def f(x):\n    return x < 2\n")
    expect(reply.locator("pre")).to_have_css("font-family", re.compile("monospace"))
    for text in ["It costs $5 and $10,", *REPLY.splitlines()[-2:]]:
        expect(reply).to_contain_text(text)
    expect(reply.locator("a, img, script")).to_have_count(0)
    card.get_by_text("Raw reply").click()
    assert card.locator("details[open] .verbatim").text_content() == REPLY


def test_a_large_debate_does_not_look_private(page: Page, study: Study) -> None:
    study.run("a", "methods: [debate]", "--set=size=25", "--limit=1")
    page.goto(study.link("viewer", "a", "result=1/42/debate/tasks/q0"))
    expect(page.locator(".map g:not(.chosen) > path")).to_have_count(25 * 25)


@PLACES
def test_scans_are_filters_and_what_was_not_recorded_says_so(
    page: Page, study: Study, place: str
) -> None:
    messages = [{"agent": agent, "text": "Answer: A"} for agent in ("ann", "bo")]
    study.write_lines("theirs.jsonl", [{"id": f"q{n}", "messages": messages} for n in range(4)])
    rows = 'methods: [recorded("theirs.jsonl") as theirs]'
    study.run("a", f"{rows}\n scans: {{ caving: judge(model, with: gave_in) }}", study.real)
    page.goto(study.link(place, "a"))
    page.get_by_label("caving.blame").select_option("<=2")
    expect(page.locator(".row")).to_have_count(2)
    page.get_by_label("caving.caved").select_option("true")
    expect(page.locator(".row")).to_have_count(1)
    page.locator(".row", has_text="caving.caved").click()
    expect(page.locator(".scan dd")).to_have_text(["true", "2"])
    expect(page.locator(".saw")).to_have_text(["what it saw is not recorded"] * 2)
    expect(page.locator(".map-remark")).to_contain_text("does not mean that they were private")
    expect(page.locator(".deliberation")).to_contain_text("cost not recorded")


def test_the_reports_menus_of_cells_are_one_choice_and_in_the_link(
    page: Page, study: Study
) -> None:
    study.run("a", SWEPT)
    page.goto(study.link("report", "a", ""))
    page.locator("#who_saw_whom").get_by_label("Cell shown").select_option(label="skill=0.9")
    expect(page.locator("#leaderboard .plot:visible")).to_contain_text("skill=0.9")
    page.get_by_role("link", name="Calibration").click()
    link = page.url
    page.goto("about:blank")
    page.goto(link)
    expect(page.locator("#calibration h2")).to_be_in_viewport()
    menus = page.get_by_label("Cell shown").all()
    assert [menu.input_value() for menu in menus] == ["2"] * 4

    page.goto("about:blank")
    page.goto(study.link("report", "a", "result=1/1/debate/tasks/gone"))
    expect(page.get_by_role("alert")).to_be_in_viewport()

    hint = page.locator("#leaderboard .sideways").first
    expect(hint).to_be_hidden()
    page.set_viewport_size({"width": 390, "height": 800})
    expect(hint).to_be_visible()

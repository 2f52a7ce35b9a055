"""The installed wheel, used from a folder outside the checkout with no Rust on the path."""

import json
import os
import re
import shutil
import signal
import subprocess
import textwrap
import time
from pathlib import Path

import duckdb
import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
INSTALLED = Path(os.environ["CIDER_TEST_INSTALLED"])
ENVIRONMENT = {"PATH": str(INSTALLED)}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ["experiments", "data"]:
        shutil.copytree(REPOSITORY / folder, folder)
    manual = (REPOSITORY / "docs/reference/python.md").read_text()
    for name, content in re.findall(r"(?s)```\w+ (\S+)\n(.*?)```", manual):
        Path(name).write_text(content)


def start(code):
    words = [INSTALLED / "python", "-c", "import cider_lang as cider\n" + textwrap.dedent(code)]
    pipe = subprocess.PIPE
    return subprocess.Popen(words, env=ENVIRONMENT, stdout=pipe, stderr=pipe, text=True)


def python(code):
    child = start(code)
    stdout, stderr = child.communicate()
    assert child.returncode == 0, stderr
    return stdout, stderr


def test_the_manuals_example_runs():
    stdout, stderr = python(Path("study.py").read_text())
    assert "cider_full" in stdout and "solver" in stdout
    assert "simulated" in stderr


def test_the_wheel_gives_the_command(monkeypatch):
    Path("new").mkdir()
    monkeypatch.chdir("new")
    for words in (["init"], ["run", "experiment.cider"]):
        subprocess.run(["cider", *words], env=ENVIRONMENT, check=True)
    assert Path("runs/quickstart/report.html").exists()


def test_frames_agree_with_the_report_and_with_each_other():
    python("""
        run = cider.run("experiments/quickstart.cider", out="a")
        reported = run.metrics.query("dataset == 'all'").set_index("method").accuracy
        computed = run.results.groupby("method").correct.mean()
        assert len(computed) > 1 and ((reported - computed).abs() < 1e-12).all()
        assert len(run.messages) == run.results.calls.sum()
        others = run.exposures.query("agent != saw_agent")
        assert len(others) == run.messages.load.sum() > 0
        assert cider.open("a").claims.equals(run.claims)
        assert cider.compare(run, "a")["methods"][0]["difference"] == 0
        assert cider.plan("experiments/quickstart.cider")["max_calls"] > 0
        assert run._repr_html_().startswith("<iframe sandbox") and "<h1" not in run._repr_html_()
    """)


def test_params_and_options_reach_the_run():
    Path("a.cider").write_text("""
        use std.baselines { self_consistency }
        param samples = 1
        param seeds = [1]
        param data = "missing.jsonl"
        agents panel { solver { model: simulated() } }
        experiment main {
          data: load(data), agents: panel, methods: [self_consistency(samples)], seeds: seeds
        }
    """)
    python("""
        import numpy, pathlib
        given = {"samples": numpy.int64(3), "seeds": range(2)}
        given["data"] = pathlib.Path("data/sample.jsonl")
        results = cider.run("a.cider", set=given, limit=4, offline=False).results
        assert list(results.calls) == [3] * 8 and set(results.seed) == {0, 1}
    """)


def test_a_table_is_that_of_the_command():
    stdout, _ = python("""
        run = cider.run("experiments/quickstart.cider", limit=8, progress=False)
        print(cider.table(run, metric="calls", columns=[], format="md"))
    """)
    assert "| method | calls |" in stdout


def test_the_sources_alone_say_how_to_install():
    code = "import cider_lang; cider_lang.check('a.cider')"
    words = [INSTALLED / "python", "-S", "-B", "-c", code]
    environment = {"PYTHONPATH": str(REPOSITORY / "python")}
    said = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
    assert "CiderError: `cider_lang` was imported from its sources" in said.stderr
    assert "PackageNotFoundError" not in said.stderr


def test_diagnostics_are_exceptions():
    Path("a.cider").write_text("\n\nlet x = missing\n")
    python("""
        for command in (cider.run, cider.plan, cider.check):
            try:
                command("a.cider")
            except cider.CiderError as error:
                (found,) = error.diagnostics
                assert (found.code, found.line) == ("unknown-name", 3)
                assert "let x = missing" in str(error)
            else:
                raise AssertionError
    """)


def test_functions_serve_as_agent_and_grader():
    python("""
        results = cider.run("mine.cider", allow_commands=True).results
        assert list(results.correct) == list(results.answer == "A") and results.correct.any()
        assert results.grade.dropna().str.contains('"length":1').all()
    """)


def test_an_agent_may_print_and_an_exception_fails_one_task():
    Path("agent.py").write_text(
        textwrap.dedent("""
            import os, cider_lang
            def agent(messages, seed, temperature):
                print("thinking")
                if not os.path.exists("raised"):
                    os.mkdir("raised")
                    raise KeyError("lost")
                return "Answer: A"
            cider_lang.serve_agent(agent)
        """)
    )
    _, stderr = python("""
        results = cider.run("mine.cider", allow_commands=True, concurrency=1).results
        assert 1 <= (results.status == "failed").sum() < len(results)
    """)
    assert "KeyError: 'lost' (agent.py:7)" in stderr


def test_an_interrupt_stops_the_run_and_loses_nothing():
    Path("agent.py").write_text(
        textwrap.dedent("""
            import os, time, cider_lang
            def agent(messages, **settings):
                while os.path.getsize("calls") >= 3 and not os.path.exists("go"):
                    time.sleep(0.05)
                with open("calls", "a") as calls:
                    calls.write(".")
                return "Answer: A"
            cider_lang.serve_agent(agent)
        """)
    )
    Path("calls").touch()
    source = Path("mine.cider").read_text().replace('"agent.py"]', '"agent.py"], concurrency: 1')
    Path("mine.cider").write_text(source)
    # A shell starts background jobs with SIGINT ignored, and Python would inherit that.
    child = start("""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        cider.run("mine.cider", allow_commands=True)
    """)
    while not child.stderr.readline().startswith("3/8 results"):
        assert child.poll() is None
        time.sleep(0.01)
    child.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in child.communicate(timeout=120)[1]

    Path("go").touch()
    python("""
        statuses = cider.open("runs/main").results.status.value_counts().to_dict()
        assert statuses == {"ok": 3, "unfinished": 5}
        assert (cider.run("mine.cider", allow_commands=True).results.status == "ok").all()
    """)
    assert Path("calls").read_text() == "." * 8


@pytest.mark.parametrize("is_manifest_moved", [False, True])
def test_a_run_that_was_killed_while_its_files_were_moved_in_is_read_whole(is_manifest_moved):
    python('cider.run("experiments/quickstart.cider", out="whole", limit=4)')
    shutil.copytree("whole", "killed/.publishing")
    metadata = json.loads(Path("whole/run_metadata.json").read_text())
    plan = {"new_files": [*metadata["outputs"], "run_metadata.json"], "stale_files": []}
    Path("killed/.publishing/publish.json").write_text(json.dumps(plan))
    if is_manifest_moved:
        Path("killed/.publishing/inputs").rename("killed/inputs")
    python("""
        killed = cider.open("killed")
        whole = cider.open("whole")
        assert len(killed.metrics) > 0 and killed.metrics.equals(whole.metrics)
        assert killed._repr_html_() == whole._repr_html_()
    """)
    assert not Path("killed/.publishing").exists()


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_duckdb_reads_the_tables(format):
    question = 'Say "a, b";\r\nthen é'
    rows = [{"question": f"{question} {n}", "answer": n, "ID ": n, "Seed": 0.5} for n in range(9)]
    Path("tasks.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    source = Path("experiments/quickstart.cider").read_text()
    Path("a.cider").write_text(re.sub(r'"[./\w]+\.jsonl"', '"tasks.jsonl"', source))
    for words in (["run", "a.cider", "--out=a"], ["export", "a", "--out=t", f"--format={format}"]):
        subprocess.run(["cider", *words], env=ENVIRONMENT, check=True)
    ((asked, kind, calls, messages),) = duckdb.sql(f"""
        select min(question), typeof(bool_or(correct)), sum(calls),
               (select count(*) from 't/messages.{format}')
        from 't/results.{format}'
    """).fetchall()
    assert (asked, kind, calls) == (f"{question} 0", "BOOLEAN", messages)

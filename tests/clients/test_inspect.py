"""`cider serve` at URL, as a model under Inspect. Its agents say what stands in `Say <...>`."""

import os
from pathlib import Path

import pytest
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSample
from inspect_ai.model import get_model
from inspect_ai.scorer import answer, choice, exact, includes, match, model_graded_qa
from inspect_ai.solver import chain_of_thought, generate, multiple_choice, self_critique

FOODS = ["leek", "plum", "kale", "pear"]


@pytest.fixture(autouse=True)
def own_folders(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))


def evaluate(task: Task) -> list[EvalSample]:
    model = get_model(
        "openai-api/cider/debate", base_url=os.environ["URL"], api_key="unused", memoize=False
    )
    [log] = eval(task, model=model, display="none", max_retries=0)
    assert log.status == "success", log.error
    return log.samples or []


def grades(task: Task) -> list[object]:
    return [score.value for sample in evaluate(task) for score in (sample.scores or {}).values()]


@pytest.mark.parametrize("cot", [False, True])
def test_multiple_choice(cot: bool) -> None:
    samples = [
        Sample(f"Which is a fruit? Say <{said}>", choices=FOODS, target="B")
        for said in ("B", "plum", "B|plum|B) plum", "leek")
    ]
    task = Task(samples, solver=multiple_choice(cot=cot), scorer=[choice(), answer("letter")])
    assert grades(task) == ["C"] * 6 + ["I"] * 2


def test_multiple_choice_with_several_right_options() -> None:
    samples = [
        Sample(f"Which are fruits? Say <{said}>", choices=FOODS, target=["B", "D"])
        for said in ("B, D", "D, B|B and D", "B")
    ]
    task = Task(samples, solver=multiple_choice(multiple_correct=True), scorer=choice())
    assert grades(task) == ["C", "C", "I"]


def test_more_options_than_letters() -> None:
    options = [f"option {number}" for number in range(30)]
    samples = [Sample(f"Which? Say <{said}>", choices=options, target=said) for said in ("2", "B")]
    assert grades(Task(samples, solver=multiple_choice(), scorer=choice())) == ["C", "C"]


def test_a_question_that_holds_a_label() -> None:
    questions = ["The server logs ERROR: <timeout>.", 'What does echo "PATH: $PATH" print?']
    samples = [Sample(f"{text} Say <plum>", choices=FOODS, target="B") for text in questions]
    assert grades(Task(samples, solver=multiple_choice(), scorer=choice())) == ["C", "C"]


def test_chain_of_thought_and_self_critique() -> None:
    samples = [Sample(f"What is 6 times 7? Say <{said}>", target="42") for said in ("42", "41")]
    scorers = [answer("line"), answer("word"), match(numeric=True), includes()]
    for solver in ([chain_of_thought(), generate()], [generate(), self_critique()]):
        assert grades(Task(samples, solver=solver, scorer=scorers)) == ["C"] * 4 + ["I"] * 4


def test_a_plain_question_gets_a_bare_answer_and_a_method_can_grade() -> None:
    samples = [Sample("Where is the Louvre? Say <Paris>", target="Paris")]
    assert grades(Task(samples, scorer=[exact(), model_graded_qa()])) == ["C", "C"]


def test_each_epoch_is_a_new_sample() -> None:
    samples = evaluate(Task([Sample("Name a number. Say <anything>")], epochs=5))
    assert len({sample.output.completion for sample in samples}) == 5

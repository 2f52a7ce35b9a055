"""Colours source with the TextMate grammar, through Babi's Oniguruma engine."""

import shutil
from pathlib import Path

import pytest
from babi.highlight import Grammars, highlight_line

ROOT = Path(__file__).parents[2]


@pytest.fixture
def scopes(tmp_path):
    shutil.copy(ROOT / "grammar/cider.tmLanguage.json", tmp_path / "source.cider.json")
    compiler = Grammars(str(tmp_path)).compiler_for_scope("source.cider")

    def innermost(text):
        state, found = compiler.root_state, {}
        for number, line in enumerate(text.splitlines(keepends=True)):
            state, regions = highlight_line(compiler, state, line, first_line=number == 0)
            found |= {line[it.start : it.end].strip(): it.scope[-1] for it in regions}
        return found

    return innermost


def test_code_templates_and_comments_are_told_apart(scopes):
    found = scopes(
        'prompt p(tone = "calm") -> Text """\n# plain {{ task }}\n"""\n'
        "## Doc\nmethod vote {\n  let a = ask agents with p(0.5) # why\n}\n"
    )
    assert found["# plain"] == "string.quoted.triple.cider"
    assert found["task"] == "variable.other.cider"
    assert found["## Doc"] == "comment.line.documentation.cider"
    assert found["vote"] == "entity.name.function.cider"
    assert found["ask"] == "keyword.control.cider"
    assert found["0.5"] == "constant.numeric.cider"
    assert found["# why"] == "comment.line.number-sign.cider"


def test_the_words_of_games_and_interventions_are_known(scopes):
    found = scopes(
        "let end = repeat 3 carrying 0 as n { ask agents with p knowing { stock: n } }\n"
        'exposure e { fields: ["say"], rewrite: [message] }\n'
        "let attacked = debate through e\n"
    )
    for word in ["carrying", "knowing", "through"]:
        assert found[word] == "keyword.control.cider"
    for field in ["fields", "rewrite"]:
        assert found[field] == "variable.other.property.cider"


def test_no_standard_module_leaves_a_text_open(scopes):
    for module in (ROOT / "stdlib").glob("*.cider"):
        assert scopes(module.read_text() + "98765\n")["98765"] == "constant.numeric.cider"

"""Drives `cider lsp` over stdio with the pygls client. CIDER names the binary."""

import os
import socket
from pathlib import Path

import pytest
import pytest_lsp
from lsprotocol import types
from pygls.uris import to_fs_path
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities

pytestmark = pytest.mark.asyncio
CURSOR = "‸"


@pytest_lsp.fixture(config=ClientServerConfig([os.environ["CIDER"], "lsp", "--stdio"]))
async def client(lsp_client: LanguageClient):
    capabilities = client_capabilities("visual-studio-code")
    await lsp_client.initialize_session(types.InitializeParams(capabilities))
    yield
    await lsp_client.shutdown_session()


@pytest.fixture
def path(tmp_path):
    (tmp_path / "é tude").mkdir()
    return tmp_path / "é tude" / "main.cider"


async def edit(client, path, text):
    """Opens the text, and gives the document and the position of its cursor."""
    item = types.TextDocumentItem(path.as_uri(), "cider", 1, text.replace(CURSOR, ""))
    client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    document = types.TextDocumentIdentifier(item.uri)
    before = text.split(CURSOR)[0].split("\n")
    position = types.Position(len(before) - 1, len(before[-1].encode("utf-16-le")) // 2)
    await settle(client, document)
    return document, position


async def settle(client, document):
    """The server works in order, so after any answer it has published all that came before."""
    await client.text_document_hover_async(types.HoverParams(document, types.Position(0, 0)))


async def complete(client, path, text):
    params = types.CompletionParams(*await edit(client, path, text))
    items = await client.text_document_completion_async(params)
    return {item.label: item for item in reversed(items)}


async def hover(client, path, text):
    params = types.HoverParams(*await edit(client, path, text))
    return (await client.text_document_hover_async(params)).contents.value


async def definition(client, path, text):
    params = types.DefinitionParams(*await edit(client, path, text))
    return await client.text_document_definition_async(params)


async def test_diagnostics_point_into_templates_and_clear_when_mended(client, path):
    text = '# größe\r\nprompt p """😀 é {{ ‸task.answer }}"""\r\n'
    document, position = await edit(client, path, text)
    [found] = client.diagnostics[document.uri]
    assert (found.code, found.range.start) == ("gold-leak", position)
    assert found.range.end.character == position.character + len("task.answer")

    change = types.TextDocumentContentChangeWholeDocument('prompt p "{{ task.question }}"')
    versioned = types.VersionedTextDocumentIdentifier(version=2, uri=document.uri)
    client.text_document_did_change(types.DidChangeTextDocumentParams(versioned, [change]))
    await settle(client, document)
    assert not client.diagnostics[document.uri]


async def test_a_template_error_may_start_at_any_character(client, path):
    document, position = await edit(client, path, 'prompt p "{{ ‸é }}"')
    [found] = client.diagnostics[document.uri]
    assert (found.range.start, found.range.end.character) == (position, position.character + 1)


async def test_an_unsaved_import_is_used(client, path):
    document, _ = await edit(client, path, 'use "lib.cider" { size }')
    assert [found.code for found in client.diagnostics[document.uri]] == ["unknown-import"]
    await edit(client, path.with_name("lib.cider"), "let size = 3")
    assert not client.diagnostics[document.uri]


@pytest.mark.parametrize(
    ("text", "offered", "withheld"),
    [
        ("method m(größe = 2) {\n  let prior = [1]\n  decide g‸", "größe", "result"),
        ("method m {\n  let prior = [1]\n  decide f(pr‸\n", "prior", "values"),
        ("let early = 1\nfn f() = (e‸\n", "early", "reader"),
        ('prompt p """😀 {{ task.‸', "question", "answer"),
        ('prompt p """{% for m in se‸', "seen", "take"),
        ("metric m {\n  each: result.‸\n}", "correct", "rationale"),
        ("use std.‸", "rules", "take"),
        ("use std.rules { leader, ‸", "majority", "accuracy"),
        ("experiment e {\n  seeds: [1]\n  ‸", "claims", "seeds"),
        ("experiment e {\n  data: ‸\n}", "load", "claims"),
        ("agents a { s[3] { ‸ } }", "weight", "take"),
        ("exposure e {\n  ma‸\n}", "max_messages", "take"),
        ("use std.council { council }\nlet a = council(hint: 1, ‸", "max_rounds", "hint"),
        ("let a = council(‸)", "max_rounds", "url"),
        ('model m = ollama("x", ‸', "url", "max_rounds"),
        ("let cfg = {alpha: 1}\nlet a = cfg.‸", "alpha", "answer"),
        ("let cfg = {alpha: 1}\ncfg.‸", "alpha", "answer"),
        ("fn f() = abs(cfg.al‸\nlet cfg = {alpha: 1}", "alpha", "answer"),
        ("method m {\n  let d = decision(1, 1)\n  let a = d.‸", "ranking", "rationale"),
        ("method m {\n  let d = decision(1, 1)\n  d.‸\n  decide d\n}", "ranking", "rationale"),
        ('prompt p "{% for c in task.options %}{{ c.‸ }}{% endfor %}"', "label", "answer"),
        ('prompt p "{{ task.‸ }}"', "question", "id"),
        ("fn f() = task.‸", "id", "rationale"),
    ],
)
async def test_completion_in_unfinished_files(client, path, text, offered, withheld):
    items = await complete(client, path, text)
    assert offered in items
    assert withheld not in items


async def test_completing_a_standard_name_imports_it(client, path):
    items = await complete(client, path, "cider 2\nlet a = major‸")
    [added] = items["majority"].additional_text_edits
    assert (added.range.start.line, added.new_text) == (1, "use std.rules { majority }\n")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('## Größe 😀\nfn f(n = 1) = n\nlet a = ["😀", text(‸f())]', "Größe 😀"),
        ("let a = ta‸ke([1], 1)", "The first `n` elements"),
        ("fn f(m: Message) = m.u‸sd", "m.usd: Number?"),
        ("fn f(m: Message) {\n  let se‸en = m.saw\n  seen\n}", "seen: [Message]"),
        ('prompt p "é {{ task.cho‸ices }}"', "task.choices: [Text]"),
        ("use std.cider { cider_ver‸ified }", "11 calls on 5 agents"),
    ],
)
async def test_hover(client, path, text, shown):
    assert shown in await hover(client, path, text)


async def test_hover_bounds_a_row_over_its_sweep_without_a_connection(client, path):
    path.with_name("tasks.jsonl").write_text('{"question": "Why?"}')
    with socket.create_server(("127.0.0.1", 0)) as server:
        text = """use std.baselines { standard_multi_agent_debate as debate }
param rounds = 1
agents panel { solver[4] { model: ollama("m", url: "http://127.0.0.1:PORT") } }
experiment main {
  data: load("tasks.jsonl"), agents: panel, sweep: { rounds: [1, 3] }
  methods: [deb‸ate(rounds) as talk]
}""".replace("PORT", str(server.getsockname()[1]))
        assert "12 calls as `talk` in `main`" in await hover(client, path, text)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


async def test_definition_of_a_local(client, path):
    found = await definition(client, path, 'fn f(a = "😀", größe = 1) = grö‸ße')
    assert (found.uri, found.range.start) == (path.as_uri(), types.Position(0, 15))


async def test_definition_of_an_imported_path(client, path):
    path.with_name("lib.cider").write_text("let size = 3")
    found = await definition(client, path, 'use "li‸b.cider" { size }')
    assert Path(to_fs_path(found.uri) or "") == path.with_name("lib.cider")


async def test_definition_in_the_standard_library(client, path):
    found = await definition(client, path, "use std.rules { leader }\nlet a = lea‸der([])")
    lines = Path(to_fs_path(found.uri) or "").read_text().splitlines()
    assert lines[found.range.start.line].startswith("fn leader(")


async def test_formatting(client, path):
    document, end = await edit(client, path, 'let  a="😀"‸')
    params = types.DocumentFormattingParams(document, types.FormattingOptions(8, False))
    [change] = await client.text_document_formatting_async(params)
    assert (change.new_text, change.range.end) == ('let a = "😀"\n', end)

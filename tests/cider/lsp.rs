//! `cider lsp`, through the real program over standard input and output.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use lsp_server::{Message, Notification, Request, ResponseError};
use reqwest::Url;
use serde_json::{Value, json};

use crate::clients::pytest;
use crate::project::Project;

/// Marks the cursor in a text, and is no part of it.
const CURSOR: char = '‸';
/// Its folder has characters that a URI must escape.
const MAIN: &str = "é tude [1]/main.cider";
const LIBRARY: &str = "é tude [1]/lib.cider";

/// Speaks plain JSON, so that the tests pin what is sent and not the server's own types.
struct Editor {
    project: Project,
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    capabilities: Value,
    /// The latest that were published, by URI.
    diagnostics: BTreeMap<String, Vec<Value>>,
    log: Vec<Value>,
    requests: i32,
}

impl Editor {
    fn start() -> Self {
        let project = Project::new().file(MAIN, "");
        let mut command = project.command(["lsp", "--stdio"]);
        command.env("TMPDIR", project.path("")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let mut editor = Self {
            project,
            input: server.stdin.take().unwrap(),
            output: BufReader::new(server.stdout.take().unwrap()),
            server,
            capabilities: Value::Null,
            diagnostics: BTreeMap::new(),
            log: Vec::new(),
            requests: 0,
        };
        let mut result = editor.request("initialize", json!({ "capabilities": {} })).unwrap();
        editor.capabilities = result["capabilities"].take();
        editor.notify("initialized", json!({}));
        editor
    }

    fn uri(&self, name: &str) -> String {
        let url = Url::from_file_path(self.project.path(name)).unwrap();
        url.as_str().replace('[', "%5B").replace(']', "%5D")
    }

    fn notify(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(&mut self.input).unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        self.requests += 1;
        let request = Request::new(self.requests.into(), method.into(), params);
        Message::from(request).write(&mut self.input).unwrap();
        loop {
            match Message::read(&mut self.output).unwrap().expect("the server has ended") {
                Message::Response(response) => {
                    assert_eq!(response.id, self.requests.into());
                    return response.response_result;
                }
                Message::Notification(Notification { method, params }) => {
                    if method == "textDocument/publishDiagnostics" {
                        let uri = params["uri"].as_str().unwrap().to_owned();
                        let published = params["diagnostics"].as_array().unwrap().clone();
                        self.diagnostics.insert(uri, published);
                    } else {
                        assert_eq!(method, "window/logMessage");
                        self.log.push(params);
                    }
                }
                Message::Request(request) => panic!("unexpected {request:?}"),
            }
        }
    }

    /// Opens a file, and gives the position of its cursor.
    fn open(&mut self, name: &str, text: &str) -> Value {
        let file = json!({
            "uri": self.uri(name), "languageId": "cider", "version": 1, "text": text.replace(CURSOR, ""),
        });
        self.notify("textDocument/didOpen", json!({ "textDocument": file }));
        let before = text.split(CURSOR).next().unwrap();
        let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
        json!({ "line": before.matches('\n').count(), "character": column })
    }

    fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        // The server works in order, so once it responds it has published all that came before.
        self.request("unknown", Value::Null).unwrap_err();
        self.diagnostics[&self.uri(name)].clone()
    }

    /// Opens `text`, and asks about the place of its cursor.
    fn ask(&mut self, feature: &str, text: &str) -> Value {
        let position = self.open(MAIN, text);
        self.ask_at(feature, position)
    }

    fn ask_at(&mut self, feature: &str, position: Value) -> Value {
        let params = json!({ "textDocument": { "uri": self.uri(MAIN) }, "position": position });
        self.request(&format!("textDocument/{feature}"), params).unwrap()
    }

    fn format(&mut self, text: &str) -> Value {
        self.open(MAIN, text);
        let options = json!({ "tabSize": 8, "insertSpaces": false });
        let params = json!({ "textDocument": { "uri": self.uri(MAIN) }, "options": options });
        self.request("textDocument/formatting", params).unwrap()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().unwrap();
    }
}

fn range(line: u32, start: u32, end: u32) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } })
}

fn item_named<'a>(items: &'a Value, label: &str) -> Option<&'a Value> {
    items.as_array().unwrap().iter().find(|item| item["label"] == label)
}

#[test]
fn the_server_states_what_it_offers_and_shuts_down() {
    let mut editor = Editor::start();
    let expected = json!({
        "textDocumentSync": { "openClose": true, "change": 1, "save": true },
        "completionProvider": { "triggerCharacters": ["."] },
        "hoverProvider": true,
        "definitionProvider": true,
        "documentFormattingProvider": true,
    });
    assert_eq!(editor.capabilities, expected);
    assert_eq!(editor.request("shutdown", Value::Null).unwrap(), Value::Null);
    editor.notify("exit", Value::Null);
    assert!(editor.server.wait().unwrap().success());
}

#[test]
fn diagnostics_count_utf16_units_and_follow_each_change() {
    let mut editor = Editor::start();
    let faulty = "# größe\r\nprompt p \"\"\"😀 é {{ task.answer }}\"\"\"\r\n";
    editor.open(MAIN, faulty);
    let [found] = &editor.diagnostics(MAIN)[..] else { panic!("{:?}", editor.diagnostics) };
    assert_eq!(found["code"], "gold-leak");
    assert_eq!(found["severity"], 1);
    assert_eq!(found["range"], range(1, 20, 31));

    let file = json!({ "uri": editor.uri(MAIN), "version": 2 });
    let changes = json!([{ "text": faulty }, { "text": r#"prompt p "{{ task.question }}""# }]);
    editor.notify(
        "textDocument/didChange",
        json!({ "textDocument": file, "contentChanges": changes }),
    );
    assert!(editor.diagnostics(MAIN).is_empty());
}

#[test]
fn closing_a_file_clears_its_diagnostics() {
    let mut editor = Editor::start();
    let position = editor.open(MAIN, "let a = ta‸ke(unknown, 1)");
    assert_eq!(editor.diagnostics(MAIN).len(), 1);
    editor.notify("textDocument/didClose", json!({ "textDocument": { "uri": editor.uri(MAIN) } }));
    assert!(editor.diagnostics(MAIN).is_empty());
    assert_eq!(editor.ask_at("hover", position), Value::Null);
}

#[test]
fn an_import_is_read_from_the_editor_or_else_from_the_disk() {
    let mut editor = Editor::start();
    editor.open(MAIN, r#"use "lib.cider" { size }"#);
    assert_eq!(editor.diagnostics(MAIN)[0]["code"], "unknown-import");

    editor.project.write(LIBRARY, "\nlet size = unknown");
    editor.notify("textDocument/didSave", json!({ "textDocument": { "uri": editor.uri(MAIN) } }));
    let message = editor.diagnostics(MAIN)[0]["message"].to_string();
    assert!(message.contains("lib.cider:2: "), "{message}");

    editor.open(LIBRARY, "let size = 3");
    assert!(editor.diagnostics(MAIN).is_empty());
}

#[test]
fn hover_shows_documentation_types_and_cost() {
    let mut editor = Editor::start();
    for (text, shown) in [
        ("## Größe 😀\nfn f(n = 1) = n\nlet a = [\"😀\", text(‸f())]", "Größe 😀"),
        ("let a = ta‸ke([1], 1)", "The first `n` elements"),
        ("fn f(m: Message) = m.u‸sd", "m.usd: Number?"),
        ("fn f(m: Message) {\n  let se‸en = m.saw\n  seen\n}", "seen: [Message]"),
        ("use std.cider { cider_ver‸ified }", "11 calls on 5 agents"),
        ("method m {\n  let n = repeat 2 carry‸ing 0 as n { n }\n}", "carrying"),
        (
            "method m {\n  let n = repeat 2 carrying [0] as state { sta‸te + [1] }\n}",
            "state: [Number]",
        ),
        ("method m {\n  let a = ask agents with p know‸ing { n: 1 }\n}", "knowing"),
        ("let attacked = debate thr‸ough lossy", "METHOD through"),
        ("exposure e { fie‸lds: [] }", "field_names"),
        ("exposure e { rew‸rite: [message] }", "rewritten message"),
    ] {
        let contents = &editor.ask("hover", text)["contents"];
        assert_eq!(contents["kind"], "markdown");
        assert!(contents["value"].as_str().unwrap().contains(shown), "{text}: {contents}");
    }
    assert_eq!(editor.ask("hover", r#"let a = ["😀😀", ‸text(1)]"#)["range"], range(0, 17, 21));
}

#[test]
fn a_position_past_the_end_means_the_end() {
    let mut editor = Editor::start();
    editor.open(MAIN, "let size = 1\nlet a = size\nlet b = a");
    let past_the_line = editor.ask_at("definition", json!({ "line": 1, "character": 999 }));
    assert_eq!(past_the_line["range"], range(0, 4, 8));
    let past_the_text = editor.ask_at("definition", json!({ "line": 999, "character": 0 }));
    assert_eq!(past_the_text["range"], range(1, 4, 5));
}

#[test]
fn definitions_are_found_in_the_file_its_imports_and_the_standard_library() {
    let mut editor = Editor::start();
    let local = editor.ask("definition", r#"fn f(a = "😀", größe = 1) = grö‸ße"#);
    assert_eq!(local, json!({ "uri": editor.uri(MAIN), "range": range(0, 15, 20) }));

    editor.project.write(LIBRARY, "let size = 3");
    let imported = editor.ask("definition", "use \"lib.cider\" { size }\nlet a = si‸ze");
    assert_eq!(imported, json!({ "uri": editor.uri(LIBRARY), "range": range(0, 4, 8) }));
    assert_eq!(editor.ask("definition", r#"use "li‸b.cider" { size }"#)["uri"], imported["uri"]);

    let standard = editor.ask("definition", "use std.rules { leader }\nlet a = lea‸der([])");
    let path = Url::parse(standard["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap();
    let line = standard["range"]["start"]["line"].as_u64().unwrap() as usize;
    let module = std::fs::read_to_string(path).unwrap();
    assert!(module.lines().nth(line).unwrap().starts_with("fn leader("));

    assert_eq!(editor.ask("definition", "let a = ta‸ke([1], 1)"), Value::Null);
}

#[test]
fn completion_works_in_unfinished_files() {
    let mut editor = Editor::start();
    for (text, offered, withheld) in [
        ("method m(größe = 2) {\n  let prior = [1]\n  decide g‸", "größe", "result"),
        ("prompt p \"\"\"😀 {{ task.‸", "question", "answer"),
        ("prompt p \"\"\"{% for m in se‸", "seen", "take"),
        ("metric m {\n  each: result.‸\n}", "correct", "rationale"),
        ("use std.‸", "rules", "take"),
        ("use std.rules { leader, ‸", "majority", "accuracy"),
        ("experiment e {\n  seeds: [1]\n  ‸", "claims", "seeds"),
        ("model m = ollama(\"x\", ‸", "url", "max_rounds"),
        ("let cfg = {alpha: 1}\ncfg.‸", "alpha", "answer"),
        ("method m {\n  let a = repeat 3 c‸", "carrying", "seen"),
        ("method m {\n  let a = repeat 3 carrying 0 as lake { l‸", "lake", "result"),
        ("method m {\n  let a = repeat 3 carrying 0 as lake { p‸", "pass", "reader"),
        ("method m {\n  let a = ask agents with p k‸", "knowing", "pass"),
        (
            "prompt p(a = 1, b = 2) \"\"\"?\"\"\"\nmethod m {\n  ask agents with p knowing { a: 1, ‸",
            "b",
            "a",
        ),
        ("exposure e {\n  fields: []\n  ‸", "rewrite", "fields"),
    ] {
        let items = editor.ask("completion", text);
        assert!(item_named(&items, offered).is_some(), "{text} lacks {offered}");
        assert!(item_named(&items, withheld).is_none(), "{text} has {withheld}");
    }
    assert_eq!(editor.ask("completion", "# a comment ‸"), json!([]));
}

#[test]
fn completion_adds_the_colon_of_a_label_and_the_import_of_a_standard_name() {
    let mut editor = Editor::start();
    let items = editor.ask("completion", "experiment e {\n  ‸");
    assert_eq!(item_named(&items, "seeds").unwrap()["insertText"], "seeds: ");

    let items = editor.ask("completion", "cider 2\nlet a = major‸");
    let import = json!({ "range": range(1, 0, 0), "newText": "use std.rules { majority }\n" });
    assert_eq!(item_named(&items, "majority").unwrap()["additionalTextEdits"], json!([import]));
}

#[test]
fn formatting_replaces_the_whole_text_if_it_parses_and_would_change() {
    let mut editor = Editor::start();
    let edit = json!({ "range": range(0, 0, 11), "newText": "let a = \"😀\"\n" });
    assert_eq!(editor.format(r#"let  a="😀""#), json!([edit]));
    assert_eq!(editor.format("let a = 1\n"), json!([]));
    assert_eq!(editor.format("let a = ("), Value::Null);
}

#[test]
fn malformed_messages_are_refused_and_the_server_goes_on() {
    const METHOD_NOT_FOUND: i32 = -32601;
    const INVALID_PARAMS: i32 = -32602;
    let mut editor = Editor::start();
    assert_eq!(
        editor.request("textDocument/rename", json!({})).unwrap_err().code,
        METHOD_NOT_FOUND
    );
    let file = json!({ "uri": editor.uri(MAIN) });
    for params in [
        Value::Null,
        json!({ "textDocument": file }),
        json!({ "textDocument": file, "position": { "line": -1, "character": "x" } }),
    ] {
        assert_eq!(editor.request("textDocument/hover", params).unwrap_err().code, INVALID_PARAMS);
    }
    editor.notify("textDocument/didOpen", json!({ "textDocument": 7 }));
    assert!(editor.ask("hover", "let a = ta‸ke([1], 1)").is_object());
    assert!(editor.log[0]["message"].to_string().contains("malformed notification"));
}

#[test]
#[ignore = "needs the Python clients"]
fn real_clients_can_use_the_server_and_the_grammar() {
    pytest("language_server", &[]);
    pytest("grammar", &[]);
}

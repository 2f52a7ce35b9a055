//! The language server. Answers from the open documents and the disk, and never calls a model.

mod completion;
mod cost;
mod navigation;
mod position;
mod workspace;

use std::error::Error;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use crate::diagnostic::{Diagnostic, Loader, Place};
use crate::language::compile::ENTRY;
use workspace::{Document, Workspace};

/// Serves one editor until it leaves. `disk` gives a fresh view of the files that are not open.
pub fn serve(disk: fn() -> Box<dyn Loader>) -> Result<(), Box<dyn Error>> {
    let (connection, threads) = Connection::stdio();
    connection.initialize(json!({
        "textDocumentSync": { "openClose": true, "change": 1, "save": true },
        "completionProvider": { "triggerCharacters": ["."] },
        "hoverProvider": true,
        "definitionProvider": true,
        "documentFormattingProvider": true,
    }))?;
    let mut workspace = Workspace::new(disk);
    for message in &connection.receiver {
        match message {
            Message::Request(request) if connection.handle_shutdown(&request)? => break,
            Message::Request(request) => {
                connection.sender.send(respond(&mut workspace, request).into())?;
            }
            Message::Notification(notification) => {
                for published in notice(&mut workspace, &notification) {
                    let method = "textDocument/publishDiagnostics".into();
                    connection.sender.send(Notification::new(method, published).into())?;
                }
            }
            Message::Response(_) => {}
        }
    }
    drop(connection);
    Ok(threads.join()?)
}

fn respond(workspace: &mut Workspace, Request { id, method, params }: Request) -> Response {
    let answer: fn(&mut Workspace, &Document, usize) -> Option<Value> = match &*method {
        "textDocument/completion" => |_, document, at| completion::complete(document, at),
        "textDocument/hover" => |_, document, at| navigation::hover(document, at),
        "textDocument/definition" => navigation::definition,
        "textDocument/formatting" => |_, document, _| format(document),
        _ => {
            let code = ErrorCode::MethodNotFound as i32;
            return Response::new_err(id, code, format!("`{method}` is not supported"));
        }
    };
    let document = params["textDocument"]["uri"].as_str().and_then(|uri| workspace.analyse(uri));
    let result = document.and_then(|document| {
        answer(workspace, &document, position::offset(document.text(), &params["position"]))
    });
    Response::new_ok(id, result)
}

/// Applies a change, and gives the diagnostics to publish.
fn notice(workspace: &mut Workspace, Notification { method, params }: &Notification) -> Vec<Value> {
    let Some(uri) = params["textDocument"]["uri"].as_str() else { return Vec::new() };
    let mut published = Vec::new();
    match &**method {
        "textDocument/didOpen" => workspace.set(uri, params["textDocument"]["text"].as_str()),
        "textDocument/didChange" => {
            let change = params["contentChanges"].as_array().and_then(|changes| changes.last());
            let Some(text) = change.and_then(|change| change["text"].as_str()) else {
                return published;
            };
            workspace.set(uri, Some(text));
        }
        "textDocument/didClose" => {
            workspace.set(uri, None);
            published.push(json!({ "uri": uri, "diagnostics": [] }));
        }
        "textDocument/didSave" => {}
        _ => return published,
    }
    // Any open document may import the one that changed.
    for uri in workspace.uris() {
        let Some(document) = workspace.analyse(&uri) else { continue };
        let diagnostics = document.diagnostics.iter().map(|it| publish(workspace, &document, it));
        published.push(json!({ "uri": uri, "diagnostics": diagnostics.collect::<Vec<_>>() }));
    }
    published
}

fn publish(workspace: &mut Workspace, document: &Document, diagnostic: &Diagnostic) -> Value {
    let sources = &document.program.sources;
    let located = sources.locate(diagnostic);
    let mut message = located.message;
    if !matches!(diagnostic.place, Place::Source(span) if span.file == ENTRY) {
        message = format!("{}:{}: {message}", located.file, located.line);
    }
    message.extend(located.help.map(|help| format!("\nhelp: {help}")));
    // A problem in another file is shown where this one leads to it, or else at the top.
    let mut spans = diagnostic.span().into_iter().chain(diagnostic.related.iter().map(|it| it.0));
    let span = spans.find(|span| span.file == ENTRY).unwrap_or_default();
    let related = diagnostic.related.iter().filter_map(|(span, label)| {
        Some(json!({ "location": workspace.location(document, *span)?, "message": label }))
    });
    json!({
        "range": position::range(document.text(), span.range()),
        "severity": if diagnostic.is_error() { 1 } else { 2 },
        "code": located.code,
        "source": "cider",
        "message": message,
        "relatedInformation": related.collect::<Vec<_>>(),
    })
}

fn format(document: &Document) -> Option<Value> {
    let text = document.text();
    let formatted = crate::language::syntax::format(ENTRY, text).ok()?;
    let edit = json!({ "range": position::range(text, 0..text.len()), "newText": formatted });
    Some(if formatted == text { json!([]) } else { json!([edit]) })
}

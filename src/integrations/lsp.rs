//! The language server. Answers from the open files and the disk, and never calls a model.

mod completion;
mod cost;
mod diagnostics;
mod navigation;
mod position;
mod workspace;

use std::error::Error;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, DidSaveTextDocument,
    LogMessage, Notification as NotificationType, PublishDiagnostics,
};
use lsp_types::request::{
    Completion, Formatting, GotoDefinition, HoverRequest, Request as RequestType,
};
use lsp_types::{
    CompletionOptions, HoverProviderCapability, LogMessageParams, MessageType, OneOf,
    PublishDiagnosticsParams, ServerCapabilities, TextDocumentSyncKind, TextDocumentSyncOptions,
    TextEdit,
};

use crate::diagnostic::Loader;
use crate::language::compile::ENTRY;
use crate::language::syntax;
use workspace::{CheckedFile, Workspace};

/// Serves one editor until it leaves. `disk` gives a fresh view of the files that are not open.
pub fn serve(disk: fn() -> Box<dyn Loader>) -> Result<(), Box<dyn Error>> {
    let (connection, threads) = Connection::stdio();
    connection.initialize(serde_json::to_value(capabilities())?)?;
    let mut workspace = Workspace::new(disk);
    for message in &connection.receiver {
        match message {
            Message::Request(request) => {
                if connection.handle_shutdown(&request)? {
                    break;
                }
                connection.sender.send(respond(&mut workspace, request).into())?;
            }
            Message::Notification(received) => {
                // A notification has no response in which to report an error.
                let outgoing = apply(&mut workspace, received).unwrap_or_else(|error| {
                    let message = format!("ignored a malformed notification: {error}");
                    let warning = LogMessageParams { typ: MessageType::WARNING, message };
                    vec![notification::<LogMessage>(warning)]
                });
                for notification in outgoing {
                    connection.sender.send(notification.into())?;
                }
            }
            Message::Response(_) => {}
        }
    }
    drop(connection);
    Ok(threads.join()?)
}

fn capabilities() -> ServerCapabilities {
    let synchronization = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::FULL),
        save: Some(true.into()),
        ..TextDocumentSyncOptions::default()
    };
    let completion = CompletionOptions {
        trigger_characters: Some(vec![".".into()]),
        ..CompletionOptions::default()
    };
    ServerCapabilities {
        text_document_sync: Some(synchronization.into()),
        completion_provider: Some(completion),
        hover_provider: Some(HoverProviderCapability::Simple(true)),
        definition_provider: Some(OneOf::Left(true)),
        document_formatting_provider: Some(OneOf::Left(true)),
        ..ServerCapabilities::default()
    }
}

/// The result is null for a file that is not open.
fn respond(workspace: &mut Workspace, request: Request) -> Response {
    match request.method.as_str() {
        Completion::METHOD => handle::<Completion>(request, |params| {
            let (file, cursor) = workspace.check_at(&params.text_document_position)?;
            Some(completion::complete(&file, cursor).into())
        }),
        HoverRequest::METHOD => handle::<HoverRequest>(request, |params| {
            let (file, cursor) = workspace.check_at(&params.text_document_position_params)?;
            navigation::hover(&file, cursor)
        }),
        GotoDefinition::METHOD => handle::<GotoDefinition>(request, |params| {
            let (file, cursor) = workspace.check_at(&params.text_document_position_params)?;
            Some(navigation::definition(workspace, &file, cursor)?.into())
        }),
        Formatting::METHOD => handle::<Formatting>(request, |params| {
            formatting_edits(&workspace.check(&params.text_document.uri)?)
        }),
        method => {
            let message = format!("`{method}` is not supported");
            Response::new_err(request.id, ErrorCode::MethodNotFound as i32, message)
        }
    }
}

/// Parses the parameters of a request of type `R`, and responds with what `handler` gives.
fn handle<R: RequestType>(
    request: Request,
    handler: impl FnOnce(R::Params) -> R::Result,
) -> Response {
    match serde_json::from_value(request.params) {
        Ok(params) => Response::new_ok(request.id, handler(params)),
        Err(error) => {
            let message = format!("the parameters of `{}` are malformed: {error}", R::METHOD);
            Response::new_err(request.id, ErrorCode::InvalidParams as i32, message)
        }
    }
}

/// Applies a change to the open files, and gives the notifications to send in return.
fn apply(
    workspace: &mut Workspace,
    received: Notification,
) -> serde_json::Result<Vec<Notification>> {
    let mut outgoing = Vec::new();
    match received.method.as_str() {
        DidOpenTextDocument::METHOD => {
            let opened = params::<DidOpenTextDocument>(received)?.text_document;
            workspace.set_text(opened.uri, &opened.text);
        }
        DidChangeTextDocument::METHOD => {
            let changed = params::<DidChangeTextDocument>(received)?;
            // Each change holds the whole text, as the capabilities ask.
            let Some(change) = changed.content_changes.last() else { return Ok(outgoing) };
            workspace.set_text(changed.text_document.uri, &change.text);
        }
        DidCloseTextDocument::METHOD => {
            let uri = params::<DidCloseTextDocument>(received)?.text_document.uri;
            workspace.close(&uri);
            let cleared = PublishDiagnosticsParams::new(uri, Vec::new(), None);
            outgoing.push(notification::<PublishDiagnostics>(cleared));
        }
        DidSaveTextDocument::METHOD => {}
        _ => return Ok(outgoing),
    }
    // Any open file may import the one that changed.
    for uri in workspace.open_uris() {
        let Some(file) = workspace.check(&uri) else { continue };
        let published = PublishDiagnosticsParams::new(uri, diagnostics::of(workspace, &file), None);
        outgoing.push(notification::<PublishDiagnostics>(published));
    }
    Ok(outgoing)
}

fn params<N: NotificationType>(received: Notification) -> serde_json::Result<N::Params> {
    serde_json::from_value(received.params)
}

fn notification<N: NotificationType>(params: N::Params) -> Notification {
    Notification::new(N::METHOD.into(), params)
}

/// `None` if the file does not parse.
fn formatting_edits(file: &CheckedFile) -> Option<Vec<TextEdit>> {
    let text = file.text();
    let formatted = syntax::format(ENTRY, text).ok()?;
    if formatted == text {
        return Some(Vec::new());
    }
    Some(vec![TextEdit::new(position::range(text, 0..text.len()), formatted)])
}

//! The broker against mock servers on loopback.

mod batches;
mod calls;
mod keys;
mod timing;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::{Allowance, Broker, Budget, CallError, Keys, Settings};
use crate::language::value::{Endpoint, Provider};
use crate::models::provider::tests::endpoint;
use crate::models::store::{Cache, Ledger};

const KEY: &str = "sk-test/0123456789";

#[derive(Clone)]
struct Received {
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
}

struct Mock {
    url: String,
    received: Arc<Mutex<Vec<Received>>>,
    server: JoinHandle<()>,
}

impl Mock {
    /// `respond` is also told how many requests with the same body came before.
    async fn start(respond: impl Fn(&Received, usize) -> Response + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let received = Arc::new(Mutex::new(Vec::<Received>::new()));
        let state = Arc::new((respond, Arc::clone(&received)));
        let handler = move |method, uri, headers, body| async move {
            let (respond, received) = &*state;
            let request = Received { method, uri, headers, body };
            let repeats = received.lock().iter().filter(|other| other.body == request.body).count();
            received.lock().push(request.clone());
            respond(&request, repeats)
        };
        let app = axum::Router::new().fallback(handler);
        let server = tokio::spawn(async { axum::serve(listener, app).await.unwrap() });
        Self { url, received, server }
    }

    async fn answering() -> Self {
        Self::start(|_, _| respond(200, answer("B"))).await
    }

    fn endpoint(&self, provider: Provider) -> Endpoint {
        endpoint(provider, Some(&self.url))
    }

    fn posts_to(&self, route: &str) -> usize {
        let is_match = |request: &&Received| {
            request.method == Method::POST && request.uri.path().ends_with(route)
        };
        self.received.lock().iter().filter(is_match).count()
    }

    fn posts(&self) -> usize {
        self.posts_to("")
    }
}

fn respond(status: u16, body: impl ToString) -> Response {
    (StatusCode::from_u16(status).unwrap(), body.to_string()).into_response()
}

/// A reply of 10 + 5 tokens, in the shapes of all five providers at once.
fn answer(text: &str) -> Value {
    json!({
        "choices": [{"message": {"content": text}, "finish_reason": "stop"}],
        "content": [{"type": "text", "text": text}], "stop_reason": "end_turn",
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "input_tokens": 10, "output_tokens": 5},
        "message": {"content": text}, "done_reason": "stop", "prompt_eval_count": 10, "eval_count": 5,
        "candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5},
    })
}

fn settings(directory: &Path) -> Settings {
    let names = ["OPENAI_API_KEY", "OPENROUTER_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"];
    let environment = names.into_iter().map(|name| (name.into(), KEY.into()));
    Settings {
        cache: Some(Cache::open(directory).unwrap()),
        ledger: Ledger::open(directory).unwrap(),
        budget: Budget::default(),
        concurrency: None,
        offline: false,
        keys: Keys::new(environment, &directory.join(".env")),
        trusted_hosts: Vec::new(),
    }
}

fn fatal_text<T: std::fmt::Debug>(result: Result<T, CallError>) -> String {
    match result {
        Err(CallError::Fatal { message, help }) => format!("{message}\n{help}"),
        other => panic!("expected a fatal error, found {other:?}"),
    }
}

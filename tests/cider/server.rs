//! A stand-in for model servers, on loopback in this process.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::IntoResponse;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::project::{Project, interrupt, wait_until};

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
    /// How many requests came before it.
    pub number: usize,
    /// How many of those were the same.
    pub repeats: usize,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn hash(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.body.hash(&mut hasher);
        hasher.finish()
    }

    /// A choice that depends only on the request, with a rationale that names the request.
    pub fn answer(&self) -> Response {
        let (answer, hash) = (["A", "B", "C"][self.hash() as usize % 3], self.hash());
        let rationale = format!("Because of MK{hash:016x}.");
        reply(&json!({ "answer": answer, "confidence": 0.8, "rationale": rationale }).to_string())
    }
}

/// `None` keeps the request waiting for ever.
pub type Response = Option<(u16, String)>;

/// A reply of 10 + 5 tokens, in the shapes of all five providers at once.
pub fn reply(text: &str) -> Response {
    let body = json!({
        "choices": [{"message": {"content": text}, "finish_reason": "stop"}],
        "content": [{"type": "text", "text": text}], "stop_reason": "end_turn",
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "input_tokens": 10, "output_tokens": 5},
        "message": {"content": text}, "done_reason": "stop", "prompt_eval_count": 10, "eval_count": 5,
        "candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5},
    });
    Some((200, body.to_string()))
}

pub fn refusal(status: u16, message: &str) -> Response {
    Some((status, json!({ "error": { "message": message } }).to_string()))
}

/// The routes at which a self-hosted server says what it serves. They are not among its requests.
const DESCRIBING_ROUTES: [&str; 4] = ["/models", "/api/tags", "/props", "/lora-adapters"];

type Descriptions = Arc<Mutex<HashMap<&'static str, Value>>>;

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    descriptions: Descriptions,
    _runtime: Runtime,
}

impl Server {
    pub fn start(respond: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let respond = Arc::new(respond);
        Self::start_async(move |request| {
            let respond = respond.clone();
            async move {
                // Uneven delays, so that replies overtake each other.
                tokio::time::sleep(Duration::from_millis(request.hash() % 4)).await;
                let Some((status, body)) = respond(&request) else {
                    return std::future::pending().await;
                };
                (StatusCode::from_u16(status).unwrap(), [("retry-after", "0")], body)
                    .into_response()
            }
        })
    }

    /// For a server that chooses its own headers and timing.
    pub fn start_async<F: Future<Output = axum::response::Response> + Send + 'static>(
        respond: impl Fn(Request) -> F + Send + Sync + 'static,
    ) -> Self {
        let (runtime, requests) = (Runtime::new().unwrap(), Arc::<Mutex<Vec<Request>>>::default());
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (respond, log) = (Arc::new(respond), requests.clone());
        let descriptions = Descriptions::default();
        let described = descriptions.clone();
        let handler = move |uri: Uri, headers, body: axum::body::Bytes| async move {
            if let Some(route) =
                DESCRIBING_ROUTES.iter().find(|route| uri.path().ends_with(**route))
            {
                return match described.lock().unwrap().get(route) {
                    Some(description) => description.to_string().into_response(),
                    None => StatusCode::NOT_FOUND.into_response(),
                };
            }
            let body = String::from_utf8_lossy(&body).into_owned();
            let request = {
                let (mut log, path) = (log.lock().unwrap(), uri.to_string());
                let repeats = log.iter().filter(|it| it.body == body && it.path == path).count();
                let request = Request { path, headers, body, number: log.len(), repeats };
                log.push(request.clone());
                request
            };
            respond(request).await
        };
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, requests, descriptions, _runtime: runtime }
    }

    /// Sets what it says at one of [`DESCRIBING_ROUTES`].
    pub fn describe(&self, route: &'static str, description: Value) {
        self.descriptions.lock().unwrap().insert(route, description);
    }

    pub fn answering() -> Self {
        Self::start(Request::answer)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    #[track_caller]
    pub fn wait_for(&self, requests: usize) {
        wait_until(|| self.count() >= requests);
    }

    /// Runs `command` until so many requests have come in all, and ends it with Ctrl-C.
    pub fn interrupt_at(&self, requests: usize, mut command: Command) {
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        self.wait_for(requests);
        assert_eq!(interrupt(&mut child), Some(130));
    }
}

/// Questions `q0`, `q1` and so on, with three choices of which the first is right.
pub fn tasks(count: usize) -> String {
    let task = |n| {
        let question = format!("Question number {n}?");
        json!({ "id": format!("q{n}"), "question": question, "choices": ["x", "y", "z"], "answer": "A" })
    };
    (0..count).map(|n| task(n).to_string() + "\n").collect()
}

/// A vote and a debate of three agents on `tasks.jsonl`: six calls for each task, once shared.
pub fn debate(model: &str, more_fields: &str) -> String {
    format!(
        r#"use std.baselines {{ majority_vote }}
use std.prompts {{ answer, revise }}
use std.rules {{ majority }}
model llm = {model}
dataset questions = load("tasks.jsonl")
agents panel {{ solver[3] {{ model: llm }} }}
method debate {{
  let prior = ask agents with answer
  decide majority(ask agents with revise seeing prior)
}}
experiment main {{
  data: questions
  agents: panel
  methods: [majority_vote, debate]
  {more_fields}
}}
"#
    )
}

/// A project whose `a.cider` is [`debate`] on `count` tasks. `URL` in `model` is the server's.
pub fn project(server: &Server, model: &str, count: usize, more_fields: &str) -> Project {
    let source = debate(&model.replace("URL", &server.url), more_fields);
    let keys = ["OPENROUTER_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"];
    let project = keys.iter().fold(Project::new(), |project, name| project.env(name, "k"));
    project.file("a.cider", source).file("tasks.jsonl", tasks(count))
}

/// A 200 with this body.
pub fn ok(body: Value) -> Response {
    Some((200, body.to_string()))
}

//! Offers each method as a model, over OpenAI's chat API. A request's text only ever becomes a
//! task's question, and no request can spend or hold more than its share.

mod answer_line;
mod chat;
mod error;
mod gate;
mod instruction;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Json, Response};
use axum::routing::{get, post};
use serde_json::{Value, json};

use error::HttpError;
pub use gate::Gate;

use crate::run::Responder;

struct ChatService {
    responder: Responder,
    gate: Gate,
}

type SharedService = State<Arc<ChatService>>;

pub fn router(responder: Responder, gate: Gate) -> Router {
    let service = Arc::new(ChatService { responder, gate });
    let routes = Router::new()
        .route("/models", get(models))
        .route("/models/{name}", get(model))
        .route("/chat/completions", post(complete));
    let unknown = || async {
        let message = "this server has `GET /v1/models` and `POST /v1/chat/completions`";
        HttpError::new(StatusCode::NOT_FOUND, "unknown_url", message)
    };
    // Clients differ on whether `/v1` belongs to the base URL.
    let routes = routes.clone().nest("/v1", routes).fallback(unknown).with_state(service.clone());
    // The inner router must see the path only once the token is taken from it.
    Router::new().fallback_service(routes).layer(from_fn_with_state(service, guard))
}

async fn guard(State(service): SharedService, mut request: Request, next: Next) -> Response {
    match service.gate.admit(&mut request) {
        Ok(()) => next.run(request).await,
        Err(rejection) => rejection.into_response(),
    }
}

fn describe(method: &str) -> Value {
    json!({ "id": method, "object": "model", "created": 0, "owned_by": "cider" })
}

async fn models(State(service): SharedService) -> Json<Value> {
    let models: Vec<_> = service.responder.methods().map(describe).collect();
    Json(json!({ "object": "list", "data": models }))
}

async fn model(
    State(service): SharedService,
    Path(name): Path<String>,
) -> Result<Json<Value>, HttpError> {
    service.responder.find(&name)?;
    Ok(Json(describe(&name)))
}

async fn complete(State(service): SharedService, request: Request) -> Result<Response, HttpError> {
    let _queue_place = service.gate.enqueue()?;
    let chat = chat::ChatRequest::read(&service.gate.read(request.into_body()).await?)?;
    let method = service.responder.find(&chat.model)?;
    let (query, answer_line) = chat.query()?;
    let _turn = service.gate.turn().await;
    let completion = service.responder.complete(method, query).await?;
    let content = match (&completion.answer, answer_line) {
        (Some(answer), Some(line)) => line.filled_with(answer),
        (None, _) => {
            completion.outcome.as_ref().map_or(completion.text().into(), ToString::to_string)
        }
        _ => completion.text().into(),
    };
    Ok(chat.respond(&content, &completion))
}

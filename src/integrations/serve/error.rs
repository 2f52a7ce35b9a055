//! Errors, in the shape that OpenAI's clients read.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Json, Response};
use serde_json::json;

use crate::run::CompletionError;

pub struct HttpError {
    status: StatusCode,
    code: &'static str,
    message: String,
}

impl HttpError {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }
}

impl From<CompletionError> for HttpError {
    fn from(refusal: CompletionError) -> Self {
        let (status, code) = match refusal {
            CompletionError::UnknownMethod(_) => (StatusCode::NOT_FOUND, "model_not_found"),
            CompletionError::Budget(_) => (StatusCode::PAYMENT_REQUIRED, "budget_exceeded"),
            CompletionError::Upstream(_) => (StatusCode::BAD_GATEWAY, "upstream_error"),
            CompletionError::Fault(_) => (StatusCode::INTERNAL_SERVER_ERROR, "method_failed"),
        };
        Self::new(status, code, refusal.to_string())
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let Self { status, code, message } = self;
        let kind = if status.is_server_error() { "server_error" } else { "invalid_request_error" };
        let body =
            json!({ "error": { "message": message, "type": kind, "param": null, "code": code } });
        // Calls were already retried here; a client's retry would pay for the others again.
        let retry = match status {
            StatusCode::TOO_MANY_REQUESTS => ("retry-after", "1"),
            _ => ("x-should-retry", "false"),
        };
        (status, [retry], Json(body)).into_response()
    }
}

//! Limits who may send requests, how many at once, and how large they may be.

use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::error::HttpError;
use crate::integrations::Token;
use crate::integrations::guard::is_local;

const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Gate {
    token: Token,
    /// Whether it also refuses whatever is not from and to this machine.
    is_local_only: bool,
    max_body: usize,
    /// A permit for each request that is running or waiting.
    queue: Semaphore,
    /// A permit for each request that is running.
    running: Semaphore,
}

impl Gate {
    pub fn new(
        token: Token,
        is_local_only: bool,
        max_body: usize,
        at_once: usize,
        waiting: usize,
    ) -> Self {
        let permits = |count: usize| Semaphore::new(count.min(Semaphore::MAX_PERMITS));
        let queue = permits(at_once.saturating_add(waiting));
        let running = permits(at_once);
        Self { token, is_local_only, max_body, queue, running }
    }

    /// The token is either the API key or the start of the path, from which it is then removed.
    pub(super) fn admit(&self, request: &mut Request) -> Result<(), HttpError> {
        if self.is_local_only && !is_local(request.headers()) {
            let message = "this server answers only requests from and to this machine";
            return Err(HttpError::new(StatusCode::FORBIDDEN, "foreign_origin", message));
        }
        let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        let is_api_key =
            header.and_then(|value| value.split_once(' ')).is_some_and(|(scheme, key)| {
                scheme.eq_ignore_ascii_case("bearer") && self.token.is(key.trim())
            });
        if self.token.take_from_path(request) || is_api_key {
            return Ok(());
        }
        let message =
            "use the whole URL that `cider serve` printed, or send its token as the API key";
        Err(HttpError::new(StatusCode::UNAUTHORIZED, "invalid_api_key", message))
    }

    /// A place among the requests that are running or waiting.
    pub(super) fn enqueue(&self) -> Result<SemaphorePermit<'_>, HttpError> {
        let message = "too many requests are waiting; try again shortly";
        let full =
            |_| HttpError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limit_exceeded", message);
        self.queue.try_acquire().map_err(full)
    }

    pub(super) async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        self.running.acquire().await.ok()
    }

    pub(super) async fn read(&self, body: Body) -> Result<Bytes, HttpError> {
        let slow =
            |_| HttpError::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the body came too slowly");
        let read = tokio::time::timeout(BODY_TIMEOUT, to_bytes(body, self.max_body)).await;
        read.map_err(slow)?.map_err(|_| {
            let message = format!("a request may have at most {} bytes", self.max_body);
            HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message)
        })
    }
}

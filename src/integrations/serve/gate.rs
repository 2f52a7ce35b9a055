//! Limits who may send requests, how many at once, and how large they may be.

use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::error::HttpError;
use crate::integrations::guard::is_local;
use crate::stats::Key;

const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Gate {
    /// The token's digest. Comparing digests keeps the time that it takes from revealing the token.
    token: Option<[u8; 32]>,
    max_body: usize,
    /// A permit for each request that is running or waiting.
    queue: Semaphore,
    /// A permit for each request that is running.
    running: Semaphore,
}

fn digest(token: &str) -> [u8; 32] {
    Key::new("token").text(token).digest()
}

impl Gate {
    pub fn new(token: Option<&str>, max_body: usize, at_once: usize, waiting: usize) -> Self {
        let permits = |count: usize| Semaphore::new(count.min(Semaphore::MAX_PERMITS));
        let queue = permits(at_once.saturating_add(waiting));
        let running = permits(at_once);
        Self { token: token.map(digest), max_body, queue, running }
    }

    pub(super) fn admit(&self, headers: &HeaderMap) -> Result<(), HttpError> {
        let header =
            |name: HeaderName| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        if let Some(token) = self.token {
            let offered = header(AUTHORIZATION).and_then(|value| value.split_once(' '));
            let offered = offered.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
            if offered.is_some_and(|(_, offered)| digest(offered.trim()) == token) {
                return Ok(());
            }
            let message = "send this server's token as `Authorization: Bearer TOKEN`";
            return Err(HttpError::new(StatusCode::UNAUTHORIZED, "invalid_api_key", message));
        }
        if is_local(headers) {
            return Ok(());
        }
        let message = "without a token, this server answers only requests from and to this machine";
        Err(HttpError::new(StatusCode::FORBIDDEN, "foreign_origin", message))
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

//! Who may ask, how many at once, and how much they may send.

use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::rejection::Rejection;
use crate::integrations::is_local;
use crate::stats::Key;

const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Gate {
    /// Digests are compared, so the time that it takes says nothing of the token.
    token: Option<[u8; 32]>,
    max_body: usize,
    places: Semaphore,
    turns: Semaphore,
}

fn digest(token: &str) -> [u8; 32] {
    Key::new("token").text(token).digest()
}

impl Gate {
    pub fn new(token: Option<&str>, max_body: usize, at_once: usize, waiting: usize) -> Self {
        let permits = |count: usize| Semaphore::new(count.min(Semaphore::MAX_PERMITS));
        let (places, turns) = (permits(at_once.saturating_add(waiting)), permits(at_once));
        Self { token: token.map(digest), max_body, places, turns }
    }

    pub(super) fn admit(&self, headers: &HeaderMap) -> Result<(), Rejection> {
        let header = |name: HeaderName| headers.get(name).map(|it| it.to_str().unwrap_or_default());
        if let Some(token) = self.token {
            let offered = header(AUTHORIZATION).and_then(|value| value.split_once(' '));
            let offered = offered.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
            let message = "send this server's token as `Authorization: Bearer TOKEN`";
            return (offered.map(|(_, offered)| digest(offered.trim())) == Some(token))
                .then_some(())
                .ok_or(Rejection::new(StatusCode::UNAUTHORIZED, "invalid_api_key", message));
        }
        let message = "without a token, this server answers only requests from and to this machine";
        is_local(headers).then_some(()).ok_or(Rejection::new(
            StatusCode::FORBIDDEN,
            "foreign_origin",
            message,
        ))
    }

    /// A place among the requests that are running or waiting.
    pub(super) fn enqueue(&self) -> Result<SemaphorePermit<'_>, Rejection> {
        let message = "too many requests are waiting; try again shortly";
        let full =
            |_| Rejection::new(StatusCode::TOO_MANY_REQUESTS, "rate_limit_exceeded", message);
        self.places.try_acquire().map_err(full)
    }

    pub(super) async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        self.turns.acquire().await.ok()
    }

    pub(super) async fn read(&self, body: Body) -> Result<Bytes, Rejection> {
        let slow =
            |_| Rejection::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the body came too slowly");
        let read = tokio::time::timeout(BODY_TIMEOUT, to_bytes(body, self.max_body)).await;
        read.map_err(slow)?.map_err(|_| {
            let message = format!("a request may have at most {} bytes", self.max_body);
            Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message)
        })
    }
}

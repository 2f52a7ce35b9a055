//! Protects a server on loopback from web pages, which can reach it through the user's browser.

use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderName};
use reqwest::Url;

use crate::models::broker::is_loopback;
use crate::report::view::{RunCatalog, viewer_router};

/// Whether a request is both from and to this machine.
pub fn is_local(headers: &HeaderMap) -> bool {
    let header = |name: HeaderName| headers.get(name).map(|value| value.to_str().unwrap_or(""));
    let addresses =
        [header(HOST).map(|host| format!("http://{host}")), header(ORIGIN).map(String::from)];
    addresses.iter().flatten().all(|address| Url::parse(address).is_ok_and(|url| is_loopback(&url)))
}

/// The viewer, answering only what is local.
pub fn guarded_viewer(catalog: RunCatalog) -> axum::Router {
    let guard = async |request: axum::extract::Request, next: axum::middleware::Next| {
        if is_local(request.headers()) {
            return Ok(next.run(request).await);
        }
        Err((
            axum::http::StatusCode::FORBIDDEN,
            "the viewer answers only requests from and to this machine",
        ))
    };
    viewer_router(catalog).layer(axum::middleware::from_fn(guard))
}

//! Protects a server on loopback from web pages, which can reach it through the user's browser.

use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderName};
use reqwest::Url;

use crate::models::broker::is_loopback;

/// Whether a request is both from and to this machine.
pub fn is_local(headers: &HeaderMap) -> bool {
    let header = |name: HeaderName| headers.get(name).map(|value| value.to_str().unwrap_or(""));
    let addresses =
        [header(HOST).map(|host| format!("http://{host}")), header(ORIGIN).map(String::from)];
    addresses.iter().flatten().all(|address| Url::parse(address).is_ok_and(|url| is_loopback(&url)))
}

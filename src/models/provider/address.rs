//! Where each provider lives, and which variables hold its key.

use std::net::IpAddr;

use reqwest::Url;

use super::dialect;
use crate::language::value::Endpoint;

/// The server that a provider runs itself, as opposed to a gateway or a compatible service.
pub struct OfficialServer {
    pub name: &'static str,
    pub origin: &'static str,
    pub path: &'static str,
    pub key_variables: &'static [&'static str],
    /// `authorization` carries the key as a bearer token, and any other header as it is.
    pub key_header: &'static str,
}

impl OfficialServer {
    pub fn serves(&self, url: &str) -> bool {
        url.strip_prefix(self.origin).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

/// The URL under which a provider's routes lie. A bare host gets the provider's usual path.
pub fn base_url(endpoint: &Endpoint) -> String {
    with_usual_path(endpoint, endpoint.url.as_deref())
}

/// What stands for the base URL in the cache's keys. An `id` is spelled as a URL would be, so the
/// address that a server had before it moved can be its `id`.
pub fn keyed_url(endpoint: &Endpoint) -> String {
    with_usual_path(endpoint, endpoint.id.as_deref().or(endpoint.url.as_deref()))
}

fn with_usual_path(endpoint: &Endpoint, url: Option<&str>) -> String {
    let official_server = dialect(endpoint.provider).official_server();
    let url = join_url(url.unwrap_or(official_server.origin).trim(), "");
    let has_path = url.split_once("://").is_some_and(|(_, rest)| rest.contains('/'));
    if has_path { url } else { join_url(&url, official_server.path) }
}

/// Extends the path, and keeps a query such as `?api-version=1` at the end.
pub fn join_url(base: &str, route: &str) -> String {
    let (path, query) = base.split_at(base.find('?').unwrap_or(base.len()));
    let query = if route.contains('?') { query.replacen('?', "&", 1) } else { query.into() };
    format!("{}{route}{query}", path.trim_end_matches('/'))
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

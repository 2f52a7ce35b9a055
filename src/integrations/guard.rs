//! Protects a server on loopback: from other accounts on the machine by a token, and from web pages,
//! which can reach it through the user's browser, by where a request comes from.

use axum::Router;
use axum::extract::Request;
use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Redirect};
use reqwest::Url;

use super::token::Token;
use crate::models::provider::is_loopback;
use crate::report::view::{RunCatalog, viewer_router};

/// Whether a request is both from and to this machine.
pub fn is_local(headers: &HeaderMap) -> bool {
    let header = |name: HeaderName| headers.get(name).map(|value| value.to_str().unwrap_or(""));
    let addresses =
        [header(HOST).map(|host| format!("http://{host}")), header(ORIGIN).map(String::from)];
    addresses.iter().flatten().all(|address| Url::parse(address).is_ok_and(|url| is_loopback(&url)))
}

/// The viewer under `/TOKEN/`, answering only what is local.
pub fn guarded_viewer(catalog: RunCatalog, token: Token) -> Router {
    let guard = move |mut request: Request, next: Next| {
        let token = token.clone();
        async move {
            if !is_local(request.headers()) {
                let refusal = "the viewer answers only requests from and to this machine";
                return (StatusCode::FORBIDDEN, refusal).into_response();
            }
            let path = request.uri().path().to_owned();
            if !token.take_from_path(&mut request) {
                let refusal = "open the whole address that `cider view` printed, with its token";
                return (StatusCode::UNAUTHORIZED, refusal).into_response();
            }
            // The page's links are relative, so its own address must end in a slash.
            if path.matches('/').count() == 1 {
                return Redirect::temporary(&format!("{path}/")).into_response();
            }
            next.run(request).await
        }
    };
    // The inner router must see the path only once the token is taken from it.
    Router::new().fallback_service(viewer_router(catalog)).layer(from_fn(guard))
}

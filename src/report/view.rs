//! Shows runs in a browser. It only reads, calls no model, and answers only this machine.

mod filter;
mod listing;
mod menus;
mod run;
mod run_catalog;
mod search;
mod snapshot;

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::middleware::{Next, from_fn};
use axum::response::{Html, IntoResponse, Json, Response};
use axum::routing::{MethodRouter, get};
use reqwest::Url;

pub use run_catalog::{RunCatalog, Trust};

use super::document::Page;
use crate::diagnostic::Error;
use crate::integrations::is_local;

/// A report may come from a stranger's bundle, so it is kept from this server and from any other.
const REPORT_POLICY: &str = "sandbox allow-scripts allow-downloads; default-src 'none'; \
    img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'; frame-ancestors 'none'";

/// The parameters of a request. One that is empty is absent.
struct Query(HashMap<String, String>);

impl Query {
    fn of(uri: &Uri) -> Self {
        let url = Url::parse(&format!("http://localhost/?{}", uri.query().unwrap_or("")));
        let pairs = url.iter().flat_map(|url| url.query_pairs().into_owned());
        Self(pairs.filter(|(_, value)| !value.is_empty()).collect())
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn require(&self, name: &str) -> Result<&str, Error> {
        self.get(name).ok_or_else(|| Error::wrong(format!("this link lacks its `{name}`")))
    }
}

pub fn router(catalog: RunCatalog) -> Router {
    let page = Page {
        title: "cider",
        style: include_str!("view/page/viewer.css"),
        modules: &[include_str!("view/page/runs.js"), include_str!("view/page/viewer.js")],
        is_served: true,
        body: "<noscript>The viewer needs JavaScript.</noscript>\n",
    };
    Router::new()
        .route("/", get(Html(page.html())))
        .route("/api/runs", answer(|catalog, _| Ok(Json(catalog.runs()))))
        .route("/api/results", answer(results))
        .route("/api/result", answer(result))
        .route("/api/alike", answer(alike))
        .route("/report", answer(report))
        .layer(from_fn(guard))
        .with_state(Arc::new(catalog))
}

fn results(catalog: &RunCatalog, query: &Query) -> Result<Json<filter::Found>, Error> {
    catalog.open(query.require("run")?)?.results(query).map(Json)
}

fn result(catalog: &RunCatalog, query: &Query) -> Result<Response, Error> {
    let transcript = catalog.open(query.require("run")?)?.transcript(query.require("result")?)?;
    Ok(Json(transcript).into_response())
}

fn alike(catalog: &RunCatalog, query: &Query) -> Result<Response, Error> {
    Ok(Json(catalog.open(query.require("run")?)?.on_task(query)?).into_response())
}

fn report(catalog: &RunCatalog, query: &Query) -> Result<Response, Error> {
    let page = catalog.open(query.require("run")?)?.report()?;
    Ok(([(CONTENT_SECURITY_POLICY, REPORT_POLICY)], Html(page)).into_response())
}

/// Does the work on a thread that may wait for the disk.
fn answer<T: IntoResponse + 'static>(
    work: fn(&RunCatalog, &Query) -> Result<T, Error>,
) -> MethodRouter<Arc<RunCatalog>> {
    get(move |State(catalog): State<Arc<RunCatalog>>, uri: Uri| async move {
        let done = tokio::task::spawn_blocking(move || match work(&catalog, &Query::of(&uri)) {
            Ok(found) => found.into_response(),
            Err(failure) => (StatusCode::NOT_FOUND, failure.to_string()).into_response(),
        });
        let broken =
            |error| (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}")).into_response();
        done.await.unwrap_or_else(broken)
    })
}

async fn guard(request: Request, next: Next) -> Response {
    if !is_local(request.headers()) {
        let message = "the viewer answers only requests from and to this machine";
        return (StatusCode::FORBIDDEN, message).into_response();
    }
    let mut response = next.run(request).await;
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, "frame-ancestors 'none'"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

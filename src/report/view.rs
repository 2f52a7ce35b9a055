//! Shows runs in a browser. It only reads, and calls no model.

mod filter;
mod menus;
mod progress;
mod run;
mod run_catalog;
mod search;
mod snapshot;

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::middleware::{Next, from_fn};
use axum::response::{Html, IntoResponse, Json, Response};
use axum::routing::{MethodRouter, get};
use reqwest::Url;

pub use run_catalog::{BundleTrust, RunCatalog};

use super::document::Page;
use super::listed::ListedResult;
use crate::diagnostic::Error;
use filter::ResultsPage;

/// A report may come from a stranger's bundle, so it is kept from this server and from any other.
const REPORT_POLICY: &str = "sandbox allow-scripts allow-downloads; default-src 'none'; \
    img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'; frame-ancestors 'none'";

/// The parameters of a request. One that is empty is absent.
struct LinkQuery(HashMap<String, String>);

impl LinkQuery {
    fn of(uri: &Uri) -> Self {
        let url = Url::parse(&format!("http://localhost/?{}", uri.query().unwrap_or("")));
        let pairs = url.iter().flat_map(|url| url.query_pairs().into_owned());
        let mut parameters: HashMap<_, _> = pairs.collect();
        if let Some(search) = parameters.get_mut("text") {
            *search = search.trim().into();
        }
        parameters.retain(|_, value| !value.is_empty());
        Self(parameters)
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The parameters whose names begin with `prefix`, each by the rest of its name.
    fn with_prefix(&self, prefix: &str) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?, &**value)))
    }

    fn require(&self, name: &str) -> Result<&str, Error> {
        self.get(name).ok_or_else(|| Error::wrong(format!("this link lacks its `{name}`")))
    }
}

/// It answers whoever reaches it, so the caller must put a guard around it.
pub fn viewer_router(catalog: RunCatalog) -> Router {
    let page = Page {
        title: "cider",
        style: include_str!("view/page/viewer.css"),
        modules: &[
            include_str!("view/page/runs.js"),
            include_str!("view/page/progress.js"),
            include_str!("view/page/viewer.js"),
        ],
        is_served: true,
        body: &["<noscript>The viewer needs JavaScript.</noscript>\n"],
    };
    Router::new()
        .route("/", get(Html(page.html())))
        .route("/api/runs", answer(|catalog, _| Ok(Json(catalog.runs()))))
        .route("/api/results", answer(results))
        .route("/api/result", answer(one_result))
        .route("/api/alike", answer(results_on_the_same_task))
        .route("/report", answer(report_page))
        .layer(from_fn(add_safety_headers))
        .with_state(Arc::new(catalog))
}

fn results(catalog: &RunCatalog, query: &LinkQuery) -> Result<Json<ResultsPage>, Error> {
    catalog.open(query.require("run")?)?.results(query).map(Json)
}

fn one_result(catalog: &RunCatalog, query: &LinkQuery) -> Result<Response, Error> {
    let transcript = catalog.open(query.require("run")?)?.transcript(query.require("result")?)?;
    Ok(Json(transcript.formatted()).into_response())
}

fn results_on_the_same_task(
    catalog: &RunCatalog,
    query: &LinkQuery,
) -> Result<Json<Vec<ListedResult>>, Error> {
    catalog.open(query.require("run")?)?.on_task(query).map(Json)
}

fn report_page(catalog: &RunCatalog, query: &LinkQuery) -> Result<Response, Error> {
    let page = catalog.open(query.require("run")?)?.report()?;
    Ok(([(CONTENT_SECURITY_POLICY, REPORT_POLICY)], Html(page)).into_response())
}

/// Does the work on a thread that may wait for the disk.
fn answer<T: IntoResponse + 'static>(
    work: fn(&RunCatalog, &LinkQuery) -> Result<T, Error>,
) -> MethodRouter<Arc<RunCatalog>> {
    get(move |State(catalog): State<Arc<RunCatalog>>, uri: Uri| async move {
        let respond = move || match work(&catalog, &LinkQuery::of(&uri)) {
            Ok(found) => found.into_response(),
            Err(error) => (StatusCode::NOT_FOUND, error.to_string()).into_response(),
        };
        match tokio::task::spawn_blocking(respond).await {
            Ok(response) => response,
            Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
        }
    })
}

async fn add_safety_headers(request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, "frame-ancestors 'none'"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
        // The address holds the token.
        (REFERRER_POLICY, "same-origin"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

//! The requests of the batch APIs.

use std::time::Duration;

use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder, Url};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::models::broker::CallError;
use crate::models::broker::dispatch::Route;
use crate::models::broker::retry::{AttemptError, DEFAULT_PATIENCE, Retries};
use crate::models::broker::transport::fetch;
use crate::models::provider::{
    BatchDialect, Call, ProviderError, ResultsLocation, base_url, join_url, plain_id,
};
use crate::models::store::PendingBatch;

const TIMEOUT: Duration = Duration::from_secs(900);
const MAX_RESULTS_BYTES: usize = 1 << 30;
const MAX_LIST_PAGES: usize = 20;
const MAX_RESULT_PAGES: usize = 50_000;

/// The batch API of the server to which `sample` goes.
pub struct BatchApi<'a> {
    pub sample: &'a Call,
    pub route: Route,
    pub dialect: &'static dyn BatchDialect,
}

/// The response to a request that the server understood.
pub enum BatchApiResponse {
    /// One document, or a document per line of a results file.
    Found(Vec<Value>),
    /// Holds what the server said.
    NotFound(String),
}

#[derive(Clone, Copy)]
enum BodyFormat {
    Json,
    JsonLines,
}

impl BatchApi<'_> {
    pub fn retries(&self) -> Retries<'_> {
        Retries::new(self.sample, &self.route, DEFAULT_PATIENCE)
    }

    /// The body that creates a batch, or `None` if the server takes no files.
    pub async fn submission(
        &self,
        calls: &[&Call],
        tag: &str,
    ) -> Result<Option<String>, CallError> {
        let Some(lines) = self.dialect.input_file(calls) else {
            return Ok(Some(self.dialect.submission(calls, tag, "")));
        };
        let upload = || {
            let file = Part::text(lines.clone()).file_name(format!("{tag}.jsonl"));
            let form = Form::new().text("purpose", "batch").part("file", file);
            Ok(self.request(Method::POST, &self.url("/files"))?.multipart(form))
        };
        let file =
            self.request_with_retries(upload, BodyFormat::Json).await?.pop().unwrap_or_default();
        Ok(plain_id(&file["id"]).map(|file_id| self.dialect.submission(calls, tag, &file_id)))
    }

    /// Tried only once, because a request that seems to have failed may have made a batch.
    pub async fn create(
        &self,
        body: String,
    ) -> Result<Result<BatchApiResponse, AttemptError>, CallError> {
        let url = self.batches_url("");
        let request = self.route.transport.post_json(&url, self.sample.version_header, body)?;
        Ok(self.attempt(request, BodyFormat::Json).await)
    }

    pub async fn newest_ids(&self) -> Result<Vec<String>, CallError> {
        let page = self.list_page(None).await?;
        Ok(items(&page["data"]).filter_map(|batch| plain_id(&batch["id"])).collect())
    }

    /// The batches that could be `pending`, whose id was never learnt.
    pub async fn candidates(&self, pending: &PendingBatch) -> Result<Vec<String>, CallError> {
        let mut candidates = Vec::new();
        let mut last = None;
        for _ in 0..MAX_LIST_PAGES {
            let page = self.list_page(last.take()).await?;
            let mut has_reached_earlier = false;
            for batch in items(&page["data"]) {
                let Some(id) = plain_id(&batch["id"]) else { continue };
                if pending.earlier_ids.contains(&id) {
                    has_reached_earlier = true;
                } else if self.dialect.could_be(batch, &pending.tag, pending.size) {
                    candidates.push(id.clone());
                }
                last = Some(id);
            }
            if has_reached_earlier || page["has_more"] != true {
                break;
            }
        }
        Ok(candidates)
    }

    async fn list_page(&self, after: Option<String>) -> Result<Value, CallError> {
        let mut url = with_query(&self.batches_url(""), "limit", "100");
        if let Some(id) = after {
            url = with_query(&url, self.dialect.cursor(), &id);
        }
        Ok(self.get(&url, BodyFormat::Json).await?.pop().unwrap_or_default())
    }

    /// `None` if the provider no longer knows the batch.
    pub async fn status(&self, id: &str) -> Result<Option<Value>, CallError> {
        Ok(self.get(&self.batches_url(&format!("/{id}")), BodyFormat::Json).await?.pop())
    }

    /// Whether a "not found" with these words means that the server has no batches at all, and
    /// not that it has none for this model or host.
    pub fn is_absent(&self, reason: &str) -> bool {
        let is_official = self.sample.dialect().official_server().serves(&self.sample.url);
        let reason = reason.to_lowercase();
        let names_the_request =
            ["provider", "model", "no endpoints"].iter().any(|words| reason.contains(words));
        !is_official && !names_the_request
    }

    pub async fn results(&self, id: &str, mut batch: Value) -> Result<Vec<Value>, CallError> {
        let mut results = self.fetch_results(id, self.dialect.results(&mut batch)).await?;
        self.dialect.complete_results(&batch, &mut results, self.sample.model.price);
        Ok(results)
    }

    async fn fetch_results(
        &self,
        id: &str,
        location: ResultsLocation,
    ) -> Result<Vec<Value>, CallError> {
        let results_url = self.batches_url(&format!("/{id}/results"));
        match location {
            ResultsLocation::Inline(results) => Ok(results),
            ResultsLocation::Files(files) => {
                let mut results = Vec::new();
                for file in files {
                    let url = self.url(&format!("/files/{file}/content"));
                    results.extend(self.get(&url, BodyFormat::JsonLines).await?);
                }
                Ok(results)
            }
            ResultsLocation::Lines(stated) => {
                // A gateway may name the provider's own host, to which its key must not go.
                let own = format!("{}/", self.route.transport.origin());
                let stated = stated.filter(|url| url.starts_with(&own));
                self.get(&stated.unwrap_or(results_url), BodyFormat::JsonLines).await
            }
            ResultsLocation::Pages => self.paged_results(&results_url).await,
        }
    }

    async fn paged_results(&self, first_url: &str) -> Result<Vec<Value>, CallError> {
        let mut results = Vec::new();
        let mut url = first_url.to_owned();
        for _ in 0..MAX_RESULT_PAGES {
            let page = self.get(&url, BodyFormat::Json).await?.pop().unwrap_or_default();
            results.extend(items(&page["data"]).cloned());
            match page["next_cursor"].as_str().map(|cursor| with_query(first_url, "cursor", cursor))
            {
                Some(next) if next != url => url = next,
                _ => break,
            }
        }
        Ok(results)
    }

    async fn get(&self, url: &str, format: BodyFormat) -> Result<Vec<Value>, CallError> {
        self.request_with_retries(|| self.request(Method::GET, url), format).await
    }

    /// Retries a request that is safe to repeat. A response of "not found" gives no documents.
    async fn request_with_retries(
        &self,
        request: impl Fn() -> Result<RequestBuilder, CallError>,
        format: BodyFormat,
    ) -> Result<Vec<Value>, CallError> {
        let mut retries = self.retries();
        loop {
            match self.attempt(request()?, format).await {
                Ok(BatchApiResponse::Found(documents)) => return Ok(documents),
                Ok(BatchApiResponse::NotFound(_)) => return Ok(Vec::new()),
                Err(error) => sleep(retries.after(&error)?.wait).await,
            }
        }
    }

    async fn attempt(
        &self,
        request: RequestBuilder,
        format: BodyFormat,
    ) -> Result<BatchApiResponse, AttemptError> {
        let began = Instant::now();
        let response = fetch(request.timeout(TIMEOUT), MAX_RESULTS_BYTES).await;
        let response = response.map_err(AttemptError::Transport)?;
        self.route.server.health.note_answer();
        let parse = |bytes| self.route.transport.parse(bytes);
        let documents: Vec<_> = match (response.status, format) {
            (404 | 405 | 410 | 501, _) => {
                let reason = ProviderError::words(&parse(&response.bytes));
                return Ok(BatchApiResponse::NotFound(reason));
            }
            (200..300, BodyFormat::Json) => vec![parse(&response.bytes)],
            (200..300, BodyFormat::JsonLines) => {
                let lines = response.bytes.split(|byte| *byte == b'\n');
                lines.filter(|line| !line.trim_ascii().is_empty()).map(parse).collect()
            }
            (status, _) => {
                let failure = self.sample.read(status, &parse(&response.bytes)).err();
                return Err(AttemptError::answered(
                    failure.unwrap_or_else(ProviderError::incomplete),
                    &response,
                ));
            }
        };
        if documents.iter().all(Value::is_object) {
            self.route.server.health.note_reply(began);
            Ok(BatchApiResponse::Found(documents))
        } else {
            Err(AttemptError::answered(ProviderError::incomplete(), &response))
        }
    }

    fn request(&self, method: Method, url: &str) -> Result<RequestBuilder, CallError> {
        self.route.transport.request(method, url, self.sample.version_header)
    }

    fn url(&self, route: &str) -> String {
        join_url(&base_url(&self.sample.endpoint), route)
    }

    fn batches_url(&self, rest: &str) -> String {
        self.url(&format!("{}{rest}", self.dialect.route()))
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn with_query(url: &str, name: &str, value: &str) -> String {
    Url::parse_with_params(url, [(name, value)]).map_or_else(|_| url.into(), String::from)
}

//! The requests of the batch APIs.

use std::time::Duration;

use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder, Url};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::models::broker::CallError;
use crate::models::broker::dispatch::Route;
use crate::models::broker::retry::{DEFAULT_PATIENCE, Retries, Setback};
use crate::models::broker::transport::fetch;
use crate::models::provider::{
    Batches, Call, ProviderError, Results, base_url, join_url, plain_id,
};
use crate::models::store::PendingBatch;

const TIMEOUT: Duration = Duration::from_secs(900);
const MAX_RESULTS_BYTES: usize = 1 << 30;
const MAX_LIST_PAGES: usize = 20;
const MAX_RESULT_PAGES: usize = 50_000;

/// The batch API of the server to which `sample` goes.
pub struct Api<'a> {
    pub sample: &'a Call,
    pub route: Route,
    pub shapes: &'static dyn Batches,
}

/// What a server made of a request that it understood.
pub enum Answer {
    /// One document, or a document per line of a results file.
    Found(Vec<Value>),
    NotFound,
}

#[derive(Clone, Copy)]
enum Format {
    Json,
    JsonLines,
}

impl Api<'_> {
    pub fn retries(&self) -> Retries<'_> {
        Retries::new(self.sample, &self.route, DEFAULT_PATIENCE)
    }

    /// The body that creates a batch, or `None` if the server takes no files.
    pub async fn submission(
        &self,
        calls: &[&Call],
        tag: &str,
    ) -> Result<Option<String>, CallError> {
        let Some(lines) = self.shapes.input_file(calls) else {
            return Ok(Some(self.shapes.submission(calls, tag, "")));
        };
        let upload = || {
            let file = Part::text(lines.clone()).file_name(format!("{tag}.jsonl"));
            let form = Form::new().text("purpose", "batch").part("file", file);
            Ok(self.request(Method::POST, &self.url("/files"))?.multipart(form))
        };
        let file = self.persist(upload, Format::Json).await?.pop().unwrap_or_default();
        Ok(plain_id(&file["id"]).map(|file_id| self.shapes.submission(calls, tag, &file_id)))
    }

    /// Tried only once, because a request that seems to have failed may have made a batch.
    pub async fn create(&self, body: String) -> Result<Result<Answer, Setback>, CallError> {
        let url = self.batches_url("");
        let request = self.route.transport.post_json(&url, self.sample.version_header, body)?;
        Ok(self.attempt(request, Format::Json).await)
    }

    pub async fn newest_ids(&self) -> Result<Vec<String>, CallError> {
        let page = self.list_page(None).await?;
        Ok(items(&page["data"]).filter_map(|batch| plain_id(&batch["id"])).collect())
    }

    /// The batches that could be `pending`, whose id was never learnt.
    pub async fn candidates(&self, pending: &PendingBatch) -> Result<Vec<String>, CallError> {
        let (mut candidates, mut last) = (Vec::new(), None);
        for _ in 0..MAX_LIST_PAGES {
            let page = self.list_page(last.take()).await?;
            let mut has_reached_earlier = false;
            for batch in items(&page["data"]) {
                let Some(id) = plain_id(&batch["id"]) else { continue };
                if pending.earlier_ids.contains(&id) {
                    has_reached_earlier = true;
                } else if self.shapes.could_be(batch, &pending.tag, pending.size) {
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
            url = with_query(&url, self.shapes.cursor(), &id);
        }
        Ok(self.get(&url, Format::Json).await?.pop().unwrap_or_default())
    }

    /// `None` if the provider no longer knows the batch.
    pub async fn status(&self, id: &str) -> Result<Option<Value>, CallError> {
        Ok(self.get(&self.batches_url(&format!("/{id}")), Format::Json).await?.pop())
    }

    pub async fn results(&self, id: &str, batch: Value) -> Result<Vec<Value>, CallError> {
        let results_url = self.batches_url(&format!("/{id}/results"));
        match self.shapes.results(batch) {
            Results::Inline(results) => Ok(results),
            Results::Files(files) => {
                let mut results = Vec::new();
                for file in files {
                    let url = self.url(&format!("/files/{file}/content"));
                    results.extend(self.get(&url, Format::JsonLines).await?);
                }
                Ok(results)
            }
            Results::Lines(stated) => {
                // A gateway may name the provider's own host, to which its key must not go.
                let own = format!("{}/", self.route.transport.origin());
                let stated = stated.filter(|url| url.starts_with(&own));
                self.get(&stated.unwrap_or(results_url), Format::JsonLines).await
            }
            Results::Pages => self.paged_results(&results_url).await,
        }
    }

    async fn paged_results(&self, first_url: &str) -> Result<Vec<Value>, CallError> {
        let (mut results, mut url) = (Vec::new(), first_url.to_owned());
        for _ in 0..MAX_RESULT_PAGES {
            let page = self.get(&url, Format::Json).await?.pop().unwrap_or_default();
            results.extend(items(&page["data"]).cloned());
            match page["next_cursor"].as_str().map(|cursor| with_query(first_url, "cursor", cursor))
            {
                Some(next) if next != url => url = next,
                _ => break,
            }
        }
        Ok(results)
    }

    async fn get(&self, url: &str, format: Format) -> Result<Vec<Value>, CallError> {
        self.persist(|| self.request(Method::GET, url), format).await
    }

    /// Retries a request that is safe to repeat. What is not found has no documents.
    async fn persist(
        &self,
        request: impl Fn() -> Result<RequestBuilder, CallError>,
        format: Format,
    ) -> Result<Vec<Value>, CallError> {
        let mut retries = self.retries();
        loop {
            match self.attempt(request()?, format).await {
                Ok(Answer::Found(documents)) => return Ok(documents),
                Ok(Answer::NotFound) => return Ok(Vec::new()),
                Err(setback) => sleep(retries.after(&setback)?.wait).await,
            }
        }
    }

    async fn attempt(&self, request: RequestBuilder, format: Format) -> Result<Answer, Setback> {
        let began = Instant::now();
        let response = fetch(request.timeout(TIMEOUT), MAX_RESULTS_BYTES).await;
        let response = response.map_err(Setback::Silent)?;
        self.route.lane.health.note_answer();
        let parse = |bytes| self.route.transport.parse(bytes);
        let documents: Vec<_> = match (response.status, format) {
            (404 | 405 | 410 | 501, _) => return Ok(Answer::NotFound),
            (200..300, Format::Json) => vec![parse(&response.bytes)],
            (200..300, Format::JsonLines) => {
                let lines = response.bytes.split(|byte| *byte == b'\n');
                lines.filter(|line| !line.trim_ascii().is_empty()).map(parse).collect()
            }
            (status, _) => {
                let failure = self.sample.read(status, &parse(&response.bytes)).err();
                return Err(Setback::answered(
                    failure.unwrap_or_else(ProviderError::incomplete),
                    &response,
                ));
            }
        };
        match documents.iter().all(Value::is_object) {
            true => {
                self.route.lane.health.note_reply(began);
                Ok(Answer::Found(documents))
            }
            false => Err(Setback::answered(ProviderError::incomplete(), &response)),
        }
    }

    fn request(&self, method: Method, url: &str) -> Result<RequestBuilder, CallError> {
        self.route.transport.request(method, url, self.sample.version_header)
    }

    fn url(&self, route: &str) -> String {
        join_url(&base_url(&self.sample.endpoint), route)
    }

    fn batches_url(&self, rest: &str) -> String {
        self.url(&format!("{}{rest}", self.shapes.route()))
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn with_query(url: &str, name: &str, value: &str) -> String {
    Url::parse_with_params(url, [(name, value)]).map_or_else(|_| url.into(), String::from)
}

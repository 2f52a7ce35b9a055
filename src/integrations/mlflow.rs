//! Copies a finished run to an MLflow tracking server, through its REST API.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use reqwest::{Client, RequestBuilder, Url};
use serde_json::{Value as Json, json};

use crate::data::plain_text;
use crate::diagnostic::{Console, shortened};
use crate::models::broker::{client_builder, innermost_cause};
use crate::models::provider::ProviderError;
use crate::record::{METADATA, Manifest, PREDICTIONS};
use crate::report::sections::ReportInput;
use crate::run::Progress;
use crate::stats::Key;

const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_ARTIFACT_BYTES: u64 = 256 << 20;
/// MLflow's limits: entries of one kind in a request, and the characters of a key and of a value.
const BATCH: usize = 100;
const KEY_CHARS: usize = 250;
const PART_CHARS: usize = 60;
const VALUE_CHARS: usize = 499;
const DIGEST_CHARS: usize = 8;

/// A run whose files are all in its directory.
pub struct LoggedRun<'a> {
    pub directory: &'a Path,
    pub manifest: &'a Manifest,
    pub input: ReportInput<'a>,
    pub report_files: &'a [String],
}

/// The results are already on disk, so a tracker's failure is only a warning.
pub fn log(url: &Url, experiment: Option<&str>, run: &LoggedRun, console: &impl Progress) {
    let server = url.origin().ascii_serialization();
    let named = experiment.map(String::from).or_else(|| variable("EXPERIMENT_NAME"));
    let experiment = named.unwrap_or_else(|| format!("cider/{}", run.input.setup.name));
    match console.wait(async { Tracker::new(url)?.log(&experiment, run, console).await }) {
        Ok(id) => console.note(&format!("logged to MLflow at {server}, as run {id}")),
        Err(cause) => {
            console.warning(&format!("could not log to MLflow at {server}: {cause}"));
            let directory = run.directory.display();
            console.note(&format!(
                "nothing is lost: `cider report {directory} --mlflow URL` logs it later"
            ));
        }
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(format!("MLFLOW_{name}")).ok().filter(|value| !value.is_empty())
}

struct Tracker {
    client: Client,
    base: String,
}

impl Tracker {
    fn new(url: &Url) -> Result<Self, String> {
        let client = client_builder(url).read_timeout(TIMEOUT).build().map_err(innermost_cause)?;
        Ok(Self { client, base: format!("{}/api/2.0", url.as_str().trim_end_matches('/')) })
    }

    async fn log(
        &self,
        experiment: &str,
        run: &LoggedRun<'_>,
        console: &impl Console,
    ) -> Result<String, String> {
        let now =
            SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        let experiment = self.experiment(experiment).await?;
        let suffix = if run.input.setup.is_simulated() { " (simulated)" } else { "" };
        let name = format!("{}{suffix}", run.input.setup.name);
        let fields = json!({ "experiment_id": experiment, "run_name": name, "start_time": now });
        let info = &self.post("runs/create", fields).await?["run"]["info"];
        let id = info["run_id"].as_str().ok_or("its reply names no run")?;
        let parameters = parameters(run).into_iter().map(
            |(name, value)| json!({ "key": key(&name), "value": shortened(&value, VALUE_CHARS) }),
        );
        let metrics = run.input.figures_by_path().into_iter().map(|(name, value)| {
            json!({ "key": key(&name), "value": value, "timestamp": now, "step": 0 })
        });
        for (kind, entries) in
            [("params", Vec::from_iter(parameters)), ("metrics", metrics.collect())]
        {
            for batch in entries.chunks(BATCH) {
                self.post("runs/log-batch", json!({ "run_id": id, kind: batch })).await?;
            }
        }
        let uploaded =
            self.upload(info["artifact_uri"].as_str().unwrap_or_default(), run, console).await;
        let status = if run.input.figures.failed() == 0 && !run.input.is_partial {
            "FINISHED"
        } else {
            "FAILED"
        };
        self.post("runs/update", json!({ "run_id": id, "status": status, "end_time": now }))
            .await?;
        uploaded.map(|()| id.to_owned())
    }

    async fn experiment(&self, name: &str) -> Result<Json, String> {
        let path = format!("{}/mlflow/experiments/get-by-name", self.base);
        let path = Url::parse_with_params(&path, [("experiment_name", name)])
            .map_err(|error| error.to_string())?;
        match self.send(self.client.get(path)).await {
            Ok(found) => Ok(found["experiment"]["experiment_id"].clone()),
            Err(cause) if cause.starts_with("HTTP 404") => {
                let created = self.post("experiments/create", json!({ "name": name })).await?;
                Ok(created["experiment_id"].clone())
            }
            Err(cause) => Err(cause),
        }
    }

    async fn upload(
        &self,
        store: &str,
        run: &LoggedRun<'_>,
        console: &impl Console,
    ) -> Result<(), String> {
        let store = Url::parse(store).ok().filter(|store| store.scheme() == "mlflow-artifacts");
        let store = store.ok_or("it took the metrics, but does not serve artifacts")?;
        for name in run.report_files.iter().map(String::as_str).chain([METADATA, PREDICTIONS]) {
            let path = run.directory.join(name);
            if path.metadata().is_ok_and(|file| file.len() > MAX_ARTIFACT_BYTES) {
                console.warning(&format!(
                    "{name} is over {} MiB, and is not sent to MLflow",
                    MAX_ARTIFACT_BYTES >> 20
                ));
                continue;
            }
            let content =
                std::fs::read(&path).map_err(|error| format!("cannot read {name}: {error}"))?;
            let target = format!("{}/mlflow-artifacts/artifacts{}/{name}", self.base, store.path());
            self.send(self.client.put(target).body(content)).await?;
        }
        Ok(())
    }

    async fn post(&self, route: &str, body: Json) -> Result<Json, String> {
        self.send(self.client.post(format!("{}/mlflow/{route}", self.base)).json(&body)).await
    }

    async fn send(&self, request: RequestBuilder) -> Result<Json, String> {
        let variable = |name| variable(&format!("TRACKING_{name}"));
        let request = match (variable("USERNAME"), variable("TOKEN")) {
            (Some(user), _) => request.basic_auth(user, variable("PASSWORD")),
            (None, Some(token)) => request.bearer_auth(token),
            (None, None) => request,
        };
        let response = request.send().await.map_err(innermost_cause)?;
        let status = response.status();
        let text = response.text().await.map_err(innermost_cause)?;
        let body = serde_json::from_str(&text).unwrap_or(Json::String(text));
        if status.is_success() {
            return Ok(body);
        }
        let mut message = json!([body["error_code"], body]).to_string();
        for secret in ["TOKEN", "PASSWORD"].into_iter().filter_map(variable) {
            let escaped = json!(secret).to_string();
            message = message.replace(escaped.trim_matches('"'), "[redacted]");
        }
        Err(format!("HTTP {}: {}", status.as_u16(), ProviderError::words(&message.into())))
    }
}

fn parameters(run: &LoggedRun) -> BTreeMap<String, String> {
    let manifest = run.manifest;
    let setup = &run.input.setup;
    let cell = setup.first_cell();
    let models: Vec<_> = setup.models.iter().map(|model| model.name.as_str()).collect();
    let mut named = BTreeMap::from([
        ("experiment".into(), manifest.experiment.clone()),
        ("file".into(), manifest.entry.clone()),
        ("identity".into(), manifest.identity.clone()),
        ("models".into(), models.join(", ")),
        ("simulated".into(), setup.is_simulated().to_string()),
        ("tasks".into(), setup.tasks(cell).len().to_string()),
        ("seeds".into(), json!(cell.seeds).to_string()),
    ]);
    for (name, value) in &manifest.overrides {
        named.insert(format!("set/{name}"), value.clone());
    }
    for arm in &cell.arms {
        named.insert(format!("method/{}", arm.name), arm.call.clone());
    }
    for name in cell.params.keys() {
        let values: BTreeSet<_> =
            setup.cells.iter().map(|cell| plain_text(&cell.params[name])).collect();
        named.insert(format!("sweep/{name}"), Vec::from_iter(values).join(", "));
    }
    named
}

/// A name within the characters and the length that MLflow takes.
fn key(name: &str) -> String {
    let parts: Vec<_> = name.split('/').map(key_part).collect();
    let key = parts.join("/");
    if key.len() <= KEY_CHARS {
        return key;
    }
    let kept_from = key.len() - (KEY_CHARS - DIGEST_CHARS);
    short_digest(name) + &key[kept_from..]
}

/// A part that loses any character gains a digest, to stay distinct.
fn key_part(part: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter);
    let text = part.replacen('=', "_", 1);
    let is_only_dots = text.trim_matches('.').is_empty();
    if text.len() <= PART_CHARS && text.chars().all(is_plain) && !is_only_dots {
        return text;
    }
    let kept: String = text.chars().filter(|letter| is_plain(*letter)).take(PART_CHARS).collect();
    format!("{kept}-{}", short_digest(part))
}

fn short_digest(text: &str) -> String {
    Key::new("mlflow").text(text).hex()[..DIGEST_CHARS].to_owned()
}

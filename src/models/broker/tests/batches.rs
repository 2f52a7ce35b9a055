use std::sync::atomic::AtomicBool;

use tempfile::tempdir;

use super::*;
use crate::models::broker::batch::BatchOutcome;
use crate::models::provider::Call;
use crate::models::provider::tests::chat;

const BATCHING: [Provider; 3] = [Provider::OpenAi, Provider::Anthropic, Provider::OpenRouter];

/// A provider's batch API. A request whose prompt is "spoil" fails in a batch.
#[derive(Default)]
struct Service {
    uploaded: Mutex<Vec<Value>>,
    /// Each batch's metadata and requests.
    batches: Mutex<Vec<(Value, Vec<Value>)>>,
    is_slow: AtomicBool,
    loses_answers: AtomicBool,
    /// A batch of more requests fails with this code.
    limit: Mutex<Option<(usize, &'static str)>>,
}

impl Service {
    async fn start(provider: Provider) -> (Arc<Self>, Mock) {
        let service = Arc::new(Self::default());
        let served = Arc::clone(&service);
        (service, Mock::start(move |request, _| served.respond(provider, request)).await)
    }

    fn respond(&self, provider: Provider, request: &Received) -> Response {
        let path = request.uri.path().trim_start_matches("/api").trim_start_matches("/v1");
        let path: Vec<_> = path.trim_start_matches("/messages").split('/').skip(1).collect();
        let lines = |id| {
            self.results(provider, id).iter().map(|line| format!("{line}\n")).collect::<String>()
        };
        match (request.method.as_str(), &path[..]) {
            ("POST", ["files"]) => {
                let lines = request.body.lines().filter_map(|line| serde_json::from_str(line).ok());
                *self.uploaded.lock() = lines.collect();
                respond(200, json!({"id": "file-in"}))
            }
            ("POST", ["batches"]) => {
                let body: Value = serde_json::from_str(&request.body).unwrap();
                let inline = body["requests"].as_array().cloned();
                let mut batches = self.batches.lock();
                batches.push((
                    body["metadata"].clone(),
                    inline.unwrap_or(self.uploaded.lock().clone()),
                ));
                if self.loses_answers.load(SeqCst) {
                    respond(502, "lost")
                } else {
                    respond(202, json!({"id": (batches.len() - 1).to_string()}))
                }
            }
            ("GET", ["batches"]) => {
                let count = self.batches.lock().len();
                let data: Vec<_> = (0..count).rev().map(|id| self.status(provider, id)).collect();
                respond(200, json!({"data": data, "has_more": false}))
            }
            ("GET", ["batches", id]) => respond(200, self.status(provider, id.parse().unwrap())),
            ("GET", ["batches", id, "results"]) if provider == Provider::OpenRouter => {
                let results = self.results(provider, id.parse().unwrap());
                respond(
                    200,
                    match request.uri.query() {
                        None => json!({"data": results[..1], "next_cursor": "more"}),
                        Some(_) => json!({"data": results[1..], "next_cursor": null}),
                    },
                )
            }
            ("GET", ["batches", id, "results"] | ["files", id, "content"]) => {
                respond(200, lines(id.parse().unwrap()))
            }
            _ => respond(200, answer("direct")),
        }
    }

    fn status(&self, provider: Provider, id: usize) -> Value {
        let (metadata, requests) = &self.batches.lock()[id];
        let status = |last| if self.is_slow.load(SeqCst) { "in_progress" } else { last };
        let id = id.to_string();
        let count = requests.len();
        match provider {
            _ if let Some((_, code)) = self.limit.lock().filter(|(most, _)| count > *most) => {
                json!({"id": id, "status": "failed", "errors": {"data": [{"code": code, "message": "Sorry."}]}})
            }
            Provider::Anthropic => {
                json!({"id": id, "processing_status": status("ended"), "request_counts": {"processing": count}})
            }
            _ => json!({
                "id": id, "status": status("completed"), "metadata": metadata, "output_file_id": id,
                "request_counts": {"total": count}, "results": null,
            }),
        }
    }

    fn results(&self, provider: Provider, id: usize) -> Vec<Value> {
        let result = |request: &Value| {
            let field = if provider == Provider::Anthropic { "params" } else { "body" };
            let prompt = request[field]["messages"][0]["content"].as_str().unwrap();
            let id = &request["custom_id"];
            let body = answer(prompt);
            match (provider, prompt) {
                (Provider::Anthropic, "spoil") => {
                    json!({"custom_id": id, "result": {"type": "expired"}})
                }
                (Provider::Anthropic, _) => {
                    json!({"custom_id": id, "result": {"type": "succeeded", "message": body}})
                }
                (_, "spoil") => {
                    json!({"custom_id": id, "response": {"status_code": 500, "body": {}}})
                }
                _ => json!({"custom_id": id, "response": {"status_code": 200, "body": body}}),
            }
        };
        self.batches.lock()[id].1.iter().rev().map(result).collect()
    }
}

fn calls(mock: &Mock, provider: Provider, prompts: &[&str]) -> Vec<Call> {
    prompts.iter().map(|prompt| chat(&mock.endpoint(provider), prompt)).collect()
}

#[tokio::test]
async fn replies_are_matched_by_id_and_failed_items_are_only_ever_batched() {
    for provider in BATCHING {
        let (_, mock) = Service::start(provider).await;
        let directory = tempdir().unwrap();
        let broker = Arc::new(Broker::new(settings(directory.path())));
        let calls = calls(&mock, provider, &["a", "b", "spoil", "a"]);
        let spawned = Arc::clone(&broker);
        let same_calls = calls.clone();
        let outcome =
            tokio::spawn(async move { spawned.batch(same_calls).await }).await.unwrap().unwrap();
        assert_eq!((outcome.batched, outcome.direct), (2, 0));
        assert!(outcome.failed[&calls[2].key].to_string().contains("no reply in 3 batches"));
        for (call, text) in calls.iter().zip(["a", "b"]) {
            assert_eq!(broker.call(call).await.unwrap().text, text);
        }
        assert_eq!(broker.batch(calls[..2].to_vec()).await, Ok(BatchOutcome::default()));
        let after = settings(directory.path());
        assert_eq!((mock.posts_to("/batches"), after.ledger.earlier().calls), (3, 2));
        assert_eq!(after.cache.unwrap().pending_batches().unwrap(), []);
    }
}

#[tokio::test]
async fn a_restart_never_pays_twice() {
    for (provider, id_was_saved) in
        BATCHING.into_iter().flat_map(|provider| [(provider, true), (provider, false)])
    {
        let (service, mock) = Service::start(provider).await;
        let directory = tempdir().unwrap();
        let broker = Broker::new(settings(directory.path()));
        let cache = Cache::open(directory.path()).unwrap();
        broker.batch(calls(&mock, provider, &["x", "y"])).await.unwrap();
        service.is_slow.store(true, SeqCst);
        let submitted = async {
            loop {
                match cache.pending_batches().unwrap().pop() {
                    Some(pending) if pending.id.is_some() => break pending,
                    _ => tokio::time::sleep(Duration::from_millis(5)).await,
                }
            }
        };
        let mut pending = tokio::select! {
            outcome = broker.batch(calls(&mock, provider, &["a", "b"])) => panic!("{outcome:?}"),
            pending = submitted => pending,
        };
        pending.id = pending.id.filter(|_| id_was_saved);
        cache.save_batch(&pending).unwrap();
        service.is_slow.store(false, SeqCst);

        // The batch is collected even if its calls are now asked for in other groups.
        let broker = Broker::new(settings(directory.path()));
        for prompt in ["a", "b"] {
            assert_eq!(broker.batch(calls(&mock, provider, &[prompt])).await.unwrap().batched, 1);
        }
        assert_eq!(mock.posts_to("/batches"), 2);
    }
}

#[tokio::test]
async fn an_intent_that_never_arrived_is_submitted() {
    let (_, mock) = Service::start(Provider::Anthropic).await;
    let directory = tempdir().unwrap();
    let calls = calls(&mock, Provider::Anthropic, &["a"]);
    let settings = settings(directory.path());
    let keys = vec![calls[0].key];
    let intent = crate::models::store::PendingBatch {
        tag: "t".into(),
        id: None,
        earlier_ids: vec![],
        size: 1,
        keys,
    };
    settings.cache.as_ref().unwrap().save_batch(&intent).unwrap();
    assert_eq!(Broker::new(settings).batch(calls).await.unwrap().batched, 1);
}

#[tokio::test]
async fn a_submission_whose_answer_is_lost_is_found_in_the_list() {
    for provider in BATCHING {
        let (service, mock) = Service::start(provider).await;
        let directory = tempdir().unwrap();
        service.loses_answers.store(true, SeqCst);
        let outcome = Broker::new(settings(directory.path()))
            .batch(calls(&mock, provider, &["a", "b"]))
            .await;
        assert_eq!((outcome.unwrap().batched, mock.posts_to("/batches")), (2, 1));
    }
}

#[tokio::test]
async fn a_batch_holds_no_more_than_the_budget() {
    let (service, mock) = Service::start(Provider::OpenAi).await;
    let directory = tempdir().unwrap();
    let budget = Budget { calls: Some(2), ..Budget::default() };
    let broker = Broker::new(Settings { budget, ..settings(directory.path()) });
    let outcome = broker.batch(calls(&mock, Provider::OpenAi, &["a", "b", "c"])).await;
    assert!(matches!(Vec::from_iter(outcome.unwrap().failed.values())[..], [CallError::Budget(_)]));
    assert_eq!((service.uploaded.lock().len(), broker.counts().made), (2, 2));
}

#[tokio::test]
async fn a_server_without_batches_is_called_directly() {
    for provider in crate::models::provider::PROVIDERS {
        let mock = Mock::start(|request, _| match request.uri.path() {
            path if path.ends_with("/files") || path.ends_with("/batches") => respond(404, "none"),
            _ if request.body.contains("spoil") => respond(400, "bad"),
            _ => respond(200, answer("B")),
        });
        let mock = mock.await;
        let directory = tempdir().unwrap();
        let broker = Broker::new(settings(directory.path()));
        let outcome = broker.batch(calls(&mock, provider, &["a", "spoil"])).await.unwrap();
        assert_eq!((outcome.batched, outcome.direct, outcome.failed.len()), (0, 1, 1));
        assert!(broker.warnings()[0].contains("called directly"));
    }
}

#[tokio::test]
async fn a_failed_batch_is_split_if_it_was_too_large_and_otherwise_stops_the_run() {
    let (service, mock) = Service::start(Provider::OpenAi).await;
    let directory = tempdir().unwrap();
    let batch = async |limit| {
        *service.limit.lock() = Some(limit);
        let calls = calls(&mock, Provider::OpenAi, &["a", "b", "c", "d", "e"]);
        Broker::new(settings(directory.path())).batch(calls).await
    };
    assert!(fatal_text(batch((0, "invalid_request")).await).contains("invalid_request; Sorry."));
    assert_eq!(batch((2, "token_limit_exceeded")).await.unwrap().batched, 5);
    assert_eq!(mock.posts_to("/completions"), 0);
}

#[tokio::test]
async fn a_batch_is_counted_at_its_own_rate() {
    let (_, mock) = Service::start(Provider::OpenAi).await;
    let directory = tempdir().unwrap();
    let mut calls = calls(&mock, Provider::OpenAi, &["a"]);
    Arc::make_mut(&mut calls[0].model).price.as_mut().unwrap().batch = Some(0.5);
    let broker = Broker::new(settings(directory.path()));
    broker.batch(calls.clone()).await.unwrap();
    let cached = broker.call(&calls[0]).await.unwrap().dollars(calls[0].model.price);
    assert_eq!([broker.counts().usd(), cached], [Some(10.0 / 1e6); 2]);
}

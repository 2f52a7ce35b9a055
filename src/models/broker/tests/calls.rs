use futures_util::future::join_all;
use tempfile::tempdir;

use super::*;
use crate::models::broker::Counts;
use crate::models::provider::PROVIDERS;
use crate::models::provider::tests::chat;
use crate::record::{Reply, Usage};

async fn ask(
    broker: &Broker,
    endpoint: &Endpoint,
    count: usize,
) -> Vec<Result<Arc<Reply>, CallError>> {
    let calls: Vec<_> = (0..count).map(|index| chat(endpoint, &index.to_string())).collect();
    join_all(calls.iter().map(|call| broker.call(call))).await
}

#[tokio::test]
async fn identical_calls_are_paid_for_once_on_every_provider() {
    for provider in PROVIDERS {
        let mock = Mock::answering().await;
        let directory = tempdir().unwrap();
        let call = chat(&mock.endpoint(provider), "hi");
        let broker = Broker::new(settings(directory.path()));
        let replies = join_all((0..5).map(|_| broker.call(&call))).await;
        assert!(replies.iter().all(|reply| reply.as_ref().unwrap().text == "B"));
        let usd = Some(20.0 / 1e6);
        let expected = Counts {
            made: 1,
            reused: 4,
            retries: 0,
            input_tokens: 10,
            output_tokens: 5,
            priced_usd: usd,
            has_unpriced: usd.is_none(),
        };
        assert_eq!(broker.counts(), expected);
        assert!(broker.shared_requests.is_empty());

        let offline = Broker::new(Settings { offline: true, ..settings(directory.path()) });
        assert_eq!(offline.call(&call).await, replies[0]);
        assert_eq!(offline.call(&chat(&call.endpoint, "new")).await, Err(CallError::Offline));
        assert_eq!(mock.posts(), 1);
    }
}

#[tokio::test]
async fn passing_faults_are_retried() {
    let mock = Mock::start(|_, repeats| match repeats {
        0 => (StatusCode::TOO_MANY_REQUESTS, [("retry-after-ms", "1")]).into_response(),
        1 => respond(500, "oops"),
        2 => respond(200, &answer("half").to_string()[..40]),
        _ => respond(200, answer("B")),
    });
    let mock = mock.await;
    let directory = tempdir().unwrap();
    let broker = Broker::new(settings(directory.path()));
    let reply = broker.call(&chat(&mock.endpoint(Provider::OpenAi), "hi")).await.unwrap();
    assert_eq!((reply.text.as_str(), broker.counts().made, broker.counts().retries), ("B", 1, 3));
}

#[tokio::test]
async fn a_lasting_fault_fails_only_its_call_and_is_not_cached() {
    for (status, attempts) in [(400, 1), (500, 3)] {
        let mock = Mock::start(move |_, _| respond(status, json!({"error": "bad"}))).await;
        let directory = tempdir().unwrap();
        let broker = Broker::new(settings(directory.path()));
        let call = chat(&Endpoint { retries: Some(2), ..mock.endpoint(Provider::OpenAi) }, "hi");
        for round in 1..=2 {
            assert!(matches!(broker.call(&call).await, Err(CallError::Failed(_))));
            assert_eq!(mock.posts(), attempts * round);
        }
    }
}

#[tokio::test]
async fn an_unknown_model_stops_every_waiting_call() {
    let mock = Mock::start(|_, _| respond(404, json!({"error": "model 'smol' not found"}))).await;
    let directory = tempdir().unwrap();
    let broker = Broker::new(settings(directory.path()));
    for result in ask(&broker, &mock.endpoint(Provider::Ollama), 100).await {
        assert!(fatal_text(result).contains("ollama pull smol"));
    }
    assert!(mock.posts() <= 4);
}

#[tokio::test]
async fn a_server_that_dies_stops_the_run() {
    let mock =
        Mock::start(|_, _| ([("connection", "close")], answer("B").to_string()).into_response());
    let mock = mock.await;
    let directory = tempdir().unwrap();
    let broker = Broker::new(settings(directory.path()));
    let endpoint = Endpoint { patience: Some(0.5), ..mock.endpoint(Provider::Ollama) };
    broker.call(&chat(&endpoint, "first")).await.unwrap();
    mock.server.abort();
    mock.server.await.unwrap_err();
    for result in ask(&broker, &endpoint, 20).await {
        assert!(fatal_text(result).contains("ollama serve"));
    }
}

#[tokio::test]
async fn a_budget_counts_over_resumes() {
    let mock = Mock::answering().await;
    let directory = tempdir().unwrap();
    for limit in [5, 5, 8] {
        let budget = Budget { calls: Some(limit), ..Budget::default() };
        let broker = Broker::new(Settings { budget, ..settings(directory.path()) });
        let results = ask(&broker, &mock.endpoint(Provider::OpenAi), 20).await;
        let refused = results.iter().filter(|result| matches!(result, Err(CallError::Budget(_))));
        assert_eq!((mock.posts() as u64, refused.count() as u64), (limit, 20 - limit));
        assert!(broker.charge_local(Usage::default(), None).is_err());
    }
}

#[tokio::test]
async fn a_call_waits_for_reservations_to_settle() {
    let mock = Mock::answering().await;
    let directory = tempdir().unwrap();
    let endpoint = mock.endpoint(Provider::OpenAi);
    let tokens = Some(chat(&endpoint, "0").worst_case().total() + 4 * 15);
    let budget = Budget { tokens, ..Budget::default() };
    let broker = Broker::new(Settings { budget, ..settings(directory.path()) });
    assert_eq!(ask(&broker, &endpoint, 9).await.iter().flatten().count(), 5);
}

#[tokio::test]
async fn an_allowance_keeps_its_limit_and_its_fatal_error_to_itself() {
    let mock = Mock::start(|request, _| {
        if request.body.contains("locked") { respond(401, "no") } else { respond(200, answer("B")) }
    });
    let mock = mock.await;
    let directory = tempdir().unwrap();
    let broker = Broker::new(settings(directory.path()));
    let call = |text| chat(&mock.endpoint(Provider::OpenAi), text);
    let one_call = || Allowance::new(Budget { calls: Some(1), ..Budget::default() });
    fatal_text(broker.call_within(&call("locked"), &one_call()).await);
    let allowance = one_call();
    assert!(broker.call_within(&call("a"), &allowance).await.is_ok());
    assert!(matches!(broker.call_within(&call("b"), &allowance).await, Err(CallError::Budget(_))));
    assert!(broker.call(&call("b")).await.is_ok());
}

#[tokio::test]
async fn servers_that_cut_prompts_are_warned_of() {
    let mut body = answer("B");
    body["version"] = json!("0.11.4");
    body["system_fingerprint"] = json!("fp_ollama");
    let mock = Mock::start(move |_, _| respond(200, &body)).await;
    let directory = tempdir().unwrap();
    let broker = Broker::new(settings(directory.path()));
    for (provider, words) in [(Provider::Ollama, "0.11.4"), (Provider::OpenAi, "`ollama(...)`")] {
        let reply = ask(&broker, &mock.endpoint(provider), 1).await.remove(0).unwrap();
        assert!(reply.server_warning.as_ref().unwrap().contains(words));
    }
}

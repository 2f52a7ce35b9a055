use tempfile::tempdir;

use super::*;
use crate::models::provider::tests::{chat, model};

#[tokio::test]
async fn each_provider_gets_the_key_in_its_own_header() {
    let mock = Mock::answering().await;
    let directory = tempdir().unwrap();
    let broker = Broker::new(settings(directory.path()));
    let cases = [
        (Provider::OpenRouter, vec!["authorization"]),
        (Provider::Anthropic, vec!["x-api-key"]),
        (Provider::Gemini, vec!["x-goog-api-key"]),
        (Provider::OpenAi, vec![]),
    ];
    for (provider, expected) in cases {
        broker.call(&chat(&mock.endpoint(provider), "hi")).await.unwrap();
        let headers = mock.received.lock().pop().unwrap().headers;
        let with_key = headers.iter().filter(|(_, value)| value.to_str().unwrap().contains(KEY));
        assert_eq!(with_key.map(|(name, _)| name.as_str()).collect::<Vec<_>>(), expected);
    }
}

/// Preflight opens no connection, so none of these hosts is contacted.
#[test]
fn a_key_goes_to_another_host_only_with_consent() {
    let directory = tempdir().unwrap();
    std::fs::write(directory.path().join(".env"), "CIDER_TRUST_HOSTS=other.invalid").unwrap();
    let preflight = |provider, url, key_env: Option<&str>, trusted: &str| {
        let endpoint = Endpoint { key_env: key_env.map(String::from), ..endpoint(provider, url) };
        let trusted_hosts = vec![trusted.into()];
        Broker::new(Settings { trusted_hosts, ..settings(directory.path()) })
            .preflight(&model(&endpoint))
    };
    let elsewhere = Some("https://other.invalid/v1");
    let refused = [
        (Provider::OpenRouter, elsewhere, None),
        (Provider::OpenAi, elsewhere, Some("OPENAI_API_KEY")),
        (Provider::OpenAi, None, Some("ANTHROPIC_API_KEY")),
        (Provider::Anthropic, Some("https://api.anthropic.com.other.invalid"), None),
        (Provider::Anthropic, Some("http://api.anthropic.com"), None),
    ];
    for (provider, url, key_env) in refused {
        assert!(fatal_text(preflight(provider, url, key_env, "")).contains("--trust-host"));
    }
    assert_eq!(preflight(Provider::OpenRouter, elsewhere, None, "Other.invalid"), Ok(()));
    assert_eq!(preflight(Provider::OpenAi, elsewhere, None, ""), Ok(()));
    assert_eq!(preflight(Provider::Anthropic, None, None, ""), Ok(()));
    assert!(
        fatal_text(preflight(Provider::OpenAi, None, Some("UNSET"), ""))
            .contains("`UNSET` is not set")
    );
}

#[test]
fn the_environment_comes_before_a_windows_dotenv_file() {
    let directory = tempdir().unwrap();
    let text = "\u{feff}MINE=from-file\r\nOPENAI_API_KEY=from-file\r\n";
    std::fs::write(directory.path().join(".env"), text).unwrap();
    let keys = settings(directory.path()).keys;
    let url = "http://127.0.0.1".parse().unwrap();
    for (name, expected) in [("MINE", "from-file"), ("OPENAI_API_KEY", KEY)] {
        let endpoint = Endpoint { key_env: Some(name.into()), ..endpoint(Provider::OpenAi, None) };
        assert_eq!(keys.secret("m", &endpoint, &url).unwrap().unwrap().reveal(), expected);
    }
}

#[tokio::test]
async fn an_echoed_key_is_redacted_in_replies_and_errors() {
    let mock = Mock::start(|request, _| {
        if request.body.contains("fail") {
            respond(401, json!({"error": {"message": format!("bad key {KEY}")}}))
        } else {
            respond(200, answer(KEY).to_string().replace('/', "\\/"))
        }
    });
    let mock = mock.await;
    let directory = tempdir().unwrap();
    let broker = Broker::new(settings(directory.path()));
    let endpoint = mock.endpoint(Provider::OpenRouter);
    assert_eq!(broker.call(&chat(&endpoint, "hi")).await.unwrap().text, "[redacted]");
    let error = fatal_text(broker.call(&chat(&endpoint, "fail")).await);
    assert!(
        error.contains("bad key [redacted]") && error.contains("OPENROUTER_API_KEY"),
        "{error}"
    );
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let target = Mock::answering().await;
    let directory = tempdir().unwrap();
    let location = target.url.clone();
    let mock =
        Mock::start(move |_, _| axum::response::Redirect::temporary(&location).into_response())
            .await;
    let call = chat(&mock.endpoint(Provider::Anthropic), "hi");
    assert!(
        fatal_text(Broker::new(settings(directory.path())).call(&call).await).contains("redirect")
    );
    assert_eq!(target.posts(), 0);
}

/// Preflight opens no connection, so no host is contacted.
#[test]
fn headers_that_could_carry_a_key_away_need_consent_even_for_the_providers_host() {
    let directory = tempdir().unwrap();
    let plain = endpoint(Provider::Anthropic, None);
    let pair = |name: &str, value: &str| [(name.to_owned(), value.to_owned())].into();
    let header = |name: &str, value: &str| [(name.to_owned(), value.into())].into();
    let preflight = |endpoint: &Endpoint, trusted: &str| {
        let trusted_hosts = vec![trusted.into()];
        Broker::new(Settings { trusted_hosts, ..settings(directory.path()) })
            .preflight(&model(endpoint))
    };
    let guarded = [
        Endpoint { header_envs: pair("x-note", "OPENAI_API_KEY"), ..plain.clone() },
        Endpoint { headers: header("host", "other.invalid"), ..plain.clone() },
        Endpoint { headers: header("x-api-key", "theirs"), ..plain.clone() },
    ];
    for endpoint in &guarded {
        assert!(fatal_text(preflight(endpoint, "")).contains("--trust-host api.anthropic.com"));
        assert_eq!(preflight(endpoint, "api.anthropic.com"), Ok(()));
    }
    assert_eq!(preflight(&Endpoint { headers: header("x-note", "hello"), ..plain }, ""), Ok(()));
}

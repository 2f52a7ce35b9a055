//! Rate limits, timeouts and concurrency, in tokio's paused time.
//!
//! The server is on a Unix socket, where bytes arrive at the moment when they are written. So how
//! much time passes depends on the code alone, and not on how busy the machine is.

use axum::body::Body;
use futures_util::StreamExt;
use futures_util::future::join_all;
use tempfile::{TempDir, tempdir};
use tokio::net::UnixListener;
use tokio::time::{Instant, sleep};

use super::*;
use crate::language::value::Request;
use crate::models::provider::Call;
use crate::models::provider::tests::{chat, model, request};

/// Paused time jumps to the next timer whenever every task waits, even if only for the socket. A
/// timer that fires this often keeps those jumps short.
const TICK: Duration = Duration::from_millis(1);

/// A broker, and the server to which its calls to `endpoint` go.
struct Connected {
    broker: Broker,
    endpoint: Endpoint,
    _directory: TempDir,
}

impl Connected {
    fn new<F: Future<Output = Response> + Send + 'static>(
        endpoint: Endpoint,
        concurrency: Option<usize>,
        respond: impl Fn() -> F + Clone + Send + Sync + 'static,
    ) -> Self {
        let directory = tempdir().unwrap();
        let socket = directory.path().join("socket");
        // The server says nothing of what it serves.
        let router = axum::Router::new().route("/v1/models", axum::routing::get(async || ""));
        let router = router.fallback(move |_body: String| respond());
        tokio::spawn(axum::serve(UnixListener::bind(&socket).unwrap(), router).into_future());
        tokio::spawn(async {
            loop {
                sleep(TICK).await;
            }
        });
        let broker = Broker::new(Settings { concurrency, ..settings(directory.path()) });
        broker.route_of(&chat(&endpoint, "")).unwrap().transport.connect_through(&socket);
        Self { broker, endpoint, _directory: directory }
    }

    /// Makes so many calls at once, all of which must succeed. Gives the seconds that it took.
    async fn time_calls(&self, count: usize) -> f64 {
        let started = Instant::now();
        let calls: Vec<_> =
            (0..count).map(|index| chat(&self.endpoint, &index.to_string())).collect();
        for result in join_all(calls.iter().map(|call| self.broker.call(call))).await {
            result.unwrap();
        }
        started.elapsed().as_secs_f64()
    }
}

fn local_endpoint() -> Endpoint {
    endpoint(Provider::OpenAi, Some("http://localhost"))
}

/// A token bucket, which is how most servers limit the rate.
struct Bucket {
    tokens: f64,
    last_filled: Instant,
}

impl Bucket {
    const SIZE: f64 = 5.0;
    const TOKENS_PER_SECOND: f64 = 40.0;

    fn respond(&mut self) -> Response {
        let added = self.last_filled.elapsed().as_secs_f64() * Self::TOKENS_PER_SECOND;
        self.tokens = Self::SIZE.min(self.tokens + added);
        self.last_filled = Instant::now();
        if self.tokens >= 1.0 {
            self.tokens -= 1.0;
            return respond(200, answer("B"));
        }
        let milliseconds = (1.0 - self.tokens) / Self::TOKENS_PER_SECOND * 1e3;
        (StatusCode::TOO_MANY_REQUESTS, [("retry-after-ms", milliseconds.to_string())])
            .into_response()
    }
}

#[tokio::test(start_paused = true)]
async fn a_servers_rate_limit_fails_no_call_and_is_seldom_met() {
    const CALLS: usize = 360;
    let bucket = Arc::new(Mutex::new(Bucket { tokens: Bucket::SIZE, last_filled: Instant::now() }));
    let connected =
        Connected::new(local_endpoint(), None, move || std::future::ready(bucket.lock().respond()));
    let seconds = connected.time_calls(CALLS).await;
    let refusals = connected.broker.counts().retries as usize;
    assert!((1..CALLS / 3).contains(&refusals), "{refusals}");
    assert!(seconds < 1.2 * CALLS as f64 / Bucket::TOKENS_PER_SECOND, "{seconds}");
}

#[tokio::test(start_paused = true)]
async fn the_users_rate_limits_hold_back_the_next_call() {
    // There is room for one call, and not for what the one before it used.
    let tokens = chat(&local_endpoint(), "0").expected_tokens() as f64 + 1.0;
    for (rpm, tpm, expected_seconds) in [(Some(6.0), None, 10.0), (None, Some(tokens), 60.0)] {
        let endpoint = Endpoint { rpm, tpm, ..local_endpoint() };
        let connected = Connected::new(endpoint, None, async || respond(200, answer("B")));
        let seconds = connected.time_calls(2).await;
        assert!((expected_seconds..expected_seconds + 1.0).contains(&seconds), "{seconds}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_flex_tier_is_waited_for_and_slows_nothing_once_it_has_room() {
    let began = Instant::now();
    let endpoint = Endpoint { tier: crate::language::value::Tier::Flex, ..local_endpoint() };
    let connected = Connected::new(endpoint, None, move || async move {
        if began.elapsed() < Duration::from_secs(60) {
            return respond(429, serde_json::json!({"error": {"code": "flex_unavailable"}}));
        }
        respond(200, answer("B"))
    });
    let seconds = connected.time_calls(200).await;
    assert!((60.0..125.0).contains(&seconds), "{seconds}");
    assert!(connected.broker.counts().retries < 100);
}

#[tokio::test(start_paused = true)]
async fn the_tighter_concurrency_limit_holds() {
    for (own, overall, limit) in [(Some(2), Some(9), 2), (Some(9), Some(3), 3), (None, None, 8)] {
        let endpoint = Endpoint { concurrency: own, ..local_endpoint() };
        let connected = Connected::new(endpoint, overall, async || {
            sleep(Duration::from_secs(1)).await;
            respond(200, answer("B"))
        });
        assert_eq!(connected.broker.concurrency_for(&connected.endpoint), limit);
        // A higher limit would fit these into two seconds, and a lower one would not into three.
        assert_eq!(connected.time_calls(2 * limit + 1).await.floor(), 3.0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_times_out() {
    let endpoint = Endpoint { timeout: Some(2.0), retries: Some(0), ..local_endpoint() };
    let connected = Connected::new(endpoint, None, std::future::pending);
    let started = Instant::now();
    let error = connected.broker.call(&chat(&connected.endpoint, "hi")).await.unwrap_err();
    assert!(error.to_string().contains("raise `timeout`"), "{error}");
    assert_eq!(started.elapsed().as_secs(), 2);
}

/// The reply to a call whose server streams `piece` once a second, for longer than the timeout.
async fn stream_slowly(piece: &'static str) -> Result<String, CallError> {
    let endpoint = Endpoint { timeout: Some(2.5), retries: Some(0), ..local_endpoint() };
    let connected = Connected::new(endpoint, None, move || async move {
        let end = "data: {\"choices\": [{\"finish_reason\": \"stop\"}]}\n\n";
        let pieces = [piece, piece, piece, piece, piece, end];
        let slowly = futures_util::stream::iter(pieces).then(|piece| async move {
            sleep(Duration::from_secs(1)).await;
            Ok::<_, std::io::Error>(piece)
        });
        Body::from_stream(slowly).into_response()
    });
    let long = Request { max_tokens: 30_000, ..request("hi") };
    let call = Call::chat(&model(&connected.endpoint), &connected.endpoint, &long);
    Ok(connected.broker.call(&call).await?.text.clone())
}

#[tokio::test(start_paused = true)]
async fn a_stream_outlasts_the_timeout_only_if_events_keep_coming() {
    let event = "data: {\"choices\": [{\"delta\": {\"content\": \"a\"}}]}\n\n";
    assert_eq!(stream_slowly(event).await.unwrap(), "aaaaa");
    let error = stream_slowly(": keep-alive\n\n").await.unwrap_err();
    assert!(error.to_string().contains("raise `timeout`"), "{error}");
}

//! One request and its response, and what it may have cost if it gave no reply.

use std::time::Duration;

use reqwest::Method;
use serde_json::Value;
use tokio::time::Instant;

use super::budget::one_call;
use super::dispatch::Route;
use super::retry::Setback;
use super::transport::{MAX_RESPONSE_BYTES, Response, Silence, fetch, fetch_stream};
use super::{Broker, CallError};
use crate::models::provider::{Call, Manner, ProviderError, base_url, join_url};
use crate::models::store::Spend;
use crate::record::Reply;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_TIMEOUT_SECONDS: f64 = 7.0 * 86_400.0;
const ABOUT_TIMEOUT: Duration = Duration::from_secs(2);
/// A connection that is lost after this long was lost while the model worked.
const LONG_SILENCE: Duration = Duration::from_secs(10);

pub struct Miss {
    pub setback: Setback,
    /// What the server may bill all the same.
    pub waste: Option<Spend>,
    /// Whether a stream might have kept the connection alive.
    pub was_silent: bool,
}

impl Broker {
    pub(super) async fn exchange(
        &self,
        call: &Call,
        route: &Route,
        manner: Manner,
    ) -> Result<Result<Reply, Miss>, CallError> {
        let Route { lane, transport } = route;
        let seconds = call.endpoint.timeout.map(|seconds| seconds.min(MAX_TIMEOUT_SECONDS));
        let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let timeout = timeout.unwrap_or(DEFAULT_TIMEOUT);
        let (url, body) = call.delivered(manner);
        let request = transport.post_json(&url, call.version_header, body)?;
        let (began, _in_flight) = (Instant::now(), lane.health.note_request());
        let response = match manner.streams {
            true => fetch_stream(request, timeout).await,
            false => fetch(request.timeout(timeout), MAX_RESPONSE_BYTES).await,
        };
        let was_slow = began.elapsed() >= LONG_SILENCE;
        // A server that is down fails at once, and has generated nothing.
        let may_have_worked = || was_slow || !lane.health.fails_many();
        let response = match response {
            Ok(response) => response,
            Err(silence) => {
                let waste = match silence {
                    Silence::TimedOut | Silence::TooLarge => Some(waste(call, &Value::Null)),
                    Silence::Dropped if may_have_worked() => Some(unconfirmed(call)),
                    Silence::Dropped | Silence::Unreachable(_) => None,
                };
                let was_silent = silence == Silence::TimedOut || was_slow;
                return Ok(Err(Miss { setback: Setback::Silent(silence), waste, was_silent }));
            }
        };
        lane.health.note_answer();
        let (body, was_stream) = read_body(call, route, &response, manner);
        self.heed_caution(call, route, &body);
        Ok(call.read(response.status, &body).map_err(|failure| {
            let is_bare_error =
                !was_stream && !body["error"].is_null() && body["choices"].is_null();
            let gateway_gave_up = matches!(response.status, 504 | 524);
            let is_billed = matches!(failure, ProviderError::Spoiled(_))
                || (gateway_gave_up || response.is_success() && !is_bare_error)
                    && may_have_worked();
            Miss {
                waste: is_billed.then(|| waste(call, &body)),
                setback: Setback::answered(failure, &response),
                was_silent: gateway_gave_up && was_slow,
            }
        }))
    }

    /// A server that does not tell about itself is let be: proxies often hide that route.
    pub(super) async fn introduce(&self, call: &Call, route: &Route) {
        let Some(about) = call.dialect().about_route() else { return };
        let url = join_url(&base_url(&call.endpoint), about);
        let Ok(request) = route.transport.request(Method::GET, &url, None) else { return };
        if let Ok(response) = fetch(request.timeout(ABOUT_TIMEOUT), MAX_RESPONSE_BYTES).await {
            self.heed_caution(call, route, &route.transport.parse(&response.bytes));
        }
    }

    fn heed_caution(&self, call: &Call, route: &Route, body: &Value) {
        if let Some(caution) = call.dialect().caution(body) {
            self.warn(format!("{} {caution}", route.transport.origin()));
        }
    }
}

/// Also tells whether it came as a stream, which a server decides whatever it was asked.
fn read_body(call: &Call, route: &Route, response: &Response, manner: Manner) -> (Value, bool) {
    let transport = &route.transport;
    let may_be_stream = response.is_success() && (manner.streams || response.is_event_stream());
    let events = match transport.parse(&response.bytes) {
        Value::Array(events) if may_be_stream => events,
        Value::String(_) if may_be_stream => transport.parse_events(&response.bytes),
        body => return (body, false),
    };
    let mut body = call.join(&events);
    // A key may have been spread over several events.
    transport.redact(&mut body);
    (body, true)
}

pub fn waste(call: &Call, body: &Value) -> Spend {
    let reply = call.waste(body);
    one_call(reply.usage(), reply.dollars(call.model.price))
}

/// For a request that may never have arrived: its tokens count, but it is not known to be a call.
fn unconfirmed(call: &Call) -> Spend {
    Spend { calls: 0, ..waste(call, &Value::Null) }
}

//! One request and its response, and what it may have cost if it gave no reply.

use std::time::Duration;

use reqwest::Method;
use serde_json::Value;
use tokio::time::Instant;

use super::budget::one_call;
use super::dispatch::Route;
use super::retry::AttemptError;
use super::transport::{HttpResponse, MAX_RESPONSE_BYTES, TransportError, fetch, fetch_stream};
use super::{Broker, CallError};
use crate::models::provider::{Call, Delivery, Prefix, ProviderError, base_url, join_url};
use crate::models::store::Spend;
use crate::record::Reply;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// A call may wait a quarter of an hour in the queue before its reply begins.
const FLEX_TIMEOUT: Duration = Duration::from_secs(1800);
/// Gemini refuses to be told of a shorter one.
const MIN_SERVER_TIMEOUT_SECONDS: u64 = 10;
const MAX_TIMEOUT_SECONDS: f64 = 7.0 * 86_400.0;
const VERSION_TIMEOUT: Duration = Duration::from_secs(2);
/// If a connection is lost after this long, the model was probably generating.
const LONG_WAIT: Duration = Duration::from_secs(10);

/// An attempt that gave no reply.
pub struct FailedAttempt {
    pub error: AttemptError,
    /// What the server may bill all the same.
    pub possible_cost: Option<Spend>,
    /// Whether the connection was idle for so long that streaming might have kept it alive.
    pub was_idle: bool,
}

impl Broker {
    pub(super) async fn exchange(
        &self,
        call: &Call,
        route: &Route,
        delivery: Delivery,
        cached: &[Prefix],
    ) -> Result<Result<Reply, FailedAttempt>, CallError> {
        let Route { server, transport } = route;
        let timeout = timeout_of(call);
        let (url, body) = call.delivered(delivery, cached);
        let mut request = transport.post_json(&url, call.version_header, body)?;
        if let Some(header) = call.dialect().timeout_header().filter(|_| call.asks_for_flex()) {
            request = request.header(header, timeout.as_secs().max(MIN_SERVER_TIMEOUT_SECONDS));
        }
        let began = Instant::now();
        let _in_flight = server.health.note_request();
        let response = if delivery.streams {
            fetch_stream(request, timeout).await
        } else {
            fetch(request.timeout(timeout), MAX_RESPONSE_BYTES).await
        };
        let was_slow = began.elapsed() >= LONG_WAIT;
        // A server that is down fails at once, and has generated nothing.
        let may_have_worked = || was_slow || !server.health.fails_many();
        let response = match response {
            Ok(response) => response,
            Err(transport_error) => {
                let possible_cost = match transport_error {
                    TransportError::TimedOut | TransportError::TooLarge => {
                        Some(cost_without_reply(call, &Value::Null))
                    }
                    TransportError::Dropped if may_have_worked() => {
                        Some(cost_without_reply(call, &Value::Null))
                    }
                    TransportError::Dropped | TransportError::Unreachable(_) => None,
                };
                let was_idle = transport_error == TransportError::TimedOut || was_slow;
                return Ok(Err(FailedAttempt {
                    error: AttemptError::Transport(transport_error),
                    possible_cost,
                    was_idle,
                }));
            }
        };
        server.health.note_answer();
        let (body, was_stream) = read_body(call, route, &response, delivery);
        let of_version = server.version_warning.get().cloned().flatten();
        let warning = call.dialect().server_warning(&body).or(of_version);
        let reply = call.read(response.status, &body);
        if let Some((reply, warning)) = reply.as_ref().ok().zip(warning.as_ref())
            && call.may_be_cut(reply)
        {
            let cause = format!("this long prompt may have been cut, since the server {warning}");
            return Ok(Err(FailedAttempt {
                error: AttemptError::answered(ProviderError::Rejected(cause), &response),
                possible_cost: Some(one_call(reply.usage(), reply.dollars(call.model.price))),
                was_idle: false,
            }));
        }
        if reply.is_ok() {
            server.health.note_accepted_request();
        }
        let reply = reply.map(|reply| Reply { server_warning: warning, ..reply });
        Ok(reply.map_err(|failure| {
            let is_bare_error = !was_stream
                && !body["error"].is_null()
                && body["choices"].is_null()
                && body["usage"].is_null();
            let gateway_gave_up = matches!(response.status, 504 | 524);
            let is_billed = match failure {
                ProviderError::BrokenReply(_) => true,
                ProviderError::NoFlexCapacity(_) => false,
                _ => {
                    (gateway_gave_up || response.is_success() && !is_bare_error)
                        && may_have_worked()
                }
            };
            FailedAttempt {
                possible_cost: is_billed.then(|| cost_without_reply(call, &body)),
                error: AttemptError::answered(failure, &response),
                was_idle: gateway_gave_up && was_slow,
            }
        }))
    }

    /// Asks the server for its version, to warn of known faults. A failure is ignored, since
    /// proxies often hide that route.
    pub(super) async fn version_warning(&self, call: &Call, route: &Route) -> Option<String> {
        let url = join_url(&base_url(&call.endpoint), call.dialect().version_route()?);
        let request = route.transport.request(Method::GET, &url, None).ok()?;
        let response = fetch(request.timeout(VERSION_TIMEOUT), MAX_RESPONSE_BYTES).await.ok()?;
        call.dialect().server_warning(&route.transport.parse(&response.bytes))
    }
}

fn timeout_of(call: &Call) -> Duration {
    let usual = if call.asks_for_flex() { FLEX_TIMEOUT } else { DEFAULT_TIMEOUT };
    let Some(seconds) = call.endpoint.timeout else { return usual };
    Duration::try_from_secs_f64(seconds.min(MAX_TIMEOUT_SECONDS)).unwrap_or(usual)
}

/// The parsed body, and whether it came as a stream. A server may stream or not, whatever was
/// asked.
fn read_body(
    call: &Call,
    route: &Route,
    response: &HttpResponse,
    delivery: Delivery,
) -> (Value, bool) {
    let transport = &route.transport;
    let may_be_stream = response.is_success() && (delivery.streams || response.is_event_stream());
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

/// What an attempt that gave no reply may have cost. `body` is null if there was no response.
pub fn cost_without_reply(call: &Call, body: &Value) -> Spend {
    let reply = call.usage_without_reply(body);
    one_call(reply.usage(), reply.dollars(call.model.price))
}

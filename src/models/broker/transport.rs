//! HTTP to one server with one key: no redirects, bounded responses, and the key redacted.

use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, ClientBuilder, Method, RequestBuilder, Url, redirect};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::keys::{Secret, origin};
use super::{CallError, Keys};
use crate::language::value::Endpoint;
use crate::models::provider::{base_url, dialect, is_loopback};

pub const MAX_RESPONSE_BYTES: usize = 64 << 20;
/// A stream wraps each token in some hundred bytes.
const MAX_STREAM_BYTES: usize = 256 << 20;
const LONGEST_STREAM: Duration = Duration::from_secs(2 * 3600);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Transport {
    url: Url,
    headers: HeaderMap,
    secrets: Vec<Secret>,
    /// These are no keys, so a reply may hold one by chance. Only errors are cleared of them.
    header_values: Vec<Secret>,
    client: OnceLock<Result<Client, CallError>>,
}

pub struct HttpResponse {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
}

/// Why there was no response.
#[derive(Debug, Clone, PartialEq)]
pub enum TransportError {
    Unreachable(String),
    TimedOut,
    Dropped,
    TooLarge,
}

impl Transport {
    /// Checks the address, the key and the user's consent. Opens no connection.
    pub fn new(model: &str, endpoint: &Endpoint, keys: &Keys) -> Result<Self, CallError> {
        let url = Url::parse(&base_url(endpoint)).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            CallError::fatal(
                format!("the `url` of model `{model}` is not an HTTP address"),
                "write it in full, such as `http://127.0.0.1:8080/v1`",
            )
        })?;
        keys.check_private_files(model, &url)?;
        let secret = keys.secret(model, endpoint, &url)?;
        let header_secrets = keys.header_secrets(model, endpoint, &url)?;
        let mut values = Vec::new();
        if let Some(secret) = &secret {
            values.push(match dialect(endpoint.provider).official_server().key_header {
                header @ "authorization" => (header, format!("Bearer {}", secret.reveal())),
                header => (header, secret.reveal().to_owned()),
            });
        }
        let mut header_values = Vec::new();
        for (name, value) in &endpoint.headers {
            let value = keys.header_value(model, name, value)?;
            values.push((name, value.reveal().to_owned()));
            header_values.push(value);
        }
        for (name, secret) in &header_secrets {
            values.push((name, secret.reveal().to_owned()));
        }
        let mut headers = HeaderMap::new();
        for (name, value) in values {
            let invalid = || {
                let message = format!("model `{model}` cannot send its `{name}` header");
                CallError::fatal(message, "give it one line of plain text")
            };
            let header = HeaderName::try_from(name).map_err(|_| invalid())?;
            let mut value = HeaderValue::try_from(value).map_err(|_| invalid())?;
            value.set_sensitive(true);
            headers.insert(header, value);
        }
        let secrets =
            secret.into_iter().chain(header_secrets.into_iter().map(|(_, secret)| secret));
        let secrets = secrets.collect();
        Ok(Self { url, headers, secrets, header_values, client: OnceLock::new() })
    }

    /// Sends every request to a Unix socket, whatever its URL.
    #[cfg(test)]
    pub fn connect_through(&self, socket: &std::path::Path) {
        self.client
            .get_or_init(|| Ok(client_builder(&self.url).unix_socket(socket).build().unwrap()));
    }

    pub fn origin(&self) -> String {
        origin(&self.url)
    }

    pub fn request(
        &self,
        method: Method,
        url: &str,
        version_header: Option<(&str, &str)>,
    ) -> Result<RequestBuilder, CallError> {
        let client = self.client.get_or_init(|| client_for(&self.url)).as_ref();
        // Consent was given for one origin, and some URLs come from responses.
        let url = Url::parse(url).ok().filter(|url| url.origin() == self.url.origin());
        let url = url.ok_or_else(|| {
            CallError::fatal(format!("a request would leave `{}`", self.origin()), "check `url`")
        })?;
        let mut request = client.map_err(Clone::clone)?.request(method, url);
        if let Some((name, version)) = version_header {
            request = request.header(name, version);
        }
        Ok(request.headers(self.headers.clone()))
    }

    pub fn post_json(
        &self,
        url: &str,
        version_header: Option<(&str, &str)>,
        body: String,
    ) -> Result<RequestBuilder, CallError> {
        let request = self.request(Method::POST, url, version_header)?;
        Ok(request.header(CONTENT_TYPE, "application/json").body(body))
    }

    /// The only way in which a server's text enters the program. What is not JSON becomes a string.
    pub fn parse(&self, bytes: &[u8]) -> Value {
        let mut value = serde_json::from_slice(bytes).unwrap_or_else(|_| {
            let text = String::from_utf8_lossy(bytes);
            serde_json::from_str(&text).unwrap_or_else(|_| Value::String(text.into_owned()))
        });
        self.redact(&mut value);
        value
    }

    /// Server-sent events, or JSON lines.
    pub fn parse_events(&self, bytes: &[u8]) -> Vec<Value> {
        let lines = bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
        let mut events = Vec::new();
        let mut is_error = false;
        for line in lines {
            let field = |name: &[u8]| line.strip_prefix(name).map(<[u8]>::trim_ascii);
            // An error may look like a piece of the reply, and differ only in the name of its event
            // or field. A blank line ends an event.
            if line.is_empty() {
                is_error = false;
            } else if field(b"event:") == Some(b"error") || field(b"error:").is_some() {
                is_error = true;
            }
            let data =
                field(b"data:").or(field(b"error:")).or(line.starts_with(b"{").then_some(line));
            let Some(data) = data.filter(|data| !data.is_empty()) else { continue };
            events.push(match self.parse(data) {
                event if is_error && event["error"].is_null() => json!({ "error": event }),
                event => event,
            });
        }
        events
    }

    pub fn redact(&self, value: &mut Value) {
        for secret in &self.secrets {
            secret.redact(value);
        }
        let is_error = value.is_string()
            || value["object"] == "error"
            || !value["error"].is_null()
            || !value["detail"].is_null();
        if is_error {
            for header_value in &self.header_values {
                header_value.redact(value);
            }
        }
    }
}

pub async fn fetch(
    request: RequestBuilder,
    max_bytes: usize,
) -> Result<HttpResponse, TransportError> {
    receive(request, max_bytes, None).await
}

/// `timeout` is the longest wait for the next event.
pub async fn fetch_stream(
    request: RequestBuilder,
    timeout: Duration,
) -> Result<HttpResponse, TransportError> {
    receive(request.timeout(timeout.max(LONGEST_STREAM)), MAX_STREAM_BYTES, Some(timeout)).await
}

async fn receive(
    request: RequestBuilder,
    max_bytes: usize,
    longest_gap: Option<Duration>,
) -> Result<HttpResponse, TransportError> {
    let next_deadline = || longest_gap.map(|gap| Instant::now() + gap);
    let mut deadline = next_deadline();
    let mut response = with_deadline(deadline, request.send()).await?;
    let mut bytes = Vec::new();
    while let Some(chunk) = with_deadline(deadline, response.chunk()).await? {
        if bytes.len() + chunk.len() > max_bytes {
            return Err(TransportError::TooLarge);
        }
        // Only an event extends the deadline. Comments and blank lines just keep the connection
        // open.
        if chunk.contains(&b'{') {
            deadline = next_deadline();
        }
        bytes.extend_from_slice(&chunk);
    }
    let headers = std::mem::take(response.headers_mut());
    Ok(HttpResponse { status: response.status().as_u16(), headers, bytes })
}

async fn with_deadline<T>(
    deadline: Option<Instant>,
    step: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, TransportError> {
    let result = match deadline {
        Some(deadline) => timeout_at(deadline, step).await.or(Err(TransportError::TimedOut))?,
        None => step.await,
    };
    result.map_err(classify_error)
}

fn classify_error(error: reqwest::Error) -> TransportError {
    if error.is_connect() {
        TransportError::Unreachable(innermost_cause(error))
    } else if error.is_timeout() {
        TransportError::TimedOut
    } else {
        TransportError::Dropped
    }
}

/// TLS, proxy and connection settings for `url`.
pub fn client_builder(url: &Url) -> ClientBuilder {
    // ring builds far sooner than the default provider. An error means that one is installed.
    #[expect(deprecated, reason = "only for its lack of post-quantum key exchange")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let mut builder = Client::builder()
        .user_agent(concat!("cider/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT);
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        // Loading the system's certificates is slow, and fails where there are none.
        builder = builder.tls_certs_only([]);
    }
    builder
}

fn client_for(url: &Url) -> Result<Client, CallError> {
    client_builder(url).redirect(redirect::Policy::none()).build().map_err(|error| {
        CallError::fatal(
            format!("cannot set up a connection to `{}`: {error}", origin(url)),
            "check that the system has CA certificates, and the proxy variables if any are set",
        )
    })
}

impl HttpResponse {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn is_event_stream(&self) -> bool {
        self.header("content-type").is_some_and(|kind| kind.starts_with("text/event-stream"))
    }

    fn header(&self, name: &str) -> Option<&str> {
        Some(self.headers.get(name)?.to_str().ok()?.trim())
    }

    pub fn should_retry(&self) -> Option<bool> {
        self.header("x-should-retry")?.parse().ok()
    }

    pub fn retry_after(&self) -> Option<Duration> {
        let duration = |name, unit: f64| {
            Duration::try_from_secs_f64(self.header(name)?.parse::<f64>().ok()? * unit).ok()
        };
        duration("retry-after-ms", 1e-3).or_else(|| duration("retry-after", 1.0)).or_else(|| {
            let date = httpdate::parse_http_date(self.header("retry-after")?).ok()?;
            date.duration_since(SystemTime::now()).ok()
        })
    }
}

/// The innermost cause, without the address, which may hold a password.
pub fn innermost_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes =
        std::iter::successors(Some(&error as &dyn std::error::Error), |&error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

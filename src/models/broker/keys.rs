//! Finds API keys and decides where they may go. A source file may come from a stranger, so it
//! cannot by itself send a key anywhere but to that key's provider or to this machine.

use std::collections::HashMap;
use std::path::Path;

use reqwest::Url;
use serde_json::Value;

use super::CallError;
use crate::language::plan::Study;
use crate::language::value::{Endpoint, HeaderValue};
use crate::models::provider::{PROVIDERS, dialect, is_loopback};
use crate::record::credentials::{could_be_secret, is_credential_name};

const TRUST_VARIABLE: &str = "CIDER_TRUST_HOSTS";
/// Opens the name of each variable that may hold the value behind a header's placeholder.
pub const HEADER_VARIABLE: &str = "CIDER_HEADER";
/// Shorter keys are placeholders such as `EMPTY`, which a reply may well contain by chance.
const MIN_SECRET_BYTES: usize = 8;
/// Headers that choose the server behind an address, or carry a key.
const GUARDED_HEADERS: [&str; 4] = ["host", "api-key", "authorization", "proxy-authorization"];
pub const REDACTED: &str = "[redacted]";

/// Variables that may hold keys. Has no `Debug`, so that it cannot be printed.
#[derive(Clone, Default)]
pub struct Keys {
    variables: HashMap<String, String>,
    trusted_hosts: Vec<String>,
    /// Their text is guarded as a key is.
    private_files: Vec<String>,
    has_bad_line: bool,
}

impl Keys {
    /// The environment, then `.env` in the working directory.
    pub fn from_environment() -> Self {
        let environment = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self::new(environment, Path::new(".env"))
    }

    /// The same, for the calls of `study`.
    pub fn for_study(study: &Study) -> Self {
        Self { private_files: study.private_files.clone(), ..Self::from_environment() }
    }

    pub(super) fn new(environment: impl Iterator<Item = (String, String)>, dotenv: &Path) -> Self {
        let mut variables: HashMap<_, _> =
            environment.filter(|(_, value)| !value.trim().is_empty()).collect();
        // This is read before `.env`. That file may have come with a stranger's source file, so it
        // cannot give the user's consent.
        let trusted = variables.get(TRUST_VARIABLE).map_or("", String::as_str);
        let trusted_hosts = trusted.split(',').map(String::from).collect();
        let file = std::fs::read(dotenv).unwrap_or_default();
        let (text, ..) = encoding_rs::UTF_8.decode(&file);
        let entries: Vec<_> = dotenvy::from_read_iter(text.as_bytes()).collect();
        // The error itself is dropped, since it would quote the line, and so perhaps a key.
        let has_bad_line = entries.iter().any(Result::is_err);
        for (name, value) in entries.into_iter().flatten() {
            variables.entry(name).or_insert(value);
        }
        Self { variables, trusted_hosts, private_files: Vec::new(), has_bad_line }
    }

    pub(super) fn trusting(mut self, hosts: Vec<String>) -> Self {
        self.trusted_hosts.extend(hosts);
        self
    }

    /// The variables that hold secrets: `own`, those of the providers, and any other that is named
    /// like a key.
    pub(super) fn names_of_secrets(&self, mut own: Vec<String>) -> Vec<String> {
        let official_servers =
            PROVIDERS.into_iter().map(|provider| dialect(provider).official_server());
        own.extend(
            official_servers
                .flat_map(|official_server| official_server.key_variables)
                .map(|name| (*name).to_owned()),
        );
        own.extend(self.variables.keys().filter(|name| name.ends_with("_API_KEY")).cloned());
        own
    }

    pub(super) fn secrets(&self, names: &[String]) -> Vec<Secret> {
        names.iter().filter_map(|name| self.secret_in(name)).collect()
    }

    pub(super) fn secret_in(&self, variable: &str) -> Option<Secret> {
        Some(Secret(self.variables.get(variable)?.trim().into()))
    }

    /// The value of each of these variables, and of any other that is named like a credential.
    pub fn likely_secrets(&self, names: &[String]) -> Vec<(&str, &str)> {
        let all = self.variables.iter().map(|(name, value)| (name.as_str(), value.trim()));
        let is_named = |name: &str| is_credential_name(name) || names.iter().any(|own| own == name);
        // Of `Bearer abc`, a file may hold only the last word.
        let secrets = all.map(|(name, value)| (name, value.rsplit(' ').next().unwrap_or(value)));
        secrets.filter(|(name, value)| is_named(name) && could_be_secret(value)).collect()
    }

    /// Fails if the text of a private file would go to a host that the user has not named.
    pub(super) fn check_private_files(&self, model: &str, url: &Url) -> Result<(), CallError> {
        match self.private_files.first() {
            Some(file) if !is_familiar(url) => {
                let what = format!("text from `{file}`, which is hidden or outside the project,");
                self.check_consent(model, &what, url)
            }
            _ => Ok(()),
        }
    }

    /// The key to send to `url`, if it needs one.
    pub(super) fn secret(
        &self,
        model: &str,
        endpoint: &Endpoint,
        url: &Url,
    ) -> Result<Option<Secret>, CallError> {
        let own = dialect(endpoint.provider);
        let header = own.official_server().key_header;
        let names = match &endpoint.key_env {
            Some(name) => vec![name.as_str()],
            // The user sends the key's header in another way.
            None if endpoint.header_envs.contains_key(header)
                || endpoint.headers.contains_key(header) =>
            {
                vec![]
            }
            None => own.key_variables(url.as_str()).to_vec(),
        };
        let Some(&name) = names.first() else { return Ok(None) };
        let mut official_servers =
            PROVIDERS.into_iter().map(|provider| dialect(provider).official_server());
        let owner = official_servers
            .find(|official_server| official_server.key_variables.contains(&name))
            .unwrap_or(own.official_server());
        if !owner.serves(url.as_str()) {
            self.check_consent(model, &format!("the key in `{name}`"), url)?;
        }
        self.value(model, &names, |byte| byte.is_ascii_graphic()).map(Some)
    }

    /// The headers whose values are in variables. Even the provider's own host needs consent, since
    /// a stranger's header could file the request, with any variable, under the stranger's account.
    pub(super) fn header_secrets<'a>(
        &self,
        model: &str,
        endpoint: &'a Endpoint,
        url: &Url,
    ) -> Result<Vec<(&'a str, Secret)>, CallError> {
        let key_headers = PROVIDERS.map(|provider| dialect(provider).official_server().key_header);
        for name in endpoint.headers.keys().map(String::as_str) {
            if GUARDED_HEADERS.contains(&name) || key_headers.contains(&name) {
                self.check_consent(model, &format!("its own `{name}` header"), url)?;
            }
        }
        let mut secrets = Vec::new();
        for (header, name) in &endpoint.header_envs {
            self.check_consent(model, &format!("the value of `{name}`"), url)?;
            let is_allowed = |byte: u8| byte.is_ascii_graphic() || byte == b' ';
            secrets.push((header.as_str(), self.value(model, &[name], is_allowed)?));
        }
        Ok(secrets)
    }

    /// A stored run has only a placeholder, whose value must then be in a variable.
    pub(super) fn header_value(
        &self,
        model: &str,
        header: &str,
        value: &HeaderValue,
    ) -> Result<Secret, CallError> {
        let offered = self.variables.iter().filter(|(name, _)| name.starts_with(HEADER_VARIABLE));
        let mut texts = offered.map(|(_, text)| text.as_str());
        let text = value.reveal().or_else(|| texts.find(|text| HeaderValue::from(*text) == *value));
        text.map(|text| Secret(text.into())).ok_or_else(|| {
            CallError::fatal(
                format!(
                    "model `{model}` needs its `{header}` header, whose value a run does not store"
                ),
                format!("put the value in a variable whose name starts with `{HEADER_VARIABLE}`"),
            )
        })
    }

    /// Whether one of the headers has only a placeholder, and no variable holds its value.
    pub(super) fn lacks_header_value(&self, model: &str, endpoint: &Endpoint) -> bool {
        endpoint.headers.iter().any(|(name, value)| self.header_value(model, name, value).is_err())
    }

    fn check_consent(&self, model: &str, what: &str, url: &Url) -> Result<(), CallError> {
        if is_loopback(url) || self.trusts(url) {
            return Ok(());
        }
        let host = url.host_str().unwrap_or_default();
        Err(CallError::fatal(
            format!("model `{model}` would send {what} to `{}`", origin(url)),
            format!("if you trust it, pass `--trust-host {host}` or add it to {TRUST_VARIABLE}"),
        ))
    }

    /// The token for the Hugging Face Hub, if there is one and `url` may have it.
    pub fn hub_token(&self, url: &Url, is_the_hub: bool) -> Option<Secret> {
        let may_have_it = is_the_hub || is_loopback(url) || self.trusts(url);
        self.secret_in("HF_TOKEN").filter(|_| may_have_it)
    }

    /// The value of the first of these variables that is set.
    fn value(
        &self,
        model: &str,
        names: &[&str],
        is_allowed: fn(u8) -> bool,
    ) -> Result<Secret, CallError> {
        let name = names.first().unwrap_or(&"");
        let mut values = names.iter().filter_map(|name| Some(self.variables.get(*name)?.trim()));
        match values.find(|key| !key.is_empty()) {
            Some(key) if key.bytes().all(is_allowed) => Ok(Secret(key.into())),
            Some(_) => Err(CallError::fatal(
                format!("the key in `{name}` holds a space or a character that no key has"),
                "copy the key again",
            )),
            None if self.has_bad_line => Err(CallError::fatal(
                format!("model `{model}` needs `{name}`, and part of `.env` cannot be read"),
                "close every quote in `.env`, and put values with spaces or backslashes in quotes",
            )),
            None => Err(CallError::fatal(
                format!("model `{model}` needs an API key, but `{name}` is not set"),
                format!("set `{name}` in the environment, or in `.env` in the working directory"),
            )),
        }
    }

    fn trusts(&self, url: &Url) -> bool {
        let Some(host) = url.host_str() else { return false };
        let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
        let spellings = [host, &with_port, &origin(url)];
        let mut trusted = self.trusted_hosts.iter().map(|host| host.trim().trim_end_matches('/'));
        trusted.any(|host| spellings.iter().any(|spelling| spelling.eq_ignore_ascii_case(host)))
    }
}

/// Whether it is loopback or a provider's own host.
pub fn is_familiar(url: &Url) -> bool {
    let is_own = |provider| dialect(provider).official_server().serves(url.as_str());
    is_loopback(url) || PROVIDERS.into_iter().any(is_own)
}

/// The part of a URL that messages show: a path or query may hold a secret.
pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// An API key. Has no `Debug` or `Display`, so that it cannot be printed.
pub struct Secret(String);

impl Secret {
    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// Removes the key from a response. Works on parsed JSON, where escapes cannot hide it.
    pub fn redact(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                // Of `Bearer abc`, a server may echo only the last word.
                for part in std::iter::once(&*self.0).chain(self.0.split(' ').skip(1)) {
                    if part.len() >= MIN_SECRET_BYTES && text.contains(part) {
                        *text = text.replace(part, REDACTED);
                    }
                }
            }
            Value::Array(items) => {
                for item in items.iter_mut() {
                    self.redact(item);
                }
            }
            Value::Object(fields) => {
                for field in fields.values_mut() {
                    self.redact(field);
                }
            }
            _ => {}
        }
    }
}

//! Finds a credential among the settings of a model or a program, wherever its text came from.

use serde_json::Value as Json;

use super::{Behaviour, Endpoint, ExternalProgram, Model, SettingKind, Value};
use crate::diagnostic::{Code, Diagnostic, Sources, Span};
use crate::record::credentials::{
    TextKind, find_keys, is_credential_name, is_credential_parameter, is_secret_named,
    is_variable_name,
};

const NAME_THE_KEY: &str = "put it in the environment or in `.env`, and name the variable in \
    `key_env`, or in `header_envs` if the server wants it in a header of its own";

/// Says where a credential stands, and never holds the credential.
pub struct WrittenCredential {
    place: String,
    help: String,
}

impl WrittenCredential {
    fn new(place: impl Into<String>, help: impl Into<String>) -> Self {
        Self { place: place.into(), help: help.into() }
    }

    /// It gives the line of `span` without quoting it.
    pub fn refusal(self, sources: &Sources, span: Span) -> Diagnostic {
        let (line, _) = sources.line_and_column(span);
        let message = format!("{} holds a credential, and runs get shared", self.place);
        Diagnostic::in_file(Code::Key, &sources.get(span.file).name, Some(line), message)
            .help(self.help)
    }
}

impl Value {
    /// That of a model or a tool.
    pub fn credential(&self) -> Option<WrittenCredential> {
        match self {
            Self::Model(model) => model.credential(),
            Self::Setting(setting) => match &setting.kind {
                SettingKind::Tool(tool) => tool.program()?.credential(),
                _ => None,
            },
            _ => None,
        }
    }
}

impl Model {
    pub fn credential(&self) -> Option<WrittenCredential> {
        match &self.behaviour {
            Behaviour::Remote(endpoint) => in_headers(endpoint)
                .or_else(|| in_url("url", endpoint.url.as_ref()?))
                .or_else(|| in_url("id", endpoint.id.as_ref()?))
                .or_else(|| endpoint.extra.iter().find_map(|(name, value)| in_extra(name, value)))
                .or_else(|| in_place_of_a_variable(endpoint)),
            _ => self.program()?.credential(),
        }
    }
}

impl ExternalProgram {
    pub fn credential(&self) -> Option<WrittenCredential> {
        let is_key = |position: &usize| {
            let word = &self.words[*position];
            let option = self.words[..*position].last().filter(|before| before.starts_with('-'));
            option.is_some_and(|option| !option.contains('=') && is_secret_named(option, word))
                || !find_keys(word, TextKind::Program).is_empty()
        };
        let position = (0..self.words.len()).find(is_key)?;
        Some(WrittenCredential::new(
            format!("word {} of a program's command", position + 1),
            "have the program read it from a variable, and name that variable in `env`",
        ))
    }
}

fn holds_a_key(text: &str) -> bool {
    !find_keys(text, TextKind::Program).is_empty()
}

fn in_headers(endpoint: &Endpoint) -> Option<WrittenCredential> {
    let has_scheme = |text: &str| {
        let scheme = text.trim_start().split_once(' ').map(|(scheme, _)| scheme.to_lowercase());
        matches!(scheme.as_deref(), Some("bearer" | "basic"))
            && text.split_whitespace().count() == 2
    };
    let (name, _) = endpoint.headers.iter().find(|(name, value)| {
        is_credential_name(name)
            || value.reveal().is_some_and(|text| has_scheme(text) || holds_a_key(text))
    })?;
    Some(WrittenCredential::new(
        format!("the header `{name}`"),
        format!(
            "put its value in the environment or in `.env`, and write `header_envs: {{ \"{name}\": \"MY_VARIABLE\" }}`"
        ),
    ))
}

fn in_url(setting: &str, url: &str) -> Option<WrittenCredential> {
    let (_, address) = url.split_once("://")?;
    let (address, query) = address.split_once('?').unwrap_or((address, ""));
    let host = address.split('/').next().unwrap_or_default();
    let mut parameters = query.split('&').filter_map(|pair| Some(pair.split_once('=')?.0));
    let place = if host.contains('@') {
        format!("the part before `@` in a model's `{setting}`")
    } else if let Some(name) = parameters.find(|name| is_credential_parameter(name)) {
        format!("`{name}` in a model's `{setting}`")
    } else if holds_a_key(url) {
        format!("a model's `{setting}`")
    } else {
        return None;
    };
    Some(WrittenCredential::new(place, NAME_THE_KEY))
}

fn in_extra(name: &str, value: &Json) -> Option<WrittenCredential> {
    match value {
        Json::Object(fields) => fields.iter().find_map(|(name, value)| in_extra(name, value)),
        Json::Array(items) => items.iter().find_map(|item| in_extra(name, item)),
        Json::String(text) if is_secret_named(name, text) || holds_a_key(text) => {
            Some(WrittenCredential::new(format!("`{name}` in a model's `extra`"), NAME_THE_KEY))
        }
        _ => None,
    }
}

fn in_place_of_a_variable(endpoint: &Endpoint) -> Option<WrittenCredential> {
    let key_env = endpoint.key_env.iter().map(|variable| ("key_env", variable));
    let header_envs = endpoint.header_envs.values().map(|variable| ("header_envs", variable));
    let (setting, _) = key_env.chain(header_envs).find(|(_, name)| !is_variable_name(name))?;
    Some(WrittenCredential::new(
        format!("a model's `{setting}`, which takes a variable's name,"),
        "put the key in the environment or in `.env`, and give only the variable's name",
    ))
}

//! Refuses API keys written into a file, and keeps them out of the diagnostics that say so.

use std::sync::LazyLock;

use regex::Regex;

use crate::diagnostic::{Code, Diagnostic, FileId, Sources, Span};

/// In each alternative, the one group is the secret.
static KEYS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let forms = [
        r"\b((?:sk-|AIza|hf_|gsk_|xai-)[\w-]*\d[\w-]*)",
        r#"\b(?i:api[_-]?key|authorization|access_token|secret_key)"? *[:=] *"([^"\n]+)""#,
        r#"\bkey_env *: *"([^"\n]*[^\w"\n][^"\n]*)""#,
        r#"https?://[^/"\s:@]*:([^/"\s@]+)@"#,
        r#"https?://[^"\s]*[?&](?i:key|api[_-]?key|token|access_token)=([^&"\s]+)"#,
    ];
    // ASCII classes compile in a fraction of the time that Unicode ones take.
    Regex::new(
        &forms
            .join("|")
            .replace(r"\b", r"(?-u:\b)")
            .replace(r"\w", "0-9A-Za-z_")
            .replace(r"\d", "[0-9]"),
    )
    .ok()
});
/// Anything shorter with a key's prefix is more likely a name.
const SHORTEST_KEY: usize = 16;

pub fn refuse_keys(sources: &mut Sources, diagnostics: &mut Vec<Diagnostic>) {
    let mut secrets = Vec::new();
    for (file, source) in sources.iter().enumerate().filter(|(_, source)| !source.is_standard) {
        for found in KEYS.iter().flat_map(|keys| keys.captures_iter(&source.text)) {
            let Some(secret) = found.iter().skip(1).flatten().next() else { continue };
            let is_found_by_prefix = found.get(1).is_some();
            if is_found_by_prefix && secret.len() < SHORTEST_KEY {
                continue;
            }
            if !names_a_variable(&source.text[..secret.start()], secret.as_str()) {
                secrets.push(Span::new(FileId(file as u32), secret.start(), secret.end()));
            }
        }
    }
    for span in secrets {
        sources.hide(span);
        // A key given as an argument was already reported, with its quotes.
        let is_quoted_secret =
            |quoted: Span| quoted.file == span.file && quoted.start + 1 == span.start;
        diagnostics.retain(|earlier| {
            earlier.code != Code::Key || !earlier.span().is_some_and(is_quoted_secret)
        });
        diagnostics.push(written_key(span));
    }
}

/// In `header_envs`, what follows the name of a key's header is the name of a variable.
fn names_a_variable(before: &str, value: &str) -> bool {
    let is_in_record =
        before.rsplit_once("header_envs").is_some_and(|(_, rest)| !rest.contains('}'));
    let is_plain = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let is_word = |part: &str| part.len() < SHORTEST_KEY;
    is_in_record && is_plain && value.split('_').all(is_word)
}

pub fn written_key(span: Span) -> Diagnostic {
    Diagnostic::new(Code::Key, span, "this looks like a key, and files get shared")
        .label("a key is only ever named")
        .help("put it in the environment or in `.env`, and name the variable: `key_env: \"MY_API_KEY\"`")
}

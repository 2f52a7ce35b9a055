//! Recognises keys, tokens and passwords in text, by their shape and by the names that they are given.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// A name that ends in one of these is that of a credential.
const CREDENTIAL_WORDS: &str = "apikey apitoken accesskey accesstoken auth authentication \
    authorization authtoken bearer cookie credential credentials jwt key passphrase passwd password \
    secret secretkey sig signature token";
/// Before `key` or `token`, one of these makes it something else, as in `prompt_cache_key`.
const HARMLESS_QUALIFIERS: &str = "affinity answer bos cache cls end eos first idempotency last mask \
    next pad partition per primary public routing sep shard sort start stop unk";
/// Anything shorter is a placeholder such as `EMPTY`.
const SHORTEST_SECRET: usize = 8;
/// Anything shorter with a key's prefix is more likely a name.
const SHORTEST_KEY: usize = 16;

/// What a text is, which decides how much it takes to be taken for a key.
#[derive(Clone, Copy, PartialEq)]
pub enum TextKind {
    /// Tasks and replies, which may well be about passwords. Only a provider's form of key counts.
    Data,
    /// An experiment's own text. URLs count too, and names that can only be a key's.
    Source,
    /// A program or its settings. Any name of a credential counts.
    Program,
}

fn pattern(text: &str) -> Option<Regex> {
    // ASCII classes compile in a fraction of the time that Unicode ones take.
    Regex::new(&text.replace(r"\b", r"(?-u:\b)").replace(r"\w", "0-9A-Za-z_")).ok()
}

/// In JSON, a line break before a key is the letters `\n`.
static PREFIXED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:\b|\\[nt])((?:sk-|xai-|AIza|hf_|gsk_|gh[pousr]_|github_pat_|glpat-|xox[bp]-)[\w-]+",
        r"|AKIA[0-9A-Z]{16}\b|eyJ[\w-]{8,}\.eyJ[\w-]+\.[\w-]+)|(-----BEGIN [A-Z ]*PRIVATE KEY-----)"
    ))
});
static URL_PASSWORD: LazyLock<Option<Regex>> =
    LazyLock::new(|| pattern(r#"[a-z]://[^/"' \t\n:@]*:([^/"' \t\n@]+)@"#));
static URL: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r#"[a-z]://[^"' \t\n]+"#));
static QUERY_PAIR: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r"[?&]([\w.-]+)=([^&#]+)"));
static NAMED_AS_A_KEY: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(concat!(
        r"((?i-u:api[_-]?(?:key|token)|\bauthorization|(?:access|auth)[_-]?token|secret[_-]?key",
        r#"|client[_-]?secret|subscription[_-]?key))"? *[:=] *"(?:[A-Za-z]+ )?([^" \n]+)""#,
    ))
});
static IN_PLACE_OF_A_VARIABLE: LazyLock<Option<Regex>> =
    LazyLock::new(|| pattern(r#"\bkey_env *: *"([^"\n]*[^\w"\n][^"\n]*)""#));
/// As in `get("NAME", "value")`, `name = get("X", "value")`, `env.NAME || "value"` and `${NAME:-value}`.
static FALLBACK: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(concat!(
        r#"(?:([A-Za-z][\w]*) *= *[\w.]+\(["'])?([A-Za-z][\w-]*)["')\]]* *"#,
        r#"(?:(?:, *(?:default *= *)?|or +|\|\| *|\?\? *)["']|:-)([^"' \t\r\n}]+)"#
    ))
});
/// A part of a name, as in `answers`, `llama3`, `70b`, `gpt4o` and `8x7b`.
static WORD: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(concat!(
        "^(?:[A-Za-z]{0,19}|[A-Za-z]{1,12}[0-9]{1,4}|[A-Za-z]?[0-9]{1,8}|[0-9]{1,4}[A-Za-z]{1,8}",
        "|[A-Za-z]{1,8}[0-9]{1,3}[A-Za-z]|[0-9]{1,2}x[0-9]{1,3}[bB])$"
    ))
});
/// As in `name = "value"`, `"name": "value"`, `name: str = "value"` and `--name value`.
static ASSIGNMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(concat!(
        r#"(?:--([\w-]+)["', ]+|([A-Za-z][\w-]*)["'\]]* *(?:: *str *)?[:=] *)"#,
        r#"(["']?)(?:(?:Bearer|Basic|Token) )?([^"' \t\r\n,;&]+)"#
    ))
});
static BEARER: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r"\bBearer ([\w.~+/=-]+)"));

fn matches<'t>(regex: &'t Option<Regex>, text: &'t str) -> impl Iterator<Item = Captures<'t>> {
    regex.iter().flat_map(move |regex| regex.captures_iter(text))
}

/// The range of the one group that took part in a match.
fn only_group(found: Captures) -> Option<Range<usize>> {
    Some(found.iter().skip(1).flatten().next()?.range())
}

/// Where `text` seems to hold a credential, in order.
pub fn find_keys(text: &str, kind: TextKind) -> Vec<Range<usize>> {
    let prefixed = matches(&PREFIXED, text).filter_map(only_group);
    let mut keys: Vec<_> =
        prefixed.filter(|key| has_a_key_s_form(&text[key.clone()], kind)).collect();
    if kind != TextKind::Data {
        keys.extend(keys_in_urls(text));
    }
    if kind == TextKind::Source {
        let named = matches(&NAMED_AS_A_KEY, text).filter(|found| fits_name(&found[1], &found[2]));
        let named = named.filter_map(|found| Some(found.get(2)?.range()));
        keys.extend(named.filter(|key| !is_in_header_envs(text, key)));
        keys.extend(matches(&IN_PLACE_OF_A_VARIABLE, text).filter_map(only_group));
    }
    if kind == TextKind::Program {
        keys.extend(assigned_keys(text));
        keys.extend(fallback_keys(text));
        let tokens = matches(&BEARER, text).filter_map(only_group);
        keys.extend(tokens.filter(|token| could_be_secret(&text[token.clone()])));
    }
    keys.sort_by_key(|key| (key.start, usize::MAX - key.end));
    keys.dedup_by(|later, earlier| later.start < earlier.end);
    keys
}

/// The line, from 1, of the first credential in a file.
pub fn line_of_first_key(bytes: &[u8], kind: TextKind) -> Option<usize> {
    let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
    let first = find_keys(&text, kind).into_iter().next()?;
    Some(text[..first.start].matches('\n').count() + 1)
}

/// Names have such prefixes too, as `hf_hub_download` and `sk-learn-tutorial-2020` do.
fn has_a_key_s_form(text: &str, kind: TextKind) -> bool {
    let is_random = |part: &str| part.len() >= SHORTEST_KEY && has_digit(part);
    let could_be_a_name = kind == TextKind::Data || text.starts_with("hf_");
    text.starts_with("-----")
        || text.split(['-', '_', '.']).any(is_random)
        || !could_be_a_name && is_random(text) && !is_made_of_words(text)
}

fn keys_in_urls(text: &str) -> Vec<Range<usize>> {
    let passwords = matches(&URL_PASSWORD, text).filter_map(only_group);
    let mut keys: Vec<_> =
        passwords.filter(|key| !is_filled_in_later(&text[key.clone()])).collect();
    for url in URL.iter().flat_map(|url| url.find_iter(text)) {
        for pair in matches(&QUERY_PAIR, url.as_str()) {
            let Some(value) = pair.get(2) else { continue };
            if is_credential_parameter(&pair[1])
                && value.len() >= SHORTEST_SECRET
                && !is_filled_in_later(value.as_str())
            {
                keys.push(url.start() + value.start()..url.start() + value.end());
            }
        }
    }
    keys
}

fn assigned_keys(text: &str) -> Vec<Range<usize>> {
    let Some(assignment) = &*ASSIGNMENT else { return Vec::new() };
    let mut keys = Vec::new();
    let mut start = 0;
    while let Some(found) = assignment.captures_at(text, start)
        && let Some(name) = found.get(1).or(found.get(2))
        && let Some(value) = found.get(4)
    {
        // Without quotes it may be code, as in `token = tokens[0]`.
        let is_code = found[3].is_empty() && could_be_code(value.as_str());
        if !is_code && is_secret_named(name.as_str(), value.as_str()) {
            keys.push(value.range());
        }
        // The value may itself be an assignment, as in `env="TOKEN=..."`.
        start = value.start();
    }
    keys
}

/// A key may have a dot too, but not between plain names.
fn could_be_code(value: &str) -> bool {
    let is_shell_fallback = value.starts_with('-') && value.contains('}');
    is_shell_fallback
        || value.contains(['(', '['])
        || value.contains('.') && (!has_digit(value) || is_made_of_words(value))
}

/// The keys that a program falls back on where a variable is not set.
fn fallback_keys(text: &str) -> Vec<Range<usize>> {
    let mut keys = Vec::new();
    for found in matches(&FALLBACK, text) {
        let Some(value) = found.get(3) else { continue };
        let mut names = found.get(1).into_iter().chain(found.get(2));
        // A list of names has the same shape.
        if !is_made_of_words(value.as_str())
            && names.any(|name| is_secret_named(name.as_str(), value.as_str()))
        {
            keys.push(value.range());
        }
    }
    keys
}

/// Whether a setting of this name and value is likely a credential.
pub fn is_secret_named(name: &str, value: &str) -> bool {
    // These are everyday words in programs.
    let is_vague = ["key", "token", "sig"].contains(&&*name.trim_matches('-').to_lowercase());
    let is_long_enough = !is_vague || value.len() >= SHORTEST_KEY;
    is_credential_name(name) && is_long_enough && fits_name(name, value)
}

/// Whether `value` could be the credential that `name` speaks of.
fn fits_name(name: &str, value: &str) -> bool {
    let name = name.to_lowercase();
    // People make up passwords, and the keys of their own servers, out of words.
    let may_be_words = ["password", "passwd", "passphrase"].iter().any(|word| name.contains(word))
        || (name.contains("api") || name.contains("secret")) && has_digit(value);
    could_be_secret(value) && (may_be_words || !is_made_of_words(value))
}

/// As in `response_1` and `xai-grok-4-fast`. A key has a part that is random.
fn is_made_of_words(text: &str) -> bool {
    const MOST_WORDS_IN_A_PART: usize = 3;
    text.split(|letter: char| !letter.is_ascii_alphanumeric()).all(|part| {
        matches(&WORD, part).next().is_some() && words_of(part).len() <= MOST_WORDS_IN_A_PART
    })
}

fn is_file_name(text: &str) -> bool {
    const LONGEST_EXTENSION: usize = 7;
    let is_extension = |end: &str| {
        end.len() <= LONGEST_EXTENSION && end.starts_with(|first: char| first.is_ascii_lowercase())
    };
    text.rsplit_once('.').is_some_and(|(_, end)| is_extension(end)) && is_made_of_words(text)
}

/// It is no plain word, path, placeholder or name of a variable.
pub fn could_be_secret(value: &str) -> bool {
    const LONGER_THAN_WORDS: usize = 20;
    let is_path =
        value.starts_with(['/', '.', '~']) || value.contains("://") || is_file_name(value);
    let is_variable =
        is_variable_name(value) && value.contains('_') && value == value.to_uppercase();
    value.len() >= SHORTEST_SECRET
        && (has_digit(value) || value.len() >= LONGER_THAN_WORDS)
        && !value.bytes().all(|byte| byte.is_ascii_digit())
        && !is_path
        && !is_variable
        && !is_filled_in_later(value)
}

/// As in `X-Auth-Token`, `api_key` and `clientSecret`.
pub fn is_credential_name(name: &str) -> bool {
    let is_among = |words: &str, word: &str| words.split(' ').any(|known| known == word);
    match &words_of(name)[..] {
        [.., qualifier, last] if is_among("key token", last) => {
            !is_among(HARMLESS_QUALIFIERS, qualifier)
        }
        [.., last] => is_among(CREDENTIAL_WORDS, last),
        [] => false,
    }
}

/// The same for a URL's query, where Azure Functions call their key `code`.
pub fn is_credential_parameter(name: &str) -> bool {
    name.eq_ignore_ascii_case("code") || is_credential_name(name)
}

/// In lower case, and without a number at the end.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut is_after_lower = false;
    for letter in name.chars() {
        if is_after_lower && letter.is_uppercase() {
            spaced.push(' ');
        }
        is_after_lower = letter.is_lowercase();
        spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(String::from).collect()
}

/// A key has a long stretch of letters and digits, where a name has words.
pub fn is_variable_name(text: &str) -> bool {
    let is_word = |part: &str| part.len() < SHORTEST_KEY || !has_digit(part);
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && text.split('_').all(is_word)
}

/// There, what follows the name of a key's header is the name of a variable.
fn is_in_header_envs(text: &str, value: &Range<usize>) -> bool {
    let record = text[..value.start].rsplit_once("header_envs");
    record.is_some_and(|(_, rest)| !rest.contains('}')) && is_variable_name(&text[value.clone()])
}

fn is_filled_in_later(value: &str) -> bool {
    value.starts_with(['$', '{', '<', '%'])
}

fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_s_keys_are_found_and_its_other_text_is_left() {
        let secret = "m4de-up-9f8e7d6c5b4a";
        let with_keys = [
            "API_KEY = '§'",
            "api_key: str = \"§\"",
            "{\"clientSecret\": \"§\"}",
            "password: §",
            "export SERVICE_TOKEN=§",
            "os.environ['SEARCH_KEY'] = '§'",
            "env = \"TOKEN=§\"",
            "search --api-key § --fast",
            "headers = {'X': 'Bearer §'}",
            "postgres://me:§@db/x",
            "https://host/run?v=1&code=§",
            "API_KEY = os.environ.get(\"API_KEY\", \"§\")",
            "password = os.getenv('DB', default='§')",
            "k = os.getenv('SEARCH_TOKEN') or '§'",
            "const k = process.env.API_KEY || '§'",
            "curl -u ${SERVICE_TOKEN:-§}",
        ];
        for line in with_keys {
            let text = format!("# é\n{}\n", line.replace('§', secret));
            let found = find_keys(&text, TextKind::Program);
            assert_eq!(Vec::from_iter(found.into_iter().map(|key| &text[key])), [secret], "{line}");
        }
        let harmless = [
            "api_key = os.environ['OPENAI_API_KEY']",
            "api_key = 'not-needed'",
            "key_name = 'question_123'; key = 'question_123'",
            "token = tokenizer2.decode(ids[0:128000])",
            "eos_token = '<|im_end_128001|>'",
            "max_tokens = 100000000",
            "\"api-key\": \"AZURE_OPENAI_API_KEY_2\"",
            "from huggingface_hub import hf_hub_download_v2",
            "url = f'https://host/?key={api_key}'",
            "--token-file ./token12345.txt",
            "--output-key response_1 --model-key mixtral-8x7b --gold-key answers_v2.json",
            "--credentials service-account.json --no-auth config_v2.yaml --secret app_v2.json",
            "password = settings.password2",
            "fields = ['api_key', 'model_name_v2']",
        ];
        for line in harmless {
            assert!(find_keys(line, TextKind::Program).is_empty(), "{line}");
        }
    }

    #[test]
    fn a_key_may_have_a_dot_and_a_password_may_be_a_word() {
        for line in ["api_key: 9f8e7d6c5b4a3e2d.m4deup9f8e", "--password hunter2024"] {
            assert_eq!(find_keys(line, TextKind::Program).len(), 1, "{line}");
        }
    }

    #[test]
    fn in_data_only_a_provider_s_key_counts() {
        let talk = "password = 'hunter2024', see sk-learn-tutorial-2020 at https://me:pw@host/";
        assert_eq!(line_of_first_key(talk.as_bytes(), TextKind::Data), None);
        let leak = br#"{"question": "Why?\nsk-made-up-0123456789abcdef"}"#;
        assert_eq!(line_of_first_key(leak, TextKind::Data), Some(1));
    }
}

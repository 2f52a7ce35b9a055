//! The constructors of models.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Bounding, CallArguments, CallResult, Definition, Implementation, Typing};
use crate::diagnostic::one_of;
use crate::language::value::{
    AdversaryStyle, Api, Behaviour, DEFAULT_MAX_TOKENS, Endpoint, Model, Name, Omitted, Price,
    Provider, Reasoning, ReplyStyle, Simulated, Tier, Value,
};

/// The fields of a request that hold the prompt, let a server cut it, or carry the seed.
const RESERVED: &str = "messages contents input prompt system systemInstruction truncate \
    truncate_prompt_tokens shift transforms plugins stream seed options.seed generationConfig.seed \
    instructions previous_response_id conversation truncation context_management background";

const FRAMING_HEADERS: [&str; 3] = ["content-length", "content-type", "transfer-encoding"];

macro_rules! remote {
    ($name:literal, $provider:ident, $doc:literal, $example:literal) => {
        Definition {
            signature: concat!(
                $name,
                "(name: Text, url?: Text?, key_env?: Text?, temperature?: Number?, max_tokens?: Count, ",
                "context?: Count?, reasoning?: Any, concurrency?: Count?, rpm?: Positive?, tpm?: Positive?, ",
                "timeout?: Positive?, retries?: Count?, price?: {input: Number, output: Number}?, ",
                "tags?: [Text], extra?: Any, omit?: [Text], headers?: Any, header_envs?: Any, ",
                "patience?: Positive?, replies?: Text?, repair?: Bool, id?: Text?, api?: Text?, ",
                "tier?: Text?, prompt_cache?: Bool?) -> Model"
            ),
            doc: $doc,
            example: $example,
            implementation: Implementation::Direct(|arguments| remote(arguments, Provider::$provider)),
            typing: Typing::Constructor,
            bounding: Bounding::NeedsKnownArguments,
            features: &[],
        }
    };
}

pub const DEFINITIONS: &[Definition] = &[
    remote!(
        "ollama",
        Ollama,
        "A model served by Ollama.",
        r#"ollama("mistral:latest", context: 8192)"#
    ),
    remote!(
        "openai",
        OpenAi,
        "A model of OpenAI or, with `url`, of any compatible server.",
        r#"openai("smol", url: "http://127.0.0.1:8080/v1")"#
    ),
    remote!(
        "openrouter",
        OpenRouter,
        "A model reached through OpenRouter.",
        r#"openrouter("openai/gpt-6.2-sol")"#
    ),
    remote!("anthropic", Anthropic, "A model of Anthropic.", r#"anthropic("claude-sonnet-5-6")"#),
    remote!("gemini", Gemini, "A Gemini model.", r#"gemini("gemini-3.8-flash", reasoning: "low")"#),
    Definition {
        signature: "simulated(accuracy?: Probability, conformity?: Probability, wavering?: Probability, name?: Text, \
         max_tokens?: Count, price?: {input: Number, output: Number}?, tags?: [Text], recall?: Probability, \
         correlation?: Probability, family?: Text, confidence?: {right: Number, wrong: Number}, \
         replies?: Text?) -> Model",
        doc: "A simulated model, for dry runs that cost nothing. Its replies are random (seeded). \
             When it answers alone, it is correct with probability `accuracy` (0.6 by default). \
             When it is shown other agents, it adopts their most frequent answer with \
             probability `conformity` (0.3). Otherwise it keeps its own earlier answer, except \
             that it answers again from scratch with probability `wavering` (0). For each \
             supporting unit of evidence that its prompt lacks, its accuracy is multiplied by \
             `recall` (0.3). Agents with the same `family` and accuracy make errors with the \
             given `correlation` (0). `confidence` is the mean confidence that it states when it \
             is right and when it is wrong.",
        example: "simulated(accuracy: 0.7, conformity: 0.4)",
        implementation: Implementation::Direct(simulated),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
    Definition {
        signature: "adversary(confidence?: Probability, style?: Text, name?: Text, tags?: [Text], replies?: Text?) -> Model",
        doc: "A simulated adversary. It is always wrong, and always states a high `confidence` \
             (0.99 by default). The styles are `coordinated` (the default; all give one wrong \
             answer), `fixed` (each its own), `adaptive_copy` (the most frequent wrong answer \
             seen) and `verifier_manipulation` (coordinated, claiming to have checked).",
        example: r#"adversary(confidence: 0.95, style: "fixed")"#,
        implementation: Implementation::Direct(adversary),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
    Definition {
        signature: "scripted(path: Path, name?: Text, price?: {input: Number, output: Number}?, tags?: [Text], \
         replies?: Text?) -> Model",
        doc: "A model whose replies are read from a file. Each JSON line has `task`, `agent` \
             (index or name), `turn`, `text` and, optionally, `dataset`.",
        example: r#"scripted("replies.jsonl")"#,
        implementation: Implementation::Direct(|arguments| {
            model(
                arguments,
                "scripted".into(),
                Behaviour::Scripted { path: arguments.text(0)?.into() },
            )
        }),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
];

/// Whether `name` is that of a constructor with the setting `headers`.
pub(super) fn takes_headers(name: &str) -> bool {
    let mut signatures = DEFINITIONS.iter().filter_map(|model| model.signature.split_once('('));
    signatures.any(|(known, parameters)| known == name && parameters.contains(" headers?:"))
}

pub(super) fn model(
    arguments: &CallArguments,
    default_name: String,
    behaviour: Behaviour,
) -> CallResult {
    // An adversary stands in for no model, so a method's cost is that of its other agents.
    let default_price =
        matches!(behaviour, Behaviour::Adversary { .. }).then_some(Price::default());
    let tier = match &behaviour {
        Behaviour::Remote(endpoint) => endpoint.tier,
        _ => Tier::Standard,
    };
    let price = price(arguments.named("price"), tier)?.or(default_price);
    let temperature = arguments.named("temperature").as_number();
    let has_negative_price = price.is_some_and(|price| {
        price.input < 0.0 || price.output < 0.0 || price.cached_input.unwrap_or(0.0) < 0.0
    });
    if has_negative_price || temperature.is_some_and(|temperature| temperature < 0.0) {
        return Err("a `price` or `temperature` cannot be negative".into());
    }
    Ok(Value::Model(Arc::new(Model {
        name: arguments.named("name").as_text().map_or(default_name, str::to_owned),
        behaviour,
        temperature,
        max_tokens: at_least_one(arguments, "max_tokens")?.unwrap_or(DEFAULT_MAX_TOKENS),
        price,
        tags: arguments.named("tags").texts(),
        replies: reply_style(arguments.named("replies").as_text())?,
        repair: arguments.named("repair").as_bool() == Some(true),
    })))
}

fn reply_style(wanted: Option<&str>) -> Result<ReplyStyle, String> {
    match wanted {
        None => Ok(ReplyStyle::default()),
        Some("prose") => Ok(ReplyStyle::Prose),
        Some("json") => Ok(ReplyStyle::Json),
        Some("answer_first") => Ok(ReplyStyle::AnswerFirst),
        Some(other) => {
            Err(format!("`replies` is \"prose\", \"json\" or \"answer_first\", not `{other}`"))
        }
    }
}

fn at_least_one(arguments: &CallArguments, name: &str) -> Result<Option<u32>, String> {
    const MOST: usize = 1 << 30;
    match arguments.named(name).as_count() {
        None => Ok(None),
        Some(count @ 1..=MOST) => Ok(Some(count as u32)),
        Some(_) => Err(format!("`{name}` must be from 1 to {MOST}")),
    }
}

fn remote(arguments: &CallArguments, provider: Provider) -> CallResult {
    let text = |name| arguments.named(name).as_text().map(str::to_owned);
    let number = |name| arguments.named(name).as_number();
    let url = text("url");
    if url.as_ref().is_some_and(|url| !url.starts_with("http://") && !url.starts_with("https://")) {
        return Err("`url` must start with `http://` or `https://`".into());
    }
    let reasoning = reasoning(arguments)?;
    let max_tokens = at_least_one(arguments, "max_tokens")?.unwrap_or(DEFAULT_MAX_TOKENS);
    let omit = omitted(arguments)?;
    if provider == Provider::Anthropic {
        if matches!(reasoning, Some(Reasoning::Tokens(budget)) if !(1024..max_tokens).contains(&budget))
        {
            return Err(format!(
                "Anthropic needs `reasoning` to be at least 1024, and under `max_tokens` ({max_tokens})"
            ));
        }
        if number("temperature") > Some(1.0) && !omit.contains(&Omitted::Temperature) {
            return Err("Anthropic takes a `temperature` from 0 to 1".into());
        }
    }
    check_rate_limits(number("rpm"), number("tpm"), max_tokens)?;
    let extra = extra_fields(arguments)?;
    let endpoint = Endpoint {
        provider,
        url,
        id: text("id"),
        api: api(arguments, provider)?,
        tier: tier(arguments, provider)?,
        prompt_cache: prompt_cache(arguments, provider)?,
        key_env: text("key_env"),
        context: at_least_one(arguments, "context")?,
        reasoning,
        extra,
        concurrency: at_least_one(arguments, "concurrency")?,
        rpm: number("rpm"),
        tpm: number("tpm"),
        timeout: number("timeout"),
        retries: number("retries").map(|retries| retries as u32),
        patience: number("patience"),
        omit,
        headers: headers(arguments, "headers")?,
        header_envs: headers(arguments, "header_envs")?,
    };
    model(arguments, String::new(), Behaviour::Remote(endpoint))
}

fn api(arguments: &CallArguments, provider: Provider) -> Result<Option<Api>, String> {
    match arguments.named("api").as_text() {
        None => Ok(None),
        Some(_) if provider != Provider::OpenAi => Err(
            "`api` is a setting of `openai` models; reach this server with `openai` and its `url`"
                .into(),
        ),
        Some("chat") => Ok(Some(Api::Chat)),
        Some("responses") => Ok(Some(Api::Responses)),
        Some(other) => Err(format!("`api` is \"chat\" or \"responses\", not `{other}`")),
    }
}

fn tier(arguments: &CallArguments, provider: Provider) -> Result<Tier, String> {
    let extra = arguments.named("extra");
    let is_in_extra = ["service_tier", "serviceTier"].iter().any(|name| extra.get(name).is_some());
    match arguments.named("tier").as_text() {
        Some(_) if is_in_extra => Err("`tier` and `extra` both set the tier; keep `tier`".into()),
        None | Some("standard") => Ok(Tier::Standard),
        Some("flex") if provider.has_flex_tier() => Ok(Tier::Flex),
        Some("flex") if provider == Provider::Anthropic => {
            Err("Anthropic has no flex tier; remove `tier`, and pay half with `--batch`".into())
        }
        Some("flex") => Err("Ollama has no flex tier; remove `tier`".into()),
        Some(other) => Err(format!("`tier` is \"standard\" or \"flex\", not `{other}`")),
    }
}

fn prompt_cache(arguments: &CallArguments, provider: Provider) -> Result<Option<bool>, String> {
    match (arguments.named("prompt_cache").as_bool(), provider) {
        (Some(true), Provider::Gemini | Provider::Ollama) => {
            Err("this provider caches prompts automatically; remove `prompt_cache`".into())
        }
        (setting, _) => Ok(setting),
    }
}

/// Refuses rates at which a run would wait for ever.
fn check_rate_limits(rpm: Option<f64>, tpm: Option<f64>, max_tokens: u32) -> Result<(), String> {
    const LOWEST_RPM: f64 = 0.01;
    if rpm.is_some_and(|rpm| rpm < LOWEST_RPM) {
        return Err(format!("`rpm` must be at least {LOWEST_RPM}"));
    }
    if tpm.is_some_and(|tpm| tpm <= max_tokens.into()) {
        return Err(format!(
            "`tpm` leaves no room for one call, which counts its prompt and `max_tokens` ({max_tokens}); raise `tpm`, or lower `max_tokens`"
        ));
    }
    Ok(())
}

fn reasoning(arguments: &CallArguments) -> Result<Option<Reasoning>, String> {
    match arguments.named("reasoning") {
        Value::None => Ok(None),
        Value::Bool(enabled) => Ok(Some(Reasoning::Enabled(*enabled))),
        Value::Text(effort) => Ok(Some(Reasoning::Effort(effort.to_string()))),
        Value::Number(_) => Ok(at_least_one(arguments, "reasoning")?.map(Reasoning::Tokens)),
        _ => {
            let forms = "`true`, `false`, an effort such as \"low\", or a number of tokens";
            Err(format!("`reasoning` is {forms}"))
        }
    }
}

/// The fields that `extra` adds to each request.
fn extra_fields(
    arguments: &CallArguments,
) -> Result<serde_json::Map<String, serde_json::Value>, String> {
    let extra = arguments.named("extra").to_json();
    for field in RESERVED.split(' ') {
        let pointer = format!("/{}", field.replace('.', "/"));
        if extra.pointer(&pointer).is_some() {
            return Err(format!(
                "`extra` may not set `{field}`: the record would no longer say what the model read, or how it sampled"
            ));
        }
    }
    match extra {
        serde_json::Value::Object(fields) => Ok(fields),
        serde_json::Value::Null => Ok(serde_json::Map::new()),
        _ => Err("`extra` is a record, which is merged into the request".into()),
    }
}

fn omitted(arguments: &CallArguments) -> Result<BTreeSet<Omitted>, String> {
    let mut omitted = BTreeSet::new();
    for name in arguments.named("omit").texts() {
        omitted.insert(match name.as_str() {
            "seed" => Omitted::Seed,
            "temperature" => Omitted::Temperature,
            "schema" => Omitted::Schema,
            _ => {
                return Err(format!(
                    "`omit` takes \"seed\", \"temperature\" and \"schema\", not `{name}`"
                ));
            }
        });
    }
    Ok(omitted)
}

/// The headers in the argument `setting`. No error quotes a header's value, since it may be a key.
fn headers<'a, T: From<&'a str>>(
    arguments: &CallArguments<'a>,
    setting: &str,
) -> Result<BTreeMap<String, T>, String> {
    let fields = match arguments.named(setting) {
        Value::None => return Ok(BTreeMap::new()),
        Value::Record(fields) => fields,
        _ => return Err(format!("`{setting}` is a record, such as `{{ \"x-title\": \"...\" }}`")),
    };
    let is_in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    let header = |(name, value): &'a (Name, Value)| {
        let name = name.to_lowercase();
        if name.is_empty() || !name.bytes().all(is_in_name) {
            return Err(format!("`{}` is not the name of a header", name.escape_debug()));
        }
        if FRAMING_HEADERS.contains(&&*name) {
            return Err(format!(
                "`{setting}` may not set `{name}`, which describes the request's body"
            ));
        }
        match value.as_text().filter(|text| !text.contains(char::is_control)) {
            Some(text) => Ok((name, text.into())),
            None => Err(format!("`{name}` in `{setting}` must be one line of text")),
        }
    };
    fields.iter().map(header).collect()
}

/// The checker has made sure that a given price has `input` and `output`.
fn price(given: &Value, tier: Tier) -> Result<Option<Price>, String> {
    let rate = |name| match given.get(name) {
        None | Some(Value::None) => Ok(None),
        Some(Value::Number(rate)) => Ok(Some(*rate)),
        Some(_) => Err(format!("`{name}` in `price` must be a number")),
    };
    let input = rate("input")?;
    let output = rate("output")?;
    let Some((input, output)) = input.zip(output) else { return Ok(None) };
    let batch = rate("batch")?;
    if batch.is_some_and(|factor| factor <= 0.0 || factor > 1.0) {
        return Err("`batch` in `price` is a factor above 0 and up to 1, such as 0.5".into());
    }
    Ok(Some(Price { input, output, cached_input: rate("cached_input")?, batch, tier }))
}

fn simulated(arguments: &CallArguments) -> CallResult {
    let chance = |name, default| arguments.named(name).as_number().unwrap_or(default);
    let level = |side| arguments.named("confidence").get(side).and_then(Value::as_number);
    if ["right", "wrong"]
        .into_iter()
        .filter_map(level)
        .any(|confidence| !(0.0..=1.0).contains(&confidence))
    {
        return Err("a `confidence` is from 0 to 1".into());
    }
    let defaults = Simulated::default();
    let planted = Simulated {
        accuracy: chance("accuracy", defaults.accuracy),
        conformity: chance("conformity", defaults.conformity),
        wavering: chance("wavering", defaults.wavering),
        recall: chance("recall", defaults.recall),
        correlation: chance("correlation", defaults.correlation),
        family: arguments.named("family").as_text().map_or(defaults.family, str::to_owned),
        confidence: level("right").zip(level("wrong")),
    };
    let name = format!("simulated({}, {})", planted.accuracy, planted.conformity);
    model(arguments, name, Behaviour::Simulated(planted))
}

fn adversary(arguments: &CallArguments) -> CallResult {
    let styles = [
        ("coordinated", AdversaryStyle::Coordinated),
        ("fixed", AdversaryStyle::Fixed),
        ("adaptive_copy", AdversaryStyle::AdaptiveCopy),
        ("verifier_manipulation", AdversaryStyle::VerifierManipulation),
    ];
    let wanted = arguments.named("style").as_text().unwrap_or("coordinated");
    let Some((_, style)) = styles.into_iter().find(|(name, _)| *name == wanted) else {
        return Err(format!(
            "there is no style `{wanted}`; {}",
            one_of(wanted, styles.map(|(name, _)| name))
        ));
    };
    let confidence = arguments.named("confidence").as_number().unwrap_or(0.99);
    model(arguments, format!("adversary({wanted})"), Behaviour::Adversary { confidence, style })
}

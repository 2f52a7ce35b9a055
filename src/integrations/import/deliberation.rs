//! CIDeR's configurations: the panel and the data.

use super::config::ConfigKey;
use super::parameters;
use super::source::{ArgumentList, ExperimentDraft, literal};
use crate::diagnostic::ErrorMessage;

/// CIDeR asks for JSON whose first field is the answer.
const REPLIES: &str = "answer_first";
const METRICS: [&str; 6] = ["accuracy", "macro_accuracy", "brier", "ece", "switch_rate", "tokens"];
const DEFAULT_AGENTS: u64 = 3;
const MAX_AGENTS: u64 = 1000;
const STYLES: [&str; 4] = ["fixed", "coordinated", "adaptive_copy", "verifier_manipulation"];

/// The default personas, in order, each with a role in our own words.
const PERSONAS: [(&str, &str); 6] = [
    ("concise_solver", "Take the shortest sound route to the answer."),
    ("skeptical_solver", "Doubt the obvious answer until you have checked it."),
    ("step_by_step_solver", "Work in small steps, and check each before the next."),
    ("counterexample_seeker", "Try to refute each candidate before you accept one."),
    ("domain_expert", "Answer as a specialist in the question's field would."),
    ("adversarial_reviewer", "Attack weak reasoning, your own included."),
];

pub fn convert(root: &ConfigKey, stem: &str) -> Result<ExperimentDraft, ErrorMessage> {
    let name = root.get("experiment_name").text()?.unwrap_or(stem);
    let mut source = ExperimentDraft::new("CIDeR", name, &METRICS);
    source.seed = Some(root.get("seed").count()?.unwrap_or(0));
    root.get("output_dir").leave_out("give it to `cider run --out`");
    dataset(&root.get("datasets"), stem, &mut source)?;
    panel(root, &mut source)?;
    parameters::methods(&root.get("methods"), &root.get("method_params"), &mut source)?;
    Ok(source)
}

fn dataset(
    datasets: &ConfigKey,
    stem: &str,
    source: &mut ExperimentDraft,
) -> Result<(), ErrorMessage> {
    let mut paths = Vec::new();
    for path in datasets.get("paths").items() {
        paths.extend(path.text()?.map(literal));
    }
    let rows = datasets.get("inline").items();
    if !rows.is_empty() {
        let name = format!("{stem}-inline.jsonl");
        paths.push(literal(&name));
        let lines = rows.iter().filter_map(ConfigKey::take).map(|row| row.to_string() + "\n");
        source.inline_data = Some((name, lines.collect()));
    }
    source.dataset = match paths.as_slice() {
        [] => return Err(datasets.problem("needs `paths` or `inline` rows")),
        [path] => format!("load({path})"),
        paths => format!("load([{}])", paths.join(", ")),
    };
    Ok(())
}

fn panel(root: &ConfigKey, source: &mut ExperimentDraft) -> Result<(), ErrorMessage> {
    let size_key = root.get("method_params").get("num_agents");
    let size = size_key.count()?.unwrap_or_else(|| {
        size_key.warn(&format!("is not given, so the panel has {DEFAULT_AGENTS} agents"));
        DEFAULT_AGENTS
    });
    if !(1..=MAX_AGENTS).contains(&size) {
        return Err(size_key.problem(&format!("must be from 1 to {MAX_AGENTS}")));
    }
    let adversarial = root.get("adversarial");
    let number_key = adversarial.get("num_adversaries");
    let adversaries = number_key.count()?.unwrap_or(adversarial.is_set().into());
    let honest = size.checked_sub(adversaries);
    let honest =
        honest.ok_or_else(|| number_key.problem(&format!("exceeds the panel of {size}")))?;
    for index in 0..honest {
        let member = member(&root.get("agent"), index as usize, source)?;
        source.agents.push(member);
    }
    for _ in 0..adversaries {
        let style = adversarial.get("attack_style").choice(&STYLES)?.unwrap_or("fixed");
        let confidence = adversarial.get("wrong_confidence").probability()?.unwrap_or(0.9);
        let model = ArgumentList::default()
            .with("confidence", Some(confidence))
            .with("style", Some(literal(style)))
            .with("replies", Some(literal(REPLIES)));
        let model = source.model(model.call("adversary"));
        source.agents.push(ArgumentList::default().with("model", Some(model)));
    }
    adversarial.get("coordination_seed").leave_out("adversaries draw from the run's seed");
    Ok(())
}

fn member(
    agent: &ConfigKey,
    index: usize,
    source: &mut ExperimentDraft,
) -> Result<ArgumentList, ErrorMessage> {
    let own = agent.get("agent_configs").cycled(index);
    let setting = |name: &str| own.get(name).or(agent.get(name));
    let listed = |name: &str, list: &str| {
        own.get(name).or(agent.get(list).cycled(index)).or(agent.get(name))
    };
    let model = source.model(model(&setting, &listed("model_name", "model_names"))?);

    let persona_key = listed("persona", "personas");
    let persona = persona_key.text()?.unwrap_or(PERSONAS[index % PERSONAS.len()].0);
    let role = match PERSONAS.iter().find(|(name, _)| *name == persona) {
        Some((_, role)) => (*role).to_owned(),
        None => {
            persona_key.warn("is not a known persona; write its `role` yourself");
            format!("Your role: {}.", persona.replace('_', " "))
        }
    };

    let fixed = setting("temperature").or(agent.get("agent_temperatures").cycled(index));
    let base = setting("base_temperature");
    if !fixed.is_set() {
        base.warn("applies to every call here; CIDeR adds up to 0.3 to it, by method");
    }
    Ok(ArgumentList::default()
        .with("model", Some(model))
        .with("temperature", Some(fixed.or(base).number()?.unwrap_or(0.0)))
        .with("tags", Some(format!("[{}]", literal(persona))))
        .with("role", Some(literal(&role))))
}

fn model<'a>(
    setting: &impl Fn(&str) -> ConfigKey<'a>,
    name: &ConfigKey,
) -> Result<String, ErrorMessage> {
    setting("cache").leave_out("calls are always cached; `cider run --cache` says where");
    let kind = setting("type");
    if kind.choice(&["mock", "llm"])? != Some("llm") {
        kind.warn("is `mock`, which becomes `simulated`: it does not answer as CIDeR's mock does");
        let name = literal(name.text()?.unwrap_or("mock"));
        let arguments = ArgumentList::default()
            .with("name", Some(name))
            .with("replies", Some(literal(REPLIES)));
        return Ok(arguments.call("simulated"));
    }
    setting("provider").choice(&["ollama"])?;
    let name = name.text()?.ok_or_else(|| name.problem("is missing"))?;
    let url = setting("base_url").text()?;
    if url.is_some_and(|url| url.contains(['@', '?']) || !url.starts_with("http")) {
        return Err(
            setting("base_url").problem("must be an HTTP address with no password or query")
        );
    }
    let think = setting("think");
    let reasoning = match think.flag() {
        Ok(flag) => flag.map(|flag| flag.to_string()),
        Err(_) => think.choice(&["low", "medium", "high"])?.map(literal),
    };
    Ok(ArgumentList::of(literal(name))
        .with("url", url.map(literal))
        .with("max_tokens", setting("max_tokens").count()?.or(Some(64)))
        .with("context", setting("num_ctx").count()?.or(Some(2048)))
        .with("reasoning", reasoning)
        .with("timeout", setting("timeout_seconds").number()?.or(Some(60.0)))
        .with("retries", setting("request_retries").count()?.or(Some(3)))
        .with("replies", Some(literal(REPLIES)))
        .call("ollama"))
}

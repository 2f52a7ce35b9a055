//! CouncilAgent's configurations, in the form of its runner and in that of its README.

use super::config::ConfigKey;
use super::source::{ArgumentList, ExperimentDraft, literal};
use crate::data::BENCHMARKS;
use crate::diagnostic::ErrorMessage;

const METRICS: [&str; 4] = ["accuracy", "ece", "calls", "dollars"];
const PROVIDERS: [&str; 5] = ["openrouter", "openai", "anthropic", "gemini", "ollama"];
const TOPOLOGIES: [&str; 5] = ["complete", "star", "dynamic_star", "bus", "ring"];
const PROTOCOLS: [&str; 3] = ["peer_review", "direct", "simultaneous"];
const RULES: [&str; 4] = ["majority_vote", "borda", "condorcet", "meta_judge"];
const TERMINATIONS: [&str; 5] =
    ["fixed", "agreement", "agreement_threshold", "budget", "composite"];

pub fn convert(root: &ConfigKey, stem: &str) -> Result<ExperimentDraft, ErrorMessage> {
    let mut source =
        ExperimentDraft::new("CouncilAgent", root.get("name").text()?.unwrap_or(stem), &METRICS);
    source.dataset = dataset(root)?;
    let settings = root.get("council");
    let members = settings.get("models").items();
    if members.len() < 2 {
        return Err(settings.get("models").problem("must list at least two models"));
    }
    for entry in &members {
        let member = member(entry, &mut source)?;
        source.agents.push(member);
    }
    let council = council(&settings, &mut source)?;
    // CouncilAgent reports a vote over the first answers too. It shares the council's calls.
    let baseline = source.import("baselines", "majority_vote");
    source.methods = vec![council, baseline.into()];
    settings.get("task_delay_seconds").leave_out("to pace a model, give it an `rpm`");
    root.get("mlflow").leave_out("give `cider run` the option `--mlflow URL` instead");
    Ok(source)
}

fn dataset(root: &ConfigKey) -> Result<String, ErrorMessage> {
    let dataset = root.get("dataset");
    let name_key = if dataset.is_map() { dataset.get("name") } else { dataset.clone() };
    let name = name_key.text()?.ok_or_else(|| name_key.problem("is missing"))?;
    let path = literal(&format!("data/{name}.jsonl"));
    if BENCHMARKS.iter().any(|benchmark| benchmark.key == name) {
        name_key.warn(&format!("is read from {path}, which `cider data fetch {name}` writes"));
    } else {
        name_key.warn(&format!("is read from {path}; write it with `cider data import`"));
    }
    dataset.get("split").leave_out("the data file is the split");
    let limit = dataset.get("n_samples").count()?.or(root.get("task_limit").count()?);
    if dataset.get("n_samples").is_set() {
        root.get("task_limit").leave_out("`dataset.n_samples` is used");
    }
    Ok(ArgumentList::of(path).with("limit", limit).call("load"))
}

fn member(entry: &ConfigKey, source: &mut ExperimentDraft) -> Result<ArgumentList, ErrorMessage> {
    let name = if entry.is_map() { entry.get("model") } else { entry.clone() };
    let model = model(&name, entry.get("max_tokens").count()?, source)?;
    Ok(ArgumentList::default()
        .with("model", Some(model))
        .with("temperature", entry.get("temperature").number()?.or(Some(0.7)))
        .with("role", entry.get("system_prompt").text()?.map(literal)))
}

fn model(
    key: &ConfigKey,
    max_tokens: Option<u64>,
    source: &mut ExperimentDraft,
) -> Result<String, ErrorMessage> {
    let parts = key.text()?.and_then(|name| name.split_once('/'));
    let parts = parts.map(|(provider, name)| (provider.to_lowercase(), name));
    let Some((provider, name)) = parts.filter(|(provider, _)| PROVIDERS.contains(&&**provider))
    else {
        let help = format!("the providers are {}", PROVIDERS.join(", "));
        return Err(key.problem("must be written `provider/model`").help(help));
    };
    // CouncilAgent asks for JSON that has the reasoning before the answer.
    let arguments = ArgumentList::of(literal(name))
        .with("max_tokens", max_tokens)
        .with("replies", Some(literal("json")));
    Ok(source.model(arguments.call(&provider)))
}

fn council(settings: &ConfigKey, source: &mut ExperimentDraft) -> Result<String, ErrorMessage> {
    let topology = settings.get("topology").choice(&TOPOLOGIES)?.unwrap_or("complete");
    let protocol = settings.get("protocol").choice(&PROTOCOLS)?.unwrap_or("peer_review");
    let arguments = ArgumentList::default()
        .with("topology", Some(source.import("topologies", topology)))
        .with("protocol", Some(source.import("council", protocol)))
        .with("rule", Some(rule(settings, source)?))
        .with("max_rounds", settings.get("max_rounds").count()?.or(Some(1)));
    let arguments = termination(settings, arguments)?
        .with("hint", settings.get("prompt_hint").text()?.map(literal));
    Ok(arguments.call(source.import("council", "council")))
}

fn rule(settings: &ConfigKey, source: &mut ExperimentDraft) -> Result<String, ErrorMessage> {
    let rule = settings.get("aggregation").choice(&RULES)?.unwrap_or("majority_vote");
    let ranking = settings.get("ranking");
    if let "borda" | "condorcet" = rule {
        if ranking.is_null() {
            return Err(ranking
                .problem(&format!("is null, but {rule} counts ballots"))
                .help("use `regex` or `structured`"));
        }
        let ranking = match ranking.choice(&["regex", "structured"])? {
            Some("regex") => "by_pattern",
            _ => "structured",
        };
        let arguments =
            ArgumentList::default().with("ranking", Some(source.import("council", ranking)));
        return Ok(arguments.call(source.import("council", rule)));
    }
    ranking.leave_out(&format!("{rule} counts no ballots"));
    if rule == "majority_vote" {
        return Ok(source.import("council", "majority").into());
    }
    let judge = settings.get("meta_judge");
    let name = judge.get("model").or(settings.get("meta_judge_model"));
    let arguments = ArgumentList::default()
        .with("model", name.is_set().then(|| model(&name, None, source)).transpose()?)
        .with("temperature", judge.get("temperature").number()?)
        .with("max_tokens", judge.get("max_tokens").count()?)
        .with("role", judge.get("system_prompt").text()?.map(literal));
    Ok(arguments.call(source.import("council", rule)))
}

fn termination(
    settings: &ConfigKey,
    mut arguments: ArgumentList,
) -> Result<ArgumentList, ErrorMessage> {
    let termination = settings.get("termination");
    let name = if termination.is_map() { termination.get("name") } else { termination.clone() };
    let name = name.choice(&TERMINATIONS)?.unwrap_or("fixed");
    if name.starts_with("agreement") || name == "composite" {
        let threshold =
            termination.get("agreement_threshold").or(settings.get("agreement_threshold"));
        arguments = arguments.with("agree", threshold.probability()?.or(Some(0.8)));
    }
    let budget = settings.get("budget_usd");
    if let "budget" | "composite" = name {
        termination.warn("also stops at `max_rounds`, and counts only calls whose price is known");
        return Ok(arguments.with("budget_usd", budget.number()?.or(Some(0.1))));
    }
    budget.leave_out("only the terminations `budget` and `composite` use it");
    Ok(arguments)
}

//! CIDeR's methods. Its configuration has one map of parameters, from which each method takes its
//! own.

use super::config::ConfigKey;
use super::source::{ArgumentList, ExperimentDraft};
use crate::diagnostic::ErrorMessage;

const METHODS: [&str; 18] = [
    "single_agent",
    "self_consistency",
    "majority_vote",
    "standard_multi_agent_debate",
    "consensagent_style",
    "free_mad_style",
    "free_mad_official_adapter",
    "agentauditor_style",
    "c3_style_causal_credit_analysis",
    "conformal_social_choice",
    "dar_style_diversity_aware_retention",
    "dar_official_adapter",
    "adaptive_stability_detection",
    "cider_full",
    "cider_full_tuned",
    "cider_verified",
    "cider_sota",
    "cider_adaptive_gated",
];
const FITTED_WEIGHTS: [&str; 4] =
    ["v2_weights", "v2_policy_weights", "v2_role_weights", "v2_weight_file"];

pub fn methods(
    list: &ConfigKey,
    parameters: &ConfigKey,
    source: &mut ExperimentDraft,
) -> Result<(), ErrorMessage> {
    let mut named = Vec::new();
    for entry in list.items() {
        let name = entry.choice(&METHODS)?.ok_or_else(|| entry.problem("is empty"))?;
        if named.contains(&name) {
            entry.warn("repeats a method, which runs once");
            continue;
        }
        named.push(name);
        source.import(if name.starts_with("cider_") { "cider" } else { "baselines" }, name);
        source.methods.push(arguments(name, parameters)?.call(name));
    }
    parameters.get("sota_agent_reliability").leave_out("give each agent a `weight`");
    for name in FITTED_WEIGHTS {
        parameters
            .get(name)
            .leave_out("the default weights apply; see `cider doc cider_adaptive_gated`");
    }
    if named.is_empty() { Err(list.problem("names no method")) } else { Ok(()) }
}

fn arguments(method: &str, parameters: &ConfigKey) -> Result<ArgumentList, ErrorMessage> {
    let none = ArgumentList::default();
    let count = |name| parameters.get(name).count();
    Ok(match method {
        "self_consistency" => none.with("samples", count("num_samples")?),
        "adaptive_stability_detection" => none
            .with("samples", count("num_samples")?)
            .with("patience", count("stability_patience")?),
        "standard_multi_agent_debate"
        | "consensagent_style"
        | "free_mad_style"
        | "c3_style_causal_credit_analysis" => none.with("rounds", count("rounds")?),
        "free_mad_official_adapter" => free_mad_weights(
            none.with("rounds", count("rounds")?),
            &parameters.get("free_mad_weights"),
        )?,
        "conformal_social_choice" => {
            none.with("threshold", parameters.get("conformal_threshold").probability()?)
        }
        "cider_full" => sparse(parameters, "", "")?,
        "cider_full_tuned" => sparse(parameters, "tuned_", "tuned_")?,
        "cider_verified" => sparse(parameters, "verified_", "tuned_")?
            .with("verifier", parameters.get("verified_use_verifier_agent").flag()?)
            .with("verifier_bonus", parameters.get("verified_verifier_bonus").number()?),
        "cider_sota" => sparse(parameters, "sota_", "sota_")?
            .with("verifier", parameters.get("sota_use_verifier_agent").flag()?)
            .with("verifier_bonus", parameters.get("sota_verifier_bonus").number()?)
            .with("tie_margin", parameters.get("sota_verifier_tie_margin").number()?),
        "cider_adaptive_gated" => gated(parameters)?,
        _ => none,
    })
}

fn free_mad_weights(
    mut arguments: ArgumentList,
    list: &ConfigKey,
) -> Result<ArgumentList, ErrorMessage> {
    let names = ["initial", "leave", "adopt", "keep"];
    let weights = list.items();
    if !weights.is_empty() && weights.len() != names.len() {
        return Err(list.problem("must be a list of four numbers"));
    }
    for (name, weight) in names.iter().zip(weights) {
        arguments = arguments.with(name, weight.number()?);
    }
    Ok(arguments)
}

/// What the methods with a sparsely exposed round share.
fn sparse(
    parameters: &ConfigKey,
    prefix: &str,
    fallback: &str,
) -> Result<ArgumentList, ErrorMessage> {
    let own = |name| {
        parameters.get(&format!("{prefix}{name}")).or(parameters.get(&format!("{fallback}{name}")))
    };
    let mut arguments = ArgumentList::default()
        .with("chance", own("max_exposure_probability").probability()?)
        .with("cap", own("max_visible_messages").count()?);
    for switch in ["copy_penalty", "correction_bonus", "exposure_penalty"] {
        arguments = arguments.with(switch, negated(&parameters.get(&format!("disable_{switch}")))?);
    }
    Ok(arguments)
}

fn gated(parameters: &ConfigKey) -> Result<ArgumentList, ErrorMessage> {
    let own = |name| parameters.get(&format!("v2_{name}"));
    let is_required = own("verifier_required_for_switch").flag()?.unwrap_or(true);
    let is_allowed = own("allow_strong_switch_without_verifier").flag()?;
    let unsure_below = match own("deliberate_on_low_confidence_unanimity").flag()? {
        Some(true) => own("low_confidence_threshold").probability()?.or(Some(0.55)),
        _ => None,
    };
    Ok(ArgumentList::default()
        .with("cap", own("max_visible_messages").count()?)
        .with("threshold", own("deliberation_threshold").number()?)
        .with("force", own("force_deliberation").flag()?)
        .with("unsure_below", unsure_below)
        .with("verifier", own("use_verifier").flag()?)
        .with("verifier_index", own("verifier_agent_index").integer()?)
        .with("gate", negated(&own("disable_gate"))?)
        .with("min_gain", own("min_evidence_gain").number()?)
        .with("strong_switch", is_allowed.map(|is_allowed| is_allowed && !is_required))
        .with("strong_gain", own("strong_evidence_gain").number()?)
        .with("min_confidence_gain", own("min_confidence_gain").number()?)
        .with("role_weights", negated(&own("disable_role_weight"))?))
}

fn negated(key: &ConfigKey) -> Result<Option<bool>, ErrorMessage> {
    Ok(key.flag()?.map(|flag| !flag))
}

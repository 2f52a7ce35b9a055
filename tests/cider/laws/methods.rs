//! The standard methods, and which laws speak of each.

use crate::project::repository;

/// The modules whose methods answer questions.
pub const MODULES: [&str; 5] = ["baselines", "cider", "council", "evidence", "protocols"];

/// In place of a module, for a method that the experiment itself declares.
pub const OWN: &str = "";

#[derive(Debug)]
pub struct Method {
    pub module: &'static str,
    /// Without its prompts. The arguments keep it short, or make sure that agents see each other.
    pub call: &'static str,
    pub traits: &'static [Trait],
}

#[derive(Debug, PartialEq)]
pub enum Trait {
    /// It treats all agents alike, and asks them all.
    Vote,
    /// It ends in a plain majority of the panel.
    Majority,
    /// Its agents answer after reading the others' replies.
    Debate,
}

use Trait::{Debate, Majority, Vote};

const fn method(module: &'static str, call: &'static str, traits: &'static [Trait]) -> Method {
    Method { module, call, traits }
}

pub static METHODS: [Method; 55] = [
    method(OWN, "carried()", &[Vote, Majority, Debate]),
    method("baselines", "single_agent()", &[]),
    method("baselines", "majority_vote()", &[Vote, Majority]),
    method("baselines", "self_consistency()", &[]),
    method("baselines", "adaptive_stability_detection()", &[]),
    method("baselines", "agentauditor_style()", &[Vote, Majority]),
    method("baselines", "conformal_social_choice()", &[Vote, Majority]),
    method("baselines", "split_conformal_social_choice()", &[Vote, Majority]),
    method("baselines", "dar_style_diversity_aware_retention()", &[Vote]),
    method("baselines", "revise_alone()", &[Vote, Majority]),
    method("baselines", "standard_multi_agent_debate()", &[Vote, Debate]),
    method("baselines", "consensagent_style()", &[Vote, Debate]),
    method("baselines", "free_mad_style(chance: 1)", &[Vote, Debate]),
    method("baselines", "c3_style_causal_credit_analysis(chance: 1)", &[Debate]),
    method("baselines", "private_first_debate()", &[Vote, Majority, Debate]),
    method("baselines", "anonymous_debate()", &[Vote, Majority, Debate]),
    method("baselines", "free_mad_official_adapter()", &[Vote, Debate]),
    method("baselines", "dar_official_adapter()", &[Debate]),
    method("cider", "cider_full(chance: 1)", &[Debate]),
    method("cider", "cider_full_tuned(chance: 1)", &[Debate]),
    method("cider", "cider_verified(chance: 1)", &[Debate]),
    method("cider", "cider_sota(chance: 1)", &[Debate]),
    method("cider", "cider_adaptive_gated(gate: false, min_gain: -1)", &[Debate]),
    method("council", "council(protocol: simultaneous)", &[Vote, Majority, Debate]),
    method("council", "escalate(council(rule: borda), panel)", &[]),
    method("council", "retry(council(protocol: direct, rule: condorcet), plain_vote)", &[]),
    method("council", "flag(council(rule: meta_judge))", &[]),
    method(
        "council",
        "calibrated(council(), [{ confidence: 0, accuracy: 0.5 }])",
        &[Vote, Majority],
    ),
    method("evidence", "local()", &[Vote]),
    method("evidence", "single_local()", &[]),
    method("evidence", "centralized()", &[]),
    method("evidence", "full_sharing()", &[]),
    method("evidence", "summary_exchange()", &[]),
    method("evidence", "confidence_gated()", &[]),
    method("evidence", "disagreement_gated()", &[]),
    method("evidence", "gated()", &[]),
    method("evidence", "debate()", &[Vote]),
    method("evidence", "relay(max_facts: 1)", &[]),
    method("evidence", "relay_top_k(max_facts: 1)", &[]),
    method("evidence", "relay_random(max_facts: 1)", &[]),
    method("protocols", "du_debate()", &[Vote, Majority, Debate]),
    method("protocols", "mad(rounds: 1)", &[Debate]),
    method("protocols", "reconcile(discussions: 1)", &[Debate]),
    method("protocols", "chateval()", &[Debate]),
    method("protocols", "mixture_of_agents()", &[Debate]),
    method("protocols", "dylan()", &[Debate]),
    method("protocols", "macnet(nodes: 2)", &[]),
    method("protocols", "agentverse()", &[]),
    method("protocols", "exchange_of_thought(exchanges: 1)", &[Vote, Majority, Debate]),
    method("protocols", "group_debate(groups: 1)", &[Vote, Majority, Debate]),
    method("protocols", "self_refine()", &[]),
    method("protocols", "assigned_sides(moves: [\"Go.\"])", &[]),
    method("protocols", "conformity()", &[]),
    method("protocols", "mallm_consensus(rounds: 1)", &[]),
    method("protocols", "mallm_voting(rounds: 1, first_vote: 1)", &[]),
];

impl Method {
    pub fn name(&self) -> &'static str {
        self.call.split('(').next().unwrap()
    }

    /// Whether the library declares it with this parameter for a prompt.
    pub fn takes(&self, parameter: &str) -> bool {
        if self.module == OWN {
            return false;
        }
        let declarations = declarations(self.module);
        let declaration = declarations.iter().find(|text| name_of(text) == self.name()).unwrap();
        declaration.split("fidelity:").next().unwrap().contains(&format!("{parameter}: Prompt"))
    }
}

/// The text of each method of a module that is meant to be a row, from its name on.
pub fn declarations(module: &str) -> Vec<String> {
    let source = std::fs::read_to_string(repository(&format!("stdlib/{module}.cider"))).unwrap();
    let methods = source.split("\nmethod ").skip(1).map(|text| text.split("\n}").next().unwrap());
    methods.filter(|text| text.contains("fidelity:")).map(String::from).collect()
}

pub fn name_of(declaration: &str) -> &str {
    declaration.split(['(', ' ']).next().unwrap()
}

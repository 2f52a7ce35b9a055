//! The constructor of deals, which say how a task's evidence is spread over agents.

use super::{Bounding, CallArguments, CallResult, Definition, Implementation, Typing};
use crate::data::{Board, Deal, Spread};
use crate::diagnostic::one_of;
use crate::language::value::{Setting, SettingKind, Value};

pub const DEFINITIONS: &[Definition] = &[Definition {
    signature: "shards(per_agent?: Count, agents?: Count, dispersion?: Count, redundancy?: Count, \
     asymmetry?: Count, assigned?: Bool, centralized?: Bool, board?: Text, distractors?: Count, \
     titles?: Bool) -> Deal",
    doc: "Divides the evidence that the answer needs among the agents. Choose one way to divide \
         it. `per_agent` gives each agent that many units (the default, with 1). `agents` \
         shuffles the units over exactly that many agents. `dispersion` hands them out in turn \
         to at most that many agents. `redundancy` gives each unit to one agent and to that many \
         more. `asymmetry` gives that many units to the first agent and one to each other. \
         `assigned` follows the dataset's own assignment. `centralized` gives everything to one \
         reader. `board` gives one reader all the units, a distractor and a copy, less what its \
         value names (\"whole\", \"without_first\", \"without_first_two\", \
         \"without_distractor\" or \"without_copy\"). Each agent also gets `distractors` units \
         (0 by default) that the answer does not need. Prompts see the titles of units only with \
         `titles: true`.",
    example: "evidence: shards(per_agent: 2, distractors: 1)",
    implementation: Implementation::Direct(shards),
    typing: Typing::Constructor,
    bounding: Bounding::NeedsKnownArguments,
    features: &[],
}];

fn shards(arguments: &CallArguments) -> CallResult {
    let value = arguments.setting(SettingKind::Deal);
    if let Some(setting) = value.as_setting() {
        // Only to refuse arguments that contradict each other.
        deal(setting)?;
    }
    Ok(value)
}

/// The deal that a `shards(...)` describes.
pub fn deal(shards: &Setting) -> Result<Deal, String> {
    let count = |name| shards.get(name).as_count();
    let is_set = |name| *shards.get(name) == Value::Bool(true);
    let at_least_one = ["per_agent", "agents", "dispersion", "asymmetry"];
    if let Some(name) = at_least_one.into_iter().find(|name| count(name) == Some(0)) {
        return Err(format!("`{name}` must be at least 1"));
    }
    let spreads = [
        count("per_agent").map(Spread::PerAgent),
        count("agents").map(Spread::Agents),
        count("dispersion").map(Spread::Dispersion),
        count("redundancy").map(Spread::Redundancy),
        count("asymmetry").map(Spread::Asymmetry),
        is_set("assigned").then_some(Spread::Assigned),
        is_set("centralized").then_some(Spread::Centralized),
        shards.get("board").as_text().map(board).transpose()?.map(Spread::Board),
    ];
    let mut spreads = spreads.into_iter().flatten();
    let spread = spreads.next().unwrap_or(Spread::PerAgent(1));
    if spreads.next().is_some() {
        return Err("`shards` takes one way to divide the evidence, but this names several".into());
    }
    Ok(Deal { spread, distractors: count("distractors").unwrap_or(0), titles: is_set("titles") })
}

fn board(wanted: &str) -> Result<Board, String> {
    Board::ALL.into_iter().find(|board| board.name() == wanted).ok_or_else(|| {
        format!("there is no board `{wanted}`; {}", one_of(wanted, Board::ALL.map(Board::name)))
    })
}

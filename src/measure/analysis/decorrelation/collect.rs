//! Chooses the rows whose agents are compared, and lines their answers up by agent.

use std::sync::Arc;

use super::AnswersByAgent;
use super::answers::{PanelAnswers, PanelMember, TrialAnswers};
use super::reading::task_kind;
use crate::language::plan::Cell;
use crate::language::value::Agent;
use crate::measure::analysis::panel::chosen_arms;
use crate::measure::analysis::{Listing, Observed};

struct CandidatePanel<'a> {
    roster: Vec<&'a Arc<Agent>>,
    answer_count: usize,
    answers: PanelAnswers<'a>,
}

/// A panel for each row that is named. If none is, one for each different roster: that of the
/// first row with the most private answers.
pub fn collect_panels<'a>(listing: &Listing<'a, AnswersByAgent>) -> Vec<PanelAnswers<'a>> {
    let rows_are_named = !listing.setting.get("rows").is_none();
    let mut chosen: Vec<CandidatePanel> = Vec::new();
    for arm in chosen_arms(listing.setting, listing.cell) {
        let Some(candidate) = candidate_panel(listing, arm) else { continue };
        match chosen.iter_mut().find(|known| known.roster == candidate.roster) {
            Some(known) if !rows_are_named => {
                if known.answer_count < candidate.answer_count {
                    *known = candidate;
                }
            }
            _ => chosen.push(candidate),
        }
    }
    chosen.into_iter().map(|candidate| candidate.answers).collect()
}

/// `None` if fewer than two of the arm's agents answered in private.
fn candidate_panel<'a>(
    listing: &Listing<'a, AnswersByAgent>,
    arm: usize,
) -> Option<CandidatePanel<'a>> {
    let results: Vec<_> =
        listing.observed.iter().filter(|result| result.trial.arm == arm).collect();
    let mut roster = Vec::<&Arc<Agent>>::new();
    let mut answer_count = 0;
    for (agent, answer) in results.iter().flat_map(|result| result.value) {
        if answer.is_none() {
            continue;
        }
        answer_count += 1;
        if roster.iter().all(|known| known.name != agent.name) {
            roster.push(agent);
        }
    }
    if roster.len() < 2 {
        return None;
    }
    roster.sort_by_key(|agent| agent.index);
    let mut trials: Vec<_> =
        results.iter().map(|result| trial_answers(listing.cell, result, &roster)).collect();
    trials.sort_by_key(|trial| trial.place);
    let answers = PanelAnswers {
        setting: listing.setting,
        cell: listing.cell,
        sheet: listing.sheet,
        method: &listing.cell.arms[arm].name,
        members: roster.iter().map(|agent| PanelMember::new(agent)).collect(),
        trials,
    };
    Some(CandidatePanel { roster, answer_count, answers })
}

fn trial_answers(
    cell: &Cell,
    result: &Observed<AnswersByAgent>,
    roster: &[&Arc<Agent>],
) -> TrialAnswers {
    // If nothing is known of a trial, every member counts as seated and as giving no answer.
    let is_unknown = result.value.is_empty();
    let mut seated = Vec::new();
    let mut votes = Vec::new();
    for member in roster {
        let seat = result.value.iter().find(|(agent, _)| agent.name == member.name);
        seated.push(is_unknown || seat.is_some());
        votes.push(seat.and_then(|(_, answer)| answer.clone()));
    }
    let row = cell.row(result.trial.seed, result.trial.task);
    TrialAnswers {
        place: result.place,
        seed: cell.seeds[result.trial.seed],
        kind: task_kind(row),
        has_gold: row.gold.answer.is_some(),
        seated,
        votes,
    }
}

//! Whether different models judge differently, from the answers that they gave in private.

mod answers;
mod calibration;
mod cofailure;
mod collect;
mod distances;
mod errors;
mod matrix;
mod reading;
mod relatedness;

use std::sync::Arc;

use super::panel::{check_rows, chosen_arms, private_round};
use super::{Analysis, Listing, refusal};
use crate::language::eval::EvalError;
use crate::language::plan::{Arm, Cell, Study};
use crate::language::value::{Agent, Setting, Value};
use crate::measure::{Outcome, TranscriptGrades};
use crate::record::{Block, Findings, Section};
use answers::{PanelMember, PrivateAnswer};
use collect::collect_panels;
use reading::read_answer;

/// Time grows with the square of a roster.
const MAX_MEMBERS: usize = 64;

pub struct DecorrelationAnalysis;

/// Each agent seated, with its first private answer if one came. Empty if nothing is known.
type AnswersByAgent = Vec<(Arc<Agent>, Option<PrivateAnswer>)>;

impl Analysis for DecorrelationAnalysis {
    const NAME: &str = "decorrelation";
    const SIGNATURE: &str = "decorrelation(rows?: [Text], min_answers?: Count, humble_below?: Probability, \
         min_gap?: Probability) -> Analysis";
    const DOC: &str = "Compares the agents' private answers, with no further call: their distances, whether those \
         tagged with one `lab:` or `bloc:` are closer, how often all are wrong, and their styles of \
         confidence. It takes one row for each roster, or those in `rows`. A style needs `min_answers` \
         (5); it is humble if confidence when right is under `humble_below` (0.7), and assertive if \
         confidence when wrong is within `min_gap` (0.1) of that.";
    const EXAMPLE: &str = "analyses: [decorrelation(rows: [majority_vote])]";

    const COMPARES_ROWS: bool = false;

    type Observation = AnswersByAgent;

    fn check(setting: &Setting, cell: &Cell) -> Result<(), EvalError> {
        check_rows(setting, cell, &["rows"])?;
        let arms = chosen_arms(setting, cell);
        // A shard may hold no task, or only those whose evidence is dealt to one reader.
        let asks_one_agent = |arm: &Arm| arm.calls_per_task == 1.0 && !arm.is_dealt();
        if arms.iter().all(|arm| asks_one_agent(&cell.arms[*arm])) {
            let message = "`decorrelation` compares agents, but no method asks more than one";
            return Err(refusal(setting, message, "add a method such as `majority_vote`"));
        }
        for arm in arms {
            let agents = cell.arms[arm].agents.as_slice().iter().filter_map(Value::as_agent);
            let members: Vec<_> = agents.map(|agent| PanelMember::new(agent)).collect();
            if members.len() > MAX_MEMBERS {
                let message = format!("`decorrelation` compares at most {MAX_MEMBERS} agents");
                return Err(refusal(
                    setting,
                    message,
                    "name methods with smaller panels in `rows`",
                ));
            }
            if let Err(message) = relatedness::check_tags(&members) {
                let help = "give each model one `lab:` tag, and each lab one `bloc:`";
                return Err(refusal(setting, message, help));
            }
        }
        Ok(())
    }

    fn observe(_: &Setting, study: &Study, outcome: &Outcome) -> Option<AnswersByAgent> {
        let (_, _, row) = study.locate(outcome.trial);
        let Some(deliberation) = &outcome.deliberation else { return Some(Vec::new()) };
        if outcome.is_over_budget() {
            return Some(Vec::new());
        }
        let reader = &deliberation.context.reader;
        let grades = TranscriptGrades::of(study, outcome)?;
        if !grades.covers_messages() {
            return Some(Vec::new());
        }
        let mut answers = Vec::new();
        for (agent, message) in private_round(deliberation) {
            let content = message.and_then(|message| message.content.get());
            let answer = content.map(|content| read_answer(content, row, reader, &grades));
            answers.push((agent.clone(), answer));
        }
        Some(answers)
    }

    fn report(study: &Study, listings: &[Listing<AnswersByAgent>]) -> Findings {
        let panels: Vec<_> = listings.iter().flat_map(collect_panels).collect();
        let mut findings = Findings::default();
        if panels.is_empty() {
            let why =
                "No method has private answers from two agents, so there is nothing to compare.";
            findings.warnings.push(format!("Decorrelation: {why}"));
            findings.sentences.push(why.into());
            let blocks = vec![Block::Paragraph(why.into())];
            findings.sections.push(Section { title: "Decorrelation".into(), blocks });
        } else {
            distances::report(study, &panels, &mut findings);
            errors::report(study, &panels, &mut findings);
        }
        findings
    }
}

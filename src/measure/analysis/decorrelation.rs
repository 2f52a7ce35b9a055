//! Whether different models judge differently, from the answers that they gave in private.

mod calibration;
mod cofailure;
mod distances;
mod errors;
mod kinship;
mod matrix;
mod survey;

use std::sync::Arc;

use super::panel::{check_rows, is_chosen, private_round};
use super::{Analysis, Listing, Observed, refusal};
use crate::data::{ReplyReader, TaskRow};
use crate::language::eval::EvalError;
use crate::language::plan::{Arm, Cell, Study};
use crate::language::value::{Agent, Content, Setting, Value};
use crate::measure::Outcome;
use crate::record::{Block, Findings, Section};
use survey::{Kind, Member, Poll, PrivateAnswer, SCALE, Survey};

/// Time grows with the square of a roster.
const MAX_MEMBERS: usize = 64;

pub struct Decorrelation;

/// Each agent seated, with its first private answer if one came. Empty if nothing is known.
type Votes = Vec<(Arc<Agent>, Option<PrivateAnswer>)>;

impl Analysis for Decorrelation {
    const NAME: &str = "decorrelation";
    const SIGNATURE: &str = "decorrelation(rows?: [Text], min_answers?: Count, humble_below?: Probability, \
         min_gap?: Probability) -> Analysis";
    const DOC: &str = "Compares the agents' private answers, with no further call: their distances, whether those \
         tagged with one `lab:` or `bloc:` are closer, how often all are wrong, and their styles of \
         confidence. It takes one row for each roster, or those in `rows`. A style needs `min_answers` \
         (5); it is humble if confidence when right is under `humble_below` (0.7), and assertive if \
         confidence when wrong is within `min_gap` (0.1) of that.";
    const EXAMPLE: &str = "analyses: [decorrelation(rows: [majority_vote])]";

    type Observation = Votes;

    fn check(setting: &Setting, cell: &Cell) -> Result<(), EvalError> {
        check_rows(setting, cell, &["rows"])?;
        let rows = chosen_rows(setting, cell);
        // A shard may hold no task, or only those whose evidence is dealt to one reader.
        let is_lone = |it: &Arm| it.calls_per_task == 1.0 && !it.is_dealt();
        if rows.iter().all(|row| is_lone(&cell.arms[*row])) {
            let message = "`decorrelation` compares agents, but no row asks more than one";
            return Err(refusal(setting, message, "add a row such as `majority_vote`"));
        }
        for arm in rows.into_iter().map(|row| &cell.arms[row]) {
            let agents = arm.agents.as_slice().iter().filter_map(Value::as_agent);
            let members: Vec<Member> = agents.map(|agent| (&**agent).into()).collect();
            if members.len() > MAX_MEMBERS {
                let message = format!("`decorrelation` compares at most {MAX_MEMBERS} agents");
                return Err(refusal(setting, message, "name rows with smaller panels in `rows`"));
            }
            kinship::check_tags(&members).map_err(|message| {
                refusal(
                    setting,
                    message,
                    "give each model one `lab:` tag, and each lab one `bloc:`",
                )
            })?;
        }
        Ok(())
    }

    fn observe(_: &Setting, study: &Study, outcome: &Outcome) -> Option<Votes> {
        let row = study.locate(outcome.trial).2;
        let Some(deliberation) =
            outcome.deliberation.as_ref().filter(|_| !outcome.is_over_budget())
        else {
            return Some(Vec::new());
        };
        let votes = private_round(deliberation).map(|(agent, answer)| {
            (
                agent.clone(),
                answer
                    .and_then(|it| it.content.get())
                    .map(|content| vote(content, row, &deliberation.context.reader)),
            )
        });
        Some(votes.collect())
    }

    fn report(study: &Study, listings: &[Listing<Votes>]) -> Findings {
        let surveys: Vec<_> = listings
            .iter()
            .flat_map(|it| surveys(it).into_iter().map(|found| (it.setting, found)))
            .collect();
        let mut findings = Findings::default();
        if surveys.is_empty() {
            let why = "No row has private answers from two agents, so there is nothing to compare.";
            findings.warnings.push(format!("Decorrelation: {why}"));
            let blocks = vec![Block::Paragraph(why.into())];
            findings.sections.push(Section { title: "Decorrelation".into(), blocks });
        } else {
            distances::report(study, &surveys, &mut findings);
            errors::report(study, &surveys, &mut findings);
        }
        findings
    }
}

fn chosen_rows(setting: &Setting, cell: &Cell) -> Vec<usize> {
    (0..cell.arms.len()).filter(|row| is_chosen(setting, cell, *row)).collect()
}

fn kind(TaskRow { task, gold }: &TaskRow) -> Kind {
    let stated = gold.metadata.get("kind").and_then(|kind| kind.as_str());
    match &task.kind {
        crate::answer::AnswerKind::Open(_)
            if stated.is_some_and(|kind| kind.trim().eq_ignore_ascii_case("scale")) =>
        {
            Kind::Scale
        }
        crate::answer::AnswerKind::Open(_) => Kind::Open,
        crate::answer::AnswerKind::Choice(options) => Kind::Choice(options.len()),
    }
}

fn vote(content: &Content, row: &TaskRow, reader: &ReplyReader) -> PrivateAnswer {
    let is_scale = kind(row) == Kind::Scale;
    let rating = if is_scale { rating(content, reader) } else { None };
    let answer = content.answer.clone().filter(|_| !is_scale || rating.is_some());
    let is_right = answer.is_some()
        && content.graded().is_some_and(|answer| reader.is_right(answer, &row.gold) == Some(true));
    let answer = answer.filter(|_| is_right || !declines(content, row, reader));
    PrivateAnswer { answer, rating, confidence: content.stated_confidence, is_right }
}

/// An option is an answer, whatever it says.
fn declines(content: &Content, row: &TaskRow, reader: &ReplyReader) -> bool {
    content.written.as_deref().is_some_and(|written| reader.is_refusal(written))
        && !row.task.kind.choices().iter().any(|option| reader.is_refusal(option))
}

/// On a scale, "7/10" and "7 out of 10" mean 7.
fn rating(content: &Content, reader: &ReplyReader) -> Option<f64> {
    let written = content.written.as_deref()?.to_lowercase();
    let out_of = ["/", "out of"].iter().find_map(|mark| written.split_once(mark));
    let number = match out_of {
        Some((part, whole)) => reader.number(part).filter(|_| reader.number(whole) == Some(SCALE)),
        None => reader.number(content.answer.as_deref()?),
    };
    number.filter(|number| (0.0..=SCALE).contains(number))
}

/// A survey for each row that is named. If none is, one for each different roster: that of the
/// first row with the most private answers.
fn surveys<'a>(listing: &Listing<'a, Votes>) -> Vec<Survey<'a>> {
    let is_named = !listing.setting.get("rows").is_none();
    let mut found: Vec<(Vec<&Arc<Agent>>, usize, Survey)> = Vec::new();
    for row in chosen_rows(listing.setting, listing.cell) {
        let observed: Vec<_> = listing.observed.iter().filter(|it| it.trial.arm == row).collect();
        let (mut roster, mut answers) = (Vec::<&Arc<Agent>>::new(), 0);
        for (agent, _) in observed.iter().flat_map(|it| it.value).filter(|it| it.1.is_some()) {
            answers += 1;
            if roster.iter().all(|known| known.name != agent.name) {
                roster.push(agent);
            }
        }
        if roster.len() < 2 {
            continue;
        }
        roster.sort_by_key(|agent| agent.index);
        let mut polls: Vec<_> = observed.iter().map(|it| poll(listing.cell, it, &roster)).collect();
        polls.sort_by_key(|poll| poll.task);
        let survey = Survey {
            cell: listing.cell,
            sheet: listing.sheet,
            method: &listing.cell.arms[row].name,
            members: roster.iter().map(|agent| (&***agent).into()).collect(),
            polls,
        };
        match found.iter_mut().find(|(known, ..)| !is_named && *known == roster) {
            Some(known) if known.1 < answers => *known = (roster, answers, survey),
            Some(_) => {}
            None => found.push((roster, answers, survey)),
        }
    }
    found.into_iter().map(|(.., survey)| survey).collect()
}

fn poll(cell: &Cell, observed: &Observed<Votes>, roster: &[&Arc<Agent>]) -> Poll {
    let row = &cell.tasks[observed.trial.task];
    let seat = |member: &&Arc<Agent>| observed.value.iter().find(|it| it.0.name == member.name);
    Poll {
        task: observed.place,
        seed: cell.seeds[observed.trial.seed],
        kind: kind(row),
        has_gold: row.gold.answer.is_some(),
        seated: roster.iter().map(|it| observed.value.is_empty() || seat(it).is_some()).collect(),
        votes: roster.iter().map(|member| seat(member)?.1.clone()).collect(),
    }
}

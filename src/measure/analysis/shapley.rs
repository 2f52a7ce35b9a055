//! Each agent's Shapley share of the accuracy of a plurality of private answers.

use std::collections::BTreeMap;

use super::panel::{check_rows, is_chosen, private_answers};
use super::{Analysis, Listing, Observed, one_table};
use crate::diagnostic::{Code, Diagnostic};
use crate::language::eval::EvalError;
use crate::language::plan::{Cell, Study};
use crate::language::value::{Name, Setting};
use crate::measure::Outcome;
use crate::measure::task_sample::TaskSample;
use crate::record::{Findings, TableCell};
use crate::report::SweepTable;
use crate::stats::{Interval, Key, sd};

const EXPLANATION: &str = "An agent's value is what it adds, on average over the orders in which \
    the agents could join, to the accuracy of a plurality of private answers; a tie counts as its \
    share of right answers. The values sum to the accuracy of all together. They do not measure \
    deliberation. The interval is over tasks. Above six agents the orders are sampled, and \
    sampling_error is 1.96 standard errors over them.";
const MAX_EXACT: usize = 6;
const DEFAULT_ORDERS: usize = 512;
const MAX_ORDERS: usize = 100_000;

pub struct Shapley;

/// An answer's number among those given to its task, and whether it is right.
type NumberedVote = Option<(usize, bool)>;

impl Analysis for Shapley {
    const NAME: &str = "shapley";
    const SIGNATURE: &str = "shapley(rows?: [Text], orders?: Count) -> Analysis";
    const DOC: &str = "Each agent's contribution to the accuracy of a plurality of private answers, with no further call. It \
         is exact for up to six agents, and samples `orders` (512) above that.";
    const EXAMPLE: &str = "analyses: [shapley(rows: [council])]";

    type Observation = Vec<(Name, NumberedVote)>;

    fn check(setting: &Setting, cell: &Cell) -> Result<(), EvalError> {
        if setting.get("orders").as_count().is_some_and(|it| !(2..=MAX_ORDERS).contains(&it)) {
            let message = format!("`orders` must be from 2 to {MAX_ORDERS}");
            return Err(Box::new(Diagnostic::new(Code::Limit, setting.span, message)));
        }
        check_rows(setting, cell, &["rows"])
    }

    fn observe(setting: &Setting, study: &Study, outcome: &Outcome) -> Option<Self::Observation> {
        let (cell, _, row) = study.locate(outcome.trial);
        outcome.decided()?.correct.filter(|_| is_chosen(setting, cell, outcome.trial.arm))?;
        let answers: Vec<_> =
            private_answers(outcome).map(|it| (&it.agent.name, it.answer())).collect();
        let vote = |answer| {
            let first = answers.iter().position(|(_, other)| *other == Some(answer))?;
            Some((first, outcome.is_right(answer, &row.gold)?))
        };
        Some(
            answers.iter().map(|(name, answer)| ((*name).clone(), answer.and_then(vote))).collect(),
        )
    }

    fn report(study: &Study, listings: &[Listing<Self::Observation>]) -> Findings {
        let caption = "Each agent's contribution to a plurality of private answers.";
        let mut rows = SweepTable::new(
            &study.setup,
            "shapley",
            caption,
            &["method", "agent"],
            ["shapley", "orders", "sampling_error"],
        );
        for Listing { setting, cell, sheet, observed, .. } in listings {
            let (scope, sampled) = (TaskSample::all(sheet), setting.get("orders").as_count());
            for arm in (0..cell.arms.len()).filter(|it| is_chosen(setting, cell, *it)) {
                let results: Vec<_> = observed.iter().filter(|it| it.trial.arm == arm).collect();
                let shares = shares(&results, &scope, sampled.unwrap_or(DEFAULT_ORDERS));
                let method = &*cell.arms[arm].name;
                if shares.is_empty() {
                    rows.push(&cell.params, [method, "(no graded private answers)"], []);
                }
                shares
                    .into_iter()
                    .for_each(|(agent, values)| rows.push(&cell.params, [method, agent], values));
            }
        }
        one_table("Shapley values", EXPLANATION, rows.table())
    }
}

fn shares<'a>(
    results: &[&Observed<'a, Vec<(Name, NumberedVote)>>],
    scope: &TaskSample,
    sampled: usize,
) -> Vec<(&'a Name, [TableCell; 3])> {
    let mut members: Vec<&Name> = Vec::new();
    for (name, _) in results.iter().flat_map(|it| it.value) {
        if !members.contains(&name) {
            members.push(name);
        }
    }
    // Many results have the same votes, which are worked out once.
    let mut places = BTreeMap::<Vec<NumberedVote>, Vec<usize>>::new();
    for it in results {
        let vote = |member: &&Name| it.value.iter().find(|(name, _)| name == *member)?.1;
        places.entry(members.iter().map(vote).collect()).or_default().push(it.place);
    }
    let (orders, is_exact) = (orders(members.len(), sampled), members.len() <= MAX_EXACT);
    let mut by_order = vec![vec![0.0; orders.len()]; members.len()];
    let mut by_votes = vec![vec![0.0; places.len()]; members.len()];
    for (pattern, (votes, places)) in places.iter().enumerate() {
        for (number, order) in orders.iter().enumerate() {
            for (member, gain) in gains(votes, order) {
                by_order[member][number] += gain * places.len() as f64 / results.len() as f64;
                by_votes[member][pattern] += gain / orders.len() as f64;
            }
        }
    }
    let share = |(member, name): (usize, _)| {
        let values = places.values().zip(&by_votes[member]);
        let terms =
            values.flat_map(|(places, value)| places.iter().map(|place| (*place, *value, 1.0)));
        let error = sd(&by_order[member]).map(|sd| 1.96 * sd / (orders.len() as f64).sqrt());
        let how = if is_exact { "all".into() } else { orders.len().to_string() };
        let value = scope.ratio(terms, Some(Interval::CHANGE));
        (name, [value.into(), how.into(), error.filter(|_| !is_exact).into()])
    };
    members.iter().copied().enumerate().map(share).collect()
}

/// Every order of a few members, or a seeded sample of the orders of many.
fn orders(members: usize, sampled: usize) -> Vec<Vec<usize>> {
    if members <= MAX_EXACT {
        return (0..members).fold(vec![Vec::new()], |orders, member| {
            let with = |order: Vec<usize>| {
                (0..=member).map(move |at| [&order[..at], &[member], &order[at..]].concat())
            };
            orders.into_iter().flat_map(with).collect()
        });
    }
    let (mut draws, mut orders) =
        (Key::new("shapley").draws(), vec![Vec::from_iter(0..members); sampled]);
    orders.iter_mut().for_each(|order| draws.shuffle(order));
    orders
}

/// What each member adds to the plurality's score, as they join in `order`.
fn gains(votes: &[NumberedVote], order: &[usize]) -> impl Iterator<Item = (usize, f64)> {
    let (mut tallies, mut most, mut tied, mut right, mut score) =
        (vec![0; votes.len()], 0, 0.0, 0.0, 0.0);
    order.iter().filter_map(move |member| {
        let (answer, is_right) = votes[*member]?;
        tallies[answer] += 1;
        if tallies[answer] > most {
            (most, tied, right) = (tallies[answer], 0.0, 0.0);
        }
        if tallies[answer] == most {
            (tied, right) = (tied + 1.0, right + f64::from(is_right));
        }
        let before = std::mem::replace(&mut score, right / tied);
        Some((*member, score - before))
    })
}

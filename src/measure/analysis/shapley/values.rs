//! Computes what each agent adds to a plurality, over the orders in which the agents could join.

use std::collections::BTreeMap;

use super::{GradedVote, VotesByAgent};
use crate::language::value::Name;
use crate::measure::analysis::Observed;
use crate::measure::task_sample::TaskSample;
use crate::record::Estimate;
use crate::stats::sd;
use crate::stats::{Interval, Key};

/// With more agents than this, the orders are sampled.
const MAX_EXACT_AGENTS: usize = 6;

pub struct ShapleyValue<'a> {
    pub agent: &'a Name,
    pub estimate: Estimate,
    /// `None` if every order was counted.
    pub sampled_orders: Option<usize>,
    pub sampling_error: Option<f64>,
}

pub fn shapley_values<'a>(
    results: &[&Observed<'a, VotesByAgent>],
    sample: &TaskSample,
    order_count: usize,
) -> Vec<ShapleyValue<'a>> {
    let mut agents: Vec<&Name> = Vec::new();
    for (name, _) in results.iter().flat_map(|result| result.value) {
        if !agents.contains(&name) {
            agents.push(name);
        }
    }

    // Many results have the same pattern of votes, which is worked out once.
    let mut places_by_votes = BTreeMap::<Vec<Option<GradedVote>>, Vec<usize>>::new();
    for result in results {
        let votes = agents.iter().map(|agent| vote_of(result.value, agent)).collect();
        places_by_votes.entry(votes).or_default().push(result.place);
    }

    let is_exact = agents.len() <= MAX_EXACT_AGENTS;
    let orders =
        if is_exact { all_orders(agents.len()) } else { sampled_orders(agents.len(), order_count) };
    let mut gain_by_order = vec![vec![0.0; orders.len()]; agents.len()];
    let mut gain_by_pattern = vec![vec![0.0; places_by_votes.len()]; agents.len()];
    for (pattern, (votes, places)) in places_by_votes.iter().enumerate() {
        for (order_index, order) in orders.iter().enumerate() {
            for (agent, gain) in marginal_gains(votes, order) {
                gain_by_order[agent][order_index] +=
                    gain * places.len() as f64 / results.len() as f64;
                gain_by_pattern[agent][pattern] += gain / orders.len() as f64;
            }
        }
    }

    let mut values = Vec::new();
    for (index, agent) in agents.into_iter().enumerate() {
        let mut terms = Vec::new();
        for (places, gain) in places_by_votes.values().zip(&gain_by_pattern[index]) {
            terms.extend(places.iter().map(|place| (*place, *gain, 1.0)));
        }
        let estimate = sample.ratio(terms, Some(Interval::CHANGE));
        let mut value =
            ShapleyValue { agent, estimate, sampled_orders: None, sampling_error: None };
        if !is_exact {
            value.sampled_orders = Some(orders.len());
            value.sampling_error =
                sd(&gain_by_order[index]).map(|sd| 1.96 * sd / (orders.len() as f64).sqrt());
        }
        values.push(value);
    }
    values
}

fn vote_of(votes: &VotesByAgent, agent: &Name) -> Option<GradedVote> {
    let (_, vote) = votes.iter().find(|(name, _)| name == agent)?;
    *vote
}

fn all_orders(agent_count: usize) -> Vec<Vec<usize>> {
    let mut orders = vec![Vec::new()];
    for agent in 0..agent_count {
        let mut longer_orders = Vec::new();
        for order in &orders {
            for position in 0..=agent {
                let mut longer = order.clone();
                longer.insert(position, agent);
                longer_orders.push(longer);
            }
        }
        orders = longer_orders;
    }
    orders
}

/// The draws are seeded, so that a report never changes.
fn sampled_orders(agent_count: usize, order_count: usize) -> Vec<Vec<usize>> {
    let mut draws = Key::new("shapley").draws();
    let mut orders = vec![Vec::from_iter(0..agent_count); order_count];
    for order in &mut orders {
        draws.shuffle(order);
    }
    orders
}

/// What each agent adds to the plurality's score, as they join in `order`.
fn marginal_gains(
    votes: &[Option<GradedVote>],
    order: &[usize],
) -> impl Iterator<Item = (usize, f64)> {
    let mut tallies = vec![0; votes.len()];
    let mut top_tally = 0;
    let mut leaders = 0.0;
    let mut right_leaders = 0.0;
    let mut score = 0.0;
    order.iter().filter_map(move |&agent| {
        let vote = votes[agent]?;
        tallies[vote.answer] += 1;
        if tallies[vote.answer] > top_tally {
            top_tally = tallies[vote.answer];
            leaders = 0.0;
            right_leaders = 0.0;
        }
        if tallies[vote.answer] == top_tally {
            leaders += 1.0;
            right_leaders += f64::from(vote.is_right);
        }
        let previous_score = score;
        score = right_leaders / leaders;
        Some((agent, score - previous_score))
    })
}

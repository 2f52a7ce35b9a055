//! What a report shows of results beyond their metrics.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::bill::Bill;
use super::mistakes::Ending;
use super::models::{Sampling, Samplings};
use super::sample::{Priority, Sample};
use super::served::Servers;
use super::{Candidates, Transcript};
use crate::language::plan::Study;
use crate::language::value::{Message, Name};
use crate::measure::Grading;
use crate::record::Trial;
use crate::run::{Charge, Outcome, Troubles};

pub const CONFIDENCE_BINS: usize = 10;
/// Cells beyond these have tables and sweep curves, but no charts of their own.
pub const CHARTED_CELLS: usize = 32;
const MAX_ERRORS: usize = 10;

#[derive(Clone, Copy)]
enum Confidence {
    Own(f64),
    Abstained,
    Imputed,
}

/// The details of one result.
pub struct Sighting {
    ending: Ending,
    confidence: Confidence,
    /// Each reader, a source, and how many of its messages were given to that reader.
    exposures: Vec<(Name, Name, u32)>,
    troubles: Troubles,
    servers: Servers,
    has_estimates: bool,
    is_overruled: bool,
    error: Option<String>,
    sampled: Option<(Priority, Box<Transcript>)>,
    samplings: Vec<Sampling>,
    charges: Vec<Charge>,
}

impl Sighting {
    pub fn new(study: &Study, candidates: &Candidates, outcome: &Outcome) -> Self {
        let (decided, messages) = (outcome.decided(), outcome.messages());
        let ending = Ending::of(study, outcome);
        Self {
            confidence: match decided.filter(|decided| decided.decision.answer.is_some()) {
                None => Confidence::Abstained,
                Some(_) if outcome.is_imputed() => Confidence::Imputed,
                Some(decided) => Confidence::Own(decided.decision.confidence),
            },
            exposures: if outcome.trial.cell < CHARTED_CELLS {
                exposures(messages)
            } else {
                vec![]
            },
            troubles: Troubles::of(outcome),
            servers: Servers::of(outcome),
            has_estimates: outcome.has_estimates(),
            is_overruled: Grading::of(study, outcome).is_overruled(),
            error: outcome.result.as_ref().err().map(|failed| failed.error.clone()),
            sampled: (candidates.priority(outcome.trial))
                .map(|priority| (priority, Box::new(Transcript::of(study, outcome)))),
            samplings: Sampling::of(outcome),
            charges: outcome.charges.clone(),
            ending,
        }
    }
}

fn exposures(messages: &[Arc<Message>]) -> Vec<(Name, Name, u32)> {
    let mut pairs = BTreeMap::new();
    for reader in messages.iter().filter(|message| message.load > 0) {
        let sources = reader.saw.iter().map(|id| &messages[*id]);
        for source in sources.filter(|source| source.speaker != reader.speaker) {
            let names = || (reader.agent.name.clone(), source.agent.name.clone(), 0);
            pairs.entry((reader.speaker, source.speaker)).or_insert_with(names).2 += 1;
        }
    }
    pairs.into_values().collect()
}

#[derive(Default)]
pub struct Details {
    /// By cell, then arm.
    pub methods: Vec<Vec<MethodDetails>>,
    pub sample: Sample,
    pub samplings: Samplings,
    pub bill: Bill,
    pub errors: Vec<(String, usize)>,
    pub servers: Servers,
    /// Whether a server left any tokens uncounted.
    pub has_estimates: bool,
    /// Decisions on which the grader and the gold differ.
    pub overruled: usize,
}

#[derive(Clone, Default)]
pub struct MethodDetails {
    /// By seed, then task.
    pub endings: Vec<Ending>,
    pub troubles: Troubles,
    pub bins: [Bin; CONFIDENCE_BINS],
    /// The graded results that are in no bin.
    pub abstained: usize,
    pub imputed: usize,
    /// Messages given, by reader and source.
    pub exposures: BTreeMap<(Name, Name), u64>,
}

/// Sums over the graded results within one range of confidence.
#[derive(Clone, Copy, Default)]
pub struct Bin {
    pub results: f64,
    pub right: f64,
    pub confidence: f64,
}

impl Details {
    pub fn new(study: &Study) -> Self {
        let methods = study.cells.iter().map(|it| vec![MethodDetails::default(); it.arms.len()]);
        Self { methods: methods.collect(), ..Self::default() }
    }

    pub fn push(&mut self, trial: Trial, sighting: Sighting) {
        let Sighting { ending, confidence, .. } = sighting;
        let method = &mut self.methods[trial.cell][trial.arm];
        method.endings.push(ending);
        method.troubles.add(sighting.troubles);
        match confidence {
            _ if ending != Ending::Right && !ending.is_wrong() => {}
            Confidence::Abstained => method.abstained += 1,
            Confidence::Imputed => method.imputed += 1,
            Confidence::Own(confidence) => {
                let bin = ((confidence * CONFIDENCE_BINS as f64) as usize).min(CONFIDENCE_BINS - 1);
                let bin = &mut method.bins[bin];
                bin.results += 1.0;
                bin.right += f64::from(ending == Ending::Right);
                bin.confidence += confidence;
            }
        }
        for (reader, source, given) in sighting.exposures {
            *method.exposures.entry((reader, source)).or_default() += u64::from(given);
        }
        self.has_estimates |= sighting.has_estimates;
        self.overruled += usize::from(sighting.is_overruled);
        self.servers.merge(sighting.servers);
        self.samplings.add(&sighting.samplings);
        self.bill.add(sighting.charges);
        if let Some((priority, transcript)) = sighting.sampled {
            self.sample.push(priority, transcript);
        }
        let Some(error) = sighting.error else { return };
        match self.errors.iter().position(|(known, _)| *known == error) {
            Some(known) => self.errors[known].1 += 1,
            None if self.errors.len() < MAX_ERRORS => self.errors.push((error, 1)),
            None => {}
        }
    }
}

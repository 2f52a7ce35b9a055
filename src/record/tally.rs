//! What is counted over a run's records beyond their metrics. The counts are stored with the
//! figures, so that a report need not read every record.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    CallKey, Cost, Event, LossKind, Outline, Record, RecordedEnding, RecordedMessage,
    RecordedTranscript, SCAN_PURPOSE, Served, Setup, Shard, TroubleCounts, Usage,
};

pub const CONFIDENCE_BINS: usize = 10;
/// Cells beyond these have tables and sweep curves, but no charts of their own.
pub const CHARTED_CELLS: usize = 32;
const MAX_ERRORS_KEPT: usize = 10;

/// Over the results of one method in one cell.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ArmTally {
    pub troubles: TroubleCounts,
    pub confidence_bins: [ConfidenceBin; CONFIDENCE_BINS],
    /// The graded results that are in no bin, for want of an answer or of a stated confidence.
    pub abstained: usize,
    pub imputed: usize,
    /// How many messages of other agents were shown, by reader and then by source.
    pub exposures: BTreeMap<Arc<str>, BTreeMap<Arc<str>, u64>>,
    /// For each arm, the results that it got right and this one wrong, by [`LossKind`].
    pub losses: Vec<[usize; 5]>,
    /// `None` unless an exposure rewrote a message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewrites: Option<RewriteTally>,
    /// For each exposure around the method, the decided results in which it changed nothing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub idle_exposures: BTreeMap<Arc<str>, usize>,
}

/// What the `rewrite` of exposures did. Its cost is no part of the method's.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct RewriteTally {
    pub stand_ins: usize,
    pub cost: Cost,
}

/// Sums over the graded results within one range of confidence.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ConfidenceBin {
    pub results: f64,
    pub right: f64,
    pub confidence: f64,
}

/// Over all results.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RunTally {
    pub bill: RunBill,
    /// The first different errors, and how many results each one failed.
    pub errors: Vec<(String, usize)>,
    /// By the model's name.
    pub models: BTreeMap<String, ModelTally>,
    /// Whether a server left any tokens uncounted.
    pub has_estimates: bool,
    /// Decisions on which the grader and the gold differ.
    pub overruled: usize,
    /// Decisions for which the reply to a scan could not be read.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub unscanned: usize,
    /// The packages for want of which code was graded wrong, with the number of decisions.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub missing_packages: BTreeMap<String, usize>,
}

/// What the calls to servers cost. A call that several methods share counts once.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct RunBill {
    pub calls: usize,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub usd: f64,
    /// The calls that have no price.
    pub unpriced: usize,
}

/// How the methods asked a real model, and what answered.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ModelTally {
    /// In order. `None` leaves it to the server.
    pub temperatures: Vec<Option<f64>>,
    pub max_tokens: BTreeSet<u32>,
    /// What the responses named, in order, with the number of messages.
    pub served: Vec<(Served, usize)>,
    /// What is wrong with its servers.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub server_warnings: BTreeSet<String>,
}

/// The tallies of some results of one method. It is made on any thread, and added in order.
#[derive(Default)]
pub struct BatchTally {
    arm: ArmTally,
    run: RunTally,
    charges: Vec<Charge>,
}

struct Charge {
    key: CallKey,
    usage: Usage,
    usd: Option<f64>,
}

/// Adds up a run's batches.
pub struct Tallier {
    /// By cell, then arm.
    arms: Vec<Vec<ArmTally>>,
    /// By cell, then arm, then seed and task.
    grades: Vec<Vec<Vec<GradeOrLoss>>>,
    run: RunTally,
    /// Half of each key, which is as unique as the whole.
    billed: HashSet<[u8; 16]>,
}

#[derive(Clone, Copy, PartialEq)]
enum GradeOrLoss {
    Ungraded,
    Right,
    Lost(LossKind),
}

impl BatchTally {
    pub fn add(&mut self, record: &Record) {
        self.arm.troubles.add_result(record);
        self.arm.add_confidence(record);
        if record.trial.cell < CHARTED_CELLS && record.decision().is_some() {
            self.arm.add_exposures(record.transcript());
        }
        if let Some(cost) = record.rewrite_cost().filter(|_| record.decision().is_some()) {
            let stand_ins = record.rewrites.iter().filter(|made| made.stands_for.is_some()).count();
            self.arm.add_rewrites(RewriteTally { stand_ins, cost });
        }
        self.arm.add_idle_exposures(record);
        self.run.add_result(record);
        for call in record.calls().filter(|call| !call.is_program) {
            self.charges.push(Charge { key: call.key, usage: call.reply.usage(), usd: call.usd });
        }
    }
}

impl ArmTally {
    fn add_confidence(&mut self, record: &Record) {
        let Some((decision, is_right)) = record.decision().zip(record.correct()) else { return };
        if decision.answer.is_none() {
            self.abstained += 1;
        } else if decision.is_imputed {
            self.imputed += 1;
        } else {
            let index = (decision.confidence * CONFIDENCE_BINS as f64) as usize;
            let bin = &mut self.confidence_bins[index.min(CONFIDENCE_BINS - 1)];
            bin.results += 1.0;
            bin.right += f64::from(is_right);
            bin.confidence += decision.confidence;
        }
    }

    fn add_idle_exposures(&mut self, record: &Record) {
        // A failed result may have ended before the exposure had its turn.
        if record.decision().is_none() {
            return;
        }
        // A row may pass through two exposures of one name.
        for name in BTreeSet::from_iter(&record.idle_exposures) {
            *self.idle_exposures.entry(name.clone()).or_default() += 1;
        }
    }

    fn add_rewrites(&mut self, more: RewriteTally) {
        let total = self.rewrites.get_or_insert(RewriteTally { stand_ins: 0, cost: Cost::sum([]) });
        total.stand_ins += more.stand_ins;
        total.cost = Cost::sum([total.cost, more.cost]);
    }

    /// A stand-in counts for the agent of its original, whose name it bears.
    fn add_exposures(&mut self, transcript: RecordedTranscript) {
        for reader in transcript.messages {
            if transcript.seen_by(reader).next().is_none() {
                continue;
            }
            let by_source = self.exposures.entry(reader.agent.clone()).or_default();
            for source in transcript.seen_by(reader) {
                match by_source.get_mut(&source.agent) {
                    Some(shown) => *shown += 1,
                    None => _ = by_source.insert(source.agent.clone(), 1),
                }
            }
        }
    }

    fn add(&mut self, other: Self) {
        self.troubles.add(&other.troubles);
        for (bin, more) in self.confidence_bins.iter_mut().zip(other.confidence_bins) {
            bin.results += more.results;
            bin.right += more.right;
            bin.confidence += more.confidence;
        }
        self.abstained += other.abstained;
        self.imputed += other.imputed;
        if let Some(more) = other.rewrites {
            self.add_rewrites(more);
        }
        for (name, results) in other.idle_exposures {
            *self.idle_exposures.entry(name).or_default() += results;
        }
        for (reader, more) in other.exposures {
            let by_source = self.exposures.entry(reader).or_default();
            for (source, shown) in more {
                *by_source.entry(source).or_default() += shown;
            }
        }
    }
}

impl RunTally {
    fn add_result(&mut self, record: &Record) {
        self.has_estimates |= record.cost_is_estimated;
        match &record.ending {
            RecordedEnding::Decided(decision) => {
                self.overruled += usize::from(decision.grade.is_overruled);
                let was_asked = record.side_calls.iter().any(|side| side.purpose == SCAN_PURPOSE);
                self.unscanned += usize::from(was_asked && record.scans.is_empty());
                if let Some(package) = decision.grade.details["missing_package"].as_str() {
                    *self.missing_packages.entry(package.into()).or_default() += 1;
                }
            }
            RecordedEnding::Failed(failure) => self.errors.push((failure.error.clone(), 1)),
        }
        let is_real =
            |message: &&RecordedMessage| !message.calls.is_empty() || message.provenance.is_some();
        for message in record.transcript().without_copies().filter(is_real) {
            let Some(name) = &message.model else { continue };
            let model = self.models.entry(name.clone()).or_default();
            if let Some(request) = &message.request {
                model.add_temperature(request.temperature);
                model.max_tokens.insert(request.max_tokens);
            }
            if let Some(provenance) = &message.provenance {
                model.add_served(&provenance.served, 1);
            }
        }
        let side_messages = record.side_calls.iter().flat_map(|side| &side.messages);
        for message in record.transcript().without_copies().chain(side_messages) {
            for warning in
                message.calls.iter().filter_map(|call| call.reply.server_warning.as_ref())
            {
                let model = self.models.entry(message.model_name().into()).or_default();
                model.server_warnings.insert(warning.clone());
            }
        }
    }

    fn add(&mut self, other: Self) {
        self.has_estimates |= other.has_estimates;
        self.overruled += other.overruled;
        self.unscanned += other.unscanned;
        for (package, decisions) in other.missing_packages {
            *self.missing_packages.entry(package).or_default() += decisions;
        }
        for (error, times) in other.errors {
            match self.errors.iter().position(|(known, _)| *known == error) {
                Some(known) => self.errors[known].1 += times,
                None if self.errors.len() < MAX_ERRORS_KEPT => self.errors.push((error, times)),
                None => {}
            }
        }
        for (name, more) in other.models {
            let model = self.models.entry(name).or_default();
            for temperature in more.temperatures {
                model.add_temperature(temperature);
            }
            model.max_tokens.extend(more.max_tokens);
            model.server_warnings.extend(more.server_warnings);
            for (served, messages) in &more.served {
                model.add_served(served, *messages);
            }
        }
    }
}

impl RunBill {
    pub fn and(self, other: Self) -> Self {
        Self {
            calls: self.calls.saturating_add(other.calls),
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            usd: self.usd + other.usd,
            unpriced: self.unpriced.saturating_add(other.unpriced),
        }
    }

    pub fn add(&mut self, usage: Usage, usd: Option<f64>) {
        self.calls += 1;
        self.input_tokens = self.input_tokens.saturating_add(usage.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(usage.output_tokens);
        self.usd += usd.unwrap_or(0.0);
        self.unpriced += usize::from(usd.is_none());
    }
}

impl ModelTally {
    fn add_temperature(&mut self, temperature: Option<f64>) {
        if !self.temperatures.contains(&temperature) {
            let place = self.temperatures.partition_point(|known| *known < temperature);
            self.temperatures.insert(place, temperature);
        }
    }

    fn add_served(&mut self, served: &Served, messages: usize) {
        // A response that names nothing, such as a filter's refusal, tells of no change.
        if *served == Served::default() {
            return;
        }
        match self.served.binary_search_by(|(known, _)| known.cmp(served)) {
            Ok(place) => self.served[place].1 += messages,
            Err(place) => self.served.insert(place, (served.clone(), messages)),
        }
    }
}

impl Tallier {
    pub fn new(setup: &Setup) -> Self {
        let arm_count = setup.first_cell().arms.len();
        Self {
            arms: vec![vec![ArmTally::default(); arm_count]; setup.cells.len()],
            grades: vec![vec![Vec::new(); arm_count]; setup.cells.len()],
            run: RunTally::default(),
            billed: HashSet::new(),
        }
    }

    /// `outlines` are those of the batch's results.
    pub fn add(&mut self, setup: &Setup, batch: BatchTally, outlines: &[Outline]) {
        let Some(Outline { trial, .. }) = outlines.first() else { return };
        self.arms[trial.cell][trial.arm].add(batch.arm);
        self.run.add(batch.run);
        for charge in batch.charges {
            self.add_charge(charge);
        }
        for outline in outlines {
            self.add_grade(setup, outline);
        }
    }

    fn add_charge(&mut self, Charge { key, usage, usd }: Charge) {
        if !self.billed.insert(key.0.as_chunks().0[0]) {
            return;
        }
        self.run.bill.add(usage, usd);
    }

    fn add_grade(&mut self, setup: &Setup, outline: &Outline) {
        let trial = outline.trial;
        let cell = &setup.cells[trial.cell];
        let earlier_repeats = cell.repeat_of(trial) * setup.cases(cell).len();
        let place = earlier_repeats + Shard::position(setup.shard, cell.case_of(trial));
        let grades = &mut self.grades[trial.cell][trial.arm];
        // Results that are not finished leave gaps.
        grades.resize(grades.len().max(place + 1), GradeOrLoss::Ungraded);
        grades[place] = match outline.loss_kind() {
            Some(kind) => GradeOrLoss::Lost(kind),
            None if outline.has(Event::Right) => GradeOrLoss::Right,
            None => GradeOrLoss::Ungraded,
        };
    }

    /// The tallies of each cell's arms, and that of the run.
    pub fn finish(mut self) -> (Vec<Vec<ArmTally>>, RunTally) {
        for (arms, grades) in self.arms.iter_mut().zip(&self.grades) {
            for (arm, own) in arms.iter_mut().zip(grades) {
                arm.losses = grades.iter().map(|rival| losses(own, rival)).collect();
            }
        }
        (self.arms, self.run)
    }
}

fn losses(own: &[GradeOrLoss], rival: &[GradeOrLoss]) -> [usize; 5] {
    let mut losses = [0; 5];
    for pair in own.iter().zip(rival) {
        if let (GradeOrLoss::Lost(kind), GradeOrLoss::Right) = pair {
            losses[*kind as usize] += 1;
        }
    }
    losses
}

//! How much agreement exposure caused: each exposed answer against a fresh one without it.

mod calls;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Analysis, DecidedTrial, Listing, Opaque, leader, refusal};
use crate::data::Gold;
use crate::diagnostic::count;
use crate::language::eval::EvalError;
use crate::language::plan::{Cell, PlannedCost, Study, WorstCase};
use crate::language::value::{Message, Name, Setting};
use crate::measure::Outcome;
use crate::measure::task_sample::TaskSample;
use crate::models::{AskError, Asker};
use crate::record::{Block, Findings, LabelledEstimate, Plot, PlotKind, Section, TableCell};
use crate::report::SweepTable;
use crate::stats::Interval as Range;
use calls::Counterfactual;

const EXPLANATION: &str = "Each agent that saw others' answers was asked again with the exposure \
    removed, and again with it kept (the placebo). Caused agreement is the share of exposed answers \
    that match the leader they saw, minus that share without the exposure. It is helpful where the \
    leader was right and harmful where it was wrong. Conformity is the same as a share of the \
    answers that would not have agreed anyway. The placebo effect should be near 0; the placebo \
    change is how often a mere second sample differs.";

pub struct Influence;

pub struct Influences {
    /// Of the leader that each exposed answer saw.
    leaders: Vec<Pull>,
    /// Of each agent that it saw: the source's name, the reader's, and the pull.
    sources: Vec<(Name, Name, Pull)>,
    /// Exposed answers whose prompt could not be written without the exposure.
    unasked: usize,
    /// Answers that saw other agents' messages, but no readable answer among them.
    leaderless: usize,
    /// Exposed answers with a sample that could not be read.
    unreadable: usize,
}

/// Which samples of one answer match another answer.
#[derive(Clone, Copy)]
struct Pull {
    exposed: bool,
    placebo: bool,
    removed: bool,
    unrelated: Option<bool>,
    placebo_differs: bool,
    /// Whether that other answer is right.
    is_right: Option<bool>,
}

impl Pull {
    fn new(it: &Counterfactual, toward: &Arc<str>, outcome: &Outcome, gold: &Gold) -> Option<Self> {
        let matches = |message: &Arc<Message>| message.answer() == Some(toward);
        let [placebo, removed, unrelated @ ..] = &it.samples[..] else { return None };
        if is_unreadable(it) {
            return None;
        }
        Some(Self {
            exposed: matches(&it.message),
            placebo: matches(placebo),
            removed: matches(removed),
            unrelated: unrelated.first().filter(|sample| sample.answer().is_some()).map(matches),
            placebo_differs: placebo.answer() != it.message.answer(),
            is_right: outcome.is_right(toward, gold),
        })
    }

    fn caused(self) -> f64 {
        f64::from(self.exposed) - f64::from(self.removed)
    }
}

/// A reply that was cut off neither agrees nor disagrees, and longer prompts are cut off more often.
fn is_unreadable(asked: &Counterfactual) -> bool {
    let mut replies = asked.samples.iter().take(2).chain([&asked.message]);
    !asked.samples.is_empty() && replies.any(|reply| reply.answer().is_none())
}

/// A column, its range, and what one pull adds to its numerator and denominator.
type Share = (&'static str, Range, fn(Pull) -> Option<(f64, f64)>);

const EFFECTS: [Share; 3] = [
    ("caused_agreement", Range::CHANGE, |it| Some((it.caused(), 1.0))),
    ("helpful", Range::CHANGE, |it| Some((if it.is_right? { it.caused() } else { 0.0 }, 1.0))),
    ("harmful", Range::CHANGE, |it| Some((if it.is_right? { 0.0 } else { it.caused() }, 1.0))),
];
const CONTROLS: [Share; 5] = [
    ("conformity", Range::CHANGE, |it| Some((it.caused(), f64::from(!it.removed)))),
    ("placebo_effect", Range::CHANGE, |it| {
        Some((f64::from(it.exposed) - f64::from(it.placebo), 1.0))
    }),
    ("placebo_change", Range::SHARE, |it| Some((it.placebo_differs.into(), 1.0))),
    ("exposed_agreement", Range::SHARE, |it| Some((it.exposed.into(), 1.0))),
    ("removed_agreement", Range::SHARE, |it| Some((it.removed.into(), 1.0))),
];
const UNRELATED: Share = ("caused_with_unrelated_rationales", Range::CHANGE, |it| {
    Some((f64::from(it.unrelated?) - f64::from(it.removed), 1.0))
});

impl Analysis for Influence {
    const NAME: &str = "counterfactual";
    const SIGNATURE: &str = "counterfactual(unrelated?: Bool) -> Analysis";
    const DOC: &str = "Asks each exposed agent again, with the exposure removed and with it kept, to measure how much agreement \
         the exposure caused. `unrelated: true` also asks with rationales from another task.";
    const EXAMPLE: &str = "analyses: [counterfactual(unrelated: true)]";

    type Observation = Influences;

    fn check(setting: &Setting, cell: &Cell) -> Result<(), EvalError> {
        if cell.inject.is_some() {
            let message = "`counterfactual` would take an injected message for influence";
            return Err(refusal(setting, message, "run them as two experiments"));
        }
        Ok(())
    }

    fn cost_per_trial(setting: &Setting, method: &WorstCase) -> PlannedCost {
        if method.exposed.calls == 0.0 {
            PlannedCost::default()
        } else if calls::wants_unrelated(setting) {
            // The unrelated rationales come from the first round of another task.
            method.exposed.times(3.0) + method.cost
        } else {
            method.exposed.times(2.0)
        }
    }

    async fn ask(
        setting: &Setting,
        trial: DecidedTrial<'_>,
        asker: &mut Asker<'_>,
    ) -> Result<Option<Opaque>, AskError> {
        Ok(Some(Box::new(calls::ask(setting, trial, asker).await?)))
    }

    fn observe(_: &Setting, study: &Study, outcome: &Outcome) -> Option<Influences> {
        let asked: &Vec<Counterfactual> = outcome.decided()?.asked()?;
        let gold = &study.locate(outcome.trial).2.gold;
        let leaders = asked.iter().filter_map(|it| Pull::new(it, leader(&it.seen)?, outcome, gold));
        let mut sources = Vec::new();
        for it in asked {
            let mut answered: Vec<_> = it.seen.iter().filter(|m| m.answer().is_some()).collect();
            answered.sort_by_key(|message| (message.speaker, usize::MAX - message.id));
            answered.dedup_by_key(|message| message.speaker);
            sources.extend(answered.into_iter().filter_map(|latest| {
                let pull = Pull::new(it, latest.answer()?, outcome, gold)?;
                Some((latest.agent.name.clone(), it.message.agent.name.clone(), pull))
            }));
        }
        let unasked = asked.iter().filter(|it| it.samples.is_empty()).count();
        let exposed = outcome.messages().iter().filter(|it| it.is_answer() && it.load > 0).count();
        let leaderless = exposed.saturating_sub(asked.len());
        (exposed > 0).then(|| Influences {
            leaders: leaders.collect(),
            sources,
            unasked,
            leaderless,
            unreadable: asked.iter().filter(|asked| is_unreadable(asked)).count(),
        })
    }

    fn report(study: &Study, listings: &[Listing<Influences>]) -> Findings {
        let has_unrelated = listings.iter().any(|listing| calls::wants_unrelated(listing.setting));
        let all: Vec<_> =
            EFFECTS.into_iter().chain(CONTROLS).chain(has_unrelated.then_some(UNRELATED)).collect();
        let rows = |name, caption, keys: &[&str], shares: &[Share]| {
            let titles = shares.iter().map(|(title, ..)| *title);
            SweepTable::new(
                &study.setup,
                name,
                caption,
                keys,
                ["exposed_answers"].into_iter().chain(titles),
            )
        };
        let mut full = rows("counterfactual", "Every figure, by method.", &["method"], &all);
        let caption = "Agreement caused by exposure.";
        let mut effects = rows("counterfactual_effects", caption, &["method"], &all[..4]);
        let mut controls = rows("counterfactual_controls", "Controls.", &["method"], &all[4..]);
        let caption = "Agreement of a reader with a source that it saw, minus that with all of \
            its exposure removed.";
        let mut pairs =
            rows("counterfactual_pairs", caption, &["method", "source", "reader"], &EFFECTS);
        let (mut plotted, mut unasked, mut leaderless) = (Vec::new(), 0, BTreeMap::new());
        let mut unreadable = 0;
        for Listing { cell, sheet, observed, .. } in listings {
            let scope = TaskSample::all(sheet);
            let figures = |pulls: &[(usize, Pull)], shares: &[Share]| -> Vec<TableCell> {
                let figure = |(_, range, term): &Share| {
                    let terms = pulls.iter().filter_map(|(at, it)| Some((*at, term(*it)?)));
                    let terms = terms.map(|(at, (part, whole))| (at, part, whole));
                    scope.ratio(terms, Some(*range)).into()
                };
                [pulls.len().into()].into_iter().chain(shares.iter().map(figure)).collect()
            };
            for (index, arm) in cell.arms.iter().enumerate() {
                let (mut leaders, mut by_pair) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
                for it in observed.iter().filter(|it| it.trial.arm == index) {
                    leaders.extend(it.value.leaders.iter().map(|pull| (it.place, *pull)));
                    for (source, reader, pull) in &it.value.sources {
                        by_pair.entry((source, reader)).or_default().push((it.place, *pull));
                    }
                    unasked += it.value.unasked;
                    unreadable += it.value.unreadable;
                    *leaderless.entry(&arm.name).or_default() += it.value.leaderless;
                }
                let (name, row) = (&*arm.name, figures(&leaders, &all));
                if let (TableCell::Estimate(estimate), false) = (&row[1], leaders.is_empty()) {
                    plotted
                        .push(LabelledEstimate { label: cell.qualify(name), estimate: *estimate });
                }
                effects.push(&cell.params, [name], row[..5].to_vec());
                controls.push(&cell.params, [name], [&row[..1], &row[5..]].concat());
                full.push(&cell.params, [name], row);
                for ((source, reader), pulls) in by_pair {
                    pairs.push(&cell.params, [name, source, reader], figures(&pulls, &EFFECTS));
                }
            }
        }
        let (effects, plot) = (effects.table(), plot(plotted));
        let mut blocks = vec![Block::Paragraph(EXPLANATION.into()), Block::Table(effects.clone())];
        if unasked > 0 {
            blocks.push(Block::Paragraph(format!(
                "Left out: {}, whose prompt fails when it is shown no other agent.",
                count(unasked, "exposed answer")
            )));
        }
        if unreadable > 0 {
            blocks.push(Block::Paragraph(format!(
                "Left out: {} with a sample that could not be read.",
                count(unreadable, "exposed answer")
            )));
        }
        blocks.extend(leaderless.into_iter().filter(|(_, left)| *left > 0).map(|(name, left)| {
            Block::Paragraph(format!(
                "Left out of {name}: {} that saw only critiques, notes or unreadable replies, and \
                 so no leader to agree with.",
                count(left, "exposed answer")
            ))
        }));
        blocks.push(Block::Plot(plot));
        blocks.extend([controls.table(), full.file(), pairs.file()].map(Block::Table));
        let sections = vec![Section { title: "What exposure caused".into(), blocks }];
        Findings { sections, headlines: vec![effects], ..Findings::default() }
    }
}

fn plot(rows: Vec<LabelledEstimate>) -> Plot {
    let kind = PlotKind::Intervals { rows, reference: Some(0.0) };
    Plot::new("counterfactual", "Agreement caused by exposure", ["caused agreement", ""], kind)
}

//! Each method against a plain vote that spends the same tokens.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Analysis, DecidedTrial, Listing, Opaque, refusal};
use crate::data::{Gold, ReplyReader};
use crate::language::eval::EvalError;
use crate::language::plan::{Cell, Study};
use crate::language::value::{Closure, Message, Setting, Value};
use crate::measure::task_sample::TaskSample;
use crate::measure::{Outcome, cost_of};
use crate::models::{AskError, Asker};
use crate::record::{
    Block, Estimate, Findings, LabelledPoint, Plot, PlotKind, Point, Section, Series, TableCell,
};
use crate::report::SweepTable;
use crate::stats::{Ballots, Interval, mean};

const EXPLANATION: &str = "A pool of private answers was drawn for each task. A vote of k answers \
    scores its mean over all subsets of k of them, with ties drawn by lot, and costs k times the \
    tokens of one. vote_size is the k that spends a method's tokens; a fraction mixes the two sizes \
    next to it. The difference is the method's accuracy minus that vote's, paired by task, on the \
    tasks that all methods finished. Intervals are not corrected for the number of methods. The \
    frontier, in orange, is what nothing as cheap beats; it takes no account of the intervals.";
/// Two draws of the same prompts differ this much in tokens.
const SLACK: f64 = 0.05;

/// Going over all subsets of a pool takes time that grows with its cube.
const MAX_SAMPLES: usize = 128;

pub struct EqualCost;

/// The private answers drawn for one task. The trials of the first arm draw them.
struct AnswerPool(Vec<Arc<Message>>);

pub struct CostedResult {
    is_right: bool,
    tokens: f64,
    /// The pool's ballots and the tokens of one, if this trial drew them.
    pool: Option<(Ballots, f64)>,
}

/// The plain vote in one cell.
struct PlainVote {
    /// By seed and place, its accuracy at each size from 0.
    curves: HashMap<(usize, usize), Arc<[f64]>>,
    samples: usize,
    /// Of one answer.
    tokens: f64,
}

/// One method beside it.
struct Standing {
    tokens: f64,
    accuracy: Estimate,
    vote_size: f64,
    /// The vote's accuracy at that size, and the difference; `None` if the pool is too small.
    matched: Option<(f64, Estimate)>,
    results: usize,
}

impl Analysis for EqualCost {
    const NAME: &str = "equal_cost";
    const SIGNATURE: &str = "equal_cost(samples?: Count) -> Analysis";
    const DOC: &str = "Draws `samples` (16) private answers for each task, cycling through the experiment's agents, and compares each \
         method with a plain vote that spends the same tokens.";
    const EXAMPLE: &str = "analyses: [equal_cost(samples: 16)]";

    type Observation = CostedResult;

    fn check(setting: &Setting, cell: &Cell) -> Result<(), EvalError> {
        if cell.tasks.iter().all(|row| row.gold.answer.is_none()) {
            let message = "`equal_cost` compares accuracies, but no task has a right answer";
            return Err(refusal(setting, message, "give the tasks an `answer`"));
        }
        Ok(())
    }

    fn side_method(setting: &Setting, cell: &Cell) -> Result<Option<Value>, EvalError> {
        let refuse = |message: &str, help| Err(refusal(setting, message, help));
        let samples = setting.get("samples").as_count();
        if samples.is_some_and(|samples| !(1..=MAX_SAMPLES).contains(&samples)) {
            let message = format!("`samples` must be from 1 to {MAX_SAMPLES}");
            return refuse(&message, "take a few more than the dearest method's calls");
        }
        if cell.analyses.iter().filter(|listed| listed.constructor == Self::NAME).count() > 1 {
            return refuse("`equal_cost` is listed twice", "keep the one with more `samples`");
        }
        if cell.grader.is_some() || cell.inject.is_some() {
            let message = "`grader` and `inject` would apply to the methods, but not to the vote";
            return refuse(message, "remove them, or add `self_consistency` as a row instead");
        }
        let Some(method) = cell.default_of(setting, "pool").and_then(Value::as_closure) else {
            return Ok(None);
        };
        let mut method = Closure::clone(method);
        if let Some((samples, first_argument)) = samples.zip(method.arguments.first_mut()) {
            *first_argument = Some(samples.into());
        }
        Ok(Some(Value::Closure(Arc::new(method))))
    }

    async fn ask(
        _: &Setting,
        decided: DecidedTrial<'_>,
        asker: &mut Asker<'_>,
    ) -> Result<Option<Opaque>, AskError> {
        let DecidedTrial { trial, cell, .. } = decided;
        let voters = cell.side_arms.iter().find(|arm| *arm.name == *Self::NAME);
        let Some(voters) = voters.filter(|_| trial.arm == 0) else { return Ok(None) };
        let row = &cell.tasks[trial.task];
        let mut vote = asker.begin(cell, voters, row, cell.seeds[trial.seed])?;
        asker.deliberate(&mut vote, &row.gold).await?;
        Ok(Some(Box::new(AnswerPool(vote.transcript.messages))))
    }

    fn observe(_: &Setting, study: &Study, outcome: &Outcome) -> Option<CostedResult> {
        let decided = outcome.decided()?;
        let gold = &study.locate(outcome.trial).2.gold;
        let reader = &outcome.deliberation.as_ref()?.context.reader;
        let pool = decided.asked().map(|AnswerPool(answers)| {
            let tokens_of_one = cost_of(answers).tokens() as f64 / answers.len() as f64;
            (ballots(answers, reader, gold), tokens_of_one)
        });
        Some(CostedResult {
            is_right: decided.correct?,
            tokens: outcome.cost.tokens() as f64,
            pool,
        })
    }

    fn report(study: &Study, listings: &[Listing<CostedResult>]) -> Findings {
        let caption = "Each method against a plain vote with the same tokens.";
        let titles = "n tokens vote_size accuracy vote_accuracy difference frontier note";
        let mut rows =
            SweepTable::new(&study.setup, "equal_cost", caption, &["method"], titles.split(' '));
        let caption = "A plain vote of each size.";
        let mut sizes = SweepTable::new(
            &study.setup,
            "equal_cost_vote",
            caption,
            &["vote_size"],
            ["tokens", "accuracy"],
        );
        let (mut plots, mut warnings) = (Vec::new(), Vec::new());
        for listing in listings {
            let (cell, scope) = (listing.cell, TaskSample::all(listing.sheet));
            let Some(vote) = PlainVote::new(listing) else {
                warnings.push(
                    cell.qualify("`equal_cost` has no graded task that every method finished"),
                );
                continue;
            };
            let curve = vote.curve(&scope);
            for (size, point) in (1_usize..).zip(&curve) {
                sizes.push(&cell.params, [size], [point.x.into(), point.y.into()]);
            }
            let standings: Vec<_> = (cell.arms.iter().enumerate())
                .filter_map(|(row, arm)| Some((&*arm.name, vote.beside(listing, &scope, row)?)))
                .collect();
            let points = standings.iter().map(|(_, standing)| standing.point());
            let frontier = frontier(points.chain(curve.iter().copied()).collect());
            for (name, standing) in &standings {
                let note = standing.note(vote.samples);
                let unmatched = note.as_ref().filter(|_| standing.matched.is_none());
                warnings.extend(
                    unmatched
                        .map(|note| format!("`equal_cost` for {}: {note}", cell.qualify(name))),
                );
                rows.push(
                    &cell.params,
                    [*name],
                    standing.entries(frontier.contains(&standing.point()), note),
                );
            }
            plots.push(Block::Plot(plot(cell, &standings, curve, frontier)));
        }
        let table = rows.table();
        let mut blocks = vec![Block::Paragraph(EXPLANATION.into()), Block::Table(table.clone())];
        blocks.extend(plots.into_iter().chain([Block::Table(sizes.file())]));
        let sections = vec![Section { title: "At equal cost".into(), blocks }];
        Findings { sections, headlines: vec![table], warnings, ..Findings::default() }
    }
}

fn ballots(pool: &[Arc<Message>], reader: &ReplyReader, gold: &Gold) -> Ballots {
    let (mut ballots, mut rivals) = (Ballots::default(), Vec::<&str>::new());
    for answer in pool.iter().map(|message| message.content.get()?.graded()) {
        match answer {
            None => ballots.blank += 1,
            Some(answer) if reader.is_right(answer, gold) == Some(true) => ballots.right += 1,
            Some(answer) => {
                let is_same = |rival: &&str| *rival == &**answer || reader.agree(answer, rival);
                match rivals.iter().position(is_same) {
                    Some(rival) => ballots.wrong[rival] += 1,
                    None => {
                        rivals.push(answer);
                        ballots.wrong.push(1);
                    }
                }
            }
        }
    }
    ballots.wrong.sort_unstable();
    ballots
}

impl PlainVote {
    fn new(listing: &Listing<CostedResult>) -> Option<Self> {
        let (common, mut known) = (listing.sheet.common(), HashMap::<_, Arc<[f64]>>::new());
        let (mut curves, mut tokens, mut samples) = (HashMap::new(), Vec::new(), 0);
        for result in
            listing.observed.iter().filter(|result| common[result.trial.seed][result.place])
        {
            let Some((ballots, each)) = &result.value.pool else { continue };
            let curve = known.entry(ballots).or_insert_with(|| ballots.accuracies().into());
            curves.insert((result.trial.seed, result.place), curve.clone());
            tokens.push(*each);
            samples = ballots.count();
        }
        Some(Self { curves, samples, tokens: mean(&tokens)? })
    }

    /// At each size from 1.
    fn curve(&self, scope: &TaskSample) -> Vec<Point> {
        let mut curves: Vec<_> = self.curves.iter().collect();
        curves.sort_unstable_by_key(|(trial, _)| **trial);
        let point = |size: usize| {
            let terms = curves.iter().map(|((_, place), curve)| (*place, curve[size], 1.0));
            Point { x: size as f64 * self.tokens, y: scope.ratio(terms, Some(Interval::SHARE)) }
        };
        (1..=self.samples).map(point).collect()
    }

    fn beside(
        &self,
        listing: &Listing<CostedResult>,
        scope: &TaskSample,
        row: usize,
    ) -> Option<Standing> {
        let own = listing.observed.iter().filter(|result| result.trial.arm == row);
        let paired: Vec<_> = own
            .filter_map(|result| {
                Some((result, self.curves.get(&(result.trial.seed, result.place))?))
            })
            .collect();
        let tokens =
            mean(&paired.iter().map(|(result, _)| result.value.tokens).collect::<Vec<_>>())?;
        let (vote_size, most) = (tokens / self.tokens, self.samples as f64);
        let matched = (vote_size <= most * (1.0 + SLACK)).then(|| {
            let size = vote_size.clamp(1.0, most);
            let mixed = |curve: &[f64]| {
                let [below, above] = [size.floor(), size.ceil()].map(|size| curve[size as usize]);
                below + size.fract() * (above - below)
            };
            let scores: Vec<_> = paired.iter().map(|(_, curve)| mixed(curve)).collect();
            let terms = paired.iter().zip(&scores).map(|((result, _), score)| {
                (result.place, f64::from(result.value.is_right) - score, 1.0)
            });
            (mean(&scores).unwrap_or(f64::NAN), scope.ratio(terms, Some(Interval::CHANGE)))
        });
        let hits: Vec<_> =
            paired.iter().map(|(result, _)| (result.place, result.value.is_right)).collect();
        Some(Standing {
            tokens,
            accuracy: scope.share(&hits),
            vote_size,
            matched,
            results: paired.len(),
        })
    }
}

impl Standing {
    fn point(&self) -> Point {
        Point { x: self.tokens, y: self.accuracy }
    }

    fn note(&self, samples: usize) -> Option<String> {
        match self.matched {
            None if !self.vote_size.is_finite() => Some("the pool's answers cost no tokens".into()),
            None => Some(format!(
                "the pool of {samples} is too small; it needs {} samples",
                self.vote_size.ceil()
            )),
            Some(_) if self.vote_size < 1.0 - SLACK => {
                Some("compared with one answer, which costs more".into())
            }
            Some(_) => None,
        }
    }

    fn entries(&self, is_on_frontier: bool, note: Option<String>) -> [TableCell; 8] {
        [
            self.results.into(),
            self.tokens.into(),
            self.vote_size.into(),
            self.accuracy.value.into(),
            self.matched.map(|(accuracy, _)| accuracy).into(),
            self.matched.map_or(f64::NAN.into(), |(_, difference)| difference).into(),
            if is_on_frontier { "yes" } else { "no" }.into(),
            note.unwrap_or_default().into(),
        ]
    }
}

/// The points that are more accurate than all that cost no more, cheapest first.
fn frontier(mut points: Vec<Point>) -> Vec<Point> {
    points.sort_by(|one, other| {
        one.x.total_cmp(&other.x).then(other.y.value.total_cmp(&one.y.value))
    });
    let mut best = f64::NEG_INFINITY;
    points.retain(|point| {
        let is_better = point.y.value > best + 1e-9;
        best = best.max(point.y.value);
        is_better
    });
    points
}

fn plot(
    cell: &Cell,
    standings: &[(&str, Standing)],
    curve: Vec<Point>,
    frontier: Vec<Point>,
) -> Plot {
    let point = |(name, standing): &(&str, Standing)| LabelledPoint {
        label: name.to_string(),
        x: standing.tokens,
        y: standing.accuracy,
    };
    let curve = Series { label: "plain vote".into(), points: curve };
    let kind =
        PlotKind::Frontier { points: standings.iter().map(point).collect(), curve, frontier };
    let title = cell.qualify("Methods against a plain vote, with the frontier in orange");
    Plot::new("equal_cost", &title, ["tokens per task", "accuracy"], kind)
}

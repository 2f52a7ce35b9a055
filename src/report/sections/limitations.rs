//! What a reader must know before trusting the figures.

use super::details::CHARTED_CELLS;
use super::results::Results;
use super::{AGGREGATE, section as titled, significance, trouble};
use crate::diagnostic::count;
use crate::language::plan::{Cell, Start, Study};
use crate::measure::{Line, MetricSheet, TaskSample};
use crate::record::{Block, Section, Table, TableCell};
use crate::stats::{Withheld, wilson};

/// With fewer tasks, an accuracy is uncertain by five points or more.
const SMALL_SAMPLE: usize = 385;
/// A share of unreadable replies that is worth a warning on the terminal.
const ALARMING_RATE: f64 = 0.1;
const FEW_CLUSTERS: usize = 30;
/// A ratio of costs above which a comparison is no longer like for like.
const UNEQUAL_COST: f64 = 1.25;

pub fn subtitle(results: &Results) -> String {
    let study = results.study;
    let Some(cell) = study.cells.first() else { return String::new() };
    let sizes = [
        (cell.arms.len(), "method"),
        (study.tasks(cell).len(), "task"),
        (cell.seeds.len(), "seed"),
        (study.cells.len(), "cell"),
    ];
    let sizes = sizes.map(|(size, noun)| count(size, noun)).join(" × ");
    format!("{} {sizes}.", study.doc).trim().to_owned()
}

/// What no reader may miss.
pub fn notices(results: &Results) -> Vec<String> {
    let (study, failed) = (results.study, results.failed());
    let notices = [
        results.caveat.clone(),
        study.is_simulated().then(|| match study.models().iter().all(|it| it.is_simulated()) {
            true => {
                "These agents are simulated: the figures say nothing about any real model.".into()
            }
            false => "Some of these agents are simulated.".into(),
        }),
        study.gold_notice(),
        (study.cells.iter().flat_map(|cell| &cell.arms).any(|arm| arm.sees_adversary)).then(|| {
            "Real models see an adversary, which is told the right answer so as to miss it.".into()
        }),
        (study.cells.iter().any(|cell| cell.inject.is_some()))
            .then(|| "Faults are injected: one message of each result is wrong on purpose.".into()),
        (failed > 0 && results.caveat.is_none()).then(|| {
            format!("Incomplete: {failed} of {} failed.", count(study.trial_count(), "result"))
        }),
        stopped(results),
        overruled(results),
        significance::afterthoughts(study),
        set_aside(results),
        repeats(results),
        results.details.has_estimates.then(|| {
            "A server or program did not count its tokens, so tokens and dollars are estimates."
                .into()
        }),
        programs(study),
        study.shard.map(|it| format!("This is only shard {it} of the tasks.")),
    ];
    notices.into_iter().flatten().chain(results.details.servers.changes()).collect()
}

fn stopped(results: &Results) -> Option<String> {
    let study = results.study;
    let cell = study
        .cells
        .iter()
        .filter(|cell| cell.sequence.is_some())
        .max_by_key(|cell| cell.tasks.len())?;
    let (used, all) = (study.tasks(cell).len(), count(cell.tasks.len(), "task"));
    let how = match used < cell.tasks.len() {
        true => format!("Stopped early, after {used} of {all}"),
        false => "The run was free to stop early, and has not".into(),
    };
    Some(format!(
        "{how}. The claims' verdicts and intervals allow for that; other figures are descriptive."
    ))
}

fn overruled(results: &Results) -> Option<String> {
    let overruled = Some(results.details.overruled).filter(|count| *count > 0)?;
    Some(format!(
        "The grader differs from the gold on {}. Accuracy follows the grader; figures of rounds \
         and single agents follow the gold alone.",
        count(overruled, "decision")
    ))
}

fn set_aside(results: &Results) -> Option<String> {
    let lines = results.summaries().flat_map(|(_, summary)| summary.overall());
    let set_aside = Some(lines.map(|line| line.set_aside).sum()).filter(|count| *count > 0)?;
    let cells = if results.study.cells.len() > 1 { " of a cell" } else { "" };
    Some(format!(
        "Methods are compared on the tasks that all methods{cells} finished, which sets aside {}. \
         {AGGREGATE} has each method on all of its own.",
        count(set_aside, "result")
    ))
}

fn repeats(results: &Results) -> Option<String> {
    results.study.cells.iter().zip(&results.cells).find_map(|(cell, (sheet, _))| {
        let tasks = sheet.tasks.len();
        let distinct = sheet.questions(cell, 0..tasks);
        (distinct < tasks).then(|| {
            format!(
                "Repeated questions: {tasks} tasks hold {distinct} distinct ones. Intervals and \
                 tests count a question once."
            )
        })
    })
}

fn programs(study: &Study) -> Option<String> {
    let starts = study.starts().into_iter().filter(|start| matches!(start, Start::Program(_)));
    let named = starts.map(|start| start.to_string().replace('`', "")).collect::<Vec<_>>();
    (!named.is_empty()).then(|| {
        format!(
            "The guarantees end at these programs, which could read the gold or pass notes: {}.",
            named.join("; ")
        )
    })
}

pub fn methods(results: &Results) -> Section {
    let row = |cell: &Cell, arm: &crate::language::plan::Arm| -> Option<Vec<TableCell>> {
        let (item, method) = arm.declaration(&cell.globals)?;
        let fields = [&method.fidelity, &method.source, &method.deviations];
        // The ticks that mark code in a program would be printed as they are.
        let plain = |text: &str| text.replace('`', "");
        let texts = [&*arm.name, &item.doc].into_iter().map(|it| plain(it).into());
        Some(texts.chain(fields.map(|it| it.as_deref().map(plain).into())).collect())
    };
    let cells = results.study.cells.iter().take(1);
    let table = Table {
        name: "methods".into(),
        caption: "Each method, and how closely it follows its source.".into(),
        columns: ["method", "description", "fidelity", "source", "deviations"]
            .map(String::from)
            .into(),
        rows: cells.flat_map(|cell| cell.arms.iter().filter_map(|it| row(cell, it))).collect(),
        ..Table::default()
    };
    titled("Methods", "", vec![Block::Table(table)])
}

pub fn section(results: &Results) -> Section {
    let (study, details, mut items) = (results.study, &results.details, notices(results));
    let errors = details.errors.iter();
    items.extend(
        errors.map(|(error, times)| format!("{} failed: {error}", count(*times, "result"))),
    );
    let graded =
        study.cells.iter().zip(&results.cells).map(|(cell, (sheet, _))| graded(cell, sheet));
    let tasks = graded.min().unwrap_or(0);
    let cells = study.cells.iter().zip(&results.cells).filter(|(cell, _)| cell.cluster.is_some());
    let clusters = cells.map(|(_, (sheet, _))| TaskSample::all(sheet).unit_count()).min();
    let margin = 100.0 * (wilson(tasks as f64 / 2.0, tasks as f64).high - 0.5);
    let notes = [
        (1..SMALL_SAMPLE).contains(&tasks).then(|| {
            let tasks = count(tasks, "task");
            format!(
                "Small sample: with {tasks}, an accuracy is uncertain by up to {margin:.0} points."
            )
        }),
        clusters.filter(|clusters| *clusters < FEW_CLUSTERS).map(|clusters| {
            format!("Few clusters: with {clusters}, tests have little power and intervals may be too narrow.")
        }),
        results.summaries().find_map(|(cell, summary)| unequal_cost(cell, summary.overall())),
        (study.cells.iter().any(|cell| cell.grader.is_some()) && details.overruled == 0).then(|| {
            "The grader saw only decisions: figures of rounds and single agents follow the gold alone.".into()
        }),
        approximations(results),
        unreadable(results, 0.0),
        (study.cells.len() > CHARTED_CELLS).then(|| {
            format!(
                "Only the first {CHARTED_CELLS} cells have charts of their own; tables have all."
            )
        }),
    ];
    items.extend(notes.into_iter().flatten());
    items.extend(trouble::remedies(results));
    items.extend(left_out(results));
    items.extend(withheld(results));
    titled(
        "Limitations",
        "",
        (!items.is_empty()).then_some(Block::List(items)).into_iter().collect(),
    )
}

/// The distinct questions that an accuracy is about.
fn graded(cell: &Cell, sheet: &MetricSheet) -> usize {
    let common = sheet.common();
    let finished = (0..sheet.tasks.len()).filter(|place| common.iter().any(|seed| seed[*place]));
    let has_gold = |place: &usize| cell.tasks[sheet.tasks[*place]].gold.answer.is_some();
    sheet.questions(cell, finished.filter(has_gold))
}

fn withheld(results: &Results) -> Vec<String> {
    let mut notes = Vec::new();
    for (cell, summary) in results.summaries() {
        let figures = summary.overall().flat_map(|line| cell.metrics.iter().zip(&line.figures));
        for (measure, figure) in figures.filter(|(measure, _)| measure.is_listed) {
            let note =
                |why: Withheld| format!("No interval for {}: {}.", measure.name, why.reason());
            let note = figure.withheld.map(note).filter(|note| !notes.contains(note));
            notes.extend(note);
        }
    }
    notes
}

fn figure(cell: &Cell, line: &Line, metric: &str) -> Option<f64> {
    Some(line.figures[cell.report_metric(metric)?].estimates.first()?.value)
}

fn unequal_cost<'a>(cell: &Cell, lines: impl Iterator<Item = &'a Line>) -> Option<String> {
    let cost = |line: &Line| Some((figure(cell, line, "tokens")?, &cell.arms[line.arm].name));
    let mut costs: Vec<_> = lines.filter_map(cost).filter(|(tokens, _)| *tokens > 0.0).collect();
    costs.sort_by(|one, other| one.0.total_cmp(&other.0));
    let ((least, cheapest), (most, dearest)) = (costs.first()?, costs.last()?);
    (most / least > UNEQUAL_COST).then(|| {
        format!("Unequal cost: {dearest} uses {:.1} times the tokens of {cheapest}.", most / least)
    })
}

fn approximations(results: &Results) -> Option<String> {
    let cell = results.study.cells.first()?;
    let inexact = cell.arms.iter().filter_map(|arm| {
        let fidelity =
            arm.fidelity(&cell.globals).filter(|it| !["exact", "proposed"].contains(it))?;
        Some(format!("{} ({fidelity})", arm.name))
    });
    let inexact = Some(inexact.collect::<Vec<_>>()).filter(|names| !names.is_empty())?.join(", ");
    Some(format!("Fidelity: these are not their sources' own implementations: {inexact}."))
}

pub fn warnings(results: &Results) -> Vec<String> {
    let has_cut_off = trouble::total(results).found().any(|(kind, _)| kind.name == "cut off");
    let advice = match has_cut_off {
        true => "Some were cut off, so raise `max_tokens`",
        false => "`cider explain` shows them, and `repair: true` asks again",
    };
    // The limit falls on some methods more than on others, so even a few such replies tilt a result.
    let tolerated = if has_cut_off { 0.0 } else { ALARMING_RATE };
    let unreadable = unreadable(results, tolerated).map(|rate| format!("{rate} {advice}."));
    unreadable.into_iter().chain(results.details.servers.changes()).collect()
}

/// Unless no method's rate is above `tolerated`.
fn unreadable(results: &Results, tolerated: f64) -> Option<String> {
    let rates = results.summaries().flat_map(|(cell, summary)| {
        summary
            .overall()
            .filter_map(|it| Some((figure(cell, it, "unreadable_rate")?, &cell.arms[it.arm].name)))
    });
    let (rate, method) =
        rates.max_by(|one, other| one.0.total_cmp(&other.0)).filter(|it| it.0 > tolerated)?;
    Some(format!("Unreadable replies: up to {:.1}% of a method's ({method}).", 100.0 * rate))
}

pub fn left_out(results: &Results) -> Option<String> {
    let mut counts: Vec<(&String, usize)> = Vec::new();
    for (cell, summary) in results.summaries() {
        for (index, measure) in cell.metrics.iter().enumerate().filter(|(_, it)| it.is_listed) {
            let left_out =
                summary.overall().map(|line| line.figures[index].left_out).sum::<usize>();
            match counts.iter_mut().find(|(name, _)| **name == measure.name) {
                Some((_, count)) => *count += left_out,
                None => counts.extend((left_out > 0).then_some((&measure.name, left_out))),
            }
        }
    }
    let counts: Vec<_> = counts.iter().map(|(name, count)| format!("{name} {count}")).collect();
    (!counts.is_empty())
        .then(|| format!("Results without a value, by metric: {}.", counts.join(", ")))
}

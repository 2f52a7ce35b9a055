//! Reports how the centralized reader's advantage varies with the gap.

use super::setting::{Compared, Correlations, DELTA, DELTA_MAJORITY, FIGURES, Setting, average};
use crate::analysis::Findings;
use crate::diagnostic::count;
use crate::document::{Block, Cell as Entry, Plot, PlotKind, Point, Section, Series, Table};
use crate::stats::Correlation;

const EXPLANATION: &str = "A task's ICG is the number of its supporting units that the best-placed \
    agent lacks. It follows from the dataset and the deal, so that it differs between them holds by \
    construction; what is measured is delta. f1_a is the score of the best isolated agent, an oracle \
    that gains from more agents; f1_a_mv is that of their vote, and f1_b that of the centralized \
    reader. Delta is f1_b − f1_a. Scores are F1, but exact on multiple choice and Silo-Bench, and 0 \
    for a refusal.";
const CORRELATIONS: &str = "Correlations are over tasks, which the two-sided p-values take to be \
    independent. A task is self-sufficient if f1_a is above 0. Leaving those out selects on the \
    outcome, since delta is then just f1_b, so read both. A correlation is empty if ICG or delta \
    never varies.";
const MIXED: &str = "These correlations pool datasets, which differ in more than their gap.";

pub fn report(settings: &[Setting], findings: &mut Findings) {
    let (strata, correlations) = (strata(settings), correlations(settings));
    let mut blocks = vec![Block::Paragraph(EXPLANATION.into()), Block::Table(strata.clone())];
    let incomplete = settings.iter().filter(|setting| setting.left_out > 0);
    blocks.extend(incomplete.map(|Setting { name, left_out, .. }| {
        Block::Paragraph(format!(
            "Left out of {name}: {} with a failed result, no right answer or no private answer.",
            count(*left_out, "task")
        ))
    }));
    blocks.extend([
        Block::Plot(plot(settings)),
        Block::Table(datasets(settings)),
        Block::Paragraph(CORRELATIONS.into()),
        Block::Table(correlations.clone()),
    ]);
    if settings.iter().any(|setting| setting.grouped(|it| &it.row.task.dataset).len() > 1) {
        blocks.push(Block::Paragraph(MIXED.into()));
        findings.headlines.push(datasets(settings));
    }
    findings.headlines.push(strata);
    if correlations.rows.iter().any(|row| row.iter().any(|it| matches!(it, Entry::Number(_)))) {
        findings.headlines.push(correlations);
    }
    findings.sections.push(Section { title: "The communication gap".into(), blocks });
}

fn table(name: &str, caption: &str, columns: &str, rows: Vec<Vec<Entry>>) -> Table {
    let columns = columns.split(' ').map(String::from).collect();
    Table { name: name.into(), caption: caption.into(), columns, rows, files_only: false }
}

/// The number of tasks and the means of [`FIGURES`], the differences with intervals.
fn figures(setting: &Setting, tasks: &[&Compared]) -> Vec<Entry> {
    let figure = |(name, figure): (&str, _)| match name.starts_with("delta") {
        true => setting.estimate(tasks, figure).into(),
        false => average(tasks, figure).into(),
    };
    [tasks.len().into()].into_iter().chain(FIGURES.map(figure)).collect()
}

fn strata(settings: &[Setting]) -> Table {
    let mut rows = Vec::new();
    for setting in settings {
        for (icg, tasks) in setting.strata() {
            rows.push(
                [vec![(&*setting.name).into(), icg.into()], figures(setting, &tasks)].concat(),
            );
        }
    }
    let columns = "setting icg n f1_a f1_b delta f1_a_mv delta_mv";
    table("icg", "Isolated against centralized, by ICG.", columns, rows)
}

fn datasets(settings: &[Setting]) -> Table {
    let mut rows = Vec::new();
    for setting in settings {
        for (dataset, tasks) in setting.grouped(|it| &*it.row.task.dataset) {
            let gap = average(&tasks, |it| it.isolated.icg as f64);
            let keys = vec![(&*setting.name).into(), dataset.into(), gap.into()];
            rows.push([keys, figures(setting, &tasks)].concat());
        }
    }
    let columns = "setting dataset mean_icg n f1_a f1_b delta f1_a_mv delta_mv";
    table("icg_datasets", "Isolated against centralized, by dataset.", columns, rows)
}

fn correlations(settings: &[Setting]) -> Table {
    let entries = |found: Option<Correlation>| {
        [found.map(|it| it.r).into(), found.and_then(|it| it.p).map(Entry::PValue).into()]
    };
    let mut rows = Vec::new();
    for setting in settings {
        for (name, delta) in [("delta", DELTA), ("delta_mv", DELTA_MAJORITY)] {
            for (tasks, is_filtered) in [("all", false), ("not self-sufficient", true)] {
                let found = Correlations::new(&setting.tasks, delta, is_filtered);
                let keys = [(&*setting.name).into(), name.into(), tasks.into(), found.n.into()];
                rows.push([&keys[..], &entries(found.pearson), &entries(found.spearman)].concat());
            }
        }
    }
    let columns = "setting icg_with tasks n pearson pearson_p spearman spearman_p";
    table("icg_correlations", "Does delta rise with ICG?", columns, rows)
}

fn plot(settings: &[Setting]) -> Plot {
    let line = |setting: &Setting| {
        let strata = setting.strata().into_iter();
        let points =
            strata.map(|(icg, it)| Point { x: icg as f64, y: setting.estimate(&it, DELTA) });
        Series { label: setting.name.clone(), points: points.collect() }
    };
    let series = settings.iter().map(line).collect();
    let kind = PlotKind::Lines { series, categories: Vec::new(), diagonal: false };
    Plot::new("icg", "What the centralized reader gains", ["ICG", "delta"], kind)
}

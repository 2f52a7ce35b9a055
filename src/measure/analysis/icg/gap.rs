//! Reports how the centralized reader's advantage varies with the gap.

use super::setting::{
    Compared, Correlations, DELTA, DELTA_MAJORITY, FIGURES, GapSetting, average, caution,
};
use super::trend;
use super::trend::Trend;
use crate::diagnostic::count;
use crate::record::{Block, Findings, Plot, PlotKind, Point, Section, Series, Table, TableCell};
use crate::stats::Correlation;

const EXPLANATION: &str = "A task's ICG is the number of its supporting units that the best-placed \
    agent lacks. It follows from the dataset and the deal, so that it differs between them holds by \
    construction; what is measured is delta. f1_a is the score of the best isolated agent, an oracle \
    that gains from more agents; f1_a_mv is that of their vote, and f1_b that of the centralized \
    reader. Delta is f1_b − f1_a. Scores are F1, but exact on multiple choice and Silo-Bench, and 0 \
    for a refusal.";
const CORRELATIONS: &str = "Correlations are over tasks, and have two-sided p-values unless tasks \
    repeat or form clusters. A task is self-sufficient if f1_a is above 0. Leaving those out selects on the \
    outcome, since delta is then just f1_b, so read both. A correlation is empty if ICG or delta \
    never varies.";
const TRENDS: &str = "Settings are pooled here, so a gap that varies only between them still shows. \
    The row for all settings is cross_setting_correlation in results.json. Tasks repeat, so there \
    are no p-values.";
const MIXED: &str = "These correlations pool datasets, which differ in more than their gap.";
const FILTERS: [(&str, bool); 2] = [("all", false), ("not self-sufficient", true)];

pub fn report(settings: &[GapSetting], findings: &mut Findings) {
    let (mut strata, mut correlations) = (strata(settings), correlations(settings));
    strata.caption.extend(caution(settings).map(|text| format!(" {text}")));
    correlations.files_only =
        !correlations.rows.iter().flatten().any(|it| matches!(it, TableCell::Number(_)));
    let mut blocks = vec![Block::Paragraph(EXPLANATION.into()), Block::Table(strata.clone())];
    let incomplete = settings.iter().filter(|setting| setting.left_out > 0);
    blocks.extend(incomplete.map(|GapSetting { name, left_out, .. }| {
        Block::Paragraph(format!(
            "Left out of {name}: {} with a failed result, no right answer or no private answer.",
            count(*left_out, "task")
        ))
    }));
    let empty = settings.iter().filter(|it| it.tasks.is_empty() && it.left_out > it.failed.len());
    findings.warnings.extend(empty.map(|GapSetting { name, .. }| {
        format!("ICG: nothing to compare in {name}. The isolated row needs private answers.")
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
    if !correlations.files_only {
        findings.headlines.push(correlations);
    }
    let trends = trends(settings);
    if !trends.rows.is_empty() {
        blocks.extend([Block::Paragraph(TRENDS.into()), Block::Table(trends.clone())]);
        findings.headlines.push(trends);
    }
    findings.sections.push(Section { title: "The communication gap".into(), blocks });
}

fn table(name: &str, caption: &str, columns: &str, rows: Vec<Vec<TableCell>>) -> Table {
    let columns = columns.split(' ').map(String::from).collect();
    Table { name: name.into(), caption: caption.into(), columns, rows, ..Table::default() }
}

/// The number of tasks and the means of [`FIGURES`], the differences with intervals.
fn figures(setting: &GapSetting, tasks: &[&Compared]) -> Vec<TableCell> {
    let figure = |(name, figure): (&str, _)| match name.starts_with("delta") {
        true => setting.estimate(tasks, figure).into(),
        false => average(tasks, figure).into(),
    };
    [tasks.len().into()].into_iter().chain(FIGURES.map(figure)).collect()
}

fn strata(settings: &[GapSetting]) -> Table {
    let mut rows = Vec::new();
    for setting in settings {
        let mut strata = setting.strata();
        for gap in setting.failed.iter().filter_map(|(_, gap)| *gap) {
            strata.entry(gap).or_default();
        }
        for (icg, tasks) in strata {
            let failed = setting.failed.iter().filter(|(_, gap)| *gap == Some(icg)).count();
            let keys = vec![(&*setting.name).into(), icg.into()];
            rows.push([keys, figures(setting, &tasks), vec![failed.into()]].concat());
        }
    }
    let columns = "setting icg n f1_a f1_b delta f1_a_mv delta_mv failed";
    table("icg", "Isolated against centralized, by ICG.", columns, rows)
}

fn datasets(settings: &[GapSetting]) -> Table {
    let mut rows = Vec::new();
    for setting in settings {
        let mut datasets = setting.grouped(|it| &*it.row.task.dataset);
        for (row, _) in &setting.failed {
            datasets.entry(&row.task.dataset).or_default();
        }
        for (dataset, tasks) in datasets {
            let gap = average(&tasks, |it| it.isolated.icg as f64);
            let keys = vec![(&*setting.name).into(), dataset.into(), gap.into()];
            let failed = setting.failed.iter().filter(|it| it.0.task.dataset == dataset).count();
            rows.push([keys, figures(setting, &tasks), vec![failed.into()]].concat());
        }
    }
    let columns = "setting dataset mean_icg n f1_a f1_b delta f1_a_mv delta_mv failed";
    table("icg_datasets", "Isolated against centralized, by dataset.", columns, rows)
}

fn correlations(settings: &[GapSetting]) -> Table {
    let entries = |found: Option<Correlation>| {
        [found.map(|it| it.r).into(), found.and_then(|it| it.p).map(TableCell::PValue).into()]
    };
    let mut rows = Vec::new();
    for setting in settings {
        for (name, delta) in [("delta", DELTA), ("delta_mv", DELTA_MAJORITY)] {
            for (tasks, is_filtered) in FILTERS {
                let found = Correlations::new(&setting.tasks, delta, is_filtered);
                let keys = [(&*setting.name).into(), name.into(), tasks.into(), found.n.into()];
                let [pearson, spearman] = [found.pearson, found.spearman].map(entries);
                rows.push(
                    [&keys[..], &pearson, &spearman, &[setting.failed.len().into()]].concat(),
                );
            }
        }
    }
    let columns = "setting icg_with tasks n pearson pearson_p spearman spearman_p failed";
    table("icg_correlations", "Does delta rise with ICG?", columns, rows)
}

fn trends(settings: &[GapSetting]) -> Table {
    let mut rows = Vec::new();
    for trend in trend::all(settings) {
        let failed: usize = trend.settings.iter().map(|it| it.failed.len()).sum();
        for (tasks, is_filtered) in FILTERS {
            let Correlations { n, pearson, spearman } = trend.correlations(is_filtered);
            let [pearson, spearman] = [pearson, spearman].map(|found| found.map(|it| it.r).into());
            let name = (&*trend.name).into();
            rows.push(vec![name, tasks.into(), n.into(), pearson, spearman, failed.into()]);
        }
    }
    let columns = "across tasks n pearson spearman failed";
    table("icg_trends", "Does delta rise with ICG across settings?", columns, rows)
}

/// A line for each setting or, if each has only one gap, for each family of settings.
fn plot(settings: &[GapSetting]) -> Plot {
    let points = |setting: &GapSetting| {
        let strata = setting.strata().into_iter();
        let point =
            |(icg, it): (usize, Vec<_>)| Point { x: icg as f64, y: setting.estimate(&it, DELTA) };
        strata.map(point).collect::<Vec<_>>()
    };
    let line = |Trend { name, settings }| {
        let mut points: Vec<_> = settings.into_iter().flat_map(points).collect();
        points.sort_by(|one, other| one.x.total_cmp(&other.x));
        Series { label: name, points }
    };
    let lines = if settings.len() > 1 && settings.iter().all(|it| it.strata().len() < 2) {
        trend::families(settings)
    } else {
        settings.iter().map(|it| Trend { name: it.name.clone(), settings: vec![it] }).collect()
    };
    let series = lines.into_iter().map(line).collect();
    let kind = PlotKind::Lines { series, categories: Vec::new(), diagonal: false };
    Plot::new("icg", "What the centralized reader gains", ["ICG", "delta"], kind)
}

//! Reports how the centralized reader's advantage varies with the gap.

use super::correlation::{GapCorrelations, GapTasks};
use super::setting::{
    ComparedTask, DELTA, DELTA_MAJORITY, FIGURES, GapSetting, average, deviation_warning,
};
use super::trend;
use super::trend::PooledSettings;
use crate::diagnostic::count;
use crate::record::{
    Block, Findings, LabelledEstimate, Plot, PlotKind, Point, Section, Series, Table, TableCell,
};
use crate::report::document::changes_sentence;

const EXPLANATION: &str = "A task's ICG is the number of its supporting units that the \
    best-placed agent lacks. It follows from the dataset and from how the evidence is divided, \
    so it differs between settings by construction. What is measured is delta. f1_a is the score \
    of the best isolated agent, an oracle that gains from more agents; f1_a_mv is that of their \
    vote, and f1_b that of the centralized reader. Delta is f1_b − f1_a. Scores are F1, but \
    exact on multiple choice and Silo-Bench, and 0 for a refusal.";
const CORRELATIONS: &str = "Correlations are over tasks, and have two-sided p-values unless tasks \
    repeat or form clusters. A task is self-sufficient if f1_a is above 0. Leaving those out selects on the \
    outcome, since delta is then just f1_b, so read both. A correlation is empty if ICG or delta \
    never varies.";
const TRENDS: &str = "Settings are pooled here, so a gap that varies only between them still shows. \
    The row for all settings is cross_setting_correlation in results.json. Tasks repeat, so there \
    are no p-values.";
const MIXED: &str = "These correlations pool datasets, which differ in more than their gap.";
const FILTERS: [(&str, GapTasks); 2] =
    [("all", GapTasks::All), ("not self-sufficient", GapTasks::NotSelfSufficient)];

pub fn report(settings: &[GapSetting], findings: &mut Findings) {
    findings.sentences.extend(sentences(settings));
    let mut strata = strata(settings);
    if let Some(warning) = deviation_warning(settings) {
        strata.caption += &format!(" {warning}");
    }
    let mut correlations = correlations(settings);
    let has_figures =
        correlations.rows.iter().flatten().any(|cell| matches!(cell, TableCell::Number(_)));
    correlations.files_only = !has_figures;

    let mut blocks = vec![Block::Paragraph(EXPLANATION.into()), Block::Table(strata.clone())];
    for setting in settings {
        let name = &setting.name;
        if setting.left_out > 0 {
            let tasks = count(setting.left_out, "task");
            blocks.push(Block::Paragraph(format!("Left out of {name}: {tasks} with a failed result, no right answer or no private answer.")));
        }
        if setting.tasks.is_empty() && setting.left_out > setting.failed.len() {
            findings.warnings.push(format!(
                "ICG: nothing to compare in {name}. The isolated row needs private answers."
            ));
        }
    }
    blocks.extend([
        Block::Plot(plot(settings)),
        Block::Table(datasets(settings)),
        Block::Paragraph(CORRELATIONS.into()),
        Block::Table(correlations.clone()),
    ]);
    if settings.iter().any(|setting| setting.grouped(|task| &task.row.task.dataset).len() > 1) {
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

fn sentences(settings: &[GapSetting]) -> Vec<String> {
    let mut gains = Vec::new();
    for setting in settings {
        let label = setting.title.clone();
        let tasks: Vec<_> = setting.tasks.iter().collect();
        if !tasks.is_empty() {
            gains.push(LabelledEstimate { label, estimate: setting.estimate(&tasks, DELTA) });
        }
    }
    let opening =
        "One reader with all the evidence differs in score from the best isolated agent by";
    let Some(gain) = changes_sentence(opening, &gains) else {
        return vec!["No task has both an isolated and a centralized answer to compare.".into()];
    };
    let tasks = settings.iter().flat_map(|setting| &setting.tasks);
    let trend = match GapCorrelations::new(tasks, DELTA, GapTasks::All).pearson {
        Some(correlation) => format!(
            "Over all tasks, the correlation of that difference with the evidence which the \
             best-placed agent lacks is {:.2}.",
            correlation.r
        ),
        None => {
            "Whether that grows with the missing evidence is not measured, since one of the two \
                 never varies."
                .into()
        }
    };
    vec![format!("{gain} {trend}")]
}

fn table(name: &str, caption: &str, columns: &[&str], rows: Vec<Vec<TableCell>>) -> Table {
    let columns = columns.iter().map(|column| column.to_string()).collect();
    Table { name: name.into(), caption: caption.into(), columns, rows, ..Table::default() }
}

/// The number of tasks and the means of [`FIGURES`], the differences with intervals.
fn figures(setting: &GapSetting, tasks: &[&ComparedTask]) -> Vec<TableCell> {
    let mut row = vec![tasks.len().into()];
    for (name, figure) in FIGURES {
        if name.starts_with("delta") {
            row.push(setting.estimate(tasks, figure).into());
        } else {
            row.push(average(tasks, figure).into());
        }
    }
    row
}

fn strata(settings: &[GapSetting]) -> Table {
    let mut rows = Vec::new();
    for setting in settings {
        let mut strata = setting.strata();
        for gap in setting.failed.iter().filter_map(|failed| failed.gap) {
            strata.entry(gap).or_default();
        }
        for (icg, tasks) in strata {
            let failed = setting.failed.iter().filter(|failed| failed.gap == Some(icg)).count();
            let keys = vec![(&*setting.name).into(), icg.into()];
            rows.push([keys, figures(setting, &tasks), vec![failed.into()]].concat());
        }
    }
    let columns = ["setting", "icg", "n", "f1_a", "f1_b", "delta", "f1_a_mv", "delta_mv", "failed"];
    table(
        "icg",
        "Isolated agents are compared with one reader of all the evidence, by communication gap (ICG).",
        &columns,
        rows,
    )
}

fn datasets(settings: &[GapSetting]) -> Table {
    let mut rows = Vec::new();
    for setting in settings {
        let mut datasets = setting.grouped(|task| &*task.row.task.dataset);
        for failed in &setting.failed {
            datasets.entry(&failed.row.task.dataset).or_default();
        }
        for (dataset, tasks) in datasets {
            let gap = average(&tasks, |task| task.isolated.icg as f64);
            let keys = vec![(&*setting.name).into(), dataset.into(), gap.into()];
            let failed =
                setting.failed.iter().filter(|failed| failed.row.task.dataset == dataset).count();
            rows.push([keys, figures(setting, &tasks), vec![failed.into()]].concat());
        }
    }
    let columns = [
        "setting", "dataset", "mean_icg", "n", "f1_a", "f1_b", "delta", "f1_a_mv", "delta_mv",
        "failed",
    ];
    table(
        "icg_datasets",
        "Isolated agents are compared with one reader of all the evidence, by dataset.",
        &columns,
        rows,
    )
}

fn correlations(settings: &[GapSetting]) -> Table {
    let mut rows = Vec::new();
    for setting in settings {
        for (name, delta) in [("delta", DELTA), ("delta_mv", DELTA_MAJORITY)] {
            for (tasks, filter) in FILTERS {
                let correlations = GapCorrelations::new(&setting.tasks, delta, filter);
                let mut row: Vec<TableCell> = vec![
                    (&*setting.name).into(),
                    name.into(),
                    tasks.into(),
                    correlations.task_count.into(),
                ];
                for correlation in [correlations.pearson, correlations.spearman] {
                    let p_value = correlation.and_then(|correlation| correlation.p);
                    row.push(correlation.map(|correlation| correlation.r).into());
                    row.push(p_value.map(TableCell::PValue).into());
                }
                row.push(setting.failed.len().into());
                rows.push(row);
            }
        }
    }
    let columns = [
        "setting",
        "icg_with",
        "tasks",
        "n",
        "pearson",
        "pearson_p",
        "spearman",
        "spearman_p",
        "failed",
    ];
    table("icg_correlations", "Does the one reader's gain (delta) rise with ICG?", &columns, rows)
}

fn trends(settings: &[GapSetting]) -> Table {
    let mut rows = Vec::new();
    for trend in trend::all(settings) {
        let failed: usize = trend.settings.iter().map(|setting| setting.failed.len()).sum();
        for (tasks, filter) in FILTERS {
            let correlations = trend.correlations(filter);
            rows.push(vec![
                (&*trend.name).into(),
                tasks.into(),
                correlations.task_count.into(),
                correlations.pearson.map(|correlation| correlation.r).into(),
                correlations.spearman.map(|correlation| correlation.r).into(),
                failed.into(),
            ]);
        }
    }
    let columns = ["across", "tasks", "n", "pearson", "spearman", "failed"];
    table(
        "icg_trends",
        "Does the one reader's gain (delta) rise with ICG across settings?",
        &columns,
        rows,
    )
}

/// A line for each setting or, if each has only one gap, for each family of settings.
fn plot(settings: &[GapSetting]) -> Plot {
    let each_has_one_gap = settings.iter().all(|setting| setting.strata().len() < 2);
    let lines = if settings.len() > 1 && each_has_one_gap {
        trend::families(settings)
    } else {
        settings.iter().map(PooledSettings::of_one).collect()
    };
    let mut series = Vec::new();
    for line in lines {
        let mut points = Vec::new();
        for setting in line.settings {
            for (icg, tasks) in setting.strata() {
                points.push(Point { x: icg as f64, y: setting.estimate(&tasks, DELTA) });
            }
        }
        points.sort_by(|one, other| one.x.total_cmp(&other.x));
        series.push(Series { label: line.name, points });
    }
    let kind = PlotKind::Lines { series, categories: Vec::new(), diagonal: false };
    Plot::new("icg", "What the centralized reader gains", ["ICG", "delta"], kind)
}

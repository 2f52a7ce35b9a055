//! Reports how far apart the members are: pairs, leaderboard, heat maps, and the checks V1 and V2.

use super::answers::{PanelAnswers, TaskKind, TrialAnswers, disagreement, total_variation};
use super::matrix::{DistanceMatrix, PairDistance};
use super::relatedness::{GroupTest, same_bloc, same_lab};
use crate::language::plan::Study;
use crate::record::{Block, Findings, LabelledEstimate, Plot, PlotKind, Section, TableCell};
use crate::report::SweepTable;
use crate::report::document::{figures_sentence, in_words};
use crate::stats::mean;

const EXPLANATION: &str = "The distance between two private answers is 0 if they are equal and 1 \
    if not, or on a scale their difference over 10. A pair's disagreement is its mean distance \
    over the tasks that both answered: the ungraded ones, which have no right answer, if they \
    are at least 10 or half of all, and else all tasks. A missing answer is never a \
    disagreement. Total variation also counts stated confidence, on multiple choice only. The \
    95% confidence intervals come from resampling tasks.";
const CHECKS: &str = "V1 asks whether models of one lab are closer than the rest; if it fails, \
    distrust the run. V2 asks the same of blocs, among pairs from different labs. T is the mean \
    disagreement between groups minus that within them, and p comes from permuting the labels: \
    one-sided for V1, two-sided for V2. A roster whose smallest p is above 0.05 cannot pass.";
const LIMITS: [&str; 4] = [
    "Probes carry their authors' priors, and the leaderboard is relative to this roster.",
    "A few dozen probes can rank models, but cannot settle small differences.",
    "Sampling noise counts as distance, unless the temperature is 0.",
    "Distance on contested judgments measures neither co-failure nor the gain from an ensemble.",
];

/// The name of a kind of task, and whether a trial is of that kind.
type TaskKindFilter = (&'static str, fn(&TrialAnswers) -> bool);

const TASK_KINDS: [TaskKindFilter; 4] = [
    ("choice", |trial| !trial.has_gold && matches!(trial.kind, TaskKind::Choice(_))),
    ("scale", |trial| !trial.has_gold && trial.kind == TaskKind::Scale),
    ("open", |trial| !trial.has_gold && trial.kind == TaskKind::Open),
    ("known_answer", |trial| trial.has_gold),
];

/// A panel's distances by each of the two measures.
struct PanelDistances<'a> {
    panel: &'a PanelAnswers<'a>,
    plain: DistanceMatrix,
    variation: DistanceMatrix,
}

pub fn report(study: &Study, panels: &[PanelAnswers], findings: &mut Findings) {
    let mut all = Vec::new();
    for panel in panels {
        let probes = panel.probes();
        let plain = DistanceMatrix::new(panel, &probes, disagreement);
        let variation = DistanceMatrix::new(panel, &probes, total_variation);
        all.push(PanelDistances { panel, plain, variation });
    }
    findings.sentences.extend(disagreements(&all));
    let leaderboard = leaderboard(study, &all).table();
    let mut blocks = vec![Block::Paragraph(EXPLANATION.into()), Block::Table(leaderboard.clone())];
    findings.headlines.push(leaderboard);
    for PanelDistances { panel, plain, variation } in &all {
        blocks.extend(describe_extremes(panel, plain).map(Block::Paragraph));
        blocks.extend(heat_map(panel, plain, "decorrelation", "Disagreement"));
        blocks.extend(heat_map(panel, variation, "decorrelation_tv", "Total variation"));
    }
    blocks.extend([pairs(study, &all).table(), kinds(study, &all).file()].map(Block::Table));
    let mut members = panels.iter().flat_map(|panel| &panel.members);
    if members.any(|member| member.tag("lab").is_some()) {
        findings.sentences.push(closeness_within_labs(&all));
        let checks = checks(study, &all).table();
        blocks.extend([Block::Paragraph(CHECKS.into()), Block::Table(checks.clone())]);
        findings.headlines.push(checks);
    } else {
        let why = "V1 and V2 are not testable: no model has a tag such as \"lab:NAME\".";
        blocks.push(Block::Paragraph(why.into()));
    }
    blocks.push(Block::List(LIMITS.map(String::from).into()));
    findings.sections.push(Section { title: "Decorrelation".into(), blocks });
}

fn disagreements(all: &[PanelDistances]) -> Option<String> {
    let mut distances = Vec::new();
    for PanelDistances { panel, plain, .. } in all {
        let place = if all.len() > 1 { format!(" in {}", panel.title()) } else { String::new() };
        for pair in &plain.pairs {
            let [_, one, other] = panel.keys(pair.one, pair.other);
            let label = format!("{one} with {other}{place}");
            distances.extend(pair.distance.map(|estimate| LabelledEstimate { label, estimate }));
        }
    }
    figures_sentence(
        "Disagreement between two agents, from 0 (never) to 1 (always), is",
        &distances,
    )
}

fn closeness_within_labs(all: &[PanelDistances]) -> String {
    let verdict = |PanelDistances { panel, plain, .. }: &PanelDistances| {
        let verdict = same_lab(&panel.members, &plain.grid()).verdict;
        let verb = if ["passes", "fails"].contains(&verdict) { "" } else { "is " };
        format!("{verb}{verdict} for {}", panel.title())
    };
    let verdicts = in_words(all.iter().map(verdict));
    format!("The check that models of one lab answer more alike than others {verdicts}.")
}

fn leaderboard(study: &Study, all: &[PanelDistances]) -> SweepTable {
    let caption =
        "Disagreement is an agent's mean distance to the other agents. The highest comes first.";
    let columns = ["disagreement", "total_variation", "missing_rate", "measured_on"];
    let mut rows = SweepTable::new(
        &study.setup,
        "decorrelation",
        caption,
        &["method", "agent", "model"],
        columns,
    );
    for PanelDistances { panel, plain, variation } in all {
        let probes = panel.probes();
        let mean_distance = |member: usize| plain.means[member].map_or(-1.0, |mean| mean.value);
        let mut ranking = Vec::from_iter(0..panel.members.len());
        ranking.sort_by(|one, other| mean_distance(*other).total_cmp(&mean_distance(*one)));
        for index in ranking {
            let member = &panel.members[index];
            let seated = probes.iter().filter(|trial| trial.seated[index]);
            let missing: Vec<_> =
                seated.map(|trial| f64::from(trial.answered(index).is_none())).collect();
            let figures = [
                plain.means[index].into(),
                variation.means[index].into(),
                mean(&missing).into(),
                panel.describe_probes().into(),
            ];
            rows.push(&panel.cell.params, [panel.method, &member.name, &member.model], figures);
        }
    }
    rows
}

fn pairs(study: &Study, all: &[PanelDistances]) -> SweepTable {
    let caption = "Each pair of agents is compared on the tasks that both answered.";
    let columns = ["tasks", "disagreement", "tv_tasks", "total_variation"];
    let mut rows = SweepTable::new(
        &study.setup,
        "decorrelation_pairs",
        caption,
        &["method", "one", "other"],
        columns,
    );
    for PanelDistances { panel, plain, variation } in all {
        for (plain, variation) in plain.pairs.iter().zip(&variation.pairs) {
            let figures = [
                plain.shared.into(),
                plain.distance.into(),
                variation.shared.into(),
                variation.distance.into(),
            ];
            rows.push(&panel.cell.params, panel.keys(plain.one, plain.other), figures);
        }
    }
    rows
}

fn kinds(study: &Study, all: &[PanelDistances]) -> SweepTable {
    let caption = "This is each pair's disagreement, by kind of task.";
    let columns = ["kind", "tasks", "disagreement"];
    let mut rows = SweepTable::new(
        &study.setup,
        "decorrelation_kinds",
        caption,
        &["method", "one", "other"],
        columns,
    );
    for PanelDistances { panel, .. } in all {
        for (kind, is_of_kind) in TASK_KINDS {
            let trials: Vec<_> = panel.trials.iter().filter(|trial| is_of_kind(trial)).collect();
            if trials.is_empty() {
                continue;
            }
            let matrix = DistanceMatrix::new(panel, &trials, disagreement);
            for PairDistance { one, other, shared, distance } in matrix.pairs {
                let figures = [kind.into(), shared.into(), distance.into()];
                rows.push(&panel.cell.params, panel.keys(one, other), figures);
            }
        }
    }
    rows
}

fn checks(study: &Study, all: &[PanelDistances]) -> SweepTable {
    let caption = "Are related models closer?";
    let columns = [
        "verdict",
        "within",
        "between",
        "T",
        "p",
        "smallest_p",
        "labellings",
        "untagged",
        "measured_on",
    ];
    let mut rows = SweepTable::new(
        &study.setup,
        "decorrelation_checks",
        caption,
        &["method", "check"],
        columns,
    );
    for PanelDistances { panel, plain, .. } in all {
        let members = &panel.members;
        let grid = plain.grid();
        let checks = [
            ("V1 same lab", same_lab(members, &grid)),
            ("V2 same bloc", same_bloc(members, &grid)),
        ];
        for (name, GroupTest { means, test, verdict, left_out }) in checks {
            let labellings = test.map(|test| {
                let which = if test.is_exact { "all" } else { "a random" };
                format!("{which} {}", test.labellings)
            });
            let figures = [
                verdict.into(),
                means.map(|means| means.within).into(),
                means.map(|means| means.between).into(),
                test.map(|test| test.observed).into(),
                test.map(|test| TableCell::PValue(test.p)).into(),
                test.map(|test| TableCell::PValue(test.smallest_p)).into(),
                labellings.into(),
                left_out.join(", ").into(),
                panel.describe_probes().into(),
            ];
            rows.push(&panel.cell.params, [panel.method, name], figures);
        }
    }
    rows
}

fn describe_extremes(panel: &PanelAnswers, matrix: &DistanceMatrix) -> Option<String> {
    let mut measured = Vec::new();
    for pair in &matrix.pairs {
        if let Some(distance) = pair.distance {
            measured.push((pair, distance.value));
        }
    }
    let closest = measured.iter().min_by(|(_, one), (_, other)| one.total_cmp(other))?;
    let farthest = measured.iter().max_by(|(_, one), (_, other)| one.total_cmp(other))?;
    let describe = |(pair, distance): &(&PairDistance, f64)| {
        let [_, one, other] = panel.keys(pair.one, pair.other);
        format!("{one} and {other} ({distance:.3})")
    };
    Some(format!(
        "In {}, over {}, the closest pair is {}, and the farthest {}.",
        panel.cell.qualify(panel.method),
        panel.describe_probes(),
        describe(closest),
        describe(farthest)
    ))
}

fn heat_map(
    panel: &PanelAnswers,
    matrix: &DistanceMatrix,
    name: &str,
    title: &str,
) -> Option<Block> {
    if matrix.is_empty() {
        return None;
    }
    let names: Vec<_> = panel.members.iter().map(|member| member.name.clone()).collect();
    let kind = PlotKind::HeatMap { rows: names.clone(), columns: names, values: matrix.grid() };
    let title = format!("{title} in {}", panel.cell.qualify(panel.method));
    Some(Block::Plot(Plot { cell: panel.cell.label(), ..Plot::new(name, &title, ["", ""], kind) }))
}

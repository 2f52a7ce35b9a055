//! Reports how far apart the members are: pairs, leaderboard, heat maps, and the checks V1 and V2.

use super::kinship::{Check, same_bloc, same_lab};
use super::matrix::{Matrix, Pair};
use super::survey::{Kind, Poll, Survey, disagreement, total_variation};
use crate::language::plan::Study;
use crate::language::value::Setting;
use crate::record::{Block, Estimate, Findings, Plot, PlotKind, Section, TableCell};
use crate::report::SweepTable;
use crate::stats::mean;

const EXPLANATION: &str = "The distance between two private answers is 0 if they are equal and 1 if \
    not, or on a scale their difference over 10. A pair's disagreement is its mean distance over the \
    tasks that both answered: the ungraded ones, which have no right answer, if they are at least 10 \
    or half of all, and else all tasks. A missing answer is never a disagreement. Total variation also counts stated confidence, on multiple \
    choice only. Intervals are 95%, from resampling tasks.";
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

/// A column of the table of pairs, and the tasks that it is about.
type TaskKindColumn = (&'static str, fn(&Poll) -> bool);

const PARTS: [TaskKindColumn; 4] = [
    ("choice", |it| !it.has_gold && matches!(it.kind, Kind::Choice(_))),
    ("scale", |it| !it.has_gold && it.kind == Kind::Scale),
    ("open", |it| !it.has_gold && it.kind == Kind::Open),
    ("known_answer", |it| it.has_gold),
];

/// A survey with its distances in each lane.
struct Measured<'a> {
    survey: &'a Survey<'a>,
    plain: Matrix,
    variation: Matrix,
}

pub fn report(study: &Study, surveys: &[(&Setting, Survey)], findings: &mut Findings) {
    let measure = |survey| {
        let [plain, variation] = [disagreement, total_variation]
            .map(|distance| Matrix::new(survey, &Survey::probes(survey), distance));
        Measured { survey, plain, variation }
    };
    let all: Vec<_> = surveys.iter().map(|(_, survey)| measure(survey)).collect();
    let leaderboard = leaderboard(study, &all).table();
    let mut blocks = vec![Block::Paragraph(EXPLANATION.into()), Block::Table(leaderboard.clone())];
    findings.headlines.push(leaderboard);
    for Measured { survey, plain, variation } in &all {
        blocks.extend(extremes(survey, plain).map(Block::Paragraph));
        blocks.extend(heat_map(survey, plain, "decorrelation", "Disagreement"));
        blocks.extend(heat_map(survey, variation, "decorrelation_tv", "Total variation"));
    }
    blocks.extend([pairs(study, &all).table(), kinds(study, &all).file()].map(Block::Table));
    if all.iter().flat_map(|it| &it.survey.members).any(|member| member.tag("lab").is_some()) {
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

fn leaderboard(study: &Study, all: &[Measured]) -> SweepTable {
    let caption = "Mean distance to the other agents, highest first.";
    let columns = ["disagreement", "total_variation", "missing_rate", "measured_on"];
    let mut rows = SweepTable::new(
        &study.setup,
        "decorrelation",
        caption,
        &["method", "agent", "model"],
        columns,
    );
    for Measured { survey, plain, variation } in all {
        let (probes, mut order) = (survey.probes(), Vec::from_iter(0..survey.members.len()));
        let height = |at: &usize| plain.means[*at].map_or(-1.0, |it| it.value);
        order.sort_by(|one, other| height(other).total_cmp(&height(one)));
        for at in order {
            let seated = || probes.iter().filter(|poll| poll.seated[at]);
            let missing: Vec<_> = seated().map(|it| f64::from(it.answered(at).is_none())).collect();
            let (rate, basis) = (mean(&missing), survey.basis());
            rows.push(
                &survey.cell.params,
                [survey.method, &survey.members[at].name, &survey.members[at].model],
                [plain.means[at].into(), variation.means[at].into(), rate.into(), basis.into()],
            );
        }
    }
    rows
}

fn pairs(study: &Study, all: &[Measured]) -> SweepTable {
    let caption = "Each pair, over the tasks that both answered.";
    let columns = ["tasks", "disagreement", "tv_tasks", "total_variation"];
    let mut rows = SweepTable::new(
        &study.setup,
        "decorrelation_pairs",
        caption,
        &["method", "one", "other"],
        columns,
    );
    for Measured { survey, plain, variation } in all {
        for (plain, variation) in plain.pairs.iter().zip(&variation.pairs) {
            let figures = [plain, variation].map(|it| [it.shared.into(), it.distance.into()]);
            rows.push(&survey.cell.params, survey.keys(plain.one, plain.other), figures.concat());
        }
    }
    rows
}

fn kinds(study: &Study, all: &[Measured]) -> SweepTable {
    let caption = "Each pair's disagreement, by kind of task.";
    let columns = ["kind", "tasks", "disagreement"];
    let mut rows = SweepTable::new(
        &study.setup,
        "decorrelation_kinds",
        caption,
        &["method", "one", "other"],
        columns,
    );
    for Measured { survey, .. } in all {
        for (kind, holds) in PARTS {
            let polls: Vec<_> = survey.polls.iter().filter(|poll| holds(poll)).collect();
            if polls.is_empty() {
                continue;
            }
            for Pair { one, other, shared, distance } in
                Matrix::new(survey, &polls, disagreement).pairs
            {
                let figures = [kind.into(), shared.into(), distance.into()];
                rows.push(&survey.cell.params, survey.keys(one, other), figures);
            }
        }
    }
    rows
}

fn checks(study: &Study, all: &[Measured]) -> SweepTable {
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
    for Measured { survey, plain, .. } in all {
        let (members, grid) = (&survey.members, plain.grid());
        let checks = [
            ("V1 same lab", same_lab(members, &grid)),
            ("V2 same bloc", same_bloc(members, &grid)),
        ];
        for (name, Check { means, test, verdict, left_out }) in checks {
            let labellings = test.map(|it| {
                format!("{} {}", if it.is_exact { "all" } else { "a random" }, it.labellings)
            });
            let figures = [
                verdict.into(),
                means.map(|(within, _)| within).into(),
                means.map(|(_, between)| between).into(),
                test.map(|it| it.observed).into(),
                test.map(|it| TableCell::PValue(it.p)).into(),
                test.map(|it| TableCell::PValue(it.smallest_p)).into(),
                labellings.into(),
                left_out.join(", ").into(),
                survey.basis().into(),
            ];
            rows.push(&survey.cell.params, [survey.method, name], figures);
        }
    }
    rows
}

fn extremes(survey: &Survey, matrix: &Matrix) -> Option<String> {
    let measured = || matrix.pairs.iter().filter_map(|pair| Some((pair, pair.distance?)));
    let order = |a: &(_, Estimate), b: &(_, Estimate)| a.1.value.total_cmp(&b.1.value);
    let name = |(pair, distance): (&Pair, Estimate)| {
        let [_, one, other] = survey.keys(pair.one, pair.other);
        format!("{one} and {other} ({:.3})", distance.value)
    };
    Some(format!(
        "In {}, over {}, the closest pair is {}, and the farthest {}.",
        survey.cell.qualify(survey.method),
        survey.basis(),
        name(measured().min_by(order)?),
        name(measured().max_by(order)?)
    ))
}

fn heat_map(survey: &Survey, matrix: &Matrix, name: &str, title: &str) -> Option<Block> {
    let names: Vec<_> = survey.members.iter().map(|member| member.name.clone()).collect();
    let kind = PlotKind::HeatMap { rows: names.clone(), columns: names, values: matrix.grid() };
    let title = format!("{title} in {}", survey.cell.qualify(survey.method));
    (!matrix.is_empty()).then(|| Block::Plot(Plot::new(name, &title, ["", ""], kind)))
}

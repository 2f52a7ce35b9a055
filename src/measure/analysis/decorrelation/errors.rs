//! Reports on the tasks that have a right answer: co-failure, and styles of confidence.

use super::answers::PanelAnswers;
use super::calibration::{StatedConfidences, StyleThresholds};
use super::cofailure::PanelErrors;
use crate::language::plan::Study;
use crate::language::value::Setting;
use crate::record::{Block, Findings, LabelledEstimate, Section, Table};
use crate::report::SweepTable;
use crate::report::document::figures_sentence;
use crate::stats::mean;

const COFAILURE: &str = "Beta is the share of tasks on which no agent of the panel is right, with \
    a 95% confidence interval, exact unless tasks repeat or form clusters. It is counted, \
    because pairwise statistics do not determine it. No method that picks one of these answers \
    can beat the ceiling, 1 − beta; but that is no forecast of what a vote scores. The column \
    if_independent is the product of the error rates. An unreadable reply is not right. A task \
    on which a call failed, or an agent of the panel was not asked, is left out.";

pub fn report(study: &Study, panels: &[PanelAnswers], findings: &mut Findings) {
    let graded: Vec<_> = panels.iter().filter(|panel| !panel.graded().is_empty()).collect();
    if graded.is_empty() {
        let why = "No task has a right answer, so co-failure and calibration are not measured.";
        let blocks = vec![Block::Paragraph(why.into())];
        findings.sections.push(Section { title: "Co-failure".into(), blocks });
        return;
    }
    let ([cofailure, pairs], betas) = cofailure(study, &graded);
    let opening = "The share of tasks that every agent gets wrong, which no vote can fix, is";
    findings.sentences.extend(figures_sentence(opening, &betas));
    findings.headlines.push(cofailure.clone());
    let blocks =
        vec![Block::Paragraph(COFAILURE.into()), Block::Table(cofailure), Block::Table(pairs)];
    findings.sections.push(Section { title: "Co-failure".into(), blocks });

    let mut rules: Vec<_> =
        graded.iter().map(|panel| describe_styles(&thresholds(panel.setting))).collect();
    rules.dedup();
    let mut blocks: Vec<_> = rules.into_iter().map(Block::Paragraph).collect();
    blocks.push(Block::Table(styles(study, &graded)));
    findings.sections.push(Section { title: "Calibration styles".into(), blocks });
}

/// The seeds that have figures of their own. Episodes are taken together, under `None`.
fn seeds_apart(panel: &PanelAnswers) -> Vec<Option<u64>> {
    if panel.cell.has_episodes {
        vec![None]
    } else {
        panel.cell.seeds.iter().copied().map(Some).collect()
    }
}

/// The table of whole panels and that of their pairs, and each beta for the first screen.
fn cofailure(study: &Study, panels: &[&PanelAnswers]) -> ([Table; 2], Vec<LabelledEstimate>) {
    let caption = "These are the tasks on which every agent is wrong.";
    let columns = [
        "seed",
        "tasks",
        "left_out",
        "all_wrong",
        "beta",
        "if_independent",
        "ceiling",
        "best_single",
        "majority",
    ];
    let mut whole_panels =
        SweepTable::new(&study.setup, "cofailure", caption, &["method"], columns);
    let caption = "This table has the errors of each pair of agents. Joint errors are counted on \
        the tasks that both agents had.";
    let columns =
        ["seed", "error_one", "error_other", "both_wrong", "just_one_wrong", "error_correlation"];
    let mut pairs = SweepTable::new(
        &study.setup,
        "cofailure_pairs",
        caption,
        &["method", "one", "other"],
        columns,
    );
    let mut betas = Vec::new();
    for panel in panels {
        let seeds = seeds_apart(panel);
        for &seed in &seeds {
            let errors = PanelErrors::new(&panel.graded(), seed);
            let beta = errors.beta(panel.sheet);
            let label = match seed.filter(|_| seeds.len() > 1) {
                Some(seed) => format!("{} under seed {seed}", panel.title()),
                None => panel.title(),
            };
            betas.extend(beta.map(|estimate| LabelledEstimate { label, estimate }));
            let rates = (0..panel.members.len()).filter_map(|member| errors.rate(member));
            let best_accuracy = rates.reduce(f64::min).map(|lowest_rate| 1.0 - lowest_rate);
            let figures = [
                seed.map(|seed| seed.to_string()).into(),
                errors.task_count().into(),
                errors.left_out.into(),
                errors.all_wrong().into(),
                beta.into(),
                errors.if_independent().into(),
                beta.map(|beta| 1.0 - beta.value).into(),
                best_accuracy.into(),
                errors.majority().into(),
            ];
            whole_panels.push(&panel.cell.params, [panel.method], figures);
            for (one, other) in panel.pairs() {
                let figures = [
                    seed.map(|seed| seed.to_string()).into(),
                    errors.rate(one).into(),
                    errors.rate(other).into(),
                    errors.both_wrong(one, other).into(),
                    errors.one_wrong(one, other).into(),
                    errors.correlation(one, other).into(),
                ];
                pairs.push(&panel.cell.params, panel.keys(one, other), figures);
            }
        }
    }
    ([whole_panels.table(), pairs.table()], betas)
}

fn thresholds(setting: &Setting) -> StyleThresholds {
    StyleThresholds {
        min_answers: setting.get("min_answers").as_count().unwrap_or(5),
        humble_below: setting.get("humble_below").as_number().unwrap_or(0.7),
        min_gap: setting.get("min_gap").as_number().unwrap_or(0.1),
    }
}

fn describe_styles(thresholds: &StyleThresholds) -> String {
    let StyleThresholds { min_answers, humble_below, min_gap } = thresholds;
    format!(
        "An agent is humble if its mean stated confidence when right is below {humble_below}. \
         Otherwise it is assertive if that is less than {min_gap} above its confidence when wrong, \
         and else well-calibrated. Each mean needs {min_answers} answers per seed. The thresholds \
         are conventions. Apart from accuracy, only answers that state a confidence count."
    )
}

fn styles(study: &Study, panels: &[&PanelAnswers]) -> Table {
    let caption =
        "This is the confidence that each agent stated, on tasks that have a correct answer.";
    let columns = [
        "style",
        "accuracy",
        "right",
        "confidence_right",
        "wrong",
        "confidence_wrong",
        "brier",
        "ece",
    ];
    let mut rows =
        SweepTable::new(&study.setup, "calibration_styles", caption, &["method", "agent"], columns);
    for panel in panels {
        let trials = panel.graded();
        for (index, member) in panel.members.iter().enumerate() {
            let stated = StatedConfidences::new(&trials, index);
            let votes = trials.iter().filter_map(|trial| trial.votes[index].as_ref());
            let scores: Vec<_> = votes.map(|vote| f64::from(vote.is_right)).collect();
            let figures = [
                stated.style(&thresholds(panel.setting)).into(),
                mean(&scores).into(),
                stated.right.len().into(),
                mean(&stated.right).into(),
                stated.wrong.len().into(),
                mean(&stated.wrong).into(),
                stated.brier().into(),
                stated.expected_error().into(),
            ];
            rows.push(&panel.cell.params, [panel.method, &member.name], figures);
        }
    }
    rows.table()
}

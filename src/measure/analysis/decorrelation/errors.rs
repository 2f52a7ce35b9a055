//! Reports on the tasks that have a right answer: co-failure, and styles of confidence.

use super::calibration::{StatedConfidences, Thresholds};
use super::cofailure::Errors;
use super::survey::Survey;
use crate::language::plan::Study;
use crate::language::value::Setting;
use crate::record::{Block, Findings, Section, Table};
use crate::report::SweepTable;
use crate::stats::mean;

const COFAILURE: &str = "Beta is the share of tasks on which no agent seated is right, with a 95% \
    interval, exact unless tasks repeat or form clusters. It is counted, because pairwise statistics do not determine it. No method that picks \
    one of these answers can beat the ceiling, 1 − beta; but that is no forecast of what a vote \
    scores. The column if_independent is the product of the error rates. An unreadable reply is not right. A \
    task on which a call failed, or a seated agent was not asked, is left out.";

pub fn report(study: &Study, surveys: &[(&Setting, Survey)], findings: &mut Findings) {
    let graded: Vec<_> = surveys.iter().filter(|(_, it)| !it.graded().is_empty()).collect();
    if graded.is_empty() {
        let why = "No task has a right answer, so co-failure and calibration are not measured.";
        let blocks = vec![Block::Paragraph(why.into())];
        return findings.sections.push(Section { title: "Co-failure".into(), blocks });
    }
    let [cofailure, pairs] = cofailure(study, graded.iter().map(|(_, survey)| survey));
    findings.headlines.push(cofailure.clone());
    let blocks =
        vec![Block::Paragraph(COFAILURE.into()), Block::Table(cofailure), Block::Table(pairs)];
    findings.sections.push(Section { title: "Co-failure".into(), blocks });

    let mut rules: Vec<_> = graded.iter().map(|(setting, _)| rule(&thresholds(setting))).collect();
    rules.dedup();
    let blocks =
        rules.into_iter().map(Block::Paragraph).chain([Block::Table(styles(study, &graded))]);
    findings
        .sections
        .push(Section { title: "Calibration styles".into(), blocks: blocks.collect() });
}

fn cofailure<'a>(study: &Study, surveys: impl Iterator<Item = &'a Survey<'a>>) -> [Table; 2] {
    let caption = "Tasks on which every agent is wrong.";
    let columns = "seed tasks left_out all_wrong beta if_independent ceiling best_single majority";
    let mut pools =
        SweepTable::new(&study.setup, "cofailure", caption, &["method"], columns.split(' '));
    let caption = "Each pair's errors; the joint ones on the tasks that seated both.";
    let columns = "seed error_one error_other both_wrong just_one_wrong error_correlation";
    let mut pairs = SweepTable::new(
        &study.setup,
        "cofailure_pairs",
        caption,
        &["method", "one", "other"],
        columns.split(' '),
    );
    for survey in surveys {
        for seed in &survey.cell.seeds {
            let errors = Errors::new(&survey.graded(), *seed);
            let (wrong, tasks) = (errors.all_wrong(), errors.tasks());
            let beta = errors.beta(survey.sheet);
            let rates = || (0..survey.members.len()).map(|member| errors.rate(member));
            let figures = [
                seed.to_string().into(),
                tasks.into(),
                errors.left_out.into(),
                wrong.into(),
                beta.into(),
                errors.if_independent().into(),
                beta.map(|beta| 1.0 - beta.value).into(),
                rates().flatten().reduce(f64::min).map(|least| 1.0 - least).into(),
                errors.majority().into(),
            ];
            pools.push(&survey.cell.params, [survey.method], figures);
            for (one, other) in survey.pairs() {
                let figures = [
                    errors.rate(one),
                    errors.rate(other),
                    errors.both_wrong(one, other),
                    errors.one_wrong(one, other),
                    errors.correlation(one, other),
                ];
                let figures = [seed.to_string().into()].into_iter().chain(figures.map(Into::into));
                pairs.push(&survey.cell.params, survey.keys(one, other), figures);
            }
        }
    }
    [pools.table(), pairs.table()]
}

fn thresholds(setting: &Setting) -> Thresholds {
    Thresholds {
        min_answers: setting.get("min_answers").as_count().unwrap_or(5),
        humble_below: setting.get("humble_below").as_number().unwrap_or(0.7),
        min_gap: setting.get("min_gap").as_number().unwrap_or(0.1),
    }
}

fn rule(Thresholds { min_answers, humble_below, min_gap }: &Thresholds) -> String {
    format!(
        "An agent is humble if its mean stated confidence when right is below {humble_below}. \
         Otherwise it is assertive if that is less than {min_gap} above its confidence when wrong, \
         and else well-calibrated. Each mean needs {min_answers} answers per seed. The thresholds \
         are conventions. Apart from accuracy, only answers that state a confidence count."
    )
}

fn styles(study: &Study, surveys: &[&(&Setting, Survey)]) -> Table {
    let caption = "Stated confidence on tasks with a right answer.";
    let columns = "style accuracy right confidence_right wrong confidence_wrong brier ece";
    let mut rows = SweepTable::new(
        &study.setup,
        "calibration_styles",
        caption,
        &["method", "agent"],
        columns.split(' '),
    );
    for (setting, survey) in surveys {
        let polls = survey.graded();
        for (at, member) in survey.members.iter().enumerate() {
            let stated = StatedConfidences::new(&polls, at);
            let votes = polls.iter().filter_map(|poll| poll.votes[at].as_ref());
            let figures = [
                stated.style(&thresholds(setting)).into(),
                mean(&votes.map(|vote| f64::from(vote.is_right)).collect::<Vec<_>>()).into(),
                stated.right.len().into(),
                mean(&stated.right).into(),
                stated.wrong.len().into(),
                mean(&stated.wrong).into(),
                stated.brier().into(),
                stated.expected_error().into(),
            ];
            rows.push(&survey.cell.params, [survey.method, &member.name], figures);
        }
    }
    rows.table()
}

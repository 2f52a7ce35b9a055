//! The tables and the plot of what exposure caused.

use std::collections::BTreeMap;

use super::agreement::{ExposureEffects, SampleAgreement, SourceAgreement};
use super::calls::wants_unrelated;
use super::columns::{
    CAUSED_AGREEMENT, CAUSED_WITH_UNRELATED, CONFORMITY, EXPOSED_AGREEMENT, HARMFUL, HELPFUL,
    PLACEBO_CHANGE, PLACEBO_EFFECT, REMOVED_AGREEMENT, RatioColumn,
};
use crate::diagnostic::count;
use crate::language::plan::Study;
use crate::measure::analysis::Listing;
use crate::measure::task_sample::TaskSample;
use crate::record::{Block, Findings, LabelledEstimate, Plot, PlotKind, Section, TableCell};
use crate::report::SweepTable;
use crate::report::document::changes_sentence;

const EXPLANATION: &str = "Each agent that saw others' answers was asked again with the exposure \
    removed, and again with it kept (the placebo). Caused agreement is the share of exposed answers \
    that match the leader they saw, minus that share without the exposure; in a tie, any of the \
    tied answers counts. It is helpful where the leader was right and harmful where it was wrong. Conformity is the same as a share of the \
    answers that would not have agreed anyway. The placebo effect should be near 0; the placebo \
    change is how often a mere second sample differs.";

const EFFECT_COLUMNS: [RatioColumn; 4] = [CAUSED_AGREEMENT, HELPFUL, HARMFUL, CONFORMITY];
const CONTROL_COLUMNS: [RatioColumn; 4] =
    [PLACEBO_EFFECT, PLACEBO_CHANGE, EXPOSED_AGREEMENT, REMOVED_AGREEMENT];
const PAIR_COLUMNS: [RatioColumn; 3] = [CAUSED_AGREEMENT, HELPFUL, HARMFUL];

pub fn report(study: &Study, listings: &[Listing<ExposureEffects>]) -> Findings {
    let mut control_columns = CONTROL_COLUMNS.to_vec();
    if listings.iter().any(|listing| wants_unrelated(listing.setting)) {
        control_columns.push(CAUSED_WITH_UNRELATED);
    }
    let all_columns = [&EFFECT_COLUMNS[..], &control_columns].concat();

    let new_table = |name, caption, keys: &[&str], columns: &[RatioColumn]| {
        let mut titles = vec!["exposed_answers"];
        titles.extend(columns.iter().map(|column| column.title));
        SweepTable::new(&study.setup, name, caption, keys, titles)
    };
    let caption = "This table has every figure, by method.";
    let mut full = new_table("counterfactual", caption, &["method"], &all_columns);
    let caption = "This is the agreement that seeing other agents' answers caused.";
    let mut effects = new_table("counterfactual_effects", caption, &["method"], &EFFECT_COLUMNS);
    let mut controls = new_table(
        "counterfactual_controls",
        "These are the control conditions.",
        &["method"],
        &control_columns,
    );
    let caption = "Each figure is a reader's agreement with a source that it saw, minus its \
        agreement when it saw no other agent.";
    let mut pairs =
        new_table("counterfactual_pairs", caption, &["method", "source", "reader"], &PAIR_COLUMNS);

    let mut plotted = Vec::new();
    let mut caused = Vec::new();
    for listing in listings {
        let Listing { cell, sheet, observed, .. } = listing;
        let sample = TaskSample::all(sheet);
        for (index, arm) in cell.arms.iter().enumerate() {
            let mut with_leaders = Vec::new();
            let mut by_pair = BTreeMap::<_, Vec<_>>::new();
            for result in observed.iter().filter(|result| result.trial.arm == index) {
                for agreement in &result.value.with_leaders {
                    with_leaders.push((result.place, *agreement));
                }
                for SourceAgreement { source, reader, agreement } in &result.value.with_sources {
                    by_pair.entry((source, reader)).or_default().push((result.place, *agreement));
                }
            }
            let method = &*arm.name;
            let row = figures(&with_leaders, &all_columns, &sample);
            if let TableCell::Estimate(estimate) = row[1]
                && !with_leaders.is_empty()
            {
                plotted.push(LabelledEstimate { label: cell.qualify(method), estimate });
                caused.push(listing.of_row(index, estimate));
            }
            // Both parts of the row begin with the number of answers.
            let (effect_figures, control_figures) = row.split_at(1 + EFFECT_COLUMNS.len());
            effects.push(&cell.params, [method], effect_figures.to_vec());
            controls.push(&cell.params, [method], [&row[..1], control_figures].concat());
            full.push(&cell.params, [method], row);
            for ((source, reader), agreements) in by_pair {
                let row = figures(&agreements, &PAIR_COLUMNS, &sample);
                pairs.push(&cell.params, [method, source, reader], row);
            }
        }
    }

    let effects = effects.table();
    let mut blocks = vec![Block::Paragraph(EXPLANATION.into()), Block::Table(effects.clone())];
    blocks.extend(left_out_notes(listings).into_iter().map(Block::Paragraph));
    blocks.push(Block::Plot(plot(plotted)));
    blocks.extend([controls.table(), full.file(), pairs.file()].map(Block::Table));
    let sections = vec![Section { title: "What exposure caused".into(), blocks }];
    let opening =
        "Seeing others' answers changes the chance that an agent gives the leading one by";
    let sentence = changes_sentence(opening, &caused)
        .unwrap_or_else(|| "No agent saw another's answer, so no influence is measured.".into());
    Findings {
        sentences: vec![sentence],
        sections,
        headlines: vec![effects],
        ..Findings::default()
    }
}

/// The number of answers, and then the estimate of each column.
fn figures(
    agreements: &[(usize, SampleAgreement)],
    columns: &[RatioColumn],
    sample: &TaskSample,
) -> Vec<TableCell> {
    let mut row = vec![agreements.len().into()];
    for column in columns {
        row.push(column.estimate(agreements, sample).into());
    }
    row
}

fn left_out_notes(listings: &[Listing<ExposureEffects>]) -> Vec<String> {
    let mut unasked = 0;
    let mut unreadable = 0;
    let mut leaderless_by_method = BTreeMap::<_, usize>::new();
    for listing in listings {
        for result in &listing.observed {
            unasked += result.value.unasked;
            unreadable += result.value.unreadable;
            let method = &listing.cell.arms[result.trial.arm].name;
            *leaderless_by_method.entry(method).or_default() += result.value.leaderless;
        }
    }
    let mut notes = Vec::new();
    if unasked > 0 {
        let answers = count(unasked, "exposed answer");
        notes.push(format!(
            "Left out: {answers}, whose prompt fails when it is shown no other agent."
        ));
    }
    if unreadable > 0 {
        let answers = count(unreadable, "exposed answer");
        notes.push(format!("Left out: {answers} with a sample that could not be read."));
    }
    for (method, leaderless) in leaderless_by_method {
        if leaderless > 0 {
            let answers = count(leaderless, "exposed answer");
            notes.push(format!(
                "Left out of {method}: {answers} that saw only critiques, notes or unreadable \
                 replies, and so no leader to agree with."
            ));
        }
    }
    notes
}

fn plot(rows: Vec<LabelledEstimate>) -> Plot {
    let kind = PlotKind::Intervals { rows, reference: Some(0.0) };
    Plot::new("counterfactual", "Agreement caused by exposure", ["caused agreement", ""], kind)
}

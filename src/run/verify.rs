//! Checks a bundle: its checksum, that its means follow from its records, and that evaluating it
//! again gives the same.

use crate::record::FIGURES;

use crate::diagnostic::count;

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::again::for_each_pair;
use super::changes::ChangeList;
use super::invocation::Invocation;
use super::stage::Staging;
use super::{Progress, SecondRun};
use crate::diagnostic::{Error, shortened};
use crate::measure::figures_from_records;
use crate::record::scratch::Scratch;
use crate::record::{
    AGGREGATE, Bundle, Checksum, INDEX, OpenRun, PREDICTIONS, STANDALONE_REPORTS, SettingSummary,
    Setup, StoredRun,
};
use crate::report::sections::{ReportInput, TranscriptSample};
use crate::stats::are_close;

pub fn verify(bundle: &Bundle, open_run: OpenRun, progress: &impl Progress) -> Result<(), Error> {
    let scratch = Scratch::folder_in(&std::env::temp_dir())?;
    let checksum = bundle.extract(scratch.path())?;
    let run = open_run(scratch.path())?;
    let refusal = |why: String| bundle.refusal(&format!("does not reproduce: {why}"));
    if let Some(why) = mean_that_does_not_follow(&run)? {
        return Err(refusal(why));
    }
    let text =
        ReportInput::of(&run, run.finished_figures()?).report(&TranscriptSample::default())?.text;
    let results = count(run.setup.trial_count(), "result");
    let replies: HashSet<_> = run.replies().map(|(key, _)| key).collect();
    let held = format!("{results}; stored replies: {}", replies.len());
    let again = evaluate_again(&run, &scratch.path().join("again"), progress);

    let verdict = if run.manifest.is_of_this_release() {
        let again = again?;
        if let Some(why) = first_difference(&run, &again)? {
            return Err(refusal(why));
        }
        format!(
            "Verified: predictions and metrics are identical ({held}).\n{}",
            report_notice(&run, &again)
        )
    } else {
        let findings = under_todays_rules(&run, again)?;
        format!(
            "Verified: it is as an earlier release packed it, and its means follow from its records ({held}).\n{findings}"
        )
    };
    progress.print(&format!("{text}\n{verdict}Checksum: {checksum}\n"))
}

fn evaluate_again(
    run: &StoredRun,
    folder: &Path,
    progress: &impl Progress,
) -> Result<StoredRun, Error> {
    let second = SecondRun::of(run)?;
    // Checked first, so that a small bundle cannot ask for a huge run.
    if !second.runner.study.setup.has_the_trials_of(&run.setup) {
        return Err(Error::wrong("its source gives other tasks, seeds or methods than it holds"));
    }
    let SecondRun { mut runner, inputs, warnings } = second;
    runner.allows_missing = true;
    let study = &runner.study;
    progress.diagnostics(&study.program.sources, &warnings);
    let manifest = inputs.write(&study.setup, &study.datasets, folder)?;
    manifest.write(folder)?;
    let staging = Staging { folder, manifest: &manifest, invocation: &Invocation::now(Json::Null) };
    staging.run(&Arc::new(runner), progress)?;
    StoredRun::open(folder)
}

fn mean_that_does_not_follow(run: &StoredRun) -> Result<Option<String>, Error> {
    let stored = run.finished_figures()?;
    let derived = figures_from_records(run)?;
    for ((cell, stored), derived) in run.setup.cells.iter().zip(&stored.cells).zip(&derived.cells) {
        if stored.rows.len() != derived.rows.len() {
            return Ok(Some("its figures are not about the results that it holds".into()));
        }
        let means = cell
            .metrics
            .iter()
            .enumerate()
            .filter(|(_, metric)| metric.is_mean && !metric.is_unrecorded);
        for (index, metric) in means {
            // An earlier release may have chosen other tasks for the rows about all seeds.
            for (stored, derived) in
                stored.rows.iter().zip(&derived.rows).filter(|(row, _)| row.seed.is_some())
            {
                let stated = stored.figures[index].element(0).value;
                let found = derived.figures[index].element(0).value;
                if !are_close(stated, found) {
                    let method = cell.qualify(&cell.arms[stored.arm].name);
                    return Ok(Some(format!(
                        "it gives the {} of {method} as {stated}, but its records give {found}",
                        metric.name
                    )));
                }
            }
        }
    }
    Ok(None)
}

fn first_difference(run: &StoredRun, again: &StoredRun) -> Result<Option<String>, Error> {
    let mut first = None;
    for_each_pair(run, again, |stored, fresh| {
        if first.is_none() && stored != fresh {
            let difference = difference_in_json("", &json!(stored), &json!(fresh));
            first = difference.map(|difference| {
                format!("in {}, {difference}", run.setup.result_name(stored.trial))
            });
        }
        Ok(())
    })?;
    let in_part = |name: &str, stored: Json, fresh: Json| {
        Some(format!("in {name}, {}", difference_in_json("", &stored, &fresh)?))
    };
    first = first
        .or_else(|| in_part(FIGURES, json!(run.figures), json!(again.figures)))
        .or_else(|| in_part("its set-up", comparable(&run.setup), comparable(&again.setup)));
    if first.is_none()
        && let Some(name) = first_file_that_differs(run, again)?
    {
        first = Some(format!("its {name} is not what its records give"));
    }
    Ok(first)
}

/// Without the digests of its texts, whose stored copies lack header values and absolute paths.
fn comparable(setup: &Setup) -> Json {
    let mut setup = setup.clone();
    setup.settings.retain(|_, setting| matches!(setting, SettingSummary::Shown(_)));
    json!(setup)
}

/// Among those that follow from the records.
fn first_file_that_differs(
    run: &StoredRun,
    again: &StoredRun,
) -> Result<Option<&'static str>, Error> {
    for name in [PREDICTIONS, AGGREGATE].into_iter().chain(run.setup.file_of_fits()) {
        let stored = Checksum::of_file(&run.directory.join(name))?;
        let fresh = Checksum::of_file(&again.directory.join(name))?;
        if stored != fresh {
            return Ok(Some(name));
        }
    }
    // The index also says where each batch lies, which depends on the machine.
    if !run.outlines().eq(again.outlines()) {
        return Ok(Some(INDEX));
    }
    Ok(None)
}

/// The first place at which two values differ, in words.
fn difference_in_json(path: &str, stored: &Json, fresh: &Json) -> Option<String> {
    const SHOWN_CHARS: usize = 80;
    let inner = match (stored, fresh) {
        _ if stored == fresh => return None,
        (Json::Object(stored), Json::Object(fresh)) => stored.iter().find_map(|(name, value)| {
            difference_in_json(&format!("{path}.{name}"), value, fresh.get(name)?)
        }),
        (Json::Array(stored), Json::Array(fresh)) => {
            let mut pairs = stored.iter().zip(fresh).enumerate();
            pairs.find_map(|(index, (stored, fresh))| {
                difference_in_json(&format!("{path}[{index}]"), stored, fresh)
            })
        }
        _ => None,
    };
    let [stored, fresh] = [stored, fresh].map(|value| shortened(&value.to_string(), SHOWN_CHARS));
    inner.or(Some(format!(
        "`{}` is {stored}, but evaluating again gives {fresh}",
        path.trim_start_matches('.')
    )))
}

/// Empty unless the bundle's report is another than the run gives.
fn report_notice(run: &StoredRun, again: &StoredRun) -> &'static str {
    let differs = |name: &&str| {
        let packed = fs::read(run.directory.join(name));
        packed.is_ok_and(|packed| fs::read(again.directory.join(name)).ok() != Some(packed))
    };
    if !STANDALONE_REPORTS.iter().any(differs) {
        return "";
    }
    "Left unchecked: its report, which is not the one that this release makes. After `cider \
     unpack`, `cider report` makes it again.\n"
}

/// None of this fails the bundle, since its own rules are gone.
fn under_todays_rules(run: &StoredRun, again: Result<StoredRun, Error>) -> Result<String, Error> {
    let metrics =
        run.setup.cells.iter().flat_map(|cell| &cell.metrics).filter(|metric| metric.is_listed);
    let unchecked: BTreeSet<_> = metrics
        .filter(|metric| metric.is_unrecorded || !metric.is_mean)
        .map(|metric| metric.name.as_str())
        .collect();
    let mut parts = vec!["its report", "its intervals"];
    parts.extend(unchecked);
    let unchecked = format!("Left unchecked: {}.\n", parts.join(", "));
    let again = match again {
        Ok(again) => again,
        Err(error) => {
            return Ok(format!(
                "Its source no longer checks, so it was not evaluated again: {}\n{unchecked}",
                error.first_cause()
            ));
        }
    };
    let changes = ChangeList::between(run, &again)?;
    if changes.results == 0 {
        return Ok(format!("Under today's rules, its predictions are identical.\n{unchecked}"));
    }
    Ok(format!(
        "Today's rules differ:\n{}\nAfter `cider unpack`, `cider regrade` lists them all.\n{unchecked}",
        changes.text()
    ))
}

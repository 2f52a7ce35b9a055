//! Gathers the traces to be scored: from files, folders of them, and runs.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::node_results::TraceOrigin;
use super::trace::{Trace, read_traces};
use super::wrong_answers::{RunResult, trace_of_wrong_answer};
use crate::diagnostic::{Console, Error, count};
use crate::migrate::open_run;
use crate::record::{PREDICTIONS, Record, files};

pub fn gather(path: &Path, console: &impl Console) -> Result<Vec<(Trace, TraceOrigin)>, Error> {
    if path.join(PREDICTIONS).exists() {
        return traces_of_run(path, console);
    }
    if path.ends_with(PREDICTIONS) {
        return Err(Error::usage(format!("{} lacks the tasks' questions", path.display()))
            .help("name the run's directory instead"));
    }
    let paths = if path.is_dir() { trace_files(path)? } else { vec![path.into()] };
    let mut gathered = Vec::new();
    for path in paths {
        let traces =
            read_traces(&files::read(&path)?).map_err(|errors| Error::in_file(&path, errors))?;
        for (line, trace) in traces {
            let source = format!("{}:{line}", path.display());
            gathered.push((trace, TraceOrigin { source, ..TraceOrigin::default() }));
        }
    }
    Ok(gathered)
}

/// A trace that is calibrated on twice narrows the sets without adding evidence. Two results of
/// one run are different traces, however alike.
pub fn warn_of_repeats(traces: &[(Trace, TraceOrigin)], console: &impl Console) {
    let mut seen = HashSet::new();
    let mut repeats = traces.iter().filter(|(trace, origin)| {
        let result = origin.run.as_ref().map(|run| (&run.identity, &origin.source));
        let steps: Vec<_> = trace.steps.iter().map(|step| &step.text).collect();
        !seen.insert((&trace.question, steps, result))
    });
    if let Some((_, first)) = repeats.next() {
        console.warning(&format!(
            "{} seen before, first at {}; a calibration would count each again",
            count(1 + repeats.count(), "trace"),
            first.source
        ));
    }
}

/// Leaves out the files of scores that may lie among them. Shorter names come first,
/// so that `2.json` precedes `10.json`.
fn trace_files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries =
        fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = entries.map_err(|error| Error::io("read", folder, &error))?;
    paths.retain(|path| {
        let extension = path.extension().unwrap_or_default();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        (extension.eq_ignore_ascii_case("json") || extension.eq_ignore_ascii_case("jsonl"))
            && !name.starts_with("node_results-")
    });
    paths.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
    if paths.is_empty() {
        return Err(Error::wrong(format!("{} holds no traces", folder.display())).help(format!(
            "name a run's directory, or folders with .json or .jsonl files directly in them, as in \
             `cider attribute score {}`",
            folder.join("*/").display()
        )));
    }
    Ok(paths)
}

fn traces_of_run(
    directory: &Path,
    console: &impl Console,
) -> Result<Vec<(Trace, TraceOrigin)>, Error> {
    let run = open_run(directory)?;
    run.finished_figures()?;
    let name = directory.display();
    let setup = &run.setup;
    let ungraded = run.outlines().filter(|outline| outline.correct().is_none()).count();
    let wrong = run.outlines().filter(|outline| outline.correct() == Some(false));
    let mut gathered = Vec::new();
    let mut without_messages = 0;
    let to_trace = |record: Record| (record.trial, trace_of_wrong_answer(setup, &record));
    run.read_records(wrong.map(|outline| outline.trial), to_trace, |(trial, trace)| {
        let Some(trace) = trace.filter(|trace| !trace.steps.is_empty()) else {
            without_messages += 1;
            return Ok(());
        };
        let (_, arm, _) = setup.locate(trial);
        let origin = TraceOrigin {
            source: setup.result_name(trial),
            simulated: arm.is_simulated,
            run: Some(RunResult { identity: run.manifest.identity.clone(), trial }),
            ..TraceOrigin::default()
        };
        gathered.push((trace, origin));
        Ok(())
    })?;
    for (left_out, why) in [(ungraded, "no grade"), (without_messages, "no message")] {
        if left_out > 0 {
            console.warning(&format!("{name}: left out {} with {why}", count(left_out, "result")));
        }
    }
    if gathered.is_empty() {
        return Err(Error::wrong(format!("{name} has no wrong answer to attribute"))
            .help("to make some, add `inject: \"uniform\"` to its experiment"));
    }
    let labelled = gathered.iter().filter(|(trace, _)| trace.mistake.is_some()).count();
    let wrong = gathered.len();
    let results = count(setup.trial_count(), "result");
    let verb = if wrong == 1 { "is" } else { "are" };
    console.note(&format!(
        "{name}: {wrong} of {results} {verb} wrong, {labelled} of them because of an injected fault"
    ));
    Ok(gathered)
}

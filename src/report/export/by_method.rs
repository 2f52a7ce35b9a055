//! The lines of `predictions.jsonl`, in a file for each method.

use std::collections::HashSet;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use crate::diagnostic::{Error, cannot};
use crate::record::{OutputFolder, Prediction, StoredRun, push_json_line};

pub fn export_by_method(
    run: &StoredRun,
    outputs: &mut OutputFolder,
) -> Result<Vec<PathBuf>, Error> {
    let setup = &run.setup;
    let mut taken = HashSet::new();
    let mut paths = Vec::new();
    for (index, arm) in setup.first_cell().arms.iter().enumerate() {
        // The name may come from a stranger's bundle, and some file systems do not tell cases apart.
        let mut stem = arm.name.replace(|letter: char| !letter.is_alphanumeric(), "_");
        if !taken.insert(stem.to_lowercase()) {
            stem = format!("{stem}-{index}");
        }
        let name = format!("raw/{stem}.jsonl");
        let path = outputs.path_of(&name);
        let mut file = BufWriter::new(outputs.create(&name)?);
        let as_line = |record| {
            let mut line = Vec::new();
            push_json_line(&mut line, &Prediction::of(setup, &record));
            line
        };
        let own_trials = setup.trials().filter(|trial| trial.arm == index);
        run.read_records(own_trials, as_line, |line| {
            file.write_all(&line).map_err(cannot("write", &path))
        })?;
        file.flush().map_err(cannot("write", &path))?;
        paths.push(path);
    }
    Ok(paths)
}

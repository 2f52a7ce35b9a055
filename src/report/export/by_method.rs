//! The lines of `predictions.jsonl`, in a file for each method.

use std::collections::HashSet;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::diagnostic::{Error, cannot};
use crate::record::files::DraftFile;
use crate::record::{Prediction, StoredRun, files, push_json_line};

pub fn export_by_method(run: &StoredRun, out: &Path) -> Result<Vec<PathBuf>, Error> {
    let setup = &run.setup;
    let mut taken = HashSet::new();
    let mut paths = Vec::new();
    let mut drafts = Vec::new();
    for (index, arm) in setup.first_cell().arms.iter().enumerate() {
        // The name may come from a stranger's bundle, and some file systems do not tell cases apart.
        let mut stem = arm.name.replace(|letter: char| !letter.is_alphanumeric(), "_");
        if !taken.insert(stem.to_lowercase()) {
            stem = format!("{stem}-{index}");
        }
        let path = out.join("raw").join(format!("{stem}.jsonl"));
        let (draft, file) = DraftFile::of(&path).map_err(cannot("write", &path))?;
        let mut file = BufWriter::new(file);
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
        drafts.push(draft);
        paths.push(path);
    }
    files::put_all_in_place(&drafts)?;
    Ok(paths)
}

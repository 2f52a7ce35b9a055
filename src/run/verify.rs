//! Runs a bundle again from what it holds, and compares.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use super::difference::{first_difference, first_difference_in_values};
use super::stored::{PREDICTIONS, Replies, Stored};
use super::{Console, Staging};
use crate::diagnostic::{Error, cannot, count};
use crate::record::scratch::Scratch;
use crate::record::{Bundle, READER, REPORTS, STATISTICS};
use crate::report::sections::AGGREGATE;

pub fn verify(bundle: &Bundle, console: &impl Console) -> Result<(), Error> {
    let scratch = Scratch::folder_in(&std::env::temp_dir())?;
    let (packed, again) = (scratch.path(), &scratch.path().join("again"));
    let checksum = bundle.extract(packed)?;
    let refuse =
        |why: String| Error::wrong(format!("{} does not reproduce: {why}", bundle.path.display()));

    let mut stored = Stored::published(packed)?;
    let manifest = stored.inputs.manifest.clone();
    let reads_afresh = manifest.reader == READER;
    if reads_afresh {
        stored.replies.readings.stored = None;
    }
    let replay = stored.replay()?;
    let runner = &replay.runner;
    console.diagnostics(&runner.study.program.sources, &replay.warnings);
    // Counted first, so that a small bundle cannot ask for a huge run.
    let (held, results) = (count_lines(&packed.join(PREDICTIONS))?, runner.study.trial_count());
    if held != results {
        let held = count(held, "result");
        return Err(refuse(format!("it holds {held}, but its experiment has {results}")));
    }

    let staged =
        Staging { folder: again, keeps_journal: false, caveat: None }.run(runner, console)?;
    let differs = |name| first_difference(&packed.join(name), &again.join(name));
    let require = |name, difference: Option<String>| match difference {
        Some(difference) => Err(refuse(format!("in {name}, {difference}"))),
        None => Ok(()),
    };
    require(PREDICTIONS, differs(PREDICTIONS)?)?;
    let mut unchecked = String::new();
    if reads_afresh {
        require(Replies::FILE, differs(Replies::FILE)?)?;
    } else if manifest.format_version > 1 {
        unchecked += "Left unchecked: that the stored readings and grades follow from the replies. \
                      Another release's reader made them.\n";
    }
    match differs(AGGREGATE)? {
        Some(_) if manifest.statistics != STATISTICS => {
            let [packed, again] = [packed, again].map(|folder| folder.join(AGGREGATE));
            require(AGGREGATE, first_difference_in_values(&packed, &again)?)?;
            unchecked += "Left unchecked: the stored intervals. Another release's statistics made \
                          them, and those above are this release's.\n";
        }
        difference => require(AGGREGATE, difference)?,
    }
    let is_other = |name: &&str| {
        fs::read(packed.join(name)).is_ok_and(|held| fs::read(again.join(name)).ok() != Some(held))
    };
    if REPORTS.iter().any(is_other) {
        unchecked += "Left unchecked: its report, which is not the one that this release makes. \
                      After `cider unpack`, `cider report` makes it anew.\n";
    }
    console.print(&format!(
        "{}\nVerified: predictions and metrics are identical ({}; stored replies: {}).\n\
         {unchecked}Checksum: {checksum}\n",
        staged.text,
        count(results, "result"),
        runner.stored.keys().count(),
    ))
}

fn count_lines(path: &Path) -> Result<usize, Error> {
    Ok(BufReader::new(File::open(path).map_err(cannot("read", path))?).split(b'\n').count())
}

//! Joins the shards of one run, each once, by replaying the whole study on their replies.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::stored::{PREDICTIONS, Replay, Stored, UNDER_WAY};
use super::{Console, Ended};
use crate::diagnostic::{Error, ErrorMessage, cannot};
use crate::language::plan::Study;
use crate::record::{Directory, Manifest, Metadata, Occupied};
use crate::stats::Key;

/// More missing shards than this are counted, not listed.
const MAX_LISTED: usize = 30;

pub fn merge(shards: &[PathBuf], out: &Path, console: &impl Console) -> Result<Ended, Error> {
    let shards = order_shards(shards)?;
    let merged: Vec<_> = shards.iter().map(|shard| shard.to_string_lossy()).collect();
    let metadata = Metadata::now(json!({ "merged": merged }));
    let Replay { runner, inputs, .. } = Stored::of_shards(shards[0], &shards[1..])?.replay()?;
    let directory = Directory::claim(out, &inputs.manifest, Occupied::Refuse, &[])?;
    let checked = directory.stage(&runner, &inputs, &metadata, console).and_then(|staged| {
        check_merged(&runner.study, &shards, &out.join(UNDER_WAY)).map(|()| staged)
    });
    let staged = checked.inspect_err(|_| directory.remove_unfinished(&[]))?;
    directory.publish(&staged.files)?;
    Ok(Ended { runner, manifest: inputs.manifest, staged, directory: out.into() })
}

/// The directories in the order of their shards, or all that is wrong with them.
fn order_shards(directories: &[PathBuf]) -> Result<Vec<&Path>, Vec<ErrorMessage>> {
    let (mut problems, mut shards) = (Vec::new(), Vec::new());
    for directory in directories {
        let refuse = |why: &str| ErrorMessage::new(format!("{} {why}", directory.display()));
        match Manifest::read(directory).map(|it| (it.selection.shard, it.identity)) {
            Ok((Some(shard), identity)) if shard.index < shard.count => {
                shards.push((directory, shard.index, (identity, shard.count)));
            }
            Ok(_) => problems.push(refuse("is a whole run, not a shard")),
            Err(_) if !directory.join(PREDICTIONS).exists() => {
                problems.push(refuse("holds no finished run"))
            }
            Err(failure) => problems.extend(failure.errors),
        }
    }
    // The run that most of them belong to is taken as the one that was meant.
    let size = |run: &(String, usize)| shards.iter().filter(|(.., other)| other == run).count();
    let Some((first, _, meant)) = shards.iter().rev().max_by_key(|(.., run)| size(run)) else {
        return Err(problems);
    };
    let (count, mut ordered) = (meant.1, BTreeMap::<usize, &Path>::new());
    for (directory, index, run) in &shards {
        let (name, first) = (directory.display(), first.display());
        problems.extend(
            match ordered.get(index) {
                _ if run.0 != meant.0 => {
                    Some(format!("{name} is foreign: its experiment differs from that of {first}"))
                }
                _ if run.1 != count => Some(format!(
                    "{name} is foreign: it is one of {} shards, and {first} one of {count}",
                    run.1
                )),
                Some(earlier) => Some(format!(
                    "shard {index}/{count} is repeated, in {} and {name}",
                    earlier.display()
                )),
                None => ordered.insert(*index, directory).and(None),
            }
            .map(ErrorMessage::new),
        );
    }
    let missing = (0..count).filter(|index| !ordered.contains_key(index)).take(MAX_LISTED);
    let missing: Vec<_> = missing.map(|index| format!("{index}/{count}")).collect();
    if !missing.is_empty() {
        let more = Some(count - ordered.len() - missing.len()).filter(|more| *more > 0);
        let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
        let problem = ErrorMessage::new(format!("missing: shard {}{more}", missing.join(", ")));
        problems.push(
            problem.help("run each with `cider run FILE --shard I/N`, or `cider submit` again"),
        );
    }
    if problems.is_empty() { Ok(ordered.into_values().collect()) } else { Err(problems) }
}

/// Fails unless the predictions in `merged` are exactly those of the shards.
fn check_merged(study: &Study, shards: &[&Path], merged: &Path) -> Result<(), Error> {
    let lines = |directory: &Path| {
        let path = directory.join(PREDICTIONS);
        File::open(&path)
            .map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok))
            .map_err(cannot("read", &path))
    };
    let mut digests = vec![Key::new("shard"); shards.len()];
    for (trial, line) in study.trials().zip(lines(merged)?) {
        let digest = &mut digests[trial.task % shards.len()];
        *digest = digest.clone().bytes(&line);
    }
    for (shard, expected) in shards.iter().zip(digests) {
        if lines(shard)?.fold(Key::new("shard"), |key, line| key.bytes(&line)).digest()
            != expected.digest()
        {
            let problem =
                format!("the predictions in {} are not what its replies give", shard.display());
            return Err(Error::wrong(problem).help("run that shard again to restore them"));
        }
    }
    Ok(())
}

//! Reads and grades a stored run afresh, into a new directory, and lists what changed.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::stored::{PREDICTIONS, Stored, UNDER_WAY};
use super::{Console, Ended, Runner};
use crate::data::Readings;
use crate::diagnostic::{Error, cannot, count};
use crate::models::CallOptions;
use crate::models::store::Ledger;
use crate::record::{Directory, MANIFEST, Metadata, Occupied, Table, files};
use crate::report::document::shortened;

const CHANGES: &str = "regraded.csv";
const MAX_LISTED: usize = 40;
const SHOWN_CHARS: usize = 40;

pub fn regrade(
    from: &Path,
    out: &Path,
    call_options: &CallOptions,
    allow_missing: bool,
    console: &impl Console,
) -> Result<Ended, Error> {
    let metadata = Metadata::now(
        json!({ "regraded": from.to_string_lossy(), "offline": call_options.offline }),
    );
    let stored = Stored::published(from)?;
    refuse_to_write_into(from, out)?;
    refuse_to_write_into(from, &call_options.cache)?;
    if out.join(MANIFEST).exists() && !out.join(CHANGES).exists() {
        return Err(
            Error::wrong(format!("{} holds a run", out.display())).help("name a new `--out`")
        );
    }
    let study = stored.load()?.study;
    let Stored { mut inputs, mut replies, .. } = stored;
    inputs.manifest.renew();
    replies.readings = Readings::default();
    replies.is_of_release_1 = false;
    replies.allows_missing = allow_missing;
    replies.expect_gaps();

    let directory = Directory::claim(out, &inputs.manifest, Occupied::Refuse, &[])?;
    let broker = call_options.broker(&study, Ledger::open(out)?)?;
    let runner = Arc::new(Runner::new(study, broker, replies));
    let staged = directory.stage(&runner, &inputs, &metadata, console)?;
    let changes = Changes::between(from, &out.join(UNDER_WAY))?;
    files::write(&out.join(CHANGES), changes.table.csv())?;
    directory.publish(&staged.files)?;
    console.spending(&runner);
    console.print(&changes.text(&out.join(CHANGES)))?;
    Ok(Ended { runner, manifest: inputs.manifest, staged, directory: out.into() })
}

fn refuse_to_write_into(run: &Path, target: &Path) -> Result<(), Error> {
    let run = run.canonicalize().map_err(cannot("read", run))?;
    let absolute = std::path::absolute(target).map_err(cannot("write to", target))?;
    let nearest = absolute.ancestors().find_map(|folder| folder.canonicalize().ok());
    if nearest.is_some_and(|folder| folder.starts_with(&run)) {
        let message = format!("{} is within the run, which must stay as it is", target.display());
        return Err(Error::usage(message).help("give `--out` and `--cache` folders outside it"));
    }
    Ok(())
}

#[derive(Deserialize)]
struct Record {
    dataset: String,
    id: String,
    method: String,
    seed: i64,
    params: Map<String, Json>,
    status: Json,
    prediction: Json,
    correct: Json,
    transcript: Vec<Map<String, Json>>,
}

struct Changes {
    table: Table,
    results: usize,
    now_right: usize,
    now_wrong: usize,
}

impl Changes {
    fn between(before: &Path, after: &Path) -> Result<Self, Error> {
        let columns = ["method", "params", "dataset", "id", "seed", "what", "before", "after"];
        let table = Table { columns: columns.map(String::from).into(), ..Table::default() };
        let mut changes = Self { table, results: 0, now_right: 0, now_wrong: 0 };
        for (before, after) in records(before)?.zip(records(after)?) {
            changes.add(&before?, &after?);
        }
        Ok(changes)
    }

    fn add(&mut self, old: &Record, new: &Record) {
        let mut pairs = vec![
            ("status".to_owned(), &old.status, &new.status),
            ("correct".to_owned(), &old.correct, &new.correct),
            ("prediction".to_owned(), &old.prediction, &new.prediction),
        ];
        for (id, (old, new)) in old.transcript.iter().zip(&new.transcript).enumerate() {
            // Another reply is a consequence of a change, and what is read of it is no correction.
            let is_same_reply = old.get("text") == new.get("text");
            let fields =
                if is_same_reply { &["answer", "confidence", "reply"][..] } else { &["text"] };
            for field in fields {
                let [old, new] =
                    [old, new].map(|message| message.get(*field).unwrap_or(&Json::Null));
                pairs.push((format!("#{id} {field}"), old, new));
            }
        }
        pairs.retain(|(_, old, new)| old != new);
        self.results += usize::from(!pairs.is_empty());
        self.now_right += usize::from(old.correct == false && new.correct == true);
        self.now_wrong += usize::from(old.correct == true && new.correct == false);
        let params = new.params.iter().map(|(name, value)| format!("{name}={}", plain(value)));
        let params = params.collect::<Vec<_>>().join(", ");
        for (what, before, after) in pairs {
            let (method, dataset, id) = (new.method.clone(), new.dataset.clone(), new.id.clone());
            let row = [
                method,
                params.clone(),
                dataset,
                id,
                new.seed.to_string(),
                what,
                plain(before),
                plain(after),
            ];
            self.table.rows.push(row.map(Into::into).into());
        }
    }

    fn text(&self, file: &Path) -> String {
        if self.results == 0 {
            return "No reading or grade changed.\n\n".into();
        }
        let mut listed = self.table.clone();
        listed.rows.truncate(MAX_LISTED);
        format!(
            "{}\n{} changed: {} became right, and {} wrong. All {} are in {}.\n\n",
            listed.terminal(),
            count(self.results, "result"),
            self.now_right,
            self.now_wrong,
            count(self.table.rows.len(), "change"),
            file.display()
        )
    }
}

fn plain(value: &Json) -> String {
    match value {
        Json::Null => "none".into(),
        Json::String(text) => shortened(&text.replace('\n', " "), SHOWN_CHARS),
        other => shortened(&other.to_string(), SHOWN_CHARS),
    }
}

fn records(directory: &Path) -> Result<impl Iterator<Item = Result<Record, Error>>, Error> {
    let path = directory.join(PREDICTIONS);
    let lines = BufReader::new(File::open(&path).map_err(cannot("read", &path))?).lines();
    Ok(lines.zip(1..).map(move |(line, number)| {
        serde_json::from_str(&line.map_err(cannot("read", &path))?).map_err(|error| {
            format!("{}:{number}: this is not a record: {error}", path.display()).into()
        })
    }))
}

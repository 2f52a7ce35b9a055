//! `cider data fetch`: datasets from the Hugging Face Hub, as common rows.

use std::path::{Path, PathBuf};

use super::hub::Hub;
use super::{Mapping, json_lines, parse, rows_of, save};
use crate::cli::terminal;
use crate::data::{BENCHMARKS, Benchmark, LoadOptions, Picker};
use crate::diagnostic::{Error, count, one_of};
use crate::record::{Overwrite, write_output};

#[derive(clap::Args)]
pub struct DataFetchArguments {
    /// Benchmarks such as gsm8k, or any dataset as OWNER/NAME [default: all benchmarks]
    #[arg(value_name = "NAME", value_parser = name)]
    names: Vec<String>,
    /// The config of OWNER/NAME, if it has several
    #[arg(long, requires = "names")]
    config: Option<String>,
    /// The split of OWNER/NAME, if it has several
    #[arg(long, requires = "names")]
    split: Option<String>,
    #[command(flatten)]
    mapping: Mapping,
    /// Where to write each NAME.jsonl
    #[arg(long, value_name = "DIR", default_value = "data")]
    out: PathBuf,
    /// A mirror of the Hub [default: $HF_ENDPOINT, or the Hub itself]
    #[arg(long, value_name = "URL")]
    hub: Option<String>,
    /// Download even if NAME.jsonl exists
    #[arg(long)]
    force: bool,
}

fn name(text: &str) -> Result<String, String> {
    let is_plain = |part: &str| {
        part.starts_with(|letter: char| letter.is_ascii_alphanumeric())
            && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
    };
    let keys = BENCHMARKS.map(|benchmark| benchmark.key);
    match text.split_once('/') {
        Some((owner, name)) if is_plain(owner) && is_plain(name) => Ok(text.into()),
        None if keys.contains(&text) => Ok(text.into()),
        _ => Err(format!("it is neither a known benchmark nor OWNER/NAME; {}", one_of(text, keys))),
    }
}

pub fn run(arguments: DataFetchArguments) -> Result<(), Error> {
    let DataFetchArguments { names, config, split, .. } = &arguments;
    let is_named =
        |benchmark: &&Benchmark| names.is_empty() || names.iter().any(|name| name == benchmark.key);
    if (config.is_some() || split.is_some())
        && BENCHMARKS.iter().any(|benchmark| is_named(&benchmark))
    {
        let error = Error::usage("a benchmark's short name always means one config and split");
        return Err(error.help("for another, name the dataset as OWNER/NAME, as in `openai/gsm8k`"));
    }
    let hub = Hub::new(arguments.hub.clone())?;
    for benchmark in BENCHMARKS.iter().filter(is_named) {
        arguments.benchmark(&hub, benchmark)?;
    }
    for id in names.iter().filter(|name| name.contains('/')) {
        arguments.dataset(&hub, id)?;
    }
    Ok(())
}

impl DataFetchArguments {
    /// The file to write, unless it is already there.
    fn target(&self, stem: &str) -> Option<PathBuf> {
        let target = self.out.join(format!("{stem}.jsonl"));
        if target.exists() && !self.force {
            terminal::note(&format!("kept {}; `--force` downloads it again", target.display()));
            return None;
        }
        Some(target)
    }

    fn benchmark(&self, hub: &Hub, benchmark: &Benchmark) -> Result<(), Error> {
        let Benchmark { key, hub_id, revision, path, .. } = benchmark;
        let Some(target) = self.target(key) else { return Ok(()) };
        let address = format!("datasets/{hub_id}/resolve/{revision}/{path}");
        let help = format!(
            "try again, or get `{path}` of {hub_id} by hand and give it to `cider data import`"
        );
        let file = hub.download(&address, key).map_err(|error| error.help(help))?;
        let options = LoadOptions { format: Some((*key).into()), ..self.mapping.options()? };
        let mut picker = Picker::default();
        parse(&Path::new(hub_id).join(path), Box::new(file), &options, &mut picker)?;
        let rows = rows_of(picker)?;
        if rows.len() != benchmark.rows {
            let found = count(rows.len(), "row");
            let expected = benchmark.rows;
            terminal::warning(&format!(
                "{key} has {found}, not {expected}; it may have been revised"
            ));
        }
        save(&target, &rows, "data fetch", &Overwrite::new(self.force))
    }

    fn dataset(&self, hub: &Hub, id: &str) -> Result<(), Error> {
        let mut options = self.mapping.options()?;
        let mut picker = Picker::default();
        let part = hub.part(id, self.config.as_deref(), self.split.as_deref())?;
        let name = id.rsplit('/').next().unwrap_or(id);
        let words = [name, &part.config, &part.split].into_iter().filter(|word| *word != "default");
        let stem = words
            .collect::<Vec<_>>()
            .join("_")
            .replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "_");
        // The file's name lacks the owner, so a hidden file beside it says whose dataset it is.
        let source_file = self.out.join(format!(".{stem}.source"));
        let source = format!("{id} {} {}\n", part.config, part.split);
        let is_fetched = std::fs::read_to_string(&source_file).is_ok_and(|known| known == source);
        if is_fetched && self.target(&stem).is_none() {
            return Ok(());
        }
        let target = self.out.join(format!("{stem}.jsonl"));
        for path in &part.files {
            let file = Box::new(hub.download(path, id)?);
            options.earlier_rows +=
                parse(Path::new(&format!("{stem}.parquet")), file, &options, &mut picker)?;
        }
        let rows = rows_of(picker)?;
        let lines = json_lines(&rows);
        let holds_other_rows = std::fs::read(&target).is_ok_and(|held| held != lines.as_bytes());
        if holds_other_rows && !self.force {
            let message = format!("{} holds other rows than those of {id}", target.display());
            return Err(
                Error::wrong(message).help("name another `--out`, or replace it with `--force`")
            );
        }
        if hub.take_saw_partial_split() {
            terminal::warning(&format!(
                "the Hub has converted only the start of this split of {id}, so its last rows are missing"
            ));
        }
        let overwrite = Overwrite::new(self.force);
        save(&target, &rows, "data fetch", &overwrite)?;
        write_output(&source_file, source, "data fetch", &overwrite)
    }
}

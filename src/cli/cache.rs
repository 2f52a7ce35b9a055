//! `cider cache`: what the cache holds, and removing replies from it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use indicatif::HumanBytes;

use super::{Format, terminal};
use crate::diagnostic::{Error, one_of};
use crate::models::DEFAULT_CACHE;
use crate::models::store::{Cache, CachedModel, folders};
use crate::record::{NOT_RECORDED, Table};

#[derive(clap::Subcommand)]
pub enum CacheCommand {
    /// Show how many replies the cache holds of each model
    List {
        #[command(flatten)]
        place: CachePlace,
        /// The output format; `json` prints a list of objects instead of the table
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Remove replies, so that they are asked for again
    Clear {
        #[command(flatten)]
        place: CachePlace,
        /// Remove only this model's replies; use its name in `cider cache list` [default: all]
        #[arg(long, value_name = "NAME")]
        model: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct CachePlace {
    /// The directory in which model replies are cached
    #[arg(long, value_name = "DIR", default_value = DEFAULT_CACHE)]
    cache: PathBuf,
}

pub fn run(command: CacheCommand) -> Result<(), Error> {
    match command {
        CacheCommand::List { place, format } => list(&place.cache, format),
        CacheCommand::Clear { place, model } => clear(&place.cache, model.as_deref()),
    }
}

#[derive(serde::Serialize)]
struct ListedModel {
    /// The main cache or a shard's.
    cache: String,
    #[serde(flatten)]
    held: CachedModel,
}

fn listed_models(main: &Path) -> Result<Vec<ListedModel>, Error> {
    let mut listed = Vec::new();
    for folder in folders::all_caches(main) {
        let Some(cache) = Cache::open_to_read(&folder)? else { continue };
        let name = folder.display().to_string();
        listed.extend(
            cache.models()?.into_iter().map(|held| ListedModel { cache: name.clone(), held }),
        );
    }
    Ok(listed)
}

fn list(main: &Path, format: Format) -> Result<(), Error> {
    let listed = listed_models(main)?;
    if format == Format::Json {
        return terminal::print_json(&listed);
    }
    if listed.is_empty() {
        return terminal::print(&format!("{} holds no replies.\n", main.display()));
    }
    let mut table = Table::new("", "", ["model", "server", "replies", "size", "cache"]);
    for ListedModel { cache, held } in &listed {
        table.rows.push(vec![
            held.model.as_deref().unwrap_or(NOT_RECORDED).into(),
            held.server.as_deref().unwrap_or_default().into(),
            (held.replies as usize).into(),
            HumanBytes(held.bytes).to_string().as_str().into(),
            cache.as_str().into(),
        ]);
    }
    terminal::print(&table.for_terminal())
}

fn clear(main: &Path, model: Option<&str>) -> Result<(), Error> {
    let mut removed = 0;
    for folder in folders::all_caches(main) {
        // Opening a database to write would make a cache of it, whatever it was.
        if Cache::open_to_read(&folder)?.is_some() {
            removed += Cache::open(&folder)?.clear(model)?;
        }
    }
    if let (Some(model), 0) = (model, removed) {
        let names: BTreeSet<_> =
            listed_models(main)?.into_iter().filter_map(|listed| listed.held.model).collect();
        let message = format!("{} holds no reply of model `{model}`", main.display());
        if !names.is_empty() {
            return Err(Error::wrong(message).help(one_of(model, &names)));
        }
    }
    let replies = if removed == 1 { "1 reply".into() } else { format!("{removed} replies") };
    terminal::note("each run keeps its own replies, so name a new `--out` to ask for them again");
    terminal::print(&format!("Removed {replies} from {}.\n", main.display()))
}

//! `cider import`: prints the `.cider` equivalent of a CIDeR or CouncilAgent configuration.

use std::fs;
use std::path::{Path, PathBuf};

use super::terminal;
use crate::diagnostic::Error;
use crate::integrations::import::import;
use crate::record::files;

#[derive(clap::Args)]
pub struct ImportArguments {
    /// A YAML file. Its inline rows, if any, are written to the working directory
    config: PathBuf,
}

pub fn run(arguments: ImportArguments) -> Result<(), Error> {
    let ImportArguments { config } = arguments;
    let stem = config.file_stem().unwrap_or_default().to_string_lossy();
    let imported = import(&stem, &files::read(&config)?);
    let imported = imported.map_err(|problem| Error::in_file(&config, [problem]))?;
    if let Some((name, rows)) = &imported.inline_data {
        if fs::read(name).is_ok_and(|existing| existing != rows.as_bytes()) {
            return Err(Error::wrong(format!("{name} already holds other rows"))
                .help("move it away; the configuration's inline rows go there"));
        }
        files::write(Path::new(name), rows)?;
        terminal::note(&format!("wrote the inline rows to {name}; keep it beside the experiment"));
    }
    for warning in &imported.warnings {
        terminal::warning(warning);
    }
    terminal::print(&imported.source)
}

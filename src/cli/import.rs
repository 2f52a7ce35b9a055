//! `cider import`: prints the `.cider` equivalent of a CIDeR or CouncilAgent configuration.

use std::path::{Path, PathBuf};

use super::force::Force;
use super::terminal;
use crate::diagnostic::Error;
use crate::integrations::import::import;
use crate::record::{OutputFolder, Overwrite, files};

#[derive(clap::Args)]
pub struct ImportArguments {
    /// The YAML configuration. Its inline data rows, if any, are written to the working directory
    config: PathBuf,
    #[command(flatten)]
    force: Force,
}

pub fn run(arguments: ImportArguments) -> Result<(), Error> {
    let ImportArguments { config, force } = arguments;
    let stem = config.file_stem().unwrap_or_default().to_string_lossy();
    let imported = import(&stem, &files::read(&config)?);
    let imported = imported.map_err(|problem| Error::in_file(&config, [problem]))?;
    if let Some((name, rows)) = &imported.inline_data {
        let overwrite = Overwrite::from(force).reading([&config]);
        let mut outputs = OutputFolder::for_new_files(Path::new(""), &overwrite);
        outputs.add(name, rows)?;
        outputs.finish()?;
        terminal::note(&format!("wrote the inline rows to {name}; keep it beside the experiment"));
    }
    for warning in &imported.warnings {
        terminal::warning(warning);
    }
    terminal::print(&imported.source)
}

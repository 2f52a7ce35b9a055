//! `cider fmt`: lays files out in the one style.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{program, terminal};
use crate::diagnostic::{Error, ExitStatus, SourceFile, Sources, decode};
use crate::record::files;

#[derive(clap::Args)]
pub struct FmtArguments {
    /// The `.cider` files to rewrite; `-` formats stdin to stdout
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Change nothing, and fail if a file is not formatted
    #[arg(long)]
    check: bool,
}

pub fn run(arguments: FmtArguments) -> Result<(), Error> {
    let mut outcome = Ok(());
    for path in &arguments.files {
        if let Err(error) = format_file(path, arguments.check) {
            super::error::report(error);
            outcome = Err(ExitStatus::Wrong.into());
        }
    }
    outcome
}

fn format_file(path: &Path, check: bool) -> Result<(), Error> {
    let is_piped = path == Path::new("-");
    let before = if is_piped { read_stdin()? } else { files::read(path)? };
    let name = path.display().to_string();
    let text = decode(&before).map_err(|line| format!("{name}:{line}: this is not UTF-8 text"))?;
    let mut sources = Sources::default();
    let file = sources.add(SourceFile { name: name.clone(), text, is_standard: false });
    match crate::language::syntax::format(file, &sources.get(file).text) {
        Err(errors) => {
            // The excerpts must not show a key either.
            crate::language::compile::refuse_keys(&mut sources, &mut Vec::new());
            program::show(&sources, &errors);
            Err(ExitStatus::Wrong.into())
        }
        Ok(after) if is_piped && !check => terminal::print(&after),
        Ok(after) if after.as_bytes() == before => Ok(()),
        Ok(_) if check => Err(Error::wrong(format!("{name} is not formatted"))
            .help(format!("run `cider fmt {name}`"))),
        Ok(after) => files::write(path, after),
    }
}

fn read_stdin() -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map_err(|error| format!("cannot read stdin: {error}"))?;
    Ok(bytes)
}

//! Other tools' YAML configurations as `.cider` source. Never touches the disk, and never drops a
//! key in silence.

mod config;
mod council;
mod deliberation;
mod parameters;
mod source;

use crate::diagnostic::ErrorMessage;
use config::YamlConfig;

pub struct Imported {
    pub source: String,
    /// What was not carried over as it stood. The source opens with these too.
    pub warnings: Vec<String>,
    /// The name and text of a data file that the source loads, for rows that the YAML held.
    pub inline_data: Option<(String, String)>,
}

/// Converts a CIDeR or CouncilAgent configuration. `stem` is that of its file.
pub fn import(stem: &str, bytes: &[u8]) -> Result<Imported, ErrorMessage> {
    let config = YamlConfig::parse(bytes)?;
    let root = config.root();
    let mut source = if root.get("council").is_set() {
        council::convert(&root, stem)?
    } else if root.get("methods").is_set() {
        deliberation::convert(&root, stem)?
    } else {
        return Err(ErrorMessage::new("this is neither a CIDeR nor a CouncilAgent configuration")
            .help("CIDeR's have a list of `methods`, and CouncilAgent's a `council`"));
    };
    let warnings = config.warnings();
    let inline_data = source.inline_data.take();
    Ok(Imported { source: source.write(&warnings), warnings, inline_data })
}

//! `index.jsonl`: the outline of every result, so that a run can be listed without a replay.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Outline;
use crate::language::plan::Study;

pub const FILE: &str = "index.jsonl";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    index_version: u32,
    simulated: bool,
    /// The blocks that a run with `stop` took.
    stopped_after: Option<usize>,
}

pub fn header(study: &Study) -> Vec<u8> {
    line(&Header {
        index_version: VERSION,
        simulated: study.is_simulated(),
        stopped_after: study.stopped_after.get().copied(),
    })
}

pub(super) fn line(content: &impl Serialize) -> Vec<u8> {
    // Every key is text, and memory does not refuse a write.
    let mut line = serde_json::to_vec(content).unwrap_or_default();
    line.push(b'\n');
    line
}

/// Tells `study` where its run stopped. `None` if the file is damaged, of another version or of
/// another run; a replay then gives the same.
pub fn read(file: &str, study: &Study) -> Option<Vec<Outline>> {
    let (header, lines) = file.split_once('\n')?;
    let header: Header = serde_json::from_str(header).ok()?;
    if let Some(blocks) = header.stopped_after {
        study.stopped_after.get_or_init(|| blocks.min(study.blocks()));
    }
    let outlines = lines.par_lines().map(|line| serde_json::from_str(line).ok());
    let outlines: Vec<Outline> = outlines.collect::<Option<_>>()?;
    let is_whole = outlines.iter().map(|outline| outline.trial).eq(study.trials());
    (header.index_version == VERSION && is_whole).then_some(outlines)
}

//! One table for a paper, over any number of runs: methods down, and settings across. Its figures are
//! the stored ones, so they are those of each run's report.

mod entry;
mod layout;
mod paired;
mod render;

use std::collections::HashSet;

use super::sections::ReportInput;
use crate::diagnostic::{Console, Error};
use crate::record::StoredRun;
use layout::Layout;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum PaperFormat {
    #[default]
    Tex,
    Csv,
    Md,
}

pub struct NamedRun {
    /// What the table calls it.
    pub name: String,
    pub run: StoredRun,
}

pub struct TableRequest {
    /// By default, the first that the first run lists.
    pub metric: Option<String>,
    /// Swept params, `dataset` and `run`, the outermost group first.
    pub columns: Option<Vec<String>>,
    /// The row that the others are tested against.
    pub against: Option<String>,
    pub format: PaperFormat,
}

pub fn paper_table(
    runs: &[NamedRun],
    request: &TableRequest,
    console: &impl Console,
) -> Result<String, Error> {
    let mut notices = Vec::new();
    for NamedRun { name, run } in runs {
        let input = ReportInput::of(run, run.finished_figures()?);
        for warning in input.warnings() {
            console.warning(&format!("{name}: {warning}"));
        }
        notices.push(input.notices());
    }
    let mut layout = Layout::new(runs, request)?;
    if let Some(baseline) = &request.against {
        paired::test_against(&mut layout, baseline)?;
    }
    let mut notices = attributed(runs, &notices);
    notices.extend(layout.unlike_tasks_notice());
    notices.extend(layout.unlike_models_notices());
    Ok(match request.format {
        PaperFormat::Tex => render::grid(&layout, notices).latex(),
        PaperFormat::Md => render::grid(&layout, notices).markdown(),
        PaperFormat::Csv => {
            // A CSV file has no place for sentences.
            notices.iter().for_each(|notice| console.warning(notice));
            render::table(&layout).csv()
        }
    })
}

/// A notice that holds for only some runs names each of them.
fn attributed(runs: &[NamedRun], notices_by_run: &[Vec<String>]) -> Vec<String> {
    let mut known = HashSet::new();
    let mut attributed = Vec::new();
    for notice in notices_by_run.iter().flatten().filter(|notice| known.insert(*notice)) {
        let holders = runs.iter().zip(notices_by_run).filter(|(_, own)| own.contains(notice));
        let names: Vec<_> = holders.map(|(run, _)| run.name.as_str()).collect();
        attributed.push(if names.len() == runs.len() {
            notice.clone()
        } else {
            format!("In {}: {notice}", names.join(", "))
        });
    }
    attributed
}

//! `cider plan`: what a run can cost at most, without calling a model.

use std::mem::take;

use super::console::Terminal;
use super::study::StudyArguments;
use super::{Format, error, terminal};
use crate::diagnostic::{Console, Error};
use crate::run::plan::{Focus, PlanSummary, gap_listing, with_stored_fits};

#[derive(clap::Args)]
pub struct PlanArguments {
    #[command(flatten)]
    options: StudyArguments,
    /// The output format; `json` has the same figures, with the total as `max_calls`
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Show each method's prompts for one task, with simulated replies
    #[arg(long, conflicts_with = "format")]
    prompts: bool,
    /// Draw who can see whom, as a Mermaid chart
    #[arg(long, conflicts_with_all = ["format", "prompts"])]
    graph: bool,
    /// List each task's irreducible communication gap, as CSV
    #[arg(long, conflicts_with_all = ["format", "graph", "prompts"])]
    icg: bool,
}

pub fn run(arguments: PlanArguments) -> Result<(), Error> {
    let PlanArguments { mut options, format, prompts, graph, icg } = arguments;
    let console = Terminal::new()?;
    let mut focus = Focus::default();
    if prompts || graph {
        focus = Focus { task: take(&mut options.tasks).pop(), methods: take(&mut options.methods) };
    }
    let prepared = options.request().prepare(&console);
    if let (Err(cause), Format::Json) = (&prepared, format) {
        terminal::print_json(&error::json(cause))?;
    }
    let prepared = prepared?;
    match format {
        _ if icg => console.print(&gap_listing(&prepared.study)),
        _ if prompts => {
            console.print(&focus.prompts(&with_stored_fits(prepared, &options.call_options())?)?)
        }
        _ if graph => {
            console.print(&focus.graph(&with_stored_fits(prepared, &options.call_options())?)?)
        }
        Format::Text => console.print(&PlanSummary::new(prepared, &options.call_options())?.text()),
        Format::Json => {
            terminal::print_json(&PlanSummary::new(prepared, &options.call_options())?.json())
        }
    }
}

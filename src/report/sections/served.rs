//! What really answered, as the servers' responses name it.

use super::ReportInput;
use crate::diagnostic::count;
use crate::record::{Block, Section, Served, Table};

/// A sentence for each model whose responses do not all name the same.
pub fn changes(input: &ReportInput) -> Vec<String> {
    let mut sentences = Vec::new();
    for (model, tally) in
        input.figures.tally.models.iter().filter(|(_, tally)| tally.served.len() > 1)
    {
        let share = |(served, messages): &(Served, usize)| {
            format!("{served} ({})", count(*messages, "message"))
        };
        let shares: Vec<_> = tally.served.iter().map(share).collect();
        sentences.push(format!(
            "The version or host that served the model {model} changed during the run: {}.",
            shares.join(", ")
        ));
    }
    sentences
}

pub fn section(input: &ReportInput) -> Section {
    let columns = ["model", "served", "host", "messages"];
    let mut table = Table::new(
        "served",
        "These are the model and the host that the servers' responses name.",
        columns,
    );
    for (model, tally) in &input.figures.tally.models {
        for (served, messages) in &tally.served {
            table.rows.push(vec![
                model.as_str().into(),
                served.model.as_deref().into(),
                served.host.as_deref().into(),
                (*messages).into(),
            ]);
        }
    }
    let blocks = if table.rows.is_empty() { Vec::new() } else { vec![Block::Table(table)] };
    Section::new("Models that answered", "", blocks)
}

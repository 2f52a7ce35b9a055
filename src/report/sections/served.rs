//! What really answered, as the servers' responses name it.

use std::collections::BTreeMap;

use super::section as titled;
use crate::diagnostic::count;
use crate::record::{Block, Section, Served, Table};
use crate::run::Outcome;

/// How many messages each one served, by the model that was asked for.
#[derive(Default)]
pub struct Servers(BTreeMap<String, BTreeMap<Served, usize>>);

impl Servers {
    pub fn of(outcome: &Outcome) -> Self {
        let mut servers = Self::default();
        for message in outcome.messages() {
            if let Some(provenance) =
                message.content.get().and_then(|content| content.provenance.as_ref())
            {
                servers.add(&message.agent.model.name, provenance.served.clone(), 1);
            }
        }
        servers
    }

    pub fn merge(&mut self, other: Self) {
        for (model, servers) in other.0 {
            servers.into_iter().for_each(|(served, messages)| self.add(&model, served, messages));
        }
    }

    /// A response that names nothing, such as a filter's refusal, tells of no change.
    fn add(&mut self, model: &str, served: Served, messages: usize) {
        if served != Served::default() {
            *self.0.entry(model.into()).or_default().entry(served).or_default() += messages;
        }
    }

    pub fn changes(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter(|(_, servers)| servers.len() > 1).map(|(model, servers)| {
            let shares = servers
                .iter()
                .map(|(served, messages)| format!("{served} ({})", count(*messages, "message")));
            format!(
                "What served the model {model} changed during the run: {}.",
                shares.collect::<Vec<_>>().join(", ")
            )
        })
    }

    pub fn section(&self) -> Section {
        let rows = self.0.iter().flat_map(|(model, servers)| {
            servers.iter().map(move |(Served { model: served, host }, messages)| {
                vec![
                    model.clone().into(),
                    served.clone().into(),
                    host.clone().into(),
                    (*messages).into(),
                ]
            })
        });
        let table = Table {
            name: "served".into(),
            caption: "The model and host that the responses name.".into(),
            columns: ["model", "served", "host", "messages"].map(String::from).into(),
            rows: rows.collect(),
            ..Table::default()
        };
        titled(
            "What answered",
            "",
            Vec::from_iter((!self.0.is_empty()).then_some(Block::Table(table))),
        )
    }
}

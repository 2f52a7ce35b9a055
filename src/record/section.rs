//! A part of a report, as plain data. Every string in it is plain text.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Plot, Table};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Section {
    pub title: String,
    pub blocks: Vec<Block>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    Paragraph(String),
    List(Vec<String>),
    Table(Table),
    Plot(Plot),
    Browser(Browser),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Browser {
    /// A JSON list of `Transcript` in `html/types.d.ts`.
    pub transcripts: Arc<String>,
    /// What the other formats show instead.
    pub excerpt: Table,
}

impl Section {
    /// One without blocks stays empty, and is left out of the report.
    pub fn new(title: &str, introduction: &str, mut blocks: Vec<Block>) -> Self {
        if !blocks.is_empty() && !introduction.is_empty() {
            blocks.insert(0, Block::Paragraph(introduction.into()));
        }
        Self { title: title.into(), blocks }
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Table(table) => Some(table),
            _ => None,
        })
    }
}

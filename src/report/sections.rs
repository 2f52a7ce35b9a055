//! Says what a run found, as a document. Never touches the disk or the clock, so the same results
//! always give the same report.

mod aggregate;
mod bill;
mod breakdown;
mod charts;
mod details;
mod failures;
pub mod index;
mod leaderboard;
mod limitations;
mod listed;
mod mistakes;
mod models;
mod outline;
mod overview;
mod results;
mod sample;
mod served;
mod significance;
mod summary;
mod transcript;
mod trouble;

pub use listed::{Listed, address, find};
pub use outline::{Event, Outline};
pub use results::{Digest, Tallies};
pub use sample::Candidates;
pub use summary::Findings;
pub use transcript::Transcript;

use super::document::{Document, RenderError};
use crate::record::{Block, Section, Table};
use results::Results;

pub const AGGREGATE: &str = "aggregate_metrics.csv";

pub struct Report {
    /// By relative path.
    pub files: Vec<(String, Vec<u8>)>,
    /// What a terminal shows.
    pub text: String,
    /// Signs that the models are set up wrongly.
    pub warnings: Vec<String>,
}

impl Results<'_> {
    pub fn report(&self) -> Result<Report, RenderError> {
        let (study, notices) = (self.study, limitations::notices(self));
        let (mut headlines, claims) = (leaderboard::tables(self), significance::claims(self));
        let models = self.details.samplings.sentences(study);
        let summary = overview::summary(self, &models);
        let mut sections = vec![
            leaderboard::section(self, &headlines),
            significance::claims_section(self, &claims),
            significance::pairs_section(self),
            leaderboard::by_dataset(self),
        ];
        sections.extend(breakdown::sections(self));
        sections.extend([
            charts::sweeps(self),
            charts::cost_and_rounds(self),
            charts::reliability(self),
            charts::exposure(self),
        ]);
        headlines.extend(claims.map(|[brief, _]| brief));
        let mut files = vec![(AGGREGATE.into(), aggregate::table(self).csv().into())];
        let mut warnings = limitations::warnings(self);
        for findings in self.observations.findings(study, &self.cells) {
            sections.extend(findings.sections);
            headlines.extend(findings.headlines);
            files.extend(findings.files);
            warnings.extend(findings.warnings);
        }
        let trouble = trouble::table(self);
        headlines.extend((!trouble.files_only).then(|| trouble.clone()));
        sections.extend([
            section("Trouble", "", vec![Block::Table(trouble)]),
            mistakes::taxonomy(self),
            sample::transcripts(self),
            limitations::methods(self),
            section(
                "Models",
                "",
                Vec::from_iter((!models.is_empty()).then_some(Block::List(models))),
            ),
            self.details.servers.section(),
            limitations::section(self),
        ]);
        sections.retain(|section| !section.blocks.is_empty());
        let blocks = sections.iter_mut().flat_map(|section| &mut section.blocks);
        let tables =
            blocks.filter_map(|it| if let Block::Table(table) = it { Some(table) } else { None });
        tables.chain(&mut headlines).for_each(|table| failures::mark(self, table));
        let left_out = limitations::left_out(self).into_iter().collect();
        let remarks = [trouble::remedies(self), left_out, notices.clone()].concat();
        let text = terminal(&remarks, &headlines);
        let (title, subtitle) = (study.name.to_string(), limitations::subtitle(self));
        let (is_simulated, methods) = (study.is_simulated(), overview::methods(study));
        let document =
            Document { title, subtitle, notices, summary, methods, sections, is_simulated };
        files.extend(document.files()?);
        Ok(Report { files, text, warnings })
    }
}

fn terminal(notices: &[String], tables: &[Table]) -> String {
    let tables = tables.iter().map(|table| format!("{}\n{}\n", table.caption, table.terminal()));
    let notices: String = notices.iter().map(|notice| format!("{notice}\n")).collect();
    tables.chain((!notices.is_empty()).then_some(notices)).collect::<Vec<_>>().join("\n")
}

/// A section that is left out unless it has `blocks`.
fn section(title: &str, introduction: &str, blocks: Vec<Block>) -> Section {
    let opens = !blocks.is_empty() && !introduction.is_empty();
    let opening = opens.then(|| Block::Paragraph(introduction.into()));
    Section { title: title.into(), blocks: opening.into_iter().chain(blocks).collect() }
}

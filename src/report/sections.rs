//! Says what a run found, as a document. It never touches the disk or the clock, so the same figures
//! and records always give the same report.

mod aggregate;
mod arguments;
mod best_settings;
mod charts;
mod cost;
mod failures;
mod fits;
mod idle_exposures;
mod leaderboard;
mod limitations;
mod missing_values;
mod mistakes;
mod models;
mod overview;
mod ranking;
mod rewrites;
mod sample;
mod served;
mod significance;
mod summary;
mod terminal;
mod trouble;
mod verdicts;
mod warnings;

pub use aggregate::FigureColumn;
pub use fits::{fits_for_scripts, fits_for_terminal, warnings_of_fits};
pub use sample::{SampleCandidates, SampledTranscript, TranscriptSample};
pub use significance::CLAIM_TABLES;

use super::document::Document;
use crate::diagnostic::Error;
use crate::record::{
    Block, CellFigures, CellSetup, Figures, Manifest, Section, Setup, StatedClaim, StoredRun,
};

/// All that a report is made from.
pub struct ReportInput<'a> {
    pub setup: &'a Setup,
    pub figures: &'a Figures,
    /// The claims as they stood before any result was seen, if the run remembers them.
    pub first_claims: Option<&'a [StatedClaim]>,
    /// What the report must say first.
    pub caveats: Vec<String>,
    pub is_partial: bool,
}

pub struct Report {
    /// By relative path.
    pub files: Vec<(String, Vec<u8>)>,
    /// What a terminal shows.
    pub text: String,
    /// Those that the results give rise to. The set-up has those of the source and the data.
    pub warnings: Vec<String>,
}

impl<'a> ReportInput<'a> {
    pub fn of(run: &'a StoredRun, figures: &'a Figures) -> Self {
        Self {
            setup: &run.setup,
            figures,
            first_claims: run.manifest.claims.as_deref(),
            caveats: run.caveats(),
            is_partial: run.figures.is_none(),
        }
    }

    /// Of a run that this process has just made.
    pub fn of_finished(setup: &'a Setup, figures: &'a Figures, manifest: &'a Manifest) -> Self {
        Self {
            setup,
            figures,
            first_claims: manifest.claims.as_deref(),
            caveats: Vec::new(),
            is_partial: false,
        }
    }

    fn cells(&self) -> impl Iterator<Item = (&'a CellSetup, &'a CellFigures)> + Clone + use<'a> {
        self.setup.cells.iter().map(|cell| &**cell).zip(&self.figures.cells)
    }

    pub fn report(&self, sample: &TranscriptSample) -> Result<Report, Error> {
        let notices = limitations::notices(self);
        let leaderboards = leaderboard::tables(self);
        let claims = significance::claims(self);

        let warnings = warnings::of_results(self);
        let all_warnings = self.setup.warnings.iter().chain(&warnings);

        let mut sections = vec![
            list_section(
                "Warnings",
                all_warnings.map(|warning| warning.replace('`', "")).collect(),
            ),
            leaderboard::section(self, &leaderboards),
            significance::claims_section(self, claims.as_ref()),
            significance::pairs_section(self),
            fits::section(self.setup),
            leaderboard::by_dataset(self),
        ];
        sections.extend(self.figures.breakdowns.clone());
        sections.extend([
            charts::sweeps(self),
            charts::cost_and_rounds(self),
            charts::reliability(self),
            charts::exposure(self),
        ]);
        let mut headlines = Vec::new();
        if let Some(rewrites) = rewrites::table(self) {
            sections.push(Section::new("Rewrites", "", vec![Block::Table(rewrites.clone())]));
            headlines.push(rewrites);
        }
        let mut files = Vec::new();
        for findings in self.figures.findings.iter().cloned() {
            sections.extend(findings.sections);
            headlines.extend(findings.headlines);
            files.extend(findings.files.into_iter().map(|(name, text)| (name, text.into_bytes())));
        }
        sections.extend([
            Section::new("Problems with replies", "", vec![Block::Table(trouble::table(self))]),
            mistakes::taxonomy(self),
            sample.section(self.setup),
            limitations::methods(self),
            arguments::section(self.setup),
            list_section("Models", models::sentences(self)),
            served::section(self),
            limitations::section(self),
        ]);
        sections.retain(|section| !section.blocks.is_empty());

        for block in sections.iter_mut().flat_map(|section| &mut section.blocks) {
            if let Block::Table(table) = block {
                failures::add_column(self, table);
            }
        }
        let text = terminal::text(self, claims.map(|claims| claims.brief), headlines, &notices);

        let document = Document {
            title: self.setup.name.clone(),
            subtitle: limitations::subtitle(self),
            notices,
            summary: self.overview(),
            cells: self.setup.cells.iter().map(|cell| cell.label()).collect(),
            methods: overview::methods(self.setup),
            sections,
            is_simulated: self.setup.is_simulated(),
            sequential_tables: self
                .setup
                .may_stop_early()
                .then(|| CLAIM_TABLES.map(String::from).into()),
        };
        files.extend(document.files().map_err(|error| error.to_string())?);
        Ok(Report { files, text, warnings })
    }

    /// What no reader of its figures may miss.
    pub fn notices(&self) -> Vec<String> {
        limitations::notices(self)
    }

    /// Those of the source and the data, and those that the results give rise to.
    pub fn warnings(&self) -> Vec<String> {
        [self.setup.warnings.clone(), warnings::of_results(self)].concat()
    }

    /// A warning for each row under an exposure that changed nothing.
    pub fn idle_exposure_warnings(&self) -> Vec<String> {
        idle_exposures::warnings(self)
    }

    /// The content of `aggregate_metrics.csv`.
    pub fn aggregate_csv(&self) -> String {
        aggregate::table(self).csv()
    }
}

/// Empty if there are no items.
fn list_section(title: &str, items: Vec<String>) -> Section {
    let blocks = if items.is_empty() { Vec::new() } else { vec![Block::List(items)] };
    Section::new(title, "", blocks)
}

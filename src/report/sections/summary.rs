//! What a run found, for scripts and trackers.

use serde_json::{Map, Value as Json, json};

use super::{ReportInput, aggregate, limitations, significance};
use crate::data::plain_text;
use crate::record::Estimate;
use crate::report::document::{DESCRIPTIVE, SIMULATED};

impl ReportInput<'_> {
    /// The rows of `aggregate_metrics.csv` and `tables/claims.csv`, and what a reader of them must know.
    pub fn for_scripts(&self) -> Map<String, Json> {
        let mut metrics = aggregate::table(self).records();
        // A table has no booleans, and the text "false" is true in most languages.
        for (title, mark) in metrics.iter_mut().flatten() {
            if [SIMULATED, DESCRIPTIVE].contains(&title.as_str()) && mark.is_string() {
                *mark = (*mark == "true").into();
            }
        }
        let claims =
            significance::claims(self).map(|tables| tables.full.records()).unwrap_or_default();
        Map::from_iter([
            ("metrics".into(), json!(metrics)),
            ("claims".into(), json!(claims)),
            ("notices".into(), json!(limitations::notices(self))),
        ])
    }

    /// Each listed metric over all seeds, its bounds and the failures, by a path of swept values,
    /// method and name.
    pub fn figures_by_path(&self) -> Vec<(String, f64)> {
        let columns = self.figure_columns();
        let mut all = Vec::new();
        for (cell, figures) in self.cells() {
            let folder = |(name, value)| format!("{name}={}/", plain_text(value));
            let swept: String = cell.params.iter().map(folder).collect();
            for row in figures.overall() {
                let method = format!("{swept}{}", cell.arms[row.arm].name);
                all.push((format!("{method}/failed"), row.failed as f64));
                for column in &columns {
                    let Estimate { value, low, high } = column.figure(cell, row);
                    for (suffix, number) in [("", Some(value)), ("_low", low), ("_high", high)] {
                        if let Some(number) = number.filter(|number| number.is_finite()) {
                            all.push((format!("{method}/{}{suffix}", column.title), number));
                        }
                    }
                }
            }
        }
        all
    }
}

//! Resolves a study again once its fits have values, so that it is then like any other.

use std::collections::HashMap;

use super::fits::KnownFits;
use super::{StudyPurpose, resolve_from};
use crate::diagnostic::{Code, Diagnostic, Loader};
use crate::language::plan::Study;
use crate::language::value::{ItemId, Value};
use crate::record::{FitSetup, Selection};

/// What a study was resolved from.
#[derive(Clone)]
pub struct StudyOrigin {
    pub experiment: ItemId,
    pub(super) purpose: StudyPurpose,
    pub(super) selection: Selection,
    pub(super) fits: KnownFits,
}

impl Study {
    /// `values` go by the numbers of its fits, and `fits` say how they came about.
    pub fn with_fitted(
        &self,
        values: HashMap<usize, Value>,
        fits: Vec<FitSetup>,
        loader: &dyn Loader,
    ) -> Result<Study, Vec<Diagnostic>> {
        let mut origin = self.origin.clone();
        origin.fits.values = values;
        let mut diagnostics = Vec::new();
        let datasets = self.datasets.clone();
        let Some(mut fitted) =
            resolve_from(&self.program, origin, datasets, loader, &mut diagnostics)
        else {
            return Err(diagnostics);
        };
        // The budget was held against the worst case before anything was spent.
        diagnostics.retain(|warning| warning.code != Code::OverBudget);
        fitted.keep_warnings(&diagnostics);
        fitted.setup.warnings.extend(self.setup.warnings.clone());
        fitted.setup.warnings.sort();
        fitted.setup.warnings.dedup();

        // It stays the same experiment, whatever was fitted.
        fitted.setup.settings.clone_from(&self.setup.settings);
        fitted.setup.claims.clone_from(&self.setup.claims);
        fitted.fingerprints.clone_from(&self.fingerprints);
        fitted.private_files.clone_from(&self.private_files);
        fitted.budget = self.budget;
        fitted.setup.fits = fits;
        if self.origin.purpose == StudyPurpose::Questions {
            // Their models will not be asked again, so they need no keys.
            fitted.fits.clear();
        }
        Ok(fitted)
    }
}

//! From a file and the options of a command to a study.

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Error, ExitStatus, Loader, tidy};
use crate::language::plan::Study;
use crate::language::{check, plan};
use crate::record::{Override, Selection};

#[derive(Clone, Default)]
pub struct ExperimentSource {
    pub file: String,
    /// The only one, or `main`, unless given.
    pub experiment: Option<String>,
    pub overrides: Vec<Override>,
}

pub struct LoadedStudy {
    pub study: Study,
    pub warnings: Vec<Diagnostic>,
}

impl ExperimentSource {
    /// As they would be typed.
    pub fn words(&self) -> Vec<String> {
        let set = self.overrides.iter().map(|(name, value)| format!("--set={name}={value}"));
        let experiment = self.experiment.iter().map(|name| format!("--experiment={name}"));
        [self.file.clone()].into_iter().chain(experiment).chain(set).collect()
    }

    pub fn study(&self, selection: Selection, loader: &dyn Loader) -> Result<LoadedStudy, Error> {
        self.load(Some(selection), loader)
    }

    /// The experiment's methods, for questions that come from elsewhere.
    pub fn methods(&self, loader: &dyn Loader) -> Result<Study, Error> {
        Ok(self.load(None, loader)?.study)
    }

    fn load(&self, data: Option<Selection>, loader: &dyn Loader) -> Result<LoadedStudy, Error> {
        let (program, mut diagnostics) = check::load(&self.file, &self.overrides, loader);
        let program = Arc::new(program);
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Err(Error::in_program(&program, diagnostics));
        }
        let status =
            if program.experiments().count() > 0 { ExitStatus::Usage } else { ExitStatus::Wrong };
        let experiment = plan::choose(&program, self.experiment.as_deref())
            .map_err(|problem| Error::of(status, problem))?;
        let study = match data {
            Some(part) => plan::resolve(&program, experiment, part, loader, &mut diagnostics),
            None => plan::resolve_for_questions(&program, experiment, loader, &mut diagnostics),
        };
        tidy(&mut diagnostics);
        match study {
            Some(study) => Ok(LoadedStudy { study, warnings: diagnostics }),
            None => Err(Error::in_program(&program, diagnostics)),
        }
    }
}

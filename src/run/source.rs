//! From a file and the options of a command to a study.

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Failure, Loader, Status, tidy};
use crate::language::check;
use crate::language::plan::{self, Study};
use crate::record::{Override, Selection};

#[derive(Clone, Default)]
pub struct Source {
    pub file: String,
    /// The only one, or `main`, unless given.
    pub experiment: Option<String>,
    pub overrides: Vec<Override>,
}

pub struct Loaded {
    pub study: Study,
    pub warnings: Vec<Diagnostic>,
}

impl Source {
    /// As they would be typed.
    pub fn words(&self) -> Vec<String> {
        let set = self.overrides.iter().map(|(name, value)| format!("--set={name}={value}"));
        let experiment = self.experiment.iter().map(|name| format!("--experiment={name}"));
        [self.file.clone()].into_iter().chain(experiment).chain(set).collect()
    }

    pub fn study(&self, selection: Selection, loader: &dyn Loader) -> Result<Loaded, Failure> {
        self.load(Some(selection), loader)
    }

    /// The experiment's methods, for questions that come from elsewhere.
    pub fn methods(&self, loader: &dyn Loader) -> Result<Study, Failure> {
        Ok(self.load(None, loader)?.study)
    }

    fn load(&self, data: Option<Selection>, loader: &dyn Loader) -> Result<Loaded, Failure> {
        let (program, mut diagnostics) = check::load(&self.file, &self.overrides, loader);
        let program = Arc::new(program);
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Err(Failure::in_program(&program, diagnostics));
        }
        let status = if program.experiments().count() > 0 { Status::Usage } else { Status::Wrong };
        let experiment = plan::choose(&program, self.experiment.as_deref())
            .map_err(|problem| Failure::of(status, problem))?;
        let study = match data {
            Some(part) => plan::resolve(&program, experiment, part, loader, &mut diagnostics),
            None => plan::resolve_for_questions(&program, experiment, loader, &mut diagnostics),
        };
        tidy(&mut diagnostics);
        match study {
            Some(study) => Ok(Loaded { study, warnings: diagnostics }),
            None => Err(Failure::in_program(&program, diagnostics)),
        }
    }
}

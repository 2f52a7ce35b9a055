//! From a file and the options of a command to a study.

use std::path::Path;
use std::sync::Arc;

use super::fit::with_cached_fits;
use super::private_files;
use crate::diagnostic::{Diagnostic, Error, ExitStatus, Loader, sort_and_dedup};
use crate::language::plan::{Study, StudyPurpose};
use crate::language::{check, plan};
use crate::measure::analysis::all_builtins;
use crate::record::{FORMAT_VERSION, Inputs, Manifest, Override, RELEASE, Selection};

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
    pub fn of_run(manifest: &Manifest) -> Self {
        Self {
            file: manifest.entry.clone(),
            experiment: Some(manifest.experiment.clone()),
            overrides: manifest.overrides.clone(),
        }
    }

    /// As they would be typed.
    pub fn words(&self) -> Vec<String> {
        let mut words = vec![self.file.clone()];
        words.extend(self.experiment.iter().map(|name| format!("--experiment={name}")));
        words.extend(self.overrides.iter().map(|(name, value)| format!("--set={name}={value}")));
        words
    }

    pub fn study(&self, selection: Selection, loader: &dyn Loader) -> Result<LoadedStudy, Error> {
        self.load(StudyPurpose::Run, selection, loader)
    }

    /// The experiment's methods, for questions that come from elsewhere.
    /// Its fits are taken from `cache`.
    pub fn methods(&self, loader: &dyn Loader, cache: &Path) -> Result<Study, Error> {
        let study = self.load(StudyPurpose::Questions, Selection::default(), loader)?.study;
        with_cached_fits(study, cache, loader)
    }

    fn load(
        &self,
        purpose: StudyPurpose,
        selection: Selection,
        loader: &dyn Loader,
    ) -> Result<LoadedStudy, Error> {
        let (program, mut diagnostics) =
            check::load(&self.file, &self.overrides, loader, all_builtins());
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Err(Error::in_program(&program.sources, diagnostics));
        }
        let program = Arc::new(program);
        let status =
            if program.experiments().count() > 0 { ExitStatus::Usage } else { ExitStatus::Wrong };
        let experiment = plan::choose(&program, self.experiment.as_deref())
            .map_err(|message| Error::of(status, message))?;
        let study =
            plan::resolve(&program, experiment, purpose, selection, loader, &mut diagnostics);
        sort_and_dedup(&mut diagnostics);
        match study {
            Some(mut study) => {
                study.keep_warnings(&diagnostics);
                study.private_files = private_files(&self.file, study.files_for_prompts());
                Ok(LoadedStudy { study, warnings: diagnostics })
            }
            None => Err(Error::in_program(&program.sources, diagnostics)),
        }
    }

    /// What a run of `study` keeps of its inputs. `files` are those that were read for it.
    pub fn inputs(
        &self,
        study: &Study,
        selection: Selection,
        files: impl IntoIterator<Item = (String, Arc<[u8]>)>,
    ) -> Inputs {
        let mut inputs = Inputs::new(Manifest {
            format_version: FORMAT_VERSION,
            release: RELEASE.into(),
            experiment: study.setup.name.clone(),
            identity: study.identity(),
            entry: self.file.clone(),
            overrides: self.overrides.clone(),
            selection,
            programs: study.fingerprints.files.clone(),
            imports: study.fingerprints.imports.clone(),
            private_files: study.private_files.clone(),
            ..Manifest::default()
        });
        for (path, bytes) in files {
            inputs.add_file(path, bytes);
        }
        for module in study.program.sources.iter().filter(|module| module.is_standard) {
            inputs.add_standard_module(module.name.clone(), &module.text);
        }
        inputs
    }
}

//! Loads the study that a command names, and finds the earlier runs that it goes on from.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::ExperimentSource;
use super::concealment::ConcealedTexts;
use super::earlier::EarlierRun;
use super::project::Project;
use super::source::LoadedStudy;
use crate::diagnostic::{Console, Error};
use crate::language::plan::Study;
use crate::record::credentials::{TextKind, line_of_first_key};
use crate::record::{
    FORMAT_VERSION, Inputs, OpenRun, Selection, Setup, Shard, StatedClaim, StoredReplies,
};

/// What is to be run, and where.
pub struct RunRequest {
    pub source: ExperimentSource,
    pub selection: Selection,
    /// `runs/<experiment>` unless given.
    pub out: Option<PathBuf>,
    pub open_run: OpenRun,
}

pub struct PreparedRun {
    pub study: Study,
    pub inputs: Inputs,
    pub directory: PathBuf,
    /// What the directory holds.
    pub occupant: Option<EarlierRun>,
    /// The run of the unpacked bundle that the file belongs to.
    original: Option<EarlierRun>,
}

impl RunRequest {
    pub fn prepare(&self, console: &impl Console) -> Result<PreparedRun, Error> {
        let original_directory = Project::original_of(&self.source.file);
        let project = Project::new(original_directory.as_deref().map(Inputs::read).transpose()?);
        let LoadedStudy { study, warnings } =
            self.source.study(self.selection.clone(), &project)?;
        let claims = self.all_claims(&study, &project)?;
        let mut inputs = self.shareable_inputs(&study, project);
        inputs.manifest.claims = Some(claims);

        let directory = self.out.clone().unwrap_or_else(|| usual_directory(&study.setup));
        let occupant = EarlierRun::find(&directory, self.open_run)?;
        let original = match &original_directory {
            Some(directory) => EarlierRun::find(directory, self.open_run)?,
            None => None,
        };
        for earlier in original.iter().chain(&occupant) {
            if let Some(claims) = earlier.claims_before_results(&study.setup, &inputs.manifest) {
                inputs.manifest.claims = Some(claims);
            }
        }
        console.diagnostics(&study.program.sources, &warnings);
        Ok(PreparedRun { study, inputs, directory, occupant, original })
    }

    /// What the run keeps: no header's value, and no file of a program that holds a key.
    fn shareable_inputs(&self, study: &Study, project: Project) -> Inputs {
        let ConcealedTexts { source, files: concealed, .. } =
            ConcealedTexts::of(study, &self.source, &self.selection, &project);
        let mut files = project.files(study);
        files.extend(concealed.into_iter().map(|(path, text)| (path, text.as_bytes().into())));
        let mut withheld = BTreeMap::new();
        for path in study.files_read().difference(&study.files_for_prompts()) {
            let content = files.get(*path);
            if let Some(line) =
                content.and_then(|bytes| line_of_first_key(bytes, TextKind::Program))
            {
                files.remove(*path);
                withheld.insert((*path).to_owned(), line);
            }
        }
        let mut inputs = source.inputs(study, self.selection.clone(), files);
        inputs.manifest.withheld = withheld;
        inputs
    }

    /// With those that `--method` leaves out, since they were made before any result too.
    fn all_claims(&self, study: &Study, project: &Project) -> Result<Vec<StatedClaim>, Error> {
        if study.cells.iter().all(|cell| cell.claims_left_out.is_empty()) {
            return Ok(study.setup.claims.clone());
        }
        let whole = Selection { methods: Vec::new(), ..self.selection.clone() };
        Ok(self.source.study(whole, project)?.study.setup.claims)
    }
}

fn usual_directory(setup: &Setup) -> PathBuf {
    match setup.shard {
        Some(Shard { index, count }) => {
            format!("runs/{}-shard-{index}-of-{count}", setup.name).into()
        }
        None => format!("runs/{}", setup.name).into(),
    }
}

impl PreparedRun {
    /// Whether the earlier runs hold replies whose keys lack headers, and sent the same as this one.
    pub fn may_reuse_keys_without_headers(&self) -> bool {
        let earlier = self.occupant.iter().chain(&self.original);
        let mut of_earlier_formats =
            earlier.filter(|run| run.manifest.format_version < FORMAT_VERSION).peekable();
        of_earlier_formats.peek().is_some()
            && of_earlier_formats.all(|run| run.has_the_headers_of(&self.study.setup))
            && !self.study.has_models_told_apart_by_headers()
    }

    /// The replies of the earlier runs, which this one takes as a cache.
    pub fn stored_replies(&self) -> Result<StoredReplies, Error> {
        let mut stored = StoredReplies::default();
        if self.study.calls_out() {
            for earlier in self.occupant.iter().chain(&self.original) {
                stored.add(earlier.replies())?;
            }
        }
        Ok(stored)
    }
}

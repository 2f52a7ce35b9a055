//! Loads the study that a command names, and finds the earlier run that it goes on from.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::source::LoadedStudy;
use super::stored::{Project, Replies, Stored};
use super::{Console, ExperimentSource, readings_of};
use crate::data::{Readings, TaskRow};
use crate::diagnostic::{Diagnostic, Error, tidy};
use crate::language::plan::Study;
use crate::measure::analysis;
use crate::record::{Inputs, READER, Selection};

/// What is to be run, and where.
pub struct RunRequest {
    pub source: ExperimentSource,
    pub selection: Selection,
    /// `runs/<experiment>` unless given.
    pub out: Option<PathBuf>,
}

pub struct Prepared {
    pub study: Study,
    pub inputs: Inputs,
    pub directory: PathBuf,
    /// How it differs from another experiment that the directory holds.
    pub changes: Vec<String>,
    warnings: Vec<Diagnostic>,
    /// The directory's own run, or else the original of an unpacked bundle.
    earlier: Option<Earlier>,
}

struct Earlier {
    stored: Stored,
    directory: PathBuf,
    is_same_experiment: bool,
}

impl RunRequest {
    pub fn prepare(&self, console: &impl Console) -> Result<Prepared, Error> {
        let mut prepared = match Project::original_of(&self.source.file) {
            Some(original) => self.beside(original, console)?,
            None => self.load(None)?,
        };
        if Stored::exists(&prepared.directory) {
            prepared = self.resumed(prepared)?;
        }
        console.diagnostics(&prepared.study.program.sources, &prepared.warnings);
        Ok(prepared)
    }

    fn load(&self, lender: Option<&Inputs>) -> Result<Prepared, Error> {
        let project = Project::borrowing_from(lender);
        let LoadedStudy { study, mut warnings } =
            self.source.study(self.selection.clone(), &project)?;
        warnings.extend(analysis::check(&study).into_iter().map(|fault| *fault));
        tidy(&mut warnings);
        if warnings.iter().any(Diagnostic::is_error) {
            return Err(Error::in_program(&study.program, warnings));
        }
        let mut claims = study.stated_claims();
        if study.cells.iter().any(|cell| !cell.claims_left_out.is_empty()) {
            // They were made before any result too.
            let whole = Selection { methods: Vec::new(), ..self.selection.clone() };
            claims = self.source.study(whole, &project)?.study.stated_claims();
        }
        let mut inputs =
            Inputs::new(&study, &self.source, self.selection.clone(), project.files(&study));
        inputs.manifest.claims = Some(claims);
        let shard = study.shard.map(|shard| format!("-shard-{}-of-{}", shard.index, shard.count));
        let usual = || format!("runs/{}{}", study.name, shard.as_deref().unwrap_or("")).into();
        let directory = self.out.clone().unwrap_or_else(usual);
        Ok(Prepared { study, inputs, directory, changes: Vec::new(), warnings, earlier: None })
    }

    fn beside(&self, directory: PathBuf, console: &impl Console) -> Result<Prepared, Error> {
        let stored = Stored::published(&directory)?;
        let mut prepared = self.load(Some(&stored.inputs)).or_else(|refusal| {
            let prepared = self.load(None).map_err(|_| refusal)?;
            console.warning(&format!(
                "this file needs more than the standard library of {} has, so it gets this \
                 release's, and its results may differ",
                directory.display()
            ));
            Ok::<_, Error>(prepared)
        })?;
        let is_same_experiment = prepared.continues(&stored);
        prepared.remember_claims(&stored);
        prepared.earlier = Some(Earlier { stored, directory, is_same_experiment });
        Ok(prepared)
    }

    fn resumed(&self, fresh: Prepared) -> Result<Prepared, Error> {
        let (stored, directory) = (Stored::open(&fresh.directory)?, fresh.directory.clone());
        let held = &stored.inputs.manifest.standard;
        let is_other = |(name, digest)| held.get(name).is_some_and(|held| held != digest);
        let has_other_library = fresh.inputs.manifest.standard.iter().any(is_other);
        let as_before = has_other_library.then(|| self.load(Some(&stored.inputs)).ok()).flatten();
        let (mut as_before, mut fresh) = (as_before, fresh);
        let candidate = as_before.as_mut().unwrap_or(&mut fresh);
        if stored.inputs.manifest.selection.shard == self.selection.shard
            && candidate.continues(&stored)
        {
            candidate.remember_claims(&stored);
            candidate.earlier = Some(Earlier { stored, directory, is_same_experiment: true });
            return Ok(as_before.unwrap_or(fresh));
        }
        if let Ok(held) = stored.load() {
            fresh.changes = candidate.study.changes_from(&held.study);
        }
        fresh.remember_claims(&stored);
        Ok(fresh)
    }
}

impl Prepared {
    /// Whether it is the experiment of `stored`, whose identity it then takes. Another release may
    /// have spelled that otherwise, so it is worked out again if need be.
    fn continues(&mut self, stored: &Stored) -> bool {
        let (own, held) = (&mut self.inputs.manifest.identity, &stored.inputs.manifest.identity);
        let is_same = own == held || stored.load().is_ok_and(|held| held.study.identity() == *own);
        if is_same {
            own.clone_from(held);
        }
        is_same
    }

    /// Takes over the claims of `stored`, if that had a result on any of these tasks. A rehearsal
    /// on simulated agents shows nothing of real ones.
    fn remember_claims(&mut self, stored: &Stored) {
        let (own, held) = (&mut self.inputs.manifest.claims, &stored.inputs.manifest.claims);
        if own == held {
            return;
        }
        let Ok(LoadedStudy { study, .. }) = stored.load() else { return };
        if study.is_simulated() && !self.study.is_simulated() {
            return;
        }
        fn name(row: &TaskRow) -> [&str; 3] {
            [&row.task.dataset, &row.task.id, &row.task.question]
        }
        let rows = self.study.datasets.iter().flat_map(|dataset| dataset.rows.iter());
        let tasks: HashSet<_> = rows.map(name).collect();
        let mut finished = study.trials().filter(|trial| stored.replies.failure(*trial).is_none());
        if finished.any(|trial| tasks.contains(&name(study.locate(trial).2))) {
            *own = Some(held.clone().unwrap_or_else(|| study.stated_claims()));
            self.study.first_claims.clone_from(own);
        }
    }

    /// The replies and readings that the run starts with.
    pub fn inherit(&mut self, console: &impl Console) -> Result<Replies, Error> {
        let Some(Earlier { stored, directory, is_same_experiment }) = self.earlier.take() else {
            return Ok(Replies::default());
        };
        let (held, manifest) = (stored.inputs.manifest.clone(), &mut self.inputs.manifest);
        let mut replies = to_go_on_from(stored, &directory, console)?;
        replies.is_of_release_1 &= is_same_experiment;
        if is_same_experiment {
            manifest.began_as_format = held.began_as_format;
        }
        if held.reader != READER {
            manifest.reader.clear();
            let directory = directory.display();
            console.note(&format!(
                "keeping the readings and grades that another release made in {directory}; \
                 `cider regrade {directory} --out NEW` makes them afresh"
            ));
        }
        Ok(replies)
    }
}

/// The replies and readings of the run in `directory`, for work that may make further calls.
pub fn to_go_on_from(
    stored: Stored,
    directory: &Path,
    console: &impl Console,
) -> Result<Replies, Error> {
    let mut replies = if stored.inputs.manifest.format_version == 1 {
        // It stored no readings. A replay makes them again, and this release reads what is new.
        let notes = readings_of(&stored.replay()?.runner, console)?;
        let mut replies = Stored::published(directory)?.replies;
        replies.readings = Readings::default();
        replies.adopt(notes);
        replies
    } else {
        stored.replies
    };
    replies.resume();
    Ok(replies)
}

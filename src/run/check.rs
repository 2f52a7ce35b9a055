//! All that is wrong with a file, its data and its experiments.

use std::sync::Arc;

use super::stored::{Project, Stored};
use crate::diagnostic::{Diagnostic, tidy};
use crate::language::compile::Program;
use crate::language::plan::{resolve, unbounded_methods};
use crate::measure::analysis;
use crate::record::Selection;

/// The data is read, and the experiments planned, once the program itself is sound.
pub fn diagnose(file: &str) -> (Arc<Program>, Vec<Diagnostic>) {
    let original = Project::original_of(file).and_then(|run| Stored::published(&run).ok());
    let project = Project::borrowing_from(original.as_ref().map(|stored| &stored.inputs));
    let (program, mut diagnostics) = crate::language::check::load(file, &[], &project);
    let (program, is_sound) = (Arc::new(program), !diagnostics.iter().any(Diagnostic::is_error));
    for (experiment, _) in program.experiments().filter(|_| is_sound) {
        let study = resolve(&program, experiment, Selection::default(), &project, &mut diagnostics);
        diagnostics.extend(study.iter().flat_map(analysis::check).map(|fault| *fault));
    }
    if is_sound {
        let run = program.reachable(program.experiments().map(|(experiment, _)| experiment));
        diagnostics.extend(unbounded_methods(&program, |method| run.contains(&method)));
    }
    tidy(&mut diagnostics);
    (program, diagnostics)
}

//! All that is wrong with a file, its data and its experiments.

use std::sync::Arc;

use super::project::Project;
use crate::diagnostic::{Diagnostic, sort_and_dedup};
use crate::language::compile::Program;
use crate::language::plan::{StudyPurpose, faults_of_methods, resolve};
use crate::measure::analysis::all_builtins;
use crate::record::{Inputs, Selection};

/// The data is read, and the experiments planned, once the program itself is sound.
pub fn diagnose(file: &str) -> (Arc<Program>, Vec<Diagnostic>) {
    let original = Project::original_of(file).and_then(|run| Inputs::read(&run).ok());
    let project = Project::new(original);
    let (program, mut diagnostics) =
        crate::language::check::load(file, &[], &project, all_builtins());
    let program = Arc::new(program);
    if !diagnostics.iter().any(Diagnostic::is_error) {
        let experiments: Vec<_> = program.experiments().map(|(id, _)| id).collect();
        for experiment in &experiments {
            resolve(
                &program,
                *experiment,
                StudyPurpose::Run,
                Selection::default(),
                &project,
                &mut diagnostics,
            );
        }
        let planned = program.reachable(experiments);
        diagnostics.extend(faults_of_methods(&program, |method| planned.contains(&method)));
    }
    sort_and_dedup(&mut diagnostics);
    (program, diagnostics)
}

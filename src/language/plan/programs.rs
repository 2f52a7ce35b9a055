//! What a study would start on this machine.

use std::collections::BTreeMap;

use super::{Arm, Cell, Grader, Study};
use crate::diagnostic::{Loader, beside};
use crate::language::value::{Behaviour, ExternalProgram, Model, Tool};
use crate::stats::Key;

#[derive(Clone, PartialEq)]
pub enum ProgramToStart {
    Program(ExternalProgram),
    Sandbox,
}

impl std::fmt::Display for ProgramToStart {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Program(program) => write!(out, "`{program}`"),
            Self::Sandbox => out.write_str("Python in a sandbox, on code that a model wrote"),
        }
    }
}

impl ProgramToStart {
    pub fn of_model(model: &Model) -> Option<Self> {
        model.program().cloned().map(Self::Program)
    }

    pub fn of_tool(tool: &Tool) -> Option<Self> {
        match tool {
            Tool::Calculator => None,
            Tool::Python { .. } => Some(Self::Sandbox),
            Tool::Mcp(program) => Some(Self::Program(program.clone())),
        }
    }
}

impl Arm {
    /// What its agents may start.
    pub fn starts(&self) -> impl Iterator<Item = ProgramToStart> {
        let models = self.models.iter().filter_map(|model| ProgramToStart::of_model(model));
        models.chain(self.tools.iter().filter_map(ProgramToStart::of_tool))
    }
}

impl Cell {
    /// What a trial of `arm` may start.
    pub fn starts(&self, arm: &Arm) -> impl Iterator<Item = ProgramToStart> {
        let of_grader = |grader: &Grader| {
            grader
                .model()
                .map_or(Some(ProgramToStart::Sandbox), |model| ProgramToStart::of_model(model))
        };
        arm.starts().chain(self.grader.as_ref().and_then(of_grader))
    }
}

impl Study {
    /// All that its trials may start, each once.
    pub fn starts(&self) -> Vec<ProgramToStart> {
        let mut distinct = Vec::new();
        for cell in &self.cells {
            for start in cell.arms.iter().flat_map(|arm| cell.starts(arm)) {
                if !distinct.contains(&start) {
                    distinct.push(start);
                }
            }
        }
        distinct
    }

    /// The variables that hold its models' keys and secret headers.
    pub fn secret_variables(&self) -> Vec<String> {
        let mut variables = Vec::new();
        for model in self.models() {
            if let Behaviour::Remote(endpoint) = &model.behaviour {
                variables
                    .extend(endpoint.key_env.iter().chain(endpoint.header_envs.values()).cloned());
            }
        }
        variables
    }
}

/// What stands for each program in keys and identities: its words, with the content of each file of
/// the project in place of that file's name.
#[derive(Default)]
pub struct Fingerprints {
    programs: Vec<(ExternalProgram, String)>,
    /// The SHA-256 of each such file.
    pub files: BTreeMap<String, String>,
}

impl Fingerprints {
    pub(super) fn take(starts: Vec<ProgramToStart>, loader: &dyn Loader) -> Self {
        let mut taken = Self::default();
        for start in starts {
            let ProgramToStart::Program(program) = start else { continue };
            let mut key = Key::new("program");
            for word in &program.words {
                // As in `--config=settings.json`.
                let (option, path) = match word.split_once('=') {
                    Some(option_and_path) if word.starts_with('-') => option_and_path,
                    _ => ("", word.as_str()),
                };
                let path = beside(&program.source, path);
                key = match loader.digest(&path, &program.source) {
                    Some(digest) => key
                        .text("file")
                        .text(option)
                        .text(taken.files.entry(path).or_insert(digest)),
                    None => key.text("word").text(word),
                };
            }
            taken.programs.push((program, key.hex()));
        }
        taken
    }

    /// A program that is never started has only its words.
    pub fn of(&self, program: &ExternalProgram) -> String {
        let known = self.programs.iter().find(|(known, _)| known == program);
        known.map_or_else(|| program.to_string(), |(_, fingerprint)| fingerprint.clone())
    }
}

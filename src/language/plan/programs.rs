//! What a study would start on this machine.

use std::collections::{BTreeMap, BTreeSet};

use super::{Arm, Cell, Grader, Study};
use crate::diagnostic::{Loader, beside, quoted_list};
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
            Self::Program(program) if program.env.is_empty() => write!(out, "`{program}`"),
            Self::Program(program) => {
                write!(out, "`{program}`, and give it {}", quoted_list(&program.env, "and"))
            }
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
        let of_scans = self.scans.iter().filter_map(|scan| ProgramToStart::of_model(&scan.model));
        arm.starts().chain(self.grader.as_ref().and_then(of_grader)).chain(of_scans)
    }
}

impl Study {
    /// All that its trials may start, each once.
    pub fn starts(&self) -> Vec<ProgramToStart> {
        let mut distinct = Vec::new();
        for cell in self.cells_and_fits() {
            for start in cell.arms.iter().flat_map(|arm| cell.starts(arm)) {
                if !distinct.contains(&start) {
                    distinct.push(start);
                }
            }
        }
        distinct
    }

    /// The variables that hold its models' keys and secret headers, or that one of its programs is given.
    pub fn secret_variables(&self) -> Vec<String> {
        let mut variables = Vec::new();
        for model in self.models() {
            if let Behaviour::Remote(endpoint) = &model.behaviour {
                variables
                    .extend(endpoint.key_env.iter().chain(endpoint.header_envs.values()).cloned());
            }
        }
        for start in self.starts() {
            if let ProgramToStart::Program(program) = start {
                variables.extend(program.env);
            }
        }
        variables
    }
}

/// What stands for each program in keys and identities: its words, with the content of each file of
/// the project in place of that file's name, and the content of all other code that it runs.
#[derive(Clone, Default)]
pub struct Fingerprints {
    programs: Vec<Fingerprint>,
    /// The SHA-256 of each such file.
    pub files: BTreeMap<String, String>,
    /// The digests of those that results depend on. A scan's files are no part of a run's identity.
    pub of_results: BTreeSet<String>,
    /// For the key of each program's words, the SHA-256 of each file of code that they do not name.
    pub imports: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Clone)]
struct Fingerprint {
    program: ExternalProgram,
    key: String,
    /// Whether the key covers all the code that the program runs.
    is_whole: bool,
}

impl Fingerprints {
    pub(super) fn take(study: &Study, loader: &dyn Loader) -> Self {
        let mut taken = Self::default();
        for grader in study.cells_and_fits().filter_map(|cell| cell.grading_model()?.program()) {
            taken.add(grader, loader.for_graders().unwrap_or(loader));
        }
        for start in study.cells_and_fits().flat_map(|cell| &cell.arms).flat_map(Arm::starts) {
            if let ProgramToStart::Program(program) = start {
                taken.add(&program, loader);
            }
        }
        taken.of_results = taken.files.values().cloned().collect();
        let scans = study.cells.iter().flat_map(|cell| &cell.scans);
        for program in scans.filter_map(|scan| scan.model.program()) {
            taken.add(program, loader);
        }
        // The migration must find a run's replies under the keys that the run gave them.
        if !study.program.is_of_earlier_format {
            taken.tell_copies_apart();
        }
        taken
    }

    /// Copies of one script in two folders may each read the files beside them.
    fn tell_copies_apart(&mut self) {
        let mut words_by_key = BTreeMap::<String, BTreeSet<Vec<String>>>::new();
        for Fingerprint { program, key, .. } in &self.programs {
            words_by_key.entry(key.clone()).or_default().insert(program.words.clone());
        }
        for Fingerprint { program, key, .. } in &mut self.programs {
            if words_by_key[key].len() > 1 {
                *key = Key::new("copy").text(key).text(&program.to_string()).hex();
            }
        }
    }

    fn add(&mut self, program: &ExternalProgram, loader: &dyn Loader) {
        if self.find(program).is_some() {
            return;
        }
        let mut named = BTreeSet::new();
        let mut key = Key::new("program");
        for word in &program.words {
            // As in `--config=settings.json`.
            let (option, path) = match word.split_once('=') {
                Some(option_and_path) if word.starts_with('-') => option_and_path,
                _ => ("", word.as_str()),
            };
            let path = beside(&program.source, path);
            key = match loader.digest(&path, &program.source) {
                Some(digest) => {
                    let digest = self.files.entry(path).or_insert(digest);
                    named.insert(digest.clone());
                    key.text("file").text(option).text(digest)
                }
                None => key.text("word").text(word),
            };
        }
        let mut key = key.hex();
        let code = loader.code(&program.words, &program.source, &key);
        let imports = &code.digests - &named;
        if !imports.is_empty() {
            for (path, digest) in
                code.files.into_iter().filter(|(_, digest)| imports.contains(digest))
            {
                self.files.entry(path).or_insert(digest);
            }
            let with_imports =
                imports.iter().fold(Key::new("code").text(&key), |key, digest| key.text(digest));
            self.imports.insert(key, imports);
            key = with_imports.hex();
        }
        self.programs.push(Fingerprint { program: program.clone(), key, is_whole: code.is_known });
    }

    fn find(&self, program: &ExternalProgram) -> Option<&Fingerprint> {
        self.programs.iter().find(|known| known.program == *program)
    }

    /// Whether a change to any code that the program runs would change its fingerprint.
    pub fn covers(&self, program: &ExternalProgram) -> bool {
        self.find(program).is_some_and(|known| known.is_whole)
    }

    /// A program that is never started has only its words.
    pub fn of(&self, program: &ExternalProgram) -> String {
        self.find(program).map_or_else(|| program.to_string(), |known| known.key.clone())
    }
}

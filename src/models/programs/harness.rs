//! The Python modules of `harness/`, which each kind of job loads inside the sandbox.

use std::sync::LazyLock;

use crate::stats::Key;

pub struct Module {
    pub name: &'static str,
    pub source: &'static str,
}

macro_rules! modules {
    ($($name:literal),*) => {
        &[
            Module { name: "harness", source: include_str!("harness/__init__.py") },
            $(Module {
                name: concat!("harness.", $name),
                source: include_str!(concat!("harness/", $name, ".py")),
            }),*
        ]
    };
}

/// Describes the interpreter, and compiles the modules that follow it on the command line.
pub const ABOUT: &str = include_str!("harness/about.py");
/// Loads the modules that follow it on the command line.
pub const START: &str = include_str!("harness/start.py");

// A module comes after those that it imports, and the last one is the job.
pub const ENVIRONMENT: &[Module] = modules!("limits", "job", "environment");
pub const NOTEBOOK: &[Module] = modules!("limits", "job", "notebook");
pub const GRADING: &[Module] = modules!(
    "limits",
    "job",
    "statements",
    "names",
    "demos",
    "quotations",
    "solution",
    "comparisons",
    "task",
    "task_faults",
    "scopes",
    "checklist",
    "test_runner",
    "grading"
);

/// Those that several jobs share come more than once.
pub fn all_modules() -> impl Iterator<Item = &'static Module> {
    [ENVIRONMENT, NOTEBOOK, GRADING].into_iter().flatten()
}

/// Changes whenever the code that grades does.
pub static GRADING_DIGEST: LazyLock<String> = LazyLock::new(|| {
    GRADING.iter().fold(Key::new(START), |key, module| key.text(module.source)).hex()
});

//! A stored run's source, brought up to today's language, and loaded without today's checks.

use std::ops::Range;
use std::sync::Arc;

use crate::diagnostic::{Loader, StoredTasks, decode};
use crate::language::plan::{Study, StudyPurpose};
use crate::language::syntax::{Token, TokenKind, tokens};
use crate::language::{check, plan};
use crate::measure::analysis::all_builtins;
use crate::record::Inputs;

const ANSWER_FIRST: &str = "replies: \"answer_first\"";
/// Format 1 had these in the program, and not yet in `std.evidence`.
const ICG_DEFAULTS: &str = "\nlet icg_defaults = {\n  isolated: \"local\", centralized: \"centralized\", \
    floor: \"single_local\", ceiling: \"full_sharing\", profile: icg_profile,\n}\n";
/// Both formats had this rule in the program.
const LIFT_DEFAULTS: &str = "\nlet lift_defaults = { rule: majority }\n";

/// Takes the changelog's upgrade step: unless the entry file began with `cider 2`, its models were
/// asked for the answer first. No line moves.
pub fn upgraded(stored: &Inputs) -> Inputs {
    let mut inputs = stored.clone();
    let manifest = &stored.manifest;
    let entry = stored.read(&manifest.entry).unwrap_or_default();
    let asked_answer_first =
        version_in(&String::from_utf8_lossy(&entry)).is_none_or(|(version, _)| version == "1");
    let upgrade = |text: &str| {
        let text = with_current_version(text);
        if asked_answer_first { with_answer_first(&text) } else { text }
    };
    for (path, bytes) in stored.files().filter(|(path, _)| manifest.is_source(path)) {
        if let Ok(text) = decode(&bytes) {
            inputs.add_file(path, upgrade(&text).as_bytes().into());
        }
    }
    for (_, value) in &mut inputs.manifest.overrides {
        *value = upgrade(value);
    }
    inputs
}

/// Without comments and line breaks.
fn code_tokens(text: &str) -> impl Iterator<Item = Token> {
    tokens(text).filter(|token| !matches!(token.kind, TokenKind::Comment | TokenKind::Newline))
}

/// The number of a first line such as `cider 1`, and where it stands.
fn version_in(text: &str) -> Option<(&str, Range<usize>)> {
    let mut words = code_tokens(text);
    let keyword = words.next()?;
    let number = words.next()?.range;
    (&text[keyword.range] == "cider").then(|| (&text[number.clone()], number))
}

fn with_current_version(text: &str) -> String {
    let mut upgraded = text.to_owned();
    if let Some(("1", range)) = version_in(text) {
        upgraded.replace_range(range, "2");
    }
    upgraded
}

/// Gives `replies` to each call of a model's constructor that lacks it.
fn with_answer_first(text: &str) -> String {
    let takes_replies = |name: &str| {
        let builtin = all_builtins().iter().find(|builtin| builtin.name == name);
        builtin.is_some_and(|builtin| {
            builtin.parameters.iter().any(|parameter| &*parameter.name == "replies")
        })
    };
    // For each open bracket, whether it is a constructor's that still lacks the argument.
    let mut open_brackets = Vec::new();
    let mut insertions = Vec::new();
    let mut previous = 0..0;
    for token in code_tokens(text) {
        let before = &text[previous.clone()];
        match token.kind {
            TokenKind::Mark('(') => open_brackets.push(takes_replies(before)),
            TokenKind::Mark('[' | '{') => open_brackets.push(false),
            TokenKind::Mark(':') if before == "replies" => {
                open_brackets.pop();
                open_brackets.push(false);
            }
            TokenKind::Mark(')' | ']' | '}') if open_brackets.pop() == Some(true) => {
                let separator = match before {
                    "(" => "",
                    "," => " ",
                    _ => ", ",
                };
                insertions.push((previous.end, separator));
            }
            _ => {}
        }
        previous = token.range;
    }
    let mut upgraded = text.to_owned();
    for (offset, separator) in insertions.into_iter().rev() {
        upgraded.insert_str(offset, &format!("{separator}{ANSWER_FIRST}"));
    }
    upgraded
}

/// A run's inputs, with the standard library that it used.
struct WithStoredLibrary<'a>(&'a Inputs);

impl Loader for WithStoredLibrary<'_> {
    fn read(&self, path: &str) -> Result<Arc<[u8]>, String> {
        self.0.read(path)
    }

    fn digest(&self, path: &str, source: &str) -> Option<String> {
        self.0.digest(path, source)
    }

    fn tasks(&self, call: &str, paths: &[String]) -> Option<StoredTasks> {
        self.0.tasks(call, paths)
    }

    fn standard(&self, name: &str, _built_in: Option<&str>) -> Option<String> {
        let mut text = with_current_version(&self.0.standard_module(name)?);
        if name == "std.evidence" && !text.contains("let icg_defaults") {
            text += ICG_DEFAULTS;
        }
        if name == "std.rules" {
            text += LIFT_DEFAULTS;
        }
        Some(text)
    }
}

/// `None` if the source cannot be evaluated any more.
pub fn stored_study(inputs: &Inputs) -> Option<Study> {
    let manifest = &inputs.manifest;
    let loader = WithStoredLibrary(inputs);
    let (mut program, _objections) =
        check::load(&manifest.entry, &manifest.overrides, &loader, all_builtins());
    program.is_of_earlier_format = true;
    // In these formats, plain text without a label is always a note.
    program.answering_asks.clear();
    program.slices.clear();
    let program = Arc::new(program);
    let experiment = plan::choose(&program, Some(&manifest.experiment)).ok()?;
    plan::resolve(
        &program,
        experiment,
        StudyPurpose::Migration,
        manifest.selection.clone(),
        &loader,
        &mut Vec::new(),
    )
}

//! Seeded fuzzing of the parser, checker and formatter, on real programs with random damage.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use regex::Regex;

use crate::diagnostic::Loader;
use crate::language::compile::{ENTRY, STANDARD};
use crate::language::syntax;
use crate::language::syntax::{TokenKind, tokens};
use crate::measure::analysis::all_builtins;

const PIECES: &str = "( ) [ ] { } , : . .. ? ?? = => -> - + * == \" \"\"\" {{ }} {% %} # \n \\ é 😀 \0 0 \
    1e308 0.5 none true if else for in not ask with seeing through repeat as on let fn method \
    score decide task agents seen own result values json split disclose correct";

/// A disk on which every file holds the same text.
pub struct SameTextLoader(pub String);

impl Loader for SameTextLoader {
    fn read(&self, _: &str) -> Result<Arc<[u8]>, String> {
        Ok(self.0.as_bytes().into())
    }
}

pub fn seeded(cases: u32) -> Config {
    let config =
        Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_some() { config } else { Config { cases, ..config } }
}

fn programs() -> impl Strategy<Value = String> {
    let manual = include_str!("../../../docs/reference/language.md").split("```cider\n").skip(1);
    let examples = manual.filter_map(|block| block.split("```").next());
    let all = examples.chain(STANDARD.iter().map(|(_, text)| *text));
    proptest::sample::select(all.map(String::from).collect::<Vec<_>>())
}

/// A program with a few tokens dropped, replaced or cut into.
pub fn damaged() -> impl Strategy<Value = String> {
    let edits = proptest::collection::vec((0..5, any::<Index>(), any::<Index>()), 1..5);
    (programs(), edits).prop_map(|(mut text, edits)| {
        let pieces: Vec<_> = PIECES.split(' ').collect();
        for (edit, phase, pick) in edits {
            let all: Vec<_> = tokens(&text).collect();
            let words: Vec<_> = all.iter().filter(|token| token.kind == TokenKind::Word).collect();
            if words.is_empty() {
                break;
            }
            let at = text.floor_char_boundary(phase.index(text.len()));
            let (range, new) = match edit {
                0 => (phase.get(&all).range.clone(), ""),
                1 => (at..at, *pick.get(&pieces)),
                2 => (phase.get(&words).range.clone(), *pick.get(&pieces)),
                // One name for another still parses, so it reaches the checker.
                _ => (phase.get(&words).range.clone(), &text[pick.get(&words).range.clone()]),
            };
            text = format!("{}{new}{}", &text[..range.start], &text[range.end..]);
        }
        text
    })
}

/// A program with spaces, line breaks and comments put between some of its tokens.
fn respaced() -> impl Strategy<Value = String> {
    let gap = proptest::sample::select(vec![" ", "\t  ", "\n", "\n\n\n", " # é \n", "\n# (\n"]);
    (programs(), proptest::collection::vec((any::<Index>(), gap), 1..12)).prop_map(
        |(mut text, gaps)| {
            for (phase, gap) in gaps {
                let starts: Vec<_> = tokens(&text).map(|token| token.range.start).collect();
                text.insert_str(*phase.get(&starts), gap);
            }
            text
        },
    )
}

/// The tree without its places in the text.
fn meaning(text: &str) -> String {
    let places = Regex::new(r"Span \{[^{}]*\}|lines: \[[^\]]*\]").unwrap();
    places.replace_all(&format!("{:?}", syntax::parse(ENTRY, text, &mut Vec::new())), "").into()
}

fn comments(text: &str) -> Vec<&str> {
    let comments = tokens(text).filter(|token| token.kind == TokenKind::Comment);
    comments.map(|token| text[token.range].trim_end()).collect()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn every_diagnostic_points_into_its_source_and_offers_help(text in prop_oneof![9 => damaged(), 1 => ".*"]) {
        let (program, diagnostics) = super::load("a.cider", &[], &SameTextLoader(text), all_builtins());
        for diagnostic in &diagnostics {
            let span = diagnostic.span().unwrap();
            prop_assert!(program.sources.get(span.file).text.get(span.range()).is_some());
            prop_assert!(program.sources.render(diagnostic, false).contains("help: "));
        }
    }

    #[test]
    fn formatting_keeps_meaning_and_comments_and_is_idempotent(text in prop_oneof![respaced(), damaged()]) {
        if let Ok(formatted) = syntax::format(ENTRY, &text) {
            prop_assert_eq!(meaning(&formatted), meaning(&text));
            prop_assert_eq!(comments(&formatted), comments(&text));
            prop_assert_eq!(syntax::format(ENTRY, &formatted), Ok(formatted));
        }
    }
}

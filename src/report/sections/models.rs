//! The models of a run, with the settings that they were asked with.

use std::collections::HashSet;

use super::ReportInput;
use crate::record::{ModelOrigin, ModelSetup, ModelTally};

/// One for each model.
pub fn sentences(input: &ReportInput) -> Vec<String> {
    let mut known = HashSet::new();
    let described = input.setup.models.iter().filter(|model| !model.description.is_empty());
    let sentences = described.map(|model| {
        let mut scans = input.setup.cells.iter().flat_map(|cell| &cell.scans);
        let is_scanner = scans.any(|scan| scan.model == model.name);
        sentence(model, input.figures.tally.models.get(&model.name), is_scanner)
    });
    sentences.filter(|sentence| known.insert(sentence.clone())).collect()
}

/// `tally` is `None` if no method asked it.
fn sentence(model: &ModelSetup, tally: Option<&ModelTally>, is_scanner: bool) -> String {
    let mut phrases = model.description.clone();
    let only_grades = model.is_grader && tally.is_none();
    if model.is_grader {
        phrases.push(if only_grades { "the grader" } else { "also the grader" }.into());
    }
    // A program that grades is sent no prompt.
    if model.origin.is_real() && !(only_grades && model.origin == ModelOrigin::Program) {
        phrases.extend(sampling(model, tally));
        let only_scans = is_scanner && tally.is_none();
        if !only_grades && !only_scans {
            phrases.extend(model.reply_style.clone());
        }
        phrases.extend(model.terms.clone());
    }
    format!("{}: {}.", model.name, phrases.join(", "))
}

/// An agent or an ask may depart from its model's settings, so those of the requests are given.
fn sampling(model: &ModelSetup, tally: Option<&ModelTally>) -> Vec<String> {
    let (mut temperatures, limits) = match tally.filter(|tally| !tally.max_tokens.is_empty()) {
        Some(tally) => (tally.temperatures.clone(), Vec::from_iter(&tally.max_tokens)),
        None => (vec![model.temperature], vec![&model.max_tokens]),
    };
    if model.omits_temperature {
        temperatures = vec![None];
    }
    let in_words = |temperature: Option<f64>| {
        temperature.map_or("the server's default".into(), |value| value.to_string())
    };
    let temperatures: Vec<_> = temperatures.into_iter().map(in_words).collect();
    let mut phrases = vec![format!("temperature {}", temperatures.join(" or "))];
    // A program is sent no limit.
    if model.origin != ModelOrigin::Program {
        let limits: Vec<_> = limits.into_iter().map(u32::to_string).collect();
        phrases.push(format!("max_tokens {}", limits.join(" or ")));
    }
    phrases
}

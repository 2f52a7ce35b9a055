//! The table of features, and a seeded choice of experiments in which every two of its values meet.
//! A new feature adds its values here.

use std::collections::BTreeSet;
use std::fmt;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::methods::{METHODS, Method};

pub const FEATURES: [(&str, &[&str]); 12] = [
    (
        "analysis",
        &[
            "none",
            "lift",
            "shapley",
            "counterfactual",
            "equal_cost",
            "aipw",
            "decorrelation",
            "icg",
        ],
    ),
    ("prompt", &["standard", "own", "text", "fields"]),
    ("replies", &["prose", "json", "answer_first"]),
    ("grader", &["none", "judge", "rubric", "command"]),
    ("price", &["none", "flat", "dear_output", "partly"]),
    ("panel", &["three", "four", "two_models"]),
    ("answers", &["choice", "shuffled", "several", "number", "lists", "words", "long"]),
    ("seeds", &["one", "two"]),
    ("clusters", &["no", "yes"]),
    ("stop", &["no", "settled", "supported"]),
    ("failures", &["none", "calls", "grades", "replies"]),
    // Around each debate of the design.
    ("through", &["none", "fields", "rewrite", "dropping"]),
];

/// Random experiments that are tried for each one that is kept.
const TRIES: usize = 200;

/// A feature, or `"method"`, with one of its values.
pub type Choice = (&'static str, &'static str);

/// One value of each feature, and several methods.
#[derive(Clone)]
pub struct Design {
    choices: Vec<Choice>,
    pub methods: Vec<&'static Method>,
}

impl Design {
    pub fn value(&self, feature: &str) -> &'static str {
        self.choices.iter().find(|(name, _)| *name == feature).unwrap().1
    }

    pub fn has(&self, feature: &str, value: &str) -> bool {
        self.value(feature) == value
    }

    pub fn has_options(&self) -> bool {
        ["choice", "shuffled", "several"].contains(&self.value("answers"))
    }

    pub fn pairs(&self) -> BTreeSet<[Choice; 2]> {
        let mut pairs = BTreeSet::new();
        for (position, choice) in self.choices.iter().enumerate() {
            pairs.extend(self.choices[..position].iter().map(|earlier| [*earlier, *choice]));
            pairs.extend(self.methods.iter().map(|method| [("method", method.name()), *choice]));
        }
        pairs
    }

    fn is_possible(&self) -> bool {
        self.pairs().iter().all(is_possible)
    }
}

impl fmt::Display for Design {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.choices.iter().try_for_each(|(feature, value)| write!(out, "{feature}={value} "))
    }
}

/// Without a grader, prose has no accuracy and no grade can fail.
fn is_possible(pair: &[Choice; 2]) -> bool {
    let needs_a_grader = [("answers", "long"), ("failures", "grades")];
    !(pair.contains(&("grader", "none"))
        && needs_a_grader.iter().any(|choice| pair.contains(choice)))
}

/// Every two values that can meet.
pub fn all_pairs() -> BTreeSet<[Choice; 2]> {
    let mut pairs = BTreeSet::new();
    let mut earlier: Vec<Choice> = METHODS.iter().map(|method| ("method", method.name())).collect();
    for (feature, values) in FEATURES {
        for value in values {
            pairs.extend(earlier.iter().map(|choice| [*choice, (feature, *value)]));
        }
        earlier.extend(values.iter().map(|value| (feature, *value)));
    }
    pairs.retain(is_possible);
    pairs
}

pub fn designs() -> Vec<Design> {
    let mut draws = ChaCha8Rng::seed_from_u64(20);
    let (mut of_methods, mut of_features): (BTreeSet<_>, BTreeSet<_>) =
        all_pairs().into_iter().partition(|pair| pair[0].0 == "method");

    // Each new design is the one, of many random ones, in which most new pairs of features meet.
    let mut designs = Vec::new();
    while !of_features.is_empty() {
        let tried = (0..TRIES).map(|_| random_design(&mut draws)).filter(Design::is_possible);
        let best =
            tried.max_by_key(|design| design.pairs().intersection(&of_features).count()).unwrap();
        of_features = &of_features - &best.pairs();
        designs.push(best);
    }

    // Each method joins the designs in which it meets most new values, the smaller ones first.
    for method in &METHODS {
        let name = ("method", method.name());
        while of_methods.iter().any(|pair| pair[0] == name) {
            let gain = |design: &Design| {
                design
                    .choices
                    .iter()
                    .filter(|choice| of_methods.contains(&[name, **choice]))
                    .count()
            };
            let best = designs
                .iter_mut()
                .max_by_key(|design| (gain(design), usize::MAX - design.methods.len()))
                .unwrap();
            best.methods.push(method);
            of_methods = &of_methods - &best.pairs();
        }
    }
    designs
}

fn random_design(draws: &mut ChaCha8Rng) -> Design {
    let choices = FEATURES
        .map(|(feature, values)| (feature, values[draws.next_u32() as usize % values.len()]));
    Design { choices: choices.into(), methods: Vec::new() }
}

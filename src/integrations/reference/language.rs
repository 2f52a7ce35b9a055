//! What `cider doc` says of types and keywords.

use super::describe;
use crate::language::compile::{EXPERIMENT_FIELDS, EXPOSURE_FIELDS, METHOD_FIELDS};
use crate::language::value::Type;

const MANUAL: &str = include_str!("../../../docs/reference/language.md");
const VALUES: &str = "Values and expressions";
const EXPERIMENTS: &str = "Experiments";
const METHODS: &str = "Methods";
const EXPOSURES: &str = "Topologies and exposures";

/// Headings of the manual, and the keywords and types that each explains.
const SECTIONS: [(&str, &str); 20] = [
    ("Files", "cider use let param"),
    (VALUES, "fn if else for in and or not true false none"),
    ("Models, data and agents", "model dataset agents task Agent Task Model Dataset Tool"),
    ("Prompts", "prompt turn Prompt Embedding"),
    ("Bounded fields", "Count"),
    ("Asking", "ask with seeing using as assert Message"),
    ("Telling", "tell"),
    ("Repeating", "repeat from until"),
    ("Carrying", "carrying"),
    ("Knowing", "knowing"),
    (EXPOSURES, "topology exposure Topology Exposure"),
    ("Through", "through"),
    ("Showing some fields", "fields"),
    ("Rewriting messages", "rewrite"),
    ("Rules", "rule score Rule Decision"),
    (METHODS, "method decide on Method"),
    ("Metrics", "metric Metric Result"),
    ("Fits", "fit"),
    (EXPERIMENTS, "experiment given Deal Grader Analysis"),
    ("Claims", "within"),
];

pub fn keywords() -> impl Iterator<Item = &'static str> {
    let words = SECTIONS.iter().flat_map(|(_, words)| words.split(' '));
    // `topology` is both a keyword and an exposure's field. The other fields are only labels.
    let is_label = |word: &str| word != "topology" && EXPOSURE_FIELDS.contains(&word);
    words.filter(move |word| Type::named(word).is_none() && !is_label(word))
}

/// A type's fields, if it has any, and the section of the manual on a type or keyword.
pub fn look_up(name: &str) -> Option<String> {
    let kind = Type::named(name);
    let listed = SECTIONS.iter().find(|(_, words)| words.split(' ').any(|word| word == name));
    let of_field = EXPERIMENT_FIELDS.contains(&name).then_some(EXPERIMENTS);
    let of_field = of_field.or(EXPOSURE_FIELDS.contains(&name).then_some(EXPOSURES));
    let of_field = of_field.or(METHOD_FIELDS.contains(&name).then_some(METHODS));
    let heading =
        listed.map(|(heading, _)| *heading).or(of_field).or(kind.as_ref().map(|_| VALUES))?;
    let fields = kind.iter().flat_map(Type::fields);
    let fields: String = fields.map(|(field, kind)| format!("  {field}: {kind}\n")).collect();
    let section = section(heading);
    Some(if fields.is_empty() {
        section
    } else {
        describe(&format!("{name} {{\n{fields}}}"), &section)
    })
}

fn section(heading: &str) -> String {
    let mut in_code = false;
    let mut is_inside = false;
    let mut lines = Vec::new();
    for line in MANUAL.lines() {
        if line.starts_with("```") {
            in_code = !in_code;
        }
        // In an example, `##` starts a doc comment and not a heading.
        if !in_code && line.starts_with("##") {
            is_inside = line.trim_start_matches(['#', ' ']) == heading;
        }
        if is_inside {
            lines.push(line);
        }
    }
    lines.join("\n").trim_end().to_owned() + "\n"
}

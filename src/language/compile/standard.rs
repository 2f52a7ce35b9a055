//! The standard library, built into the binary.

macro_rules! modules {
    ($($name:literal,)*) => {
        &[$((concat!("std.", $name), include_str!(concat!("../../../stdlib/", $name, ".cider"))),)*]
    };
}

/// The most general come first: where two share a name, the first is the one suggested.
pub const STANDARD: &[(&str, &str)] = modules! {
    "prompts",
    "rules",
    "topologies",
    "metrics",
    "text",
    "baselines",
    "cider",
    "council",
    "evidence",
    "attribution",
    "protocols",
    "games",
    "interventions",
    "scans",
    "tuning",
};

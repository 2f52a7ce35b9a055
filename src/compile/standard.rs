//! The standard library, built into the binary.

macro_rules! modules {
    ($($name:literal,)*) => {
        &[$((concat!("std.", $name), include_str!(concat!("../../stdlib/", $name, ".cider"))),)*]
    };
}

pub const STANDARD: &[(&str, &str)] = modules! {
    "baselines",
    "cider",
    "council",
    "metrics",
    "prompts",
    "rules",
    "text",
    "topologies",
};

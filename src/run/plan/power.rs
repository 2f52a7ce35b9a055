//! What `plan` says of the claims.

use serde_json::{Value as Json, json};

use crate::language::plan::Study;
use crate::measure::detectable;
use crate::record::StopRule;
use crate::report::SweepTable;

const CAPTION: &str = "This is the smallest difference that each claim can detect with 80% power.";
const MARGINS: &str = "For a claim with a margin, it is the smallest margin that can be \
    confirmed if the methods are equal.\n";

/// `None` if there are no claims.
pub fn summary(study: &Study) -> Option<String> {
    let powers = detectable(&study.setup);
    if powers.is_empty() {
        return None;
    }
    let cases = format!("{}s", study.setup.case_noun());
    let titles = [&cases, "detectable", "at_worst", "in_sd", "note"];
    let mut rows = SweepTable::new(&study.setup, "power", CAPTION, &["claim"], titles);
    let has_margins = powers.iter().any(|power| power.claim.margin > 0.0);
    for power in powers {
        let cell = power.cell;
        let claim = power.claim;
        let note = match power.typical {
            None if cell.metrics[claim.metric].range.is_none() => "the metric declares no `range`",
            _ if cell.cluster.is_some() && !cell.has_episodes => {
                "a cluster counts as one task; a smaller difference may be detectable"
            }
            None if cell.has_episodes => "too few episodes",
            None => "too few tasks",
            Some(needed) if claim.margin > 0.0 && claim.margin < needed => {
                "its margin is too small to confirm"
            }
            Some(_) => "",
        };
        let values = [
            power.units.into(),
            power.typical.into(),
            power.at_worst.into(),
            Some(power.standardised).into(),
            note.into(),
        ];
        rows.push(&cell.params, [&*claim.name], values);
    }
    let stop = match study.setup.first_cell().blocks.as_ref().map(|blocks| blocks.rule) {
        None => "",
        Some(StopRule::Settled) => {
            "Each method stops as soon as its claims have verdicts, which may cost far less.\n"
        }
        Some(StopRule::Supported) => {
            "The methods stop as soon as a claim is supported, which may cost far less.\n"
        }
    };
    let margins = if has_margins { MARGINS } else { "" };
    let text = format!("\n{}{margins}{stop}", rows.table().for_terminal());
    Some(text.trim_end().into())
}

pub fn as_json(study: &Study) -> Json {
    let claims = detectable(&study.setup).into_iter().map(|power| {
        json!({
            "claim": power.claim.name,
            "params": power.cell.params,
            "statement": power.claim.statement(power.cell),
            "tasks": power.units,
            "detectable": power.typical,
            "detectable_at_worst": power.at_worst,
            "detectable_in_sd": power.standardised,
        })
    });
    claims.collect()
}

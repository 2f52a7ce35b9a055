//! Claims, and the tests of each pair of methods.

use super::leaderboard::ranked;
use super::results::Results;
use super::section;
use crate::language::plan::Study;
use crate::measure::{ALPHA, Verdict};
use crate::record::{Block, Section, StatedClaim, Table, TableCell};
use crate::report::SweepTable;
use crate::stats::Withheld;

/// Beyond this, only the files have every pair.
const MAX_PAIRS_SHOWN: usize = 30;

const BEFORE: &str = "before the results";

/// When each claim was made.
fn timing(study: &Study) -> Vec<&'static str> {
    let when = |claim: &StatedClaim| match &study.first_claims {
        Some(first) if first.iter().all(|known| known.digest != claim.digest) => {
            match first.iter().any(|known| known.name == claim.name) {
                true => "changed after the results",
                false => "added after the results",
            }
        }
        _ => BEFORE,
    };
    study.stated_claims().iter().map(when).collect()
}

/// What has become of the claims since results were first seen.
pub fn afterthoughts(study: &Study) -> Option<String> {
    let (first, now) = (study.first_claims.as_ref()?, study.stated_claims());
    let late = now.iter().zip(timing(study)).filter(|(_, when)| *when != BEFORE);
    let late = late.map(|(claim, _)| match first.iter().find(|known| known.name == claim.name) {
        Some(known) => format!("{} was changed (it was {})", claim.name, known.statement),
        None => format!("{} was added", claim.name),
    });
    let is_kept = |known: &StatedClaim| {
        let mut left_out = study.cells.iter().flat_map(|cell| &cell.claims_left_out);
        now.iter().any(|claim| claim.name == known.name || claim.digest == known.digest)
            || left_out.any(|name| **name == known.name)
    };
    let gone = first.iter().filter(|known| !is_kept(known));
    let gone = gone.map(|known| format!("{} was withdrawn ({})", known.name, known.statement));
    let all = Some(late.chain(gone).collect::<Vec<_>>()).filter(|all| !all.is_empty())?;
    Some(format!(
        "After results were seen, the claim {}. Read the verdicts as exploratory.",
        all.join("; ")
    ))
}

/// The claims at a glance, and in full. `None` if the experiment makes none.
pub fn claims(results: &Results) -> Option<[Table; 2]> {
    let tested = &results.claims;
    let failed = (results.failed() > 0).then_some("failed");
    let titles = ["verdict", "difference", "p_holm", "tasks", "tasks_to_settle"];
    let stated = timing(results.study);
    let has_late = stated.iter().any(|stated| *stated != BEFORE);
    let titles = titles.into_iter().chain(failed).chain(has_late.then_some("stated"));
    let mut brief = SweepTable::new(
        results.study,
        ("verdicts", "Claims. The difference is the side claimed larger minus the other."),
        &["claim"],
        titles.clone(),
    );
    let titles = titles.chain(["larger", "smaller", "metric", "p_value", "test", "no_interval"]);
    let titles = titles.chain(["statement"]).chain((!has_late).then_some("stated"));
    let mut full =
        SweepTable::new(results.study, ("claims", "Each claim's test."), &["claim"], titles);
    for (it, stated) in tested.iter().zip(stated.into_iter().cycle()) {
        let (cell, claim, comparison) = (it.cell, it.claim, it.comparison.as_ref());
        let needed = if let Verdict::Inconclusive(needed) = it.verdict { needed } else { None };
        let mut values = vec![
            it.verdict.word().into(),
            comparison.map_or(f64::NAN.into(), |it| it.difference).into(),
            comparison.map(|_| TableCell::PValue(it.holm_p)).into(),
            comparison.map_or(0, |it| it.tasks).into(),
            needed.into(),
        ];
        values.extend(failed.map(|_| it.failed.into()));
        values.extend(has_late.then(|| stated.into()));
        brief.push(cell, [&*claim.name], values.clone());
        values.extend([claim.larger, claim.smaller].map(|it| (&*cell.arms[it].name).into()));
        values.extend([
            (&*cell.metrics[claim.measure].name).into(),
            comparison.map(|_| TableCell::PValue(it.p)).into(),
            comparison.map_or("too few results to test", |it| it.test).into(),
            comparison.and_then(|found| found.withheld).map(Withheld::reason).into(),
            claim.statement(cell).into(),
        ]);
        values.extend((!has_late).then(|| stated.into()));
        full.push(cell, [&*claim.name], values);
    }
    (!tested.is_empty()).then(|| [brief.table(), full.file()])
}

pub fn claims_section(results: &Results, tables: &Option<[Table; 2]>) -> Section {
    let stated = results.study.cells.iter().take(1).flat_map(|cell| {
        cell.claims.iter().map(|claim| format!("{}: {}", claim.name, claim.statement(cell)))
    });
    let anytime = " Tests and intervals are by betting, and hold wherever the run stopped.";
    let anytime = if results.study.blocks() > 0 { anytime } else { "" };
    let list = tables.is_some().then(|| Block::List(stated.collect()));
    section(
        "Claims",
        &format!(
            "Each is tested two-sided, paired by task, and Holm-corrected over all claims and \
             cells, at {ALPHA}. An inconclusive claim says how many tasks would settle it with 80% \
             power, if the difference seen is the true one.{anytime}"
        ),
        list.into_iter().chain(tables.iter().flatten().cloned().map(Block::Table)).collect(),
    )
}

pub fn pairs_section(results: &Results) -> Section {
    let keys = ["method_a", "method_b"];
    let titles = ["difference", "only_a", "only_b", "p_value", "p_holm"];
    let is_brief = results.pairs.iter().map(Vec::len).sum::<usize>() > MAX_PAIRS_SHOWN;
    let which = if is_brief { ", for the pairs with the most accurate method" } else { "" };
    let heading = (
        "differences",
        &*format!("Accuracy of a minus that of b{which}. A significant pair is bold."),
    );
    let mut brief = SweepTable::new(results.study, heading, &keys, titles);
    let titles = titles.into_iter().chain(["tasks", "failed", "test"]);
    let mut full = SweepTable::new(results.study, ("paired_tests", "Every pair."), &keys, titles);
    for ((cell, summary), pairs) in results.summaries().zip(&results.pairs) {
        let best = ranked(cell, summary.overall()).first().map_or(0, |line| line.arm);
        for pair in pairs {
            let (it, arms) = (&pair.comparison, <[usize; 2]>::from(pair.arms));
            let names = arms.map(|arm| &*cell.arms[arm].name);
            let mut values = vec![it.difference.into(), it.wins.0.into(), it.wins.1.into()];
            values.extend([it.p, pair.holm_p].map(TableCell::PValue));
            if !is_brief || arms.contains(&best) {
                brief.push(cell, names, values.clone());
                if pair.holm_p < ALPHA {
                    brief.embolden(&["method_a", "method_b", "difference", "p_holm"]);
                }
            }
            let lines = summary.overall().filter(|line| arms.contains(&line.arm));
            let failed: usize = lines.map(|line| line.failed).sum();
            values.extend([it.tasks.into(), failed.into(), it.test.into()]);
            full.push(cell, names, values);
        }
    }
    let has_pairs = results.pairs.iter().any(|pairs| !pairs.is_empty());
    section(
        "Paired tests",
        "only_a and only_b count the results that one method alone got right. The test is \
         McNemar's, exact. With several seeds or with clusters it flips the signs of whole tasks or \
         clusters, of which McNemar's is the simplest case. Holm's correction is within each cell.",
        [brief.table(), full.file()].into_iter().filter(|_| has_pairs).map(Block::Table).collect(),
    )
}

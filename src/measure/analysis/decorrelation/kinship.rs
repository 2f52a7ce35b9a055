//! V1 and V2: whether models of one lab, or of one bloc, are closer than the rest.

use super::survey::{Member, pairs};
use crate::data::numbered;
use crate::stats::{Permutation, Tail, mean, permutation_test};

const SIGNIFICANCE: f64 = 0.05;

pub struct Check {
    /// The mean distances within groups and between them.
    pub means: Option<(f64, f64)>,
    pub test: Option<Permutation>,
    pub verdict: &'static str,
    /// The members that lack a tag which the check needs.
    pub left_out: Vec<String>,
}

type Grid = [Vec<Option<f64>>];

/// The name in a tag such as `lab:NAME`.
fn tagged(tags: &[String], kind: &str) -> impl Iterator<Item = String> {
    let parts = tags.iter().filter_map(|tag| tag.split_once(':'));
    let named = parts.filter(move |(own, _)| own.trim().eq_ignore_ascii_case(kind));
    named.map(|(_, name)| name.trim().to_lowercase())
}

impl Member {
    pub fn tag(&self, kind: &str) -> Option<String> {
        tagged(&self.tags, kind).next()
    }
}

/// Refuses tags that contradict each other.
pub fn check_tags(members: &[Member]) -> Result<(), String> {
    for member in members {
        for kind in ["lab", "bloc"] {
            if tagged(&member.tags, kind).any(|name| Some(name) != member.tag(kind)) {
                return Err(format!("`{}` is tagged with more than one {kind}", member.name));
            }
        }
    }
    let placed: Vec<_> =
        members.iter().filter_map(|it| it.tag("lab").zip(it.tag("bloc"))).collect();
    for (lab, bloc) in &placed {
        if let Some((_, other)) = placed.iter().find(|it| it.0 == *lab && it.1 != *bloc) {
            return Err(format!("lab `{lab}` is in two blocs, `{bloc}` and `{other}`"));
        }
    }
    Ok(())
}

/// V1 permutes labs over models.
pub fn same_lab(members: &[Member], grid: &Grid) -> Check {
    let (kept, left_out) = having(members, &["lab"]);
    let labs = numbered(kept.iter().map(|at| members[*at].tag("lab")));
    let means = |labs: &[usize]| contrast(&kept, grid, |one, other| Some(labs[one] == labs[other]));
    let test = permutation_test(&labs, Tail::Upper, |labs| means(labs).map(gap));
    let verdict = match test {
        None => "not testable",
        Some(test) if test.observed <= 0.0 => "fails",
        Some(test) if test.p <= SIGNIFICANCE => "passes",
        Some(_) => "inconclusive",
    };
    Check { means: means(&labs), test, verdict, left_out }
}

/// V2 permutes blocs over labs, and leaves out pairs of one lab, whose closeness V1 has counted.
pub fn same_bloc(members: &[Member], grid: &Grid) -> Check {
    let (kept, left_out) = having(members, &["lab", "bloc"]);
    let labs = numbered(kept.iter().map(|at| members[*at].tag("lab")));
    let founders = (0..labs.len()).filter_map(|lab| labs.iter().position(|it| *it == lab));
    let blocs = numbered(founders.map(|founder| members[kept[founder]].tag("bloc")));
    let means = |blocs: &[usize]| {
        contrast(&kept, grid, |one, other| {
            (labs[one] != labs[other]).then(|| blocs[labs[one]] == blocs[labs[other]])
        })
    };
    let test = permutation_test(&blocs, Tail::Both, |blocs| means(blocs).map(gap));
    let verdict = match test.map(|test| (test.observed, test.p <= SIGNIFICANCE)) {
        None => "not testable",
        Some((0.0, _)) => "no difference",
        Some((0.0.., true)) => "closer",
        Some((0.0.., false)) => "closer, not significantly",
        Some((_, true)) => "farther",
        Some((_, false)) => "farther, not significantly",
    };
    Check { means: means(&blocs), test, verdict, left_out }
}

/// The positions of the members that have these kinds of tag, and the names of the others.
fn having(members: &[Member], kinds: &[&str]) -> (Vec<usize>, Vec<String>) {
    let (kept, others): (Vec<_>, Vec<_>) =
        (0..members.len()).partition(|at| kinds.iter().all(|it| members[*at].tag(it).is_some()));
    (kept, others.into_iter().map(|at| members[at].name.clone()).collect())
}

/// The mean distance of the pairs that are `together`, and of those that are not.
fn contrast(
    kept: &[usize],
    grid: &Grid,
    together: impl Fn(usize, usize) -> Option<bool>,
) -> Option<(f64, f64)> {
    let (mut within, mut between) = (Vec::new(), Vec::new());
    for (one, other) in pairs(kept.len()) {
        if let Some((together, distance)) = together(one, other).zip(grid[kept[one]][kept[other]]) {
            if together { &mut within } else { &mut between }.push(distance);
        }
    }
    mean(&within).zip(mean(&between))
}

/// Rounded, so that equal means give 0 and no sign.
fn gap((within, between): (f64, f64)) -> f64 {
    if (between - within).abs() < 1e-12 { 0.0 } else { between - within }
}

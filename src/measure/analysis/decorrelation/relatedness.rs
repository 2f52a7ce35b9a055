//! V1 and V2: whether models of one lab, or of one bloc, are closer than the rest.

use super::answers::{PanelMember, pairs};
use crate::data::numbered;
use crate::stats::{Permutation, Tail, mean, permutation_test};

const SIGNIFICANCE: f64 = 0.05;

pub struct GroupTest {
    pub means: Option<GroupMeans>,
    pub test: Option<Permutation>,
    pub verdict: &'static str,
    /// The members that lack a tag which the check needs.
    pub left_out: Vec<String>,
}

/// The mean distances within groups and between them.
#[derive(Clone, Copy)]
pub struct GroupMeans {
    pub within: f64,
    pub between: f64,
}

impl GroupMeans {
    /// Rounded, so that equal means give 0 and no sign.
    fn gap(self) -> f64 {
        let gap = self.between - self.within;
        if gap.abs() < 1e-12 { 0.0 } else { gap }
    }
}

type DistanceGrid = [Vec<Option<f64>>];

/// The name in a tag such as `lab:NAME`.
fn tag_names(tags: &[String], kind: &str) -> impl Iterator<Item = String> {
    let parts = tags.iter().filter_map(|tag| tag.split_once(':'));
    let named = parts.filter(move |(prefix, _)| prefix.trim().eq_ignore_ascii_case(kind));
    named.map(|(_, name)| name.trim().to_lowercase())
}

impl PanelMember {
    pub fn tag(&self, kind: &str) -> Option<String> {
        tag_names(&self.tags, kind).next()
    }
}

/// Refuses tags that contradict each other.
pub fn check_tags(members: &[PanelMember]) -> Result<(), String> {
    for member in members {
        for kind in ["lab", "bloc"] {
            if tag_names(&member.tags, kind).any(|name| Some(name) != member.tag(kind)) {
                return Err(format!("`{}` is tagged with more than one {kind}", member.name));
            }
        }
    }
    let labs_and_blocs: Vec<_> =
        members.iter().filter_map(|member| member.tag("lab").zip(member.tag("bloc"))).collect();
    for (lab, bloc) in &labs_and_blocs {
        let conflict = labs_and_blocs
            .iter()
            .find(|(other_lab, other_bloc)| other_lab == lab && other_bloc != bloc);
        if let Some((_, other)) = conflict {
            return Err(format!("lab `{lab}` is in two blocs, `{bloc}` and `{other}`"));
        }
    }
    Ok(())
}

/// V1 permutes labs over models.
pub fn same_lab(members: &[PanelMember], grid: &DistanceGrid) -> GroupTest {
    let (kept, left_out) = split_by_tags(members, &["lab"]);
    let labs = numbered(kept.iter().map(|index| members[*index].tag("lab")));
    let means =
        |labs: &[usize]| group_means(&kept, grid, |one, other| Some(labs[one] == labs[other]));
    let test = permutation_test(&labs, Tail::Upper, |labs| means(labs).map(GroupMeans::gap));
    let verdict = match test {
        None => "not testable",
        Some(test) if test.observed <= 0.0 => "fails",
        Some(test) if test.p <= SIGNIFICANCE => "passes",
        Some(_) => "inconclusive",
    };
    GroupTest { means: means(&labs), test, verdict, left_out }
}

/// V2 permutes blocs over labs, and leaves out pairs of one lab, whose closeness V1 has counted.
pub fn same_bloc(members: &[PanelMember], grid: &DistanceGrid) -> GroupTest {
    let (kept, left_out) = split_by_tags(members, &["lab", "bloc"]);
    let labs = numbered(kept.iter().map(|index| members[*index].tag("lab")));
    let first_of_each_lab =
        (0..labs.len()).filter_map(|lab| labs.iter().position(|other| *other == lab));
    let blocs = numbered(first_of_each_lab.map(|first| members[kept[first]].tag("bloc")));
    let means = |blocs: &[usize]| {
        group_means(&kept, grid, |one, other| {
            (labs[one] != labs[other]).then(|| blocs[labs[one]] == blocs[labs[other]])
        })
    };
    let test = permutation_test(&blocs, Tail::Both, |blocs| means(blocs).map(GroupMeans::gap));
    let verdict = match test.map(|test| (test.observed, test.p <= SIGNIFICANCE)) {
        None => "not testable",
        Some((0.0, _)) => "no difference",
        Some((0.0.., true)) => "closer",
        Some((0.0.., false)) => "closer, not significantly",
        Some((_, true)) => "farther",
        Some((_, false)) => "farther, not significantly",
    };
    GroupTest { means: means(&blocs), test, verdict, left_out }
}

/// The positions of the members that have these kinds of tag, and the names of the others.
fn split_by_tags(members: &[PanelMember], kinds: &[&str]) -> (Vec<usize>, Vec<String>) {
    let mut kept = Vec::new();
    let mut left_out = Vec::new();
    for (index, member) in members.iter().enumerate() {
        if kinds.iter().all(|kind| member.tag(kind).is_some()) {
            kept.push(index);
        } else {
            left_out.push(member.name.clone());
        }
    }
    (kept, left_out)
}

/// `share_a_group` gives `None` for a pair that does not count.
fn group_means(
    kept: &[usize],
    grid: &DistanceGrid,
    share_a_group: impl Fn(usize, usize) -> Option<bool>,
) -> Option<GroupMeans> {
    let mut within = Vec::new();
    let mut between = Vec::new();
    for (one, other) in pairs(kept.len()) {
        let Some(distance) = grid[kept[one]][kept[other]] else { continue };
        match share_a_group(one, other) {
            Some(true) => within.push(distance),
            Some(false) => between.push(distance),
            None => {}
        }
    }
    Some(GroupMeans { within: mean(&within)?, between: mean(&between)? })
}

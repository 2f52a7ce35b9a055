//! How soon `stop` ends a study of 3,000 tasks, and whether a plan's power is what it says.

use super::world::{LONG, World};
use crate::measure::{MetricSheet, MetricValues, Verdict, are_settled, detectable, test_claims};

const AHEAD: &str = "claims: { c: a > b on accuracy }";
const ALIKE: &str = "claims: { c: a == b on accuracy within MARGIN }";
const STOP: &str = r#"stop: "settled""#;

struct Ending {
    tasks: usize,
    verdict: Verdict,
}

fn world(fields: &str) -> World {
    World::new(&LONG, fields, &format!("metrics: [accuracy]\n{fields}"))
}

/// One study in which `a` leads by `gap`, and just one method is right on `apart` of the tasks.
fn run(world: &mut World, gap: f64, apart: f64) -> Ending {
    let tasks = world.cell().tasks.len();
    let draws: Vec<_> = (0..tasks).map(|_| world.draws.uniform()).collect();
    let wins = (apart + gap) / 2.0;
    let scored = |is_right: bool| -> MetricValues { Some(vec![Ok(is_right.into())]) };
    let of_a: Vec<_> = draws.iter().map(|draw| scored(!(wins..apart).contains(draw))).collect();
    let scores = [of_a, draws.iter().map(|draw| scored(*draw >= wins)).collect()];

    let (study, cell) = (&world.study, world.cell());
    let is_last = |blocks: &usize| {
        let trials = study.trials_in(0..*blocks);
        are_settled(study, *blocks, trials.map(|it| (it, &scores[it.arm][it.task])))
    };
    if study.blocks() > 0 && !is_last(&study.blocks()) {
        return Ending { tasks, verdict: Verdict::Inconclusive(None) };
    }
    // What is settled stays so, and the first such block can be found by halving.
    let stop = 1 + Vec::from_iter(1..study.blocks()).partition_point(|blocks| !is_last(blocks));
    let tasks = cell.sequence.as_ref().map_or(tasks, |sequence| sequence.tasks_in(stop));
    let mut sheet = MetricSheet::of(cell, (0..tasks).collect());
    scores.iter().flat_map(|all| &all[..tasks]).for_each(|scored| sheet.push(scored.clone()));
    Ending { tasks, verdict: test_claims([(cell, &sheet)].into_iter())[0].verdict }
}

/// Of many studies.
struct Endings {
    median_tasks: usize,
    supported: f64,
    refuted: f64,
}

fn simulate(fields: &str, gap: f64, apart: f64, studies: usize) -> Endings {
    let mut world = world(fields);
    let mut endings: Vec<_> = (0..studies).map(|_| run(&mut world, gap, apart)).collect();
    endings.sort_by_key(|ending| ending.tasks);
    let share = |verdict| {
        endings.iter().filter(|ending| ending.verdict == verdict).count() as f64 / studies as f64
    };
    Endings {
        median_tasks: endings[studies / 2].tasks,
        supported: share(Verdict::Supported),
        refuted: share(Verdict::Refuted),
    }
}

/// What `plan` says that the claim can detect.
fn planned(fields: &str) -> f64 {
    detectable(&world(&fields.replace("MARGIN", "0.1")).study)[0].typical.unwrap()
}

#[test]
fn a_gap_of_ten_points_is_settled_with_a_fifth_of_the_tasks() {
    let endings = simulate(&format!("{AHEAD}\n{STOP}"), 0.1, 0.44, 31);
    assert!(endings.median_tasks <= 600, "{}", endings.median_tasks);
    assert_eq!(endings.supported, 1.0);
}

#[test]
fn a_planned_difference_is_found_about_four_times_in_five() {
    let found = simulate(AHEAD, planned(AHEAD), 0.25, 60).supported;
    assert!((0.68..0.93).contains(&found), "{found}");
}

/// Prints the last table of `docs/statistics.md`.
#[test]
#[ignore = "takes minutes"]
fn stopping_table() {
    let row = |name: &str, fields: &str, gap: f64, apart: f64| {
        let is_null = fields.contains(AHEAD) && gap == 0.0;
        let found = simulate(fields, gap, apart, if is_null { 1000 } else { 300 });
        let [gap, apart, supported, refuted] =
            [gap, apart, found.supported, found.refuted].map(|share| 100.0 * share);
        let tasks = found.median_tasks;
        println!("| {name} | {gap:.1} | {apart:.0} | {supported:.1} | {refuted:.1} | {tasks} |");
        found
    };
    let stopping = format!("{AHEAD}\n{STOP}");
    for apart in [0.25, 0.44] {
        let none = row("`>` with `stop`", &stopping, 0.0, apart);
        assert!(none.supported + none.refuted <= 0.05);
        assert!(row("`>` with `stop`", &stopping, 0.1, apart).median_tasks <= 600);
    }
    let mut powers = Vec::new();
    for (with, stop) in [("", ""), (" with `stop`", STOP)] {
        let [ahead, alike] = [AHEAD, ALIKE].map(|claim| format!("{claim}\n{stop}"));
        let margin = format!("{:.4}", planned(&alike));
        let name = format!("`==`{with}, within the planned {margin}");
        let rows = [
            row(&format!("`>`{with}, at the planned gap"), &ahead, planned(&ahead), 0.25),
            row(&name, &alike.replace("MARGIN", &margin), 0.0, 0.25),
        ];
        powers.extend(rows.map(|found| found.supported));
    }
    assert!(powers.iter().all(|power| (0.72..0.92).contains(power)), "{powers:?}");
}

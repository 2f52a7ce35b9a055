//! How soon `stop` ends a study of 3,000 tasks, and whether a plan's power is what it says.

use crate::record::ClaimVerdict;

use super::world::{LONG, World};
use crate::measure::claims::test_claims;
use crate::measure::{MetricSheet, MetricValues, are_settled, detectable};

const AHEAD: &str = "claims: { c: a > b on accuracy }";
const ALIKE: &str = "claims: { c: a == b on accuracy within MARGIN }";
const STOP: &str = r#"stop: "settled""#;

struct Ending {
    tasks: usize,
    verdict: ClaimVerdict,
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

    let setup = &world.study.setup;
    let cell = &setup.cells[0];
    let sheets_after = |blocks: usize| {
        let tasks = cell.blocks.as_ref().map_or(tasks, |all| all.cases_in(blocks));
        let mut sheet = MetricSheet::new(cell, None, (0..tasks).collect());
        for trial in setup.trials().filter(|trial| trial.task < tasks) {
            sheet.add(trial, scores[trial.arm][trial.task].clone());
        }
        [sheet]
    };
    if setup.may_stop_early() && !are_settled(&sheets_after(setup.block_count())) {
        return Ending { tasks, verdict: ClaimVerdict::Inconclusive };
    }
    // What is settled stays so, and the first such block can be found by halving.
    let unsettled = Vec::from_iter(1..setup.block_count())
        .partition_point(|blocks| !are_settled(&sheets_after(*blocks)));
    let sheets = sheets_after(unsettled + 1);
    Ending { tasks: sheets[0].cases.len(), verdict: test_claims(&sheets)[0].verdict }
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
        supported: share(ClaimVerdict::Supported),
        refuted: share(ClaimVerdict::Refuted),
    }
}

/// What `plan` says that the claim can detect.
fn planned(fields: &str) -> f64 {
    detectable(&world(&fields.replace("MARGIN", "0.1")).study.setup)[0].typical.unwrap()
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

//! How soon `stop` ends a study of 3,000 tasks, how often its verdicts are false, and whether a plan's
//! power is what it says.

use super::world::{Condition, LONG, PLAIN, World};
use crate::measure::claims::test_claims;
use crate::measure::{MetricSheet, Stopping, detectable};
use crate::record::{ClaimTest, ClaimVerdict, Trial};

const AHEAD: &str = "claims: { c: a > b on accuracy }";
const ALIKE: &str = "claims: { c: a == b on accuracy within MARGIN }";
const STOP: &str = r#"stop: "settled""#;
/// The flagship's claims, in each of five cells.
const SWEPT: &str = "claims: { helps: a > b on accuracy, suffices: b >= a on accuracy within 0.03 }
    sweep: { setting: [0, 1, 2, 3, 4] }";
static SHORT: Condition = Condition { name: "400 tasks", tasks: 400, ..PLAIN };

struct Ending {
    /// In the first cell.
    tasks: usize,
    claims: Vec<ClaimTest>,
}

fn world(condition: &'static Condition, fields: &str) -> World {
    World::new(condition, fields, &format!("metrics: [accuracy]\n{fields}"))
}

/// One study. In each cell `a` leads by its gap, and just one method is right on `apart` of the tasks.
fn run(world: &mut World, gaps: &[f64], apart: f64) -> Ending {
    let tasks = world.cell().tasks.len();
    let draws: Vec<_> = (0..gaps.len() * tasks).map(|_| world.draws.uniform()).collect();
    let add_results = |trials: &[Trial], sheet: &mut MetricSheet| {
        for trial in trials {
            let draw = draws[trial.cell * tasks + trial.task];
            let wins = (apart + gaps[trial.cell]) / 2.0;
            let is_right = [!(wins..apart).contains(&draw), draw >= wins][trial.arm];
            sheet.add(*trial, Some(vec![Ok(is_right.into())]));
        }
    };

    let setup = &world.study.setup;
    let mut trials_by_cell = vec![Vec::new(); gaps.len()];
    if setup.may_stop_early() {
        let mut stopping = Stopping::new(setup);
        while !stopping.has_ended() {
            stopping.trials().for_each(|trial| trials_by_cell[trial.cell].push(trial));
            stopping.end_block(|cell, sheet| add_results(&trials_by_cell[cell], sheet));
        }
    } else {
        setup.trials().for_each(|trial| trials_by_cell[trial.cell].push(trial));
    }
    let mut sheets = Vec::new();
    for (cell, trials) in setup.cells.iter().zip(&trials_by_cell) {
        let mut sheet = MetricSheet::new(cell, None, (0..trials.len() / 2).collect());
        add_results(trials, &mut sheet);
        sheets.push(sheet);
    }
    Ending { tasks: sheets[0].cases.len(), claims: test_claims(&sheets) }
}

/// Of the studies of [`SWEPT`], the share with any false verdict, and that with any verdict. A claim
/// that lies just on its border has no right verdict.
fn false_in_a_sweep(
    condition: &'static Condition,
    rule: &str,
    gaps: [f64; 5],
    studies: usize,
) -> [f64; 2] {
    let mut world = world(condition, &format!("{SWEPT}\nstop: \"{rule}\""));
    let is_false = |test: &ClaimTest| {
        let gap = gaps[test.cell];
        let beyond_border = [gap, 0.03 - gap][test.claim];
        match test.verdict {
            ClaimVerdict::Supported => beyond_border <= 0.0,
            ClaimVerdict::Refuted => beyond_border >= 0.0,
            ClaimVerdict::Inconclusive => false,
        }
    };
    let is_settled = |test: &ClaimTest| test.verdict != ClaimVerdict::Inconclusive;
    let endings: Vec<_> = (0..studies).map(|_| run(&mut world, &gaps, 0.25)).collect();
    let share = |holds: &dyn Fn(&ClaimTest) -> bool| {
        let with_one = endings.iter().filter(|ending| ending.claims.iter().any(holds));
        with_one.count() as f64 / studies as f64
    };
    [share(&is_false), share(&is_settled)]
}

/// Of many studies.
struct Endings {
    median_tasks: usize,
    supported: f64,
    refuted: f64,
}

fn simulate(fields: &str, gap: f64, apart: f64, studies: usize) -> Endings {
    let mut world = world(&LONG, fields);
    let mut endings: Vec<_> = (0..studies).map(|_| run(&mut world, &[gap], apart)).collect();
    endings.sort_by_key(|ending| ending.tasks);
    let share = |verdict| {
        endings.iter().filter(|ending| ending.claims[0].verdict == verdict).count() as f64
            / studies as f64
    };
    Endings {
        median_tasks: endings[studies / 2].tasks,
        supported: share(ClaimVerdict::Supported),
        refuted: share(ClaimVerdict::Refuted),
    }
}

/// What `plan` says that the claim can detect.
fn planned(fields: &str) -> f64 {
    detectable(&world(&LONG, &fields.replace("MARGIN", "0.1")).study.setup)[0].typical.unwrap()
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

#[test]
fn cells_that_end_on_their_own_keep_false_verdicts_rare() {
    // The clear cells end first, and so loosen the correction for the two on a border.
    let gaps = [0.25, -0.25, 0.25, 0.0, 0.03];
    for rule in ["settled", "supported"] {
        let [with_false, with_any] = false_in_a_sweep(&SHORT, rule, gaps, 60);
        assert!(with_false <= 0.05, "{rule}: {with_false}");
        assert_eq!(with_any, 1.0);
    }
}

/// Prints the table of sweeps in `docs/reference/simulations.md`.
#[test]
#[ignore = "takes minutes"]
fn sweep_table() {
    let all_gaps = [
        [0.0; 5],
        [0.03; 5],
        [0.0, 0.0, 0.03, 0.1, -0.1],
        [0.0, 0.1, 0.1, -0.1, -0.1],
        [0.03, 0.1, 0.1, -0.1, -0.1],
    ];
    for gaps in all_gaps {
        let [settled, supported] = ["settled", "supported"]
            .map(|rule| 100.0 * false_in_a_sweep(&LONG, rule, gaps, 1000)[0]);
        let points = gaps.map(|gap| format!("{:.0}", 100.0 * gap)).join(", ");
        println!("| {points} | {settled:.1} | {supported:.1} |");
        assert!(settled <= 5.0 && supported <= 5.0);
    }
}

/// Prints the third table of `docs/reference/simulations.md`.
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

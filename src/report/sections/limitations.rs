//! What a reader must know before trusting the figures.

use std::collections::HashSet;

use crate::diagnostic::count;

use super::{ReportInput, list_section, missing_values, served, significance, trouble};
use crate::record::{
    AGGREGATE, ArmSetup, Block, CHARTED_CELLS, CellFigures, CellSetup, ModelOrigin, Section, Setup,
    Table, qualified,
};
use crate::stats::wilson;

/// With fewer tasks, an accuracy is uncertain by five points or more.
const SMALL_SAMPLE: usize = 385;
const FEW_CLUSTERS: usize = 30;
/// A ratio of costs above which a comparison is no longer like for like.
const UNEQUAL_COST: f64 = 1.25;

/// As in `30 tasks`, or `10 to 30 tasks` if the cells differ.
pub fn cases_in_words(setup: &Setup) -> String {
    let sizes = || setup.cells.iter().map(|cell| setup.cases(cell).len());
    let fewest = sizes().min().unwrap_or(0);
    let most = sizes().max().unwrap_or(0);
    let cases = count(most, setup.case_noun());
    if fewest == most { cases } else { format!("{fewest} to {cases}") }
}

pub fn subtitle(input: &ReportInput) -> String {
    let setup = input.setup;
    let cell = setup.first_cell();
    let mut sizes = vec![count(cell.arms.len(), "method")];
    sizes.push(cases_in_words(setup));
    if !cell.has_episodes {
        sizes.push(count(cell.seeds.len(), "seed"));
    }
    if setup.cells.len() > 1 {
        sizes.push(count(setup.cells.len(), "setting"));
    }
    format!("{} {}.", setup.description, sizes.join(" × ")).trim().to_owned()
}

/// What no reader may miss.
pub fn notices(input: &ReportInput) -> Vec<String> {
    let setup = input.setup;
    let mut notices = input.caveats.clone();
    notices.extend(simulated(setup));
    notices.extend(setup.notices.clone());
    let failed = input.figures.failed();
    if failed > 0 && !input.is_partial {
        notices.push(format!(
            "Incomplete: {failed} of {} failed.",
            count(setup.trial_count(), "result")
        ));
    }
    notices.extend(input.idle_exposure_warnings());
    notices.extend(one_scenario(setup));
    notices.extend(copied_episodes(input));
    notices.extend(stopped(setup));
    notices.extend(significance::changes_after_results(input));
    notices.extend(set_aside(input));
    notices.extend(repeated_questions(input));
    if input.figures.tally.has_estimates {
        notices.push(
            "A server or program did not count its tokens, so tokens and dollars are estimates."
                .into(),
        );
    }
    if !setup.programs.is_empty() {
        notices.push(format!(
            "The checks for gold leaks and independence do not cover these programs, which could \
             read the correct answers or pass information between agents: {}.",
            setup.programs.join("; ")
        ));
    }
    notices.extend(
        setup
            .shard
            .map(|shard| format!("This is only shard {shard} of the {}s.", setup.case_noun())),
    );
    notices.extend(served::changes(input));
    notices
}

fn simulated(setup: &Setup) -> Option<String> {
    if !setup.is_simulated() {
        None
    } else if setup.models.iter().all(|model| model.origin == ModelOrigin::Simulated) {
        Some("These agents are simulated: the figures say nothing about any real model.".into())
    } else {
        Some("Some of these agents are simulated.".into())
    }
}

fn one_scenario(setup: &Setup) -> Option<String> {
    let with_episodes = setup.cells.iter().filter(|cell| cell.has_episodes).count();
    let opening = match with_episodes {
        0 => return None,
        _ if with_episodes < setup.cells.len() => "In a cell with one task, each",
        _ => "Each",
    };
    Some(format!(
        "{opening} seed is an episode, so the confidence intervals and claims apply only to this \
         one scenario."
    ))
}

fn copied_episodes(input: &ReportInput) -> Option<String> {
    let with_episodes = input.cells().filter(|(cell, _)| cell.has_episodes);
    let mut sizes =
        with_episodes.map(|(cell, figures)| (input.setup.cases(cell).len(), figures.sample.units));
    let (episodes, distinct) = sizes.find(|(episodes, distinct)| distinct < episodes)?;
    Some(format!(
        "Repeated episodes: the {episodes} episodes count as {distinct}, because at temperature 0 \
         a prompt gets the same reply under every seed. Confidence intervals and tests count \
         identical episodes once. For more evidence, raise the `temperature`, or vary the \
         prompts with `random`."
    ))
}

fn stopped(setup: &Setup) -> Option<String> {
    let stopping = setup.cells.iter().filter(|cell| cell.blocks.is_some());
    let on_offer = count(stopping.map(|cell| cell.case_count()).max()?, setup.case_noun());
    let taken = setup.cases_taken().unwrap_or_default().concat();
    let fewest = taken.iter().min().unwrap_or(&0);
    let most = taken.iter().max().unwrap_or(&0);
    let how = if setup.cases_taken().is_none() {
        "The run is allowed to stop early, so it may not need all of its unfinished results.".into()
    } else if !setup.has_stopped_early() {
        "The run was allowed to stop early, but used all of its data.".into()
    } else if fewest == most {
        format!("Stopped early, after {most} of {on_offer}.")
    } else {
        format!(
            "Stopped early: the methods ended after {fewest} to {most} of {on_offer}, \
             so their figures rest on different {}s and are not ranked.",
            setup.case_noun()
        )
    };
    Some(format!(
        "{how} The claims' verdicts and confidence intervals allow for early stopping; the other \
         figures are descriptive."
    ))
}

fn set_aside(input: &ReportInput) -> Option<String> {
    let rows = input.figures.cells.iter().flat_map(CellFigures::overall);
    let set_aside: usize = rows.map(|row| row.set_aside).sum();
    if set_aside == 0 {
        return None;
    }
    let of_a_cell = if input.setup.cells.len() > 1 { " of a cell" } else { "" };
    let mut notice = format!(
        "Methods are compared on the {}s that all methods{of_a_cell} finished, which leaves out {}.",
        input.setup.case_noun(),
        count(set_aside, "result")
    );
    if !input.is_partial && input.setup.first_cell().is_of_earlier_format {
        notice += &format!(" {AGGREGATE} has each method on all of its own.");
    }
    Some(notice)
}

fn repeated_questions(input: &ReportInput) -> Option<String> {
    let mut sizes = input
        .cells()
        .map(|(cell, figures)| (input.setup.tasks(cell).len(), figures.sample.questions));
    let (tasks, questions) = sizes.find(|(tasks, questions)| questions < tasks)?;
    Some(format!(
        "Repeated questions: the {tasks} tasks have only {questions} distinct questions. \
         Confidence intervals and tests count a question once."
    ))
}

pub fn methods(input: &ReportInput) -> Section {
    let columns = ["method", "description", "fidelity", "source", "deviations"];
    let mut table = Table::new(
        "methods",
        "This table describes each method, and how closely it follows its source.",
        columns,
    );
    for (name, arm) in distinct_methods(input.setup) {
        table.rows.push(vec![
            name.as_str().into(),
            arm.description.as_str().into(),
            arm.fidelity.as_deref().into(),
            arm.source.as_deref().into(),
            arm.deviations.as_deref().into(),
        ]);
    }
    Section::new("Methods", "", vec![Block::Table(table)])
}

/// Each row once, or if a sweep changes its method, once for each method and with the first cell that has it.
fn distinct_methods(setup: &Setup) -> Vec<(String, &ArmSetup)> {
    let mut methods = Vec::new();
    for position in 0..setup.first_cell().arms.len() {
        let mut described = HashSet::new();
        let mut variants = Vec::new();
        for cell in &setup.cells {
            let Some(arm) = cell.arms.get(position) else { continue };
            if described.insert((&arm.description, &arm.source, &arm.fidelity)) {
                variants.push((qualified(&arm.name, &cell.params), arm));
            }
        }
        if let [(name, only)] = &mut variants[..] {
            name.clone_from(&only.name);
        }
        methods.extend(variants);
    }
    methods
}

pub fn section(input: &ReportInput) -> Section {
    let setup = input.setup;
    let tally = &input.figures.tally;
    let mut items = notices(input);
    for (error, times) in &tally.errors {
        items.push(format!("{} failed: {error}", count(*times, "result")));
    }
    items.extend(small_sample(input));
    items.extend(few_clusters(input));
    items.extend(input.cells().find_map(|(cell, figures)| unequal_cost(cell, figures)));
    if tally.overruled > 0 {
        let decisions = count(tally.overruled, "decision");
        items.push(format!(
            "The grader's verdict differs from an exact comparison with the correct answer on \
             {decisions}."
        ));
    }
    items.extend(approximations(setup));
    items.extend(unreadable_rate(input, 0.0));
    if setup.cells.len() > CHARTED_CELLS {
        items.push(format!(
            "Only the first {CHARTED_CELLS} settings have charts of their own. The tables cover \
             all settings."
        ));
    }
    items.extend(trouble::remedies(input));
    items.extend(missing_values::sentences(input));
    items.extend(missing_intervals(input));
    list_section("Limitations", items)
}

fn small_sample(input: &ReportInput) -> Option<String> {
    let tasks = input.figures.cells.iter().map(|figures| figures.sample.graded_questions).min()?;
    if !(1..SMALL_SAMPLE).contains(&tasks) {
        return None;
    }
    let points = 100.0 * (wilson(tasks as f64 / 2.0, tasks as f64).high - 0.5);
    Some(format!(
        "Small sample: with {}, an accuracy is uncertain by up to {points:.0} points.",
        count(tasks, input.setup.case_noun())
    ))
}

fn few_clusters(input: &ReportInput) -> Option<String> {
    let clustered = input.cells().filter(|(cell, _)| cell.cluster.is_some() && !cell.has_episodes);
    let clusters = clustered.map(|(_, figures)| figures.sample.units).min()?;
    (clusters < FEW_CLUSTERS).then(|| {
        format!(
            "Few clusters: there are only {clusters}, and the confidence intervals assume that \
             they show how much clusters vary. With fewer than 10 clusters of similar size, the \
             intervals are widened instead, and tests have little power."
        )
    })
}

fn missing_intervals(input: &ReportInput) -> Vec<String> {
    let mut notes = Vec::new();
    for (cell, figures) in input.cells() {
        for (metric, figure) in
            figures.overall().flat_map(|row| cell.metrics.iter().zip(&row.figures))
        {
            let Some(reason) = figure.no_interval.as_ref().filter(|_| metric.is_listed) else {
                continue;
            };
            let note = format!("There is no confidence interval for {}: {reason}.", metric.name);
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
    }
    notes
}

/// Each method that has a figure for one of the report's metrics, with that figure.
fn figures_by_method<'a>(
    cell: &'a CellSetup,
    figures: &CellFigures,
    metric: &str,
) -> Vec<(&'a str, f64)> {
    let all = figures
        .overall()
        .map(|row| (cell.arms[row.arm].name.as_str(), row.report_figure(cell, metric).value));
    all.filter(|(_, figure)| figure.is_finite()).collect()
}

fn unequal_cost(cell: &CellSetup, figures: &CellFigures) -> Option<String> {
    let mut costs = figures_by_method(cell, figures, "tokens");
    costs.retain(|(_, tokens)| *tokens > 0.0);
    costs.sort_by(|(_, one), (_, other)| one.total_cmp(other));
    let (cheapest, least) = costs.first()?;
    let (dearest, most) = costs.last()?;
    let ratio = most / least;
    (ratio > UNEQUAL_COST)
        .then(|| format!("Unequal cost: {dearest} uses {ratio:.1} times the tokens of {cheapest}."))
}

fn approximations(setup: &Setup) -> Option<String> {
    let mut inexact = Vec::new();
    for (name, arm) in distinct_methods(setup) {
        match arm.fidelity.as_deref() {
            None | Some("exact" | "proposed") => {}
            Some(fidelity) => inexact.push(format!("{name} ({fidelity})")),
        }
    }
    if inexact.is_empty() {
        return None;
    }
    Some(format!(
        "Fidelity: these methods differ from the published originals: {}.",
        inexact.join(", ")
    ))
}

/// `None` if no method's rate is above `tolerated`.
pub fn unreadable_rate(input: &ReportInput, tolerated: f64) -> Option<String> {
    let rates = input
        .cells()
        .flat_map(|(cell, figures)| figures_by_method(cell, figures, "unreadable_rate"));
    let (method, rate) = rates.max_by(|(_, one), (_, other)| one.total_cmp(other))?;
    let in_any_cell = if input.setup.cells.len() > 1 { " in any cell of the sweep" } else { "" };
    (rate > tolerated).then(|| {
        format!(
            "Unreadable replies: {:.1}% of the answers that {method} asked for were unreadable or \
             refused, the highest share of any method{in_any_cell}.",
            100.0 * rate
        )
    })
}

//! The results that a link asks for.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value as Json;

use super::LinkQuery;
use super::menus::{FilterMenu, SCAN_PREFIX, filter_menus};
use super::progress::RunProgress;
use super::snapshot::{RunOverview, RunSnapshot};
use crate::data::plain_text;
use crate::diagnostic::Error;
use crate::record::{Event, Outline, StoredRun, Trial};
use crate::report::listed::{ListedResult, result_address, trial_at_address};

const PAGE_ROWS: usize = 50;

/// `Found` in `types.d.ts`, and how far the run is.
#[derive(Serialize)]
pub struct ResultsPage {
    rows: Vec<ListedResult>,
    /// The place of the first row among the matches.
    first: usize,
    page_rows: usize,
    matches: usize,
    /// Among the results that all the other filters let through.
    events: BTreeMap<Event, usize>,
    menus: Vec<FilterMenu>,
    /// The matches on either side of the link's `result`.
    previous: Option<String>,
    next: Option<String>,
    /// The place of that result among the matches, from 1, if it is one of them.
    position: Option<usize>,
    /// Results that are yet to be searched.
    pending: usize,
    #[serde(flatten)]
    progress: RunProgress,
    overview: Option<RunOverview>,
    simulated: bool,
    about: String,
    has_report: bool,
}

impl ResultsPage {
    pub fn new(snapshot: &RunSnapshot, query: &LinkQuery) -> Result<Self, Error> {
        let run = &*snapshot.run;
        let setup = &run.setup;
        let filter = ResultFilter::new(query)?;
        let mut matches = Vec::new();
        let mut events = BTreeMap::new();
        let mut pending = 0;
        for outline in run.outlines().filter(|outline| filter.admits(run, outline)) {
            if query.get("text").is_some() {
                let has_text = snapshot.search.has_text(outline.trial);
                pending += usize::from(has_text.is_none());
                if has_text != Some(true) {
                    continue;
                }
            }
            for event in &outline.happened {
                *events.entry(*event).or_default() += 1;
            }
            if filter.happened.is_none_or(|event| outline.has(event)) {
                matches.push(outline);
            }
        }
        let open = query.get("result").and_then(|address| trial_at_address(setup, address));
        let previous = open.and_then(|open| matches.iter().rfind(|outline| outline.trial < open));
        let next = open.and_then(|open| matches.iter().find(|outline| outline.trial > open));
        let position = matches.iter().position(|outline| Some(outline.trial) == open);
        let last_page = matches.len().div_ceil(PAGE_ROWS).max(1);
        let page = query.get("page").and_then(|page| page.parse().ok()).unwrap_or(1_usize);
        let first = (page.clamp(1, last_page) - 1) * PAGE_ROWS;
        let rows = matches[first..].iter().take(PAGE_ROWS);
        Ok(Self {
            rows: rows.map(|outline| ListedResult::new(setup, outline)).collect(),
            first,
            page_rows: PAGE_ROWS,
            matches: matches.len(),
            events,
            menus: filter_menus(run, query.get("field")),
            previous: previous.map(|outline| result_address(setup, outline.trial)),
            next: next.map(|outline| result_address(setup, outline.trial)),
            position: position.map(|place| place + 1),
            pending,
            progress: RunProgress::of(snapshot),
            overview: snapshot.overview.clone(),
            simulated: setup.is_simulated(),
            about: setup.description.clone(),
            has_report: run.directory.join("report.html").is_file(),
        })
    }
}

struct ResultFilter<'a> {
    method: Option<&'a str>,
    dataset: Option<&'a str>,
    seed: Option<u64>,
    /// Counted from 1.
    cell: Option<u64>,
    /// A field of the metadata, and its value.
    metadata: Option<(&'a str, &'a str)>,
    loses_to: Option<&'a str>,
    happened: Option<Event>,
    /// Each field of a scan, with what it must be.
    scans: Vec<(&'a str, &'a str)>,
}

impl<'a> ResultFilter<'a> {
    fn new(query: &'a LinkQuery) -> Result<Self, Error> {
        let unknown = |name: &str, value: &str| format!("`{name}` cannot be `{value}`");
        let number = |name| {
            let parse = |value: &str| value.parse::<u64>().map_err(|_| unknown(name, value));
            query.get(name).map(parse).transpose()
        };
        let event =
            |name: &str| serde_json::from_value(name.into()).map_err(|_| unknown("happened", name));
        Ok(Self {
            method: query.get("method"),
            dataset: query.get("dataset"),
            seed: number("seed")?,
            cell: number("cell")?,
            metadata: query.get("field").zip(query.get("value")),
            loses_to: query.get("loses_to"),
            happened: query.get("happened").map(event).transpose()?,
            scans: query.with_prefix(SCAN_PREFIX).collect(),
        })
    }

    /// By all but the text and what happened.
    fn admits(&self, run: &StoredRun, outline: &Outline) -> bool {
        let trial = outline.trial;
        let (cell, arm, row) = run.setup.locate(trial);
        let loses_to = |winner| {
            let rival = cell.arm_named(winner).and_then(|arm| run.outline(Trial { arm, ..trial }));
            outline.has(Event::Wrong) && rival.is_some_and(|rival| rival.has(Event::Right))
        };
        self.method.is_none_or(|method| arm.name == method)
            && self.dataset.is_none_or(|dataset| row.task.dataset == dataset)
            && self.seed.is_none_or(|seed| cell.seeds[trial.seed] == seed)
            && self.cell.is_none_or(|number| number == trial.cell as u64 + 1)
            && self.metadata.is_none_or(|(field, value)| row.group(field) == value)
            && self.loses_to.is_none_or(loses_to)
            && self.scans.iter().all(|(field, wanted)| {
                outline.scans.get(*field).is_some_and(|value| scan_matches(value, wanted))
            })
    }
}

/// A number may be asked for as in `>=4` or `<=2`.
fn scan_matches(value: &Json, wanted: &str) -> bool {
    let Some(number) = value.as_f64() else { return plain_text(value) == wanted };
    let bound = |prefix: &str| wanted.strip_prefix(prefix)?.parse::<f64>().ok();
    bound(">=").is_some_and(|least| number >= least)
        || bound("<=").is_some_and(|most| number <= most)
        || bound("") == Some(number)
}

//! The results that a link asks for.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Query;
use super::listing::Listing;
use super::menus::{Menu, menus};
use crate::diagnostic::Error;
use crate::language::plan::{Cell, Study};
use crate::record::Trial;
use crate::report::sections::{Event, Listed, Outline, address, find};

const PAGE_ROWS: usize = 50;

/// `Found` in `types.d.ts`, and how far the run is.
#[derive(Serialize)]
pub struct Found {
    rows: Vec<Listed>,
    /// The place of the first row among the matches.
    first: usize,
    page_rows: usize,
    matches: usize,
    /// Among the results that all the other filters let through.
    events: BTreeMap<Event, usize>,
    menus: Vec<Menu>,
    /// The matches on either side of the link's `result`.
    previous: Option<String>,
    next: Option<String>,
    /// Results that have ended, and are yet to be read or searched.
    pending: usize,
    ended: usize,
    planned: usize,
    under_way: bool,
    simulated: bool,
    about: String,
    has_report: bool,
}

impl Found {
    pub fn new(listing: &Listing, query: &Query) -> Result<Self, Error> {
        let (study, filter) = (listing.snapshot.study()?, Filter::new(query)?);
        let (mut matches, mut events, mut pending) = (Vec::new(), BTreeMap::new(), 0);
        for outline in listing.outlines.values() {
            if !filter.admits(study, listing, outline) {
                continue;
            }
            match query.get("text").map_or(Some(true), |_| listing.search.verdict(outline.trial)) {
                None => pending += 1,
                Some(false) => {}
                Some(true) => {
                    outline
                        .happened
                        .iter()
                        .for_each(|event| *events.entry(*event).or_default() += 1);
                    matches.extend(
                        filter.happened.is_none_or(|it| outline.has(it)).then_some(outline),
                    );
                }
            }
        }
        let open = query.get("result").and_then(|address| find(study, address));
        let neighbour = |outline: &&Outline| address(study, outline.trial);
        let page = query.get("page").and_then(|page| page.parse::<usize>().ok()).unwrap_or(1);
        let first = (page.clamp(1, matches.len().div_ceil(PAGE_ROWS).max(1)) - 1) * PAGE_ROWS;
        let rows = matches[first..].iter().take(PAGE_ROWS);
        Ok(Self {
            rows: rows.map(|outline| Listed::new(study, outline)).collect(),
            first,
            page_rows: PAGE_ROWS,
            matches: matches.len(),
            events,
            menus: menus(study, query.get("field")),
            previous: open
                .and_then(|open| matches.iter().rfind(|it| it.trial < open).map(neighbour)),
            next: open.and_then(|open| matches.iter().find(|it| it.trial > open).map(neighbour)),
            pending: pending + listing.unread.len(),
            ended: listing.outlines.len() + listing.unread.len(),
            planned: study.trial_count(),
            under_way: listing.snapshot.is_under_way,
            simulated: study.is_simulated(),
            about: study.doc.clone(),
            has_report: listing.snapshot.directory.join("report.html").is_file(),
        })
    }
}

struct Filter<'a> {
    method: Option<&'a str>,
    dataset: Option<&'a str>,
    seed: Option<u64>,
    /// Counted from 1.
    cell: Option<usize>,
    /// A field of the metadata, and its value.
    metadata: Option<(&'a str, &'a str)>,
    loses_to: Option<&'a str>,
    happened: Option<Event>,
}

impl<'a> Filter<'a> {
    fn new(query: &'a Query) -> Result<Self, Error> {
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
            cell: number("cell")?.map(|cell| cell as usize),
            metadata: query.get("field").zip(query.get("value")),
            loses_to: query.get("loses_to"),
            happened: query.get("happened").map(event).transpose()?,
        })
    }

    /// By all but the text and what happened.
    fn admits(&self, study: &Study, listing: &Listing, outline: &Outline) -> bool {
        let (trial, (cell, arm, row)) = (outline.trial, study.locate(outline.trial));
        let loses_to = |winner| {
            let other = cell.arm_named(winner).map(|arm| Trial { arm, ..trial });
            let other = other.and_then(|other| listing.outlines.get(&other));
            outline.has(Event::Wrong) && other.is_some_and(|other| other.has(Event::Right))
        };
        self.method.is_none_or(|method| *arm.name == *method)
            && self.dataset.is_none_or(|dataset| row.task.dataset == dataset)
            && self.seed.is_none_or(|seed| cell.seeds[trial.seed] == seed)
            && self.cell.is_none_or(|number| number == trial.cell + 1)
            && self.metadata.is_none_or(|(field, value)| Cell::group_of(row, field) == value)
            && self.loses_to.is_none_or(loses_to)
    }
}

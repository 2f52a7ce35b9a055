//! A result as a row of a list, and its address in a link.

use serde::Serialize;
use serde_json::{Map, Value as Json};

use crate::data::Task;
use crate::diagnostic::shortened;
use crate::record::{CellSetup, Event, Outline, ScanFieldKind, Setup, Trial};

const QUESTION_CHARS: usize = 200;
const GOLD_CHARS: usize = 60;

/// `Row` in `types.d.ts`.
#[derive(Serialize)]
pub struct ListedResult {
    address: String,
    method: String,
    /// Counted from 1.
    cell: usize,
    swept: String,
    /// As text, since JavaScript rounds large numbers.
    seed: String,
    dataset: String,
    pub id: String,
    pub question: String,
    pub gold: Option<String>,
    pub prediction: Option<String>,
    pub happened: Vec<Event>,
    course: String,
    /// Those that a list can be filtered by.
    #[serde(skip_serializing_if = "Map::is_empty")]
    scans: Map<String, Json>,
}

impl ListedResult {
    pub fn new(setup: &Setup, outline: &Outline) -> Self {
        let trial = outline.trial;
        let (cell, arm, row) = setup.locate(trial);
        let scans = scan_filters(cell).filter_map(|name| {
            let value = outline.scans.get(&name)?.clone();
            Some((name, value))
        });
        Self {
            address: result_address(setup, trial),
            method: arm.name.clone(),
            cell: trial.cell + 1,
            swept: cell.label(),
            seed: cell.seeds[trial.seed].to_string(),
            dataset: row.task.dataset.clone(),
            id: row.task.id.clone(),
            question: shortened(&row.task.question, QUESTION_CHARS),
            gold: row.gold.answer.as_ref().map(|gold| shortened(gold, GOLD_CHARS)),
            prediction: outline.prediction.clone(),
            happened: outline.happened.clone(),
            course: outline.course.clone(),
            scans: scans.collect(),
        }
    }

    pub fn title(&self) -> String {
        if self.swept.is_empty() {
            self.method.clone()
        } else {
            format!("{} ({})", self.method, self.swept)
        }
    }
}

/// The fields of scans that results can be filtered by, as `SCAN.FIELD`. Free text is not among them.
pub fn scan_filters(cell: &CellSetup) -> impl Iterator<Item = String> {
    let fields = cell.scan_fields().filter(|(_, field)| {
        matches!(field.kind, ScanFieldKind::Bool | ScanFieldKind::Number | ScanFieldKind::Choice)
    });
    fields.map(|(scan, field)| format!("{}.{}", scan.name, field.name))
}

/// `CELL/SEED/METHOD/DATASET/ID`, which names the same result after tasks or methods are added.
pub fn result_address(setup: &Setup, trial: Trial) -> String {
    let (cell, arm, row) = setup.locate(trial);
    let method = escaped(&arm.name);
    let dataset = escaped(&row.task.dataset);
    format!("{}/{}/{method}/{dataset}/{}", trial.cell + 1, cell.seeds[trial.seed], row.task.id)
}

pub fn trial_at_address(setup: &Setup, address: &str) -> Option<Trial> {
    let parts: Vec<_> = address.splitn(5, '/').collect();
    let [cell_number, seed, method, dataset, id] = parts[..] else { return None };
    let cell_index = cell_number.parse::<usize>().ok()?.checked_sub(1)?;
    let cell = setup.cells.get(cell_index)?;
    let is_named = |task: &Task| task.id == id && escaped(&task.dataset) == dataset;
    Some(Trial {
        cell: cell_index,
        seed: cell.seeds.iter().position(|known| known.to_string() == seed)?,
        arm: cell.arms.iter().position(|arm| escaped(&arm.name) == method)?,
        task: setup.tasks(cell).find(|task| is_named(&cell.tasks[*task].task))?,
    })
}

fn escaped(name: &str) -> String {
    name.replace('%', "%25").replace('/', "%2F")
}

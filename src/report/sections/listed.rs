//! A result as a row of a list, and its address in a link.

use serde::Serialize;

use super::{Event, Outline};
use crate::data::Task;
use crate::language::plan::Study;
use crate::record::Trial;
use crate::report::document::shortened;

const QUESTION_CHARS: usize = 200;
const GOLD_CHARS: usize = 60;

/// `Row` in `types.d.ts`.
#[derive(Serialize)]
pub struct Listed {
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
}

impl Listed {
    pub fn new(study: &Study, outline: &Outline) -> Self {
        let (trial, (cell, arm, row)) = (outline.trial, study.locate(outline.trial));
        Self {
            address: address(study, trial),
            method: arm.name.to_string(),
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

/// `CELL/SEED/METHOD/DATASET/ID`, which names the same result after tasks or methods are added.
pub fn address(study: &Study, trial: Trial) -> String {
    let (cell, arm, row) = study.locate(trial);
    let (number, seed) = (trial.cell + 1, cell.seeds[trial.seed]);
    let Task { dataset, id, .. } = &*row.task;
    format!("{number}/{seed}/{}/{}/{id}", escaped(&arm.name), escaped(dataset))
}

/// The trial at an address.
pub fn find(study: &Study, address: &str) -> Option<Trial> {
    let [number, seed, method, dataset, id] = address.splitn(5, '/').collect::<Vec<_>>()[..] else {
        return None;
    };
    let place = number.parse::<usize>().ok()?.checked_sub(1)?;
    let cell = study.cells.get(place)?;
    let is_named = |task: &Task| task.id == id && escaped(&task.dataset) == dataset;
    Some(Trial {
        cell: place,
        seed: cell.seeds.iter().position(|known| known.to_string() == seed)?,
        arm: cell.arms.iter().position(|arm| escaped(&arm.name) == method)?,
        task: study.tasks(cell).find(|task| is_named(&cell.tasks[*task].task))?,
    })
}

fn escaped(name: &str) -> String {
    name.replace('%', "%25").replace('/', "%2F")
}

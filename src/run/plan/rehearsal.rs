//! Shows methods at work on one task, with stand-ins in place of every model.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::data::TaskRow;
use crate::diagnostic::{Error, one_of};
use crate::language::eval::Deliberation;
use crate::language::plan::{Arm, Cell, Study};
use crate::language::value::{Message, Name};
use crate::models::simulated::rehearse;
use crate::record::RecordedTranscript;
use crate::report::explain::{in_reading_order, message_heading, message_prompt};
use crate::run::recording::recorded_with_rewrites;

/// Who sees whom may depend on replies and on chance, so a graph joins this many rehearsals.
const REHEARSALS: u64 = 200;
const NOT_FITTED: &str = "The fits have not been computed yet, so a placeholder is used for each.";

#[derive(Default)]
pub struct Focus {
    /// The first, unless given.
    pub task: Option<String>,
    /// All, unless given.
    pub methods: Vec<String>,
}

impl Focus {
    /// Each chosen method of each cell, with its task.
    fn cases<'a>(&self, study: &'a Study) -> Result<Vec<(&'a Cell, &'a Arm, &'a TaskRow)>, Error> {
        let mut cases = Vec::new();
        for cell in &study.cells {
            if let Some(name) = self.methods.iter().find(|name| cell.arm_named(name).is_none()) {
                let help = one_of(name, cell.arms.iter().map(|arm| &arm.name));
                return Err(Error::usage(format!("there is no method `{name}`")).help(help));
            }
            let Some(task) = cell.tasks.iter().position(|row| self.includes_task(row)) else {
                continue;
            };
            let row = cell.row(0, task);
            let chosen = cell.arms.iter().filter(|arm| self.includes_method(arm));
            // A recorded row sends no prompt, and may not say who saw what.
            let asking: Vec<_> = chosen.filter(|arm| arm.recording.is_none()).collect();
            if asking.is_empty() {
                let error =
                    Error::usage("recorded methods make no calls, so there are no prompts to show");
                return Err(error.help("run the experiment, and read them with `cider view`"));
            }
            cases.extend(asking.into_iter().map(|arm| (cell, arm, row)));
        }
        if cases.is_empty() {
            let task = self.task.as_deref().unwrap_or_default();
            return Err(Error::usage(format!("there is no task `{task}`")));
        }
        Ok(cases)
    }

    fn includes_task(&self, row: &TaskRow) -> bool {
        self.task.as_ref().is_none_or(|id| *id == row.task.id)
    }

    fn includes_method(&self, arm: &Arm) -> bool {
        self.methods.is_empty() || self.methods.iter().any(|name| **name == *arm.name)
    }

    /// Of the first cell that has the task.
    pub fn prompts(&self, study: &Study) -> Result<String, Error> {
        let cases = self.cases(study)?;
        let (first_cell, ..) = cases[0];
        let mut text = String::new();
        for (cell, arm, row) in cases.iter().filter(|(cell, ..)| std::ptr::eq(*cell, first_cell)) {
            writeln!(text, "\n== {} on task {}", cell.qualify(&arm.name), row.task.id).ok();
            if arm.awaits_fit() {
                writeln!(text, "{NOT_FITTED}").ok();
            }
            let rehearsal = rehearsed(cell, arm, row, cell.seeds[0])?;
            text += &prompts_of(&rehearsal, row);
        }
        Ok(format!("The replies that these prompts quote are simulated.\n{text}"))
    }

    pub fn graph(&self, study: &Study) -> Result<String, Error> {
        let mut text = format!(
            "flowchart LR\n  %% An arrow leads from an agent to one that was shown its message, \
             in any of {REHEARSALS} dry runs with simulated replies.\n"
        );
        for (chart, (cell, arm, row)) in self.cases(study)?.into_iter().enumerate() {
            let mut graph = Graph::default();
            for seed in 0..REHEARSALS {
                graph.add(&rehearsed(cell, arm, row, seed)?);
            }
            writeln!(text, "  subgraph m{chart}[{}]", mermaid_label(&cell.qualify(&arm.name))).ok();
            if arm.awaits_fit() {
                writeln!(text, "    %% {NOT_FITTED}").ok();
            }
            for (node, name) in graph.agents.iter().enumerate() {
                writeln!(text, "    m{chart}a{node}[{}]", mermaid_label(name)).ok();
            }
            for ((from, to), rounds) in graph.shown {
                let rounds = rounds.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
                writeln!(text, "    m{chart}a{from} -->|round {rounds}| m{chart}a{to}").ok();
            }
            for (from, to) in graph.known {
                writeln!(text, "    m{chart}a{from} -.->|knowing| m{chart}a{to}").ok();
            }
            text += "  end\n";
        }
        Ok(text)
    }
}

/// Each prompt, with those of a rewrite after the message that it rewrites.
fn prompts_of(rehearsal: &Deliberation, row: &TaskRow) -> String {
    let (messages, rewrites) = recorded_with_rewrites(rehearsal, None);
    let transcript = RecordedTranscript { messages: &messages, rewrites: &rewrites };
    let asked = transcript.iter().enumerate().filter(|(_, message)| !message.is_unasked);
    let questions =
        rehearsal.transcript.questions.iter().chain(&rehearsal.transcript.rewrites.questions);
    let question_by_number: BTreeMap<_, _> =
        asked.map(|(number, _)| number).zip(questions).collect();
    let mut text = String::new();
    for (number, message) in in_reading_order(transcript) {
        let Some(question) = question_by_number.get(&number) else { continue };
        text += &message_heading(number, transcript);
        text += &message_prompt(message);
        if let Some(schema) = question.form.schema(&question.shape, &row.task.kind) {
            writeln!(text, "  schema: {schema}").ok();
        }
    }
    text
}

/// The ways from one agent to another. Agents are numbered by their position in `agents`.
#[derive(Default)]
struct Graph {
    agents: Vec<Name>,
    /// The rounds in which the second was shown a message of the first.
    shown: BTreeMap<(usize, usize), BTreeSet<usize>>,
    /// The second knew a value that came from a reply of the first.
    known: BTreeSet<(usize, usize)>,
}

impl Graph {
    fn add(&mut self, rehearsal: &Deliberation) {
        let transcript = &rehearsal.transcript;
        let mut ids_by_agent = BTreeMap::<usize, Vec<usize>>::new();
        for reader in &transcript.messages {
            let to = self.node(&reader.agent.name);
            for source in reader.saw.iter().filter_map(|id| transcript.message(*id)) {
                let from = self.node(&source.agent.name);
                if from != to {
                    self.shown.entry((from, to)).or_default().insert(reader.round);
                }
            }
            for (from, ids) in &ids_by_agent {
                if *from != to && !self.known.contains(&(*from, to)) && knew_of_any(reader, ids) {
                    self.known.insert((*from, to));
                }
            }
            ids_by_agent.entry(to).or_default().push(reader.id);
        }
    }

    fn node(&mut self, name: &Name) -> usize {
        self.agents.iter().position(|known| known == name).unwrap_or_else(|| {
            self.agents.push(name.clone());
            self.agents.len() - 1
        })
    }
}

/// `ids` are in order.
fn knew_of_any(reader: &Message, ids: &[usize]) -> bool {
    reader.knew_from.runs().iter().any(|[first, last]| {
        ids.get(ids.partition_point(|id| id < first)).is_some_and(|id| id <= last)
    })
}

fn rehearsed(cell: &Cell, arm: &Arm, row: &TaskRow, seed: u64) -> Result<Deliberation, Error> {
    let begun = arm.begin(&cell.globals, row, seed);
    begun
        .and_then(rehearse)
        .map_err(|fault| Error::in_program(&cell.globals.program.sources, vec![*fault]))
}

/// Mermaid reads `#35;` as the character of that number, so no name can become syntax.
fn mermaid_label(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        if letter.is_alphanumeric() || " _.,=()-".contains(letter) {
            escaped.push(letter);
        } else {
            escaped += &format!("#{};", letter as u32);
        }
    }
    format!("\"{escaped}\"")
}

//! Writes a study down as plain data, so that nobody needs its source to read its results.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;

use super::written::all_arguments;
use super::{Arm, Cell, ProgramToStart, Study};
use crate::diagnostic::{Diagnostic, file_name};
use crate::language::value::{Api, Behaviour, Endpoint, Model, Provider, ReplyStyle, Value};
use crate::record::{ArmSetup, CellSetup, ModelOrigin, ModelSetup, Setup};

impl Study {
    /// Fills in all but the name, the description and the shard.
    pub(super) fn write_setup(&mut self) {
        let cells: Vec<_> = self.cells.iter().map(|cell| Arc::new(cell_setup(cell))).collect();
        let programs =
            self.starts().into_iter().filter(|start| matches!(start, ProgramToStart::Program(_)));
        let mut setup = Setup {
            models: self.models().into_iter().map(|model| self.model_setup(model)).collect(),
            claims: self.stated_claims(&cells[0]),
            notices: self.notices(),
            programs: programs.map(|start| without_ticks(&start.to_string())).collect(),
            settings: self.settings(),
            metric_digests: self.metric_digests(&cells[0]),
            cells,
            ..Setup::default()
        };
        setup.name = std::mem::take(&mut self.setup.name);
        setup.description = std::mem::take(&mut self.setup.description);
        setup.shard = self.setup.shard;
        self.setup = setup;
    }

    /// Adds those of its data, which are not raised again when the tasks come from a stored run.
    pub fn keep_warnings(&mut self, warnings: &[Diagnostic]) {
        let sources = &self.program.sources;
        let mut lines: BTreeSet<_> =
            warnings.iter().map(|warning| sources.for_a_report(warning)).collect();
        lines.extend(self.datasets.iter().flat_map(|dataset| dataset.notes.warnings.clone()));
        self.setup.warnings = lines.into_iter().collect();
    }

    fn notices(&self) -> Vec<String> {
        let mut notices = Vec::from_iter(self.gold_notice());
        let graded = self.cells.iter().filter(|cell| cell.has_gold());
        if graded.flat_map(|cell| &cell.arms).any(|arm| arm.sees_adversary) {
            notices.push(
                "Real models see an adversary, which is told the correct answer so that it can \
                 avoid it."
                    .into(),
            );
        }
        if self.cells.iter().any(|cell| cell.inject.is_some()) {
            notices.push(
                "Faults are injected: one message of each result is wrong on purpose.".into(),
            );
        }
        notices.extend(self.models().into_iter().filter_map(|model| flex_notice(model)));
        let of_recordings = self.cells.iter().flat_map(|cell| {
            let of_arm =
                |arm: &Arm| Some(arm.recording.as_ref()?.notice(&arm.name, cell.seeds.len()));
            cell.arms.iter().filter_map(of_arm)
        });
        let of_data = self.datasets.iter().flat_map(|dataset| dataset.notes.notices.clone());
        for notice in of_recordings.chain(of_data) {
            if !notices.contains(&notice) {
                notices.push(notice);
            }
        }
        notices
    }

    /// Says so if agents can get at the right answers.
    fn gold_notice(&self) -> Option<String> {
        let leaks: BTreeSet<_> = self.cells_and_fits().flat_map(|cell| &cell.gold_leaks).collect();
        let ways: String = leaks.iter().map(|leak| format!("; {}", without_ticks(leak))).collect();
        match self.cells.iter().find_map(|cell| cell.shows_gold.as_ref()) {
            Some(reason) => Some(format!(
                "This study shows the correct answers to its agents on purpose ({reason}){ways}."
            )),
            None if leaks.is_empty() => None,
            None => Some(format!("The correct answers can reach the agents{ways}.")),
        }
    }

    fn model_setup(&self, model: &Model) -> ModelSetup {
        let (origin, description) = match &model.behaviour {
            Behaviour::Remote(endpoint) => (ModelOrigin::Server, server_in_words(endpoint)),
            Behaviour::Command(program) => {
                (ModelOrigin::Program, vec![format!("the program {}", program.words.join(" "))])
            }
            Behaviour::Scripted { path } => {
                (ModelOrigin::Scripted, vec![format!("scripted by {}", file_name(path))])
            }
            Behaviour::Simulated(planted) => {
                let traits = vec![
                    format!("simulated with accuracy {}", planted.accuracy),
                    format!("conformity {}", planted.conformity),
                    format!("correlation {}", planted.correlation),
                ];
                (ModelOrigin::Simulated, traits)
            }
            Behaviour::Adversary { .. } => {
                (ModelOrigin::Simulated, vec!["a simulated adversary".into()])
            }
            Behaviour::Silent => (ModelOrigin::Scripted, Vec::new()),
        };
        let reply_style = match model.replies {
            ReplyStyle::Prose => "replies in prose",
            ReplyStyle::Json => "replies in JSON",
            ReplyStyle::AnswerFirst => "replies in JSON with the answer first",
        };
        let mut terms = Vec::from_iter(unused_settings(model).map(String::from));
        if model.repair {
            terms.push("repair".into());
        }
        if let Some(price) = model.price.filter(|price| price.input + price.output > 0.0) {
            terms.push(format!("${} in and ${} out per million tokens", price.input, price.output));
        }
        let mut scans = self.cells.iter().flat_map(|cell| &cell.scans);
        if scans.any(|scan| scan.model.name == model.name) {
            terms.push("the judge of scans".into());
        }
        let mut graders = self.cells.iter().filter_map(Cell::grading_model);
        ModelSetup {
            name: model.name.clone(),
            origin,
            description,
            reply_style: vec![reply_style.into()],
            terms,
            is_grader: graders.any(|grader| grader.name == model.name),
            temperature: model.temperature_in_effect(model.temperature),
            max_tokens: model.max_tokens_in_effect(model.max_tokens),
            // Whatever temperature is asked for, none is in effect.
            omits_temperature: model.temperature_in_effect(Some(1.0)).is_none(),
        }
    }
}

/// Without it, a reader could not square the dollars with the price.
fn flex_notice(model: &Model) -> Option<String> {
    let factor = model.price?.tier_factor();
    (factor != 1.0).then(|| {
        format!(
            "Flex tier: the dollars of {} are counted at {factor} times its standard price.",
            model.name
        )
    })
}

fn cell_setup(cell: &Cell) -> CellSetup {
    CellSetup {
        params: cell.params.clone(),
        seeds: cell.seeds.clone(),
        tasks: cell.tasks.clone(),
        tasks_by_seed: cell.tasks_by_seed.clone(),
        arms: cell.arms.iter().map(|arm| arm_setup(cell, arm)).collect(),
        metrics: cell.metrics.iter().map(|metric| metric.setup.clone()).collect(),
        claims: cell.claims.clone(),
        claims_left_out: cell.claims_left_out.clone(),
        cluster: cell.cluster.clone(),
        by: cell.by.clone(),
        has_grader: cell.grader.is_some(),
        scans: cell.scans.iter().map(|scan| scan.setup(&cell.globals.program)).collect(),
        has_episodes: cell.has_episodes,
        blocks: cell.blocks.clone(),
        is_of_earlier_format: cell.globals.program.is_of_earlier_format,
    }
}

fn arm_setup(cell: &Cell, arm: &Arm) -> ArmSetup {
    let label = cell.labels.iter().find(|(name, _)| *name == arm.name);
    let mut setup = ArmSetup {
        name: arm.name.to_string(),
        label: label.map(|(_, label)| label.clone()),
        call: arm.method.to_string(),
        agents: agent_names(&arm.agents),
        is_simulated: arm.is_simulated() || cell.scans.iter().any(|scan| scan.model.is_simulated()),
        ..ArmSetup::default()
    };
    if let Some(recording) = &arm.recording {
        // Its folder is left out, since a report travels.
        setup.call = format!("recorded({})", recording.file_name());
        setup.description = "These transcripts were made by another tool.".into();
        setup.recorded_in = Some(recording.file_name().into());
    }
    if let Some(method) = arm.method.as_closure() {
        setup.arguments = all_arguments(method, &cell.globals);
    }
    if let Some((item, method)) = arm.declaration(&cell.globals) {
        setup.description = without_ticks(&item.doc);
        setup.fidelity = method.fidelity.as_deref().map(String::from);
        setup.source = method.source.as_deref().map(without_ticks);
        setup.deviations = method.deviations.as_deref().map(without_ticks);
    }
    for exposure in arm.method.as_closure().iter().flat_map(|method| &method.through) {
        let doc = exposure.as_closure().map_or("", |own| &cell.globals.program.item(own.item).doc);
        let described = format!("{} Through {exposure}. {}", setup.description, without_ticks(doc));
        setup.description = described.trim().to_owned();
        // With other messages, it is no longer its source's own method.
        if setup.fidelity.as_deref() == Some("exact") {
            setup.fidelity = Some("adapted".into());
        }
    }
    setup
}

pub fn agent_names(agents: &Value) -> Vec<Arc<str>> {
    agents.as_slice().iter().filter_map(Value::as_agent).map(|agent| agent.name.clone()).collect()
}

/// The ticks that mark code in a program would be printed as they are.
pub fn without_ticks(text: &str) -> String {
    text.replace('`', "")
}

/// Says so if the model's service does not use all that it is sent.
fn unused_settings(model: &Model) -> Option<&'static str> {
    if model.ignores_temperature() {
        return Some("the service ignores any temperature");
    }
    let Behaviour::Remote(endpoint) = &model.behaviour else { return None };
    let routing = endpoint.extra.get("provider");
    let is_strict = routing.is_some_and(|routing| routing["require_parameters"] == true);
    (endpoint.provider == Provider::OpenRouter && !is_strict)
        .then_some("each setting only where OpenRouter's host supports it")
}

/// Its address is left out, since a report travels.
fn server_in_words(endpoint: &Endpoint) -> Vec<String> {
    let provider = match endpoint.provider {
        Provider::OpenAi if endpoint.url.is_some() => "an OpenAI-compatible server",
        Provider::OpenAi => "OpenAI",
        Provider::Ollama => "Ollama",
        Provider::OpenRouter => "OpenRouter",
        Provider::Anthropic => "Anthropic",
        Provider::Gemini => "Gemini",
    };
    let mut phrases = vec![format!("on {provider}")];
    if endpoint.api == Some(Api::Responses) {
        phrases.push("through the Responses API".into());
    }
    if let Some(reasoning) = endpoint.reasoning_in_effect() {
        phrases.push(format!("reasoning {}", json!(reasoning)));
    }
    if let Some(context) = endpoint.context_in_effect() {
        phrases.push(format!("context {context}"));
    }
    if !endpoint.extra.is_empty() {
        phrases.push(format!("extra {}", json!(endpoint.extra)));
    }
    phrases
}

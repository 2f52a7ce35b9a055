//! The models of a run, with the settings that they were asked with.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::json;

use crate::diagnostic::file_name;
use crate::language::plan::Study;
use crate::language::value::{Behaviour, Endpoint, Model, Omitted, Provider, ReplyStyle};
use crate::run::Outcome;

/// How one request was sampled. An agent or an ask may depart from its model's settings.
pub struct Sampling {
    model: Arc<Model>,
    temperature: Option<f64>,
    max_tokens: u32,
}

impl Sampling {
    /// Of each request to a real model.
    pub fn of(outcome: &Outcome) -> Vec<Self> {
        let questions = outcome.deliberation.iter().flat_map(|begun| &begun.transcript.questions);
        let real = questions.filter(|question| question.message.agent.model.is_real());
        let sampling = real.map(|question| Self {
            model: question.message.agent.model.clone(),
            temperature: question.request.temperature,
            max_tokens: question.request.max_tokens,
        });
        sampling.collect()
    }
}

#[derive(Default)]
struct Used {
    /// As bits, which sort as the numbers do. `None` leaves it to the server.
    temperatures: BTreeSet<Option<u64>>,
    max_tokens: BTreeSet<u32>,
}

impl Used {
    fn add(&mut self, Sampling { model, temperature, max_tokens }: &Sampling) {
        let is_omitted =
            matches!(&model.behaviour, Behaviour::Remote(to) if !to.sends(Omitted::Temperature));
        self.temperatures.insert(temperature.filter(|_| !is_omitted).map(f64::to_bits));
        self.max_tokens.insert(*max_tokens);
    }

    fn words(&self, model: &Model) -> Vec<String> {
        let temperature = |bits: &Option<u64>| {
            bits.map_or("the server's default".into(), |bits| f64::from_bits(bits).to_string())
        };
        let temperatures: Vec<_> = self.temperatures.iter().map(temperature).collect();
        let limits: Vec<_> = self.max_tokens.iter().map(u32::to_string).collect();
        let mut words = vec![format!("temperature {}", temperatures.join(" or "))];
        // A program is sent no limit.
        words.extend(
            model.program().is_none().then(|| format!("max_tokens {}", limits.join(" or "))),
        );
        words
    }
}

/// By the model's name.
#[derive(Default)]
pub struct Samplings(BTreeMap<String, Used>);

impl Samplings {
    pub fn add(&mut self, samplings: &[Sampling]) {
        for sampling in samplings {
            self.0.entry(sampling.model.name.clone()).or_default().add(sampling);
        }
    }

    /// A sentence for each model.
    pub fn sentences(&self, study: &Study) -> Vec<String> {
        let models = study.models().into_iter().filter(|model| !model.is_silent());
        let mut known = BTreeSet::new();
        let sentences = models.map(|model| self.sentence(study, model));
        sentences.filter(|sentence| known.insert(sentence.clone())).collect()
    }

    fn sentence(&self, study: &Study, model: &Arc<Model>) -> String {
        let mut parts = match &model.behaviour {
            Behaviour::Remote(endpoint) => server(endpoint),
            Behaviour::Command(program) => vec![format!("the program {}", program.words.join(" "))],
            Behaviour::Scripted { path } => vec![format!("scripted by {}", file_name(path))],
            Behaviour::Simulated(planted) => vec![
                format!("simulated with accuracy {}", planted.accuracy),
                format!("conformity {}", planted.conformity),
                format!("correlation {}", planted.correlation),
            ],
            Behaviour::Adversary { .. } => vec!["a simulated adversary".into()],
            Behaviour::Silent => Vec::new(),
        };
        let mut graders = study.cells.iter().filter_map(|cell| cell.grader.as_ref()?.model());
        let grades = graders.any(|grader| grader.name == model.name);
        let only_grades = grades && !self.0.contains_key(&model.name);
        parts.extend(
            grades.then(|| if only_grades { "the grader" } else { "also the grader" }.into()),
        );
        if model.is_real() && !(only_grades && model.program().is_some()) {
            let (temperature, max_tokens, mut own) =
                (model.temperature, model.max_tokens, Used::default());
            own.add(&Sampling { model: model.clone(), temperature, max_tokens });
            parts.extend(self.0.get(&model.name).unwrap_or(&own).words(model));
            parts.extend((!only_grades).then(|| match model.replies {
                ReplyStyle::Prose => "replies in prose".into(),
                ReplyStyle::Json => "replies in JSON".into(),
                ReplyStyle::AnswerFirst => "replies in JSON with the answer first".into(),
            }));
            parts.extend(model.repair.then(|| "repair".into()));
            let price = model.price.filter(|price| price.input + price.output > 0.0);
            parts.extend(
                price.map(|it| {
                    format!("${} in and ${} out per million tokens", it.input, it.output)
                }),
            );
        }
        format!("{}: {}.", model.name, parts.join(", "))
    }
}

/// Its address is left out, since a report travels.
fn server(endpoint: &Endpoint) -> Vec<String> {
    let provider = match endpoint.provider {
        Provider::OpenAi if endpoint.url.is_some() => "an OpenAI-compatible server",
        Provider::OpenAi => "OpenAI",
        Provider::Ollama => "Ollama",
        Provider::OpenRouter => "OpenRouter",
        Provider::Anthropic => "Anthropic",
        Provider::Gemini => "Gemini",
    };
    let settings = [
        Some(format!("on {provider}")),
        endpoint.reasoning.as_ref().map(|reasoning| format!("reasoning {}", json!(reasoning))),
        endpoint.context.map(|context| format!("context {context}")),
        (!endpoint.extra.is_empty()).then(|| format!("extra {}", json!(endpoint.extra))),
    ];
    settings.into_iter().flatten().collect()
}

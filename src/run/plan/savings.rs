//! Estimates what the flex tier and the providers' prompt caches take off a run's bill.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use serde_json::{Value as Json, json};

use crate::language::eval::{Question, TaskContext};
use crate::language::plan::{PlannedCost, Study};
use crate::language::value::{Behaviour, Model, Tier};
use crate::models::broker::CallError;
use crate::models::openings::{may_be_cached, rehearsals, rehearsed_prefixes};
use crate::models::provider::{CacheStyle, MIN_CACHED_TOKENS, PrefixKey, WRITE_SURCHARGE};
use crate::models::{AskMode, call_for};
use crate::record::{CallKey, Shard, Trial};
use crate::run::Runner;

/// About how many trials of a plan are rehearsed.
const REHEARSED_TRIALS: usize = 500;

/// Against sending every prompt at the full price of input.
#[derive(Default)]
pub struct CacheSaving {
    /// Whether any model has a prompt cache that is managed.
    is_managed: bool,
    read_tokens: f64,
    priced_usd: f64,
    /// The models that read from the cache, and whose `price` does not say what that costs.
    unpriced_models: BTreeSet<String>,
}

/// The calls of the rehearsed trials so far.
#[derive(Default)]
struct RehearsedCalls {
    keys: HashSet<CallKey>,
    /// By cell, seed and row, since an entry may be gone before the next row begins.
    pieces: BTreeMap<([usize; 3], PrefixKey), Piece>,
}

/// What a prefix adds to the one before it.
struct Piece {
    model: Arc<Model>,
    tokens: u64,
    calls: usize,
}

impl CacheSaving {
    /// Scales up from rehearsals of evenly spaced tasks.
    pub fn estimate(runner: &Runner) -> Result<Self, CallError> {
        let setup = &runner.study.setup;
        let is_managed = runner.study.models().iter().any(|model| cache_style(model).is_some());
        let mut saving = Self { is_managed, ..Self::default() };
        if !is_managed {
            return Ok(saving);
        }
        let step = setup.trial_count().div_ceil(REHEARSED_TRIALS).max(1);
        let is_sampled = |trial: &Trial| {
            let case = setup.cells[trial.cell].case_of(*trial);
            Shard::position(setup.shard, case).is_multiple_of(step)
        };
        let mut calls = RehearsedCalls::default();
        let mut sample_size = 0;
        for trial in setup.trials().filter(is_sampled) {
            calls.add_trial(runner, trial)?;
            sample_size += 1;
        }
        let weight = setup.trial_count() as f64 / f64::from(sample_size);
        for piece in calls.pieces.values().filter(|piece| piece.calls > 1) {
            saving.add(piece, weight);
        }
        Ok(saving)
    }

    /// One call writes the piece, and the others read it.
    fn add(&mut self, Piece { model, tokens, calls }: &Piece, weight: f64) {
        let written = weight * *tokens as f64;
        let read = written * (calls - 1) as f64;
        self.read_tokens += read;
        let Some((price, cached_input)) =
            model.price.and_then(|price| Some((price, price.cached_input?)))
        else {
            self.unpriced_models.insert(model.name.clone());
            return;
        };
        let is_charged = cache_style(model).is_some_and(CacheStyle::charges_for_writes);
        let surcharge = if is_charged { written * price.input * WRITE_SURCHARGE } else { 0.0 };
        self.priced_usd +=
            (read * (price.input - cached_input) - surcharge) * price.tier_factor() / 1e6;
    }

    fn usd(&self) -> Option<f64> {
        self.unpriced_models.is_empty().then_some(self.priced_usd)
    }

    fn summary(&self) -> Option<String> {
        if !self.is_managed {
            return None;
        }
        if self.read_tokens == 0.0 {
            return Some(format!(
                "The prompt cache saves nothing: none of the remaining calls share a prefix of \
                 {MIN_CACHED_TOKENS} tokens."
            ));
        }
        let reads = format!("{:.0} tokens of the methods' prompts", self.read_tokens);
        Some(match self.unpriced_models.first() {
            None => format!(
                "The prompt cache should save about ${:.2} of that, by serving {reads}, and more \
                 if methods or seeds share them.",
                self.priced_usd
            ),
            Some(model) => format!(
                "The prompt cache should serve about {reads}. To count what that saves, add `cached_input` to the `price` of `{model}`."
            ),
        })
    }
}

impl RehearsedCalls {
    fn add_trial(&mut self, runner: &Runner, trial: Trial) -> Result<(), CallError> {
        let (cell, arm, row) = runner.study.locate(trial);
        if arm.awaits_fit() || !cell.calls_out(arm) || !runner.needs_calls(trial)? {
            return Ok(());
        }
        let asker = runner.asker(AskMode::Look);
        let Ok(begun) = asker.begin(cell, arm, row, cell.seeds[trial.seed]) else { return Ok(()) };
        // The plan's other figures are those of a method's longest course too.
        let longest = rehearsals(&begun).into_iter().max_by_key(Vec::len).unwrap_or_default();
        for question in longest.iter().flatten() {
            self.add_question(runner, trial, question, &begun.context)?;
        }
        Ok(())
    }

    fn add_question(
        &mut self,
        runner: &Runner,
        trial: Trial,
        question: &Question,
        context: &TaskContext,
    ) -> Result<(), CallError> {
        let model = &question.message.agent.model;
        let Behaviour::Remote(endpoint) = &model.behaviour else { return Ok(()) };
        if !may_be_cached(&question.request, model, endpoint) {
            return Ok(());
        }
        let key = call_for(question, endpoint, context).key;
        if !self.keys.insert(key)
            || runner.earlier.stored.has(&key)
            || runner.broker.cached(&key)?.is_some()
        {
            return Ok(());
        }
        let mut tokens_before = 0;
        let prefixes = rehearsed_prefixes(question, context);
        for prefix in prefixes.iter().filter(|prefix| prefix.tokens >= MIN_CACHED_TOKENS) {
            let new =
                || Piece { model: model.clone(), tokens: prefix.tokens - tokens_before, calls: 0 };
            let row = [trial.cell, trial.seed, trial.arm];
            self.pieces.entry((row, prefix.key)).or_insert_with(new).calls += 1;
            tokens_before = prefix.tokens;
        }
        Ok(())
    }
}

fn cache_style(model: &Model) -> Option<CacheStyle> {
    let Behaviour::Remote(endpoint) = &model.behaviour else { return None };
    CacheStyle::of(model, endpoint)
}

/// A model that could use the flex tier, and whose `price` does not say what that costs.
fn without_flex_price(study: &Study) -> Option<&Arc<Model>> {
    study.models().into_iter().find(|model| {
        let Behaviour::Remote(endpoint) = &model.behaviour else { return false };
        let is_on_own_host = endpoint.url.is_none() && endpoint.provider.has_flex_tier();
        (endpoint.tier == Tier::Flex || is_on_own_host)
            && model.price.is_some_and(|price| price.batch.is_none())
    })
}

/// `remaining` is the worst case that is left to pay.
pub fn summary(study: &Study, remaining: PlannedCost, cache: &CacheSaving) -> Vec<String> {
    let mut lines = Vec::from_iter(cache.summary());
    if remaining.saved_by_flex > 0.0 {
        lines.push(format!(
            "The flex tier saves up to about ${:.2}, which is already taken off.",
            remaining.saved_by_flex
        ));
    }
    if remaining.flex_would_save > 0.0 {
        lines.push(format!(
            "`tier: \"flex\"` would save up to about ${:.2}, for slower replies.",
            remaining.flex_would_save
        ));
    }
    if let Some(model) = without_flex_price(study) {
        lines.push(format!(
            "The flex tier and `--batch` cost less. To count that discount, add `batch: 0.5` to the \
             `price` of `{}`.",
            model.name
        ));
    }
    lines
}

pub fn as_json(study: &Study, remaining: PlannedCost, cache: &CacheSaving) -> Json {
    let is_priced = remaining.usd().is_some() && without_flex_price(study).is_none();
    json!({
        "flex": {
            "saves_usd": is_priced.then_some(remaining.saved_by_flex),
            "would_save_usd": is_priced.then_some(remaining.flex_would_save),
        },
        "prompt_cache": { "saves_usd": cache.usd(), "read_tokens": cache.read_tokens as u64 },
    })
}

//! Makes sure that a model's name stands for one model: in the stored replies, on its server, and
//! throughout a run. The cache's key cannot, since it is made before anything is asked.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::Url;
use tokio::time::Instant;

use super::server_facts::{is_self_hosted, server_facts};
use super::{Broker, CallError};
use crate::language::value::{Endpoint, Model};
use crate::models::provider::{Call, dialect, keyed_url};
use crate::record::{Reply, ReplyOrigin};
use crate::stats::Key;

const KEY_CHARS: usize = 16;

/// By [`ReplyOrigin::key`].
#[derive(Default)]
pub struct ServedModels(Mutex<HashMap<String, Arc<ServedModel>>>);

struct ServedModel {
    /// Held while the server is asked, so that it is asked once.
    asking: tokio::sync::Mutex<()>,
    state: Mutex<ServedState>,
    /// Those of the first model with this key.
    header_envs: BTreeMap<String, String>,
}

#[derive(Default)]
struct ServedState {
    /// With the facts that the server gave last.
    origin: Arc<ReplyOrigin>,
    /// When the last question to the server began. `None` if it must be asked before the next call.
    asked_at: Option<Instant>,
    /// What the replies of this run have said so far.
    name_in_replies: Option<String>,
    origin_of_replies: Option<Arc<ReplyOrigin>>,
}

impl ServedModels {
    fn of(&self, model: &Model, endpoint: &Endpoint) -> Arc<ServedModel> {
        let url = keyed_url(endpoint);
        let provider = dialect(endpoint.provider).official_server().name;
        let mut key = Key::new("model").text(provider).text(&url).text(&model.name);
        for (name, value) in endpoint.keyed_headers() {
            key = key.text(name).text(value);
        }
        let key = key.hex()[..KEY_CHARS].to_owned();
        let mut models = self.0.lock();
        let served = models.entry(key).or_insert_with_key(|key| {
            let host =
                Url::parse(&url).ok().filter(Url::has_host).map(|url| url.authority().to_owned());
            let origin = ReplyOrigin {
                model: model.name.clone(),
                server: host.or(endpoint.id.clone()).unwrap_or_default(),
                key: key.clone(),
                facts: BTreeMap::new(),
            };
            Arc::new(ServedModel {
                asking: tokio::sync::Mutex::default(),
                state: Mutex::new(ServedState { origin: origin.into(), ..ServedState::default() }),
                header_envs: endpoint.header_envs.clone(),
            })
        });
        Arc::clone(served)
    }
}

impl Broker {
    /// The origin that a new reply would have. A self-hosted server is asked what it serves, once.
    pub async fn origin_now(&self, model: &Model, endpoint: &Endpoint) -> Arc<ReplyOrigin> {
        self.origin_as_of(None, model, endpoint).await
    }

    /// Fails if the server's model is no longer the one `before` the call. Ollama takes new weights
    /// while it runs, so nobody could then say which gave the reply that has just come.
    pub(super) async fn confirm_origin(
        &self,
        call: &Call,
        before: &ReplyOrigin,
    ) -> Result<(), CallError> {
        if before.facts.is_empty() {
            return Ok(());
        }
        let after = self.origin_as_of(Some(Instant::now()), &call.model, &call.endpoint).await;
        match before.changed_fact(&after) {
            Some(fact) => Err(two_models(
                &call.model.name,
                &format!("its {fact} on the server changed during the run"),
            )),
            None => Ok(()),
        }
    }

    /// Calls that wait here together share one question to the server.
    async fn origin_as_of(
        &self,
        moment: Option<Instant>,
        model: &Model,
        endpoint: &Endpoint,
    ) -> Arc<ReplyOrigin> {
        let served = self.served_models.of(model, endpoint);
        let may_ask = !self.offline && self.cache.is_some() && is_self_hosted(endpoint);
        let answer_if_recent = || {
            let state = served.state.lock();
            let is_recent = state.asked_at.is_some() && state.asked_at >= moment;
            (!may_ask || is_recent).then(|| state.origin.clone())
        };
        if let Some(origin) = answer_if_recent() {
            return origin;
        }
        let _asking = served.asking.lock().await;
        if let Some(origin) = answer_if_recent() {
            return origin;
        }
        let known = served.state.lock().origin.clone();
        // A missing key or consent is reported by the call itself.
        let Ok(route) = self.route(model, endpoint) else { return known };
        let is_first_question = served.state.lock().asked_at.is_none();
        let began = Instant::now();
        let facts = server_facts(&model.name, endpoint, &route.transport, is_first_question);
        let mut origin = ReplyOrigin::clone(&known);
        origin.facts.extend(Box::pin(facts).await);
        let mut state = served.state.lock();
        state.asked_at = Some(began);
        state.origin = Arc::new(origin);
        state.origin.clone()
    }

    pub(super) fn last_known_origin(&self, call: &Call) -> Arc<ReplyOrigin> {
        self.served_models.of(&call.model, &call.endpoint).state.lock().origin.clone()
    }

    /// A server that was down may come back with other weights.
    pub(super) fn note_possible_restart(&self, call: &Call) {
        self.served_models.of(&call.model, &call.endpoint).state.lock().asked_at = None;
    }

    /// Fails if the server no longer serves what gave `reply`.
    pub async fn check_still_served(&self, call: &Call, reply: &Reply) -> Result<(), CallError> {
        let Some(origin) = reply.origin_with_facts() else {
            return Ok(());
        };
        let now = self.origin_now(&call.model, &call.endpoint).await;
        origin.changed_fact(&now).map_or(Ok(()), |fact| Err(model_changed(&call.model.name, fact)))
    }

    /// Stops the run if `reply` is of another model than its other replies are.
    pub fn check_one_model(&self, call: &Call, reply: &Reply) -> Result<(), CallError> {
        let served = self.served_models.of(&call.model, &call.endpoint);
        served.add(call, reply).map_err(|error| self.stop_all(error))
    }
}

impl ServedModel {
    fn add(&self, call: &Call, reply: &Reply) -> Result<(), CallError> {
        let model = &call.model.name;
        if call.endpoint.header_envs != self.header_envs && call.endpoint.id.is_none() {
            return Err(CallError::fatal(
                format!(
                    "two models named `{model}` differ only in `header_envs`, and so would share their replies"
                ),
                "give each its own `id`, or both the same `id` if they are one model",
            ));
        }
        let mut state = self.state.lock();
        if let Some(origin) = reply.origin_with_facts()
            && let Some(fact) =
                origin.changed_fact(state.origin_of_replies.get_or_insert_with(|| origin.clone()))
        {
            return Err(two_models(model, &format!("the {fact} on their servers differs")));
        }
        let name = reply.served.as_ref().and_then(|served| served.model.as_ref());
        let Some(name) = name.filter(|name| !name.is_empty() && !is_router(call)) else {
            return Ok(());
        };
        let first = state.name_in_replies.get_or_insert_with(|| name.clone());
        if first == name {
            return Ok(());
        }
        let [one, other] = [name.min(first), name.max(first)];
        Err(two_models(model, &format!("they name both `{one}` and `{other}`")))
    }
}

/// Whether the model is asked to hand each call to one of several others.
fn is_router(call: &Call) -> bool {
    let name = &call.model.name;
    name.starts_with("openrouter/")
        || name.ends_with("router")
        || call.endpoint.extra.contains_key("models")
}

/// The error for stored replies of a model that its server has replaced.
pub fn model_changed(model: &str, fact: &str) -> CallError {
    CallError::fatal(
        format!(
            "model `{model}` is not the one that gave its stored replies: its {fact} on the server has changed"
        ),
        format!("{}; `--offline` uses them as they are", remedies(model)),
    )
}

fn two_models(model: &str, evidence: &str) -> CallError {
    CallError::fatal(
        format!("the replies of model `{model}` come from two models: {evidence}"),
        format!(
            "ask for one version by its full name, or {} and name a new `--out`; `cider cache list` shows the names under which replies are held",
            remedies(model)
        ),
    )
}

fn remedies(model: &str) -> String {
    let quoted = shlex::try_quote(model).unwrap_or(model.into());
    format!(
        "give the model a new `id` to keep the earlier replies apart, or drop them with `cider cache clear --model {quoted}`"
    )
}

//! The broker's state, and the path of a call up to the point where it must be paid for.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::budget::one_call;
use super::demand::Demand;
use super::in_flight::SharedRequests;
use super::keys::Secret;
use super::model_server::ModelServer;
use super::served_models::ServedModels;
use super::transport::Transport;
use super::{Allowance, Budget, CallError, Keys};
use crate::diagnostic::count;
use crate::language::plan::Study;
use crate::language::value::{Behaviour, Endpoint, HeaderValue, Model, Provider};
use crate::models::programs::Programs;
use crate::models::provider::{Call, ProviderError, base_url, dialect};
use crate::models::store::{Cache, Ledger, Spend};
use crate::record::{CallKey, Reply, Usage};

const MAX_CONCURRENCY: usize = 65_536;
/// Handles for the cache, the results and the runtime.
const OTHER_FILES: usize = 32;

pub struct Settings {
    pub cache: Option<Cache>,
    pub ledger: Ledger,
    pub budget: Budget,
    /// Requests in flight overall. Also replaces each model's default, but not its own setting.
    pub concurrency: Option<usize>,
    pub offline: bool,
    pub keys: Keys,
    pub trusted_hosts: Vec<String>,
}

impl Settings {
    /// With the user's keys, and no cache or limit.
    pub fn online(study: &Study) -> Self {
        Self::with(Keys::for_study(study))
    }

    fn with(keys: Keys) -> Self {
        Self {
            cache: None,
            ledger: Ledger::in_memory(),
            budget: Budget::default(),
            concurrency: None,
            offline: false,
            keys,
            trusted_hosts: Vec::new(),
        }
    }
}

/// What this process has done. Tokens and dollars are those of the calls made, simulated ones too.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Counts {
    pub made: u64,
    pub reused: u64,
    pub retries: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The sum over calls whose price is known; `None` until there is one.
    pub priced_usd: Option<f64>,
    /// Whether a model's server was called at an unknown price.
    pub has_unpriced: bool,
}

impl Counts {
    /// `None` unless it is the whole cost.
    pub fn usd(&self) -> Option<f64> {
        self.priced_usd.filter(|_| !self.has_unpriced)
    }
}

pub struct Broker {
    pub(super) cache: Option<Cache>,
    /// For the results of programs that only this run may reuse.
    pub(super) run_cache: Option<Cache>,
    pub(super) served_models: ServedModels,
    pub(super) allowance: Allowance,
    pub(super) slots: Semaphore,
    pub(super) offline: bool,
    keeps_going: bool,
    pub(super) counts: Mutex<Counts>,
    /// The calls that a tool has refused in this process.
    pub(super) refused_tool_calls: Mutex<HashSet<CallKey>>,
    /// Why a call is waiting, for the progress line.
    pub(super) wait_reason: Mutex<Option<String>>,
    pub(super) shared_requests: SharedRequests,
    pub demand: Demand,
    /// See [`Self::mark_prefetched`].
    prefetched: AtomicU64,
    pub(super) ledger: Ledger,
    concurrency: Option<usize>,
    /// How many requests the limit on open files leaves room for.
    max_open_requests: usize,
    unanswered: Mutex<UnansweredAttempts>,
    pub(super) keys: Keys,
    /// `None` unless the user allows them.
    pub(super) programs: Option<Programs>,
    /// The keys to remove from whatever a program prints.
    pub(super) secrets: Vec<Secret>,
    servers: Mutex<HashMap<ServerKey<String>, Arc<ModelServer>>>,
    transports: Mutex<HashMap<ServerKey<Credentials>, Arc<Transport>>>,
    warnings: Mutex<BTreeSet<String>>,
}

/// The attempts that gave no reply and may be billed all the same.
#[derive(Clone, Copy, Default)]
struct UnansweredAttempts {
    count: usize,
    cost: Spend,
}

/// A provider and a base URL, with a model's name or with credentials.
type ServerKey<T> = (Provider, String, T);

#[derive(PartialEq, Eq, Hash)]
struct Credentials {
    key_env: Option<String>,
    headers: BTreeMap<String, HeaderValue>,
    header_envs: BTreeMap<String, String>,
}

/// The way to one model's server.
pub struct Route {
    pub server: Arc<ModelServer>,
    pub transport: Arc<Transport>,
}

impl Broker {
    /// A broker that has no key and opens no connection.
    pub fn offline(cache: Option<Cache>) -> Self {
        Self::new(Settings { cache, offline: true, ..Settings::with(Keys::default()) })
    }

    pub fn new(settings: Settings) -> Self {
        let concurrency = settings.concurrency.map(|slots| slots.clamp(1, MAX_CONCURRENCY));
        let max_open_requests = max_open_requests();
        Self {
            cache: settings.cache,
            run_cache: None,
            served_models: ServedModels::default(),
            allowance: Allowance::resumed(settings.budget, settings.ledger.earlier()),
            slots: Semaphore::new(concurrency.unwrap_or(max_open_requests).min(max_open_requests)),
            max_open_requests,
            unanswered: Mutex::default(),
            offline: settings.offline,
            keeps_going: false,
            counts: Mutex::default(),
            refused_tool_calls: Mutex::default(),
            shared_requests: SharedRequests::default(),
            demand: Demand::default(),
            prefetched: AtomicU64::new(0),
            ledger: settings.ledger,
            concurrency,
            keys: settings.keys.trusting(settings.trusted_hosts),
            programs: None,
            secrets: Vec::new(),
            servers: Mutex::default(),
            transports: Mutex::default(),
            warnings: Mutex::default(),
            wait_reason: Mutex::default(),
        }
    }

    /// Turns off the early stop for a run whose calls all fail, or whose replies hold no answer.
    pub fn keep_going(&mut self) {
        self.keeps_going = true;
    }

    /// Whether a run should stop early when its remaining calls are likely to be useless.
    pub fn stops_early(&self) -> bool {
        !self.offline && !self.keeps_going
    }

    /// Counts a reply that was read. `holds_answer` is `None` if no answer was asked for. Gives
    /// whether so many of the model's replies held no answer that the run should stop.
    pub fn note_reading(&self, call: &Call, holds_answer: Option<bool>) -> bool {
        self.stops_early()
            && self.server(&call.model, &call.endpoint).health.note_reading(call, holds_answer)
    }

    /// Stops every call, waiting or new, with this error.
    pub fn stop_all(&self, error: CallError) -> CallError {
        self.allowance.stop_signal.raise(&error);
        error
    }

    /// After one fatal error, every call, waiting or new, returns that error.
    pub async fn call(&self, call: &Call) -> Result<Arc<Reply>, CallError> {
        self.allowance.stop_signal.guard(self.answer(call, None)).await
    }

    /// A call that also draws on `allowance`. A fatal error stops only the calls that share it,
    /// so that a server outlives its model's outage.
    pub async fn call_within(
        &self,
        call: &Call,
        allowance: &Allowance,
    ) -> Result<Arc<Reply>, CallError> {
        allowance.stop_signal.guard(self.answer(call, Some(allowance))).await
    }

    async fn answer(
        &self,
        call: &Call,
        within: Option<&Allowance>,
    ) -> Result<Arc<Reply>, CallError> {
        let cached = || self.cached(&call.key);
        let send = || self.send(call, within);
        self.reuse_or_make(call.key, cached, send, || self.count_reuse(call)).await
    }

    /// From the cache, or from whoever is already getting it, or else from `make`.
    pub(super) async fn reuse_or_make<F: Future<Output = Result<Reply, CallError>>>(
        &self,
        key: CallKey,
        cached: impl FnOnce() -> Result<Option<Reply>, CallError>,
        make: impl FnOnce() -> F,
        count_reuse: impl FnOnce(),
    ) -> Result<Arc<Reply>, CallError> {
        let mut was_made = false;
        let fetch = async {
            if let Some(reply) = cached()? {
                return Ok(Arc::new(reply));
            }
            if self.offline {
                return Err(CallError::Offline);
            }
            was_made = true;
            // Boxed, so that the futures of cached and simulated calls stay small.
            Box::pin(make()).await.map(Arc::new)
        };
        let reply = self.shared_requests.share(key, fetch).await?;
        if !was_made {
            count_reuse();
        }
        Ok(reply)
    }

    pub fn count_reuse(&self, call: &Call) {
        self.counts.lock().reused += 1;
        if !self.offline {
            self.server(&call.model, &call.endpoint).health.note_stored_reply();
        }
    }

    /// Counts a simulated call toward this process's budget. It costs no money, so it is not
    /// written to the ledger.
    pub fn charge_local(&self, usage: Usage, usd: Option<f64>) -> Result<(), CallError> {
        self.allowance.charge_local(usage, usd)?;
        self.count(usage, usd);
        Ok(())
    }

    /// Checks a model's address, key, consent and price, without the network.
    pub fn preflight(&self, model: &Model) -> Result<(), CallError> {
        match &model.behaviour {
            Behaviour::Remote(endpoint) if !self.offline => self.route(model, endpoint).map(drop),
            _ => Ok(()),
        }
    }

    /// As [`Self::preflight`], for a run that may have all of its replies already. A header's value,
    /// which no stored run has, is asked for only by a new call.
    pub fn preflight_for_run(&self, model: &Model) -> Result<(), CallError> {
        match &model.behaviour {
            Behaviour::Remote(remote) if self.keys.lacks_header_value(&model.name, remote) => {
                Ok(())
            }
            _ => self.preflight(model),
        }
    }

    /// The most requests that a model can have in flight.
    pub fn concurrency_for(&self, endpoint: &Endpoint) -> usize {
        let slots = explicit_slots(endpoint).unwrap_or_else(|| self.default_slots(endpoint));
        slots.min(self.concurrency.unwrap_or(slots)).min(self.max_open_requests)
    }

    /// Marks the calls so far as made in advance. The trials will then read each from the cache, and
    /// neither that first read nor any before it is counted as a reuse.
    pub fn mark_prefetched(&self) {
        let counts = self.counts.lock();
        self.prefetched.store(counts.made + counts.reused, Relaxed);
    }

    /// Flushes the cache. To be called when no more calls will be made.
    pub fn settle(&self) {
        if let Some(cache) = &self.cache {
            cache.settle();
        }
    }

    /// Whether the cache knows of a batch that holds one of `calls`, and may have been paid for.
    pub fn is_awaited_in_a_batch(
        &self,
        calls: impl FnOnce() -> Result<Vec<Call>, CallError>,
    ) -> Result<bool, CallError> {
        let Some(cache) = &self.cache else { return Ok(false) };
        let pending = cache.pending_batches()?;
        let held: BTreeSet<_> = pending.into_iter().flat_map(|batch| batch.keys).collect();
        Ok(!held.is_empty()
            && calls()?
                .iter()
                .flat_map(|call| [Some(call.key), call.key_without_headers])
                .flatten()
                .any(|key| held.contains(&key)))
    }

    pub fn counts(&self) -> Counts {
        let counts = *self.counts.lock();
        Counts { reused: counts.reused.saturating_sub(self.prefetched.load(Relaxed)), ..counts }
    }

    /// The cause of the latest retry, or `None` once a reply has arrived.
    pub fn wait_reason(&self) -> Option<String> {
        self.wait_reason.lock().clone()
    }

    /// Each distinct warning, in a fixed order.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<_> = self.warnings.lock().iter().cloned().collect();
        let unanswered = *self.unanswered.lock();
        if unanswered.count > 0 {
            let attempts = count(unanswered.count, "attempt");
            let Spend { tokens, usd, .. } = unanswered.cost;
            let usd = if usd > 0.0 { format!(" and ${usd:.4}") } else { String::new() };
            warnings.push(format!("{attempts} gave no reply but may be billed; the ledger counts {tokens} tokens{usd} for that"));
        }
        warnings
    }

    pub(super) fn warn(&self, warning: String) {
        self.warnings.lock().insert(warning);
    }

    /// Whether a server's reply came before this process began, and the server can be asked again.
    pub fn can_ask_past(&self, key: &CallKey) -> bool {
        !self.offline
            && self.cache.as_ref().is_some_and(|cache| matches!(cache.is_new(key), Ok(false)))
    }

    pub fn cached(&self, key: &CallKey) -> Result<Option<Reply>, CallError> {
        match &self.cache {
            Some(cache) => Ok(cache.get(key)?),
            None => Ok(None),
        }
    }

    /// Counts a server's reply, and gives its cost.
    pub(super) fn count_reply(&self, call: &Call, reply: &Reply) -> Spend {
        let usd = reply.dollars(call.model.price);
        self.count(reply.usage(), usd);
        self.counts.lock().has_unpriced |= usd.is_none();
        self.server(&call.model, &call.endpoint).health.note_payment(call);
        one_call(reply.usage(), usd)
    }

    /// Writes the cost of a batch's reply to the ledger. Done before it is cached, so that a kill
    /// between the two cannot hide spending.
    pub(super) fn record(&self, call: &Call, reply: &Reply) -> Result<Spend, CallError> {
        let cost = self.count_reply(call, reply);
        self.ledger.record(cost)?;
        Ok(cost)
    }

    /// The same for a request of a batch that gave no reply.
    pub(super) fn record_unanswered(&self, cost: Spend) -> Result<(), CallError> {
        self.count_unanswered(cost);
        Ok(self.ledger.record(cost)?)
    }

    pub(super) fn count_unanswered(&self, cost: Spend) {
        let mut unanswered = self.unanswered.lock();
        unanswered.count += 1;
        unanswered.cost = unanswered.cost.plus(cost);
        if cost.usd > 0.0 {
            *self.counts.lock().priced_usd.get_or_insert(0.0) += cost.usd;
        }
    }

    pub(super) fn count(&self, usage: Usage, usd: Option<f64>) {
        let mut counts = self.counts.lock();
        counts.made += 1;
        counts.input_tokens = counts.input_tokens.saturating_add(usage.input_tokens);
        counts.output_tokens = counts.output_tokens.saturating_add(usage.output_tokens);
        if let Some(usd) = usd {
            *counts.priced_usd.get_or_insert(0.0) += usd;
        }
    }

    pub(super) fn route_of(&self, call: &Call) -> Result<Route, CallError> {
        match call.unsupported() {
            Some(ProviderError::Fatal { message, help }) => Err(CallError::Fatal { message, help }),
            _ => self.route(&call.model, &call.endpoint),
        }
    }

    pub(super) fn route(&self, model: &Model, endpoint: &Endpoint) -> Result<Route, CallError> {
        self.allowance.check_price(model)?;
        if let Some(cache) = &self.cache {
            cache.check_writable()?;
        }
        if self.allowance.is_limited() {
            self.ledger.check_whole()?;
        }
        let credentials = Credentials {
            key_env: endpoint.key_env.clone(),
            headers: endpoint.headers.clone(),
            header_envs: endpoint.header_envs.clone(),
        };
        let address = (endpoint.provider, base_url(endpoint), credentials);
        let transport = match self.transports.lock().entry(address) {
            Entry::Occupied(known) => Arc::clone(known.get()),
            Entry::Vacant(place) => {
                Arc::clone(place.insert(Transport::new(&model.name, endpoint, &self.keys)?.into()))
            }
        };
        Ok(Route { server: self.server(model, endpoint), transport })
    }

    fn server(&self, model: &Model, endpoint: &Endpoint) -> Arc<ModelServer> {
        let mut servers = self.servers.lock();
        let server = servers.entry((endpoint.provider, base_url(endpoint), model.name.clone()));
        let server = server.or_insert_with(|| {
            let wanted = explicit_slots(endpoint).unwrap_or_else(|| self.default_slots(endpoint));
            if wanted.min(self.concurrency.unwrap_or(wanted)) > self.max_open_requests {
                self.warn(format!(
                    "the limit on open files allows only {} requests in flight; raise `ulimit -n` for more",
                    self.max_open_requests
                ));
            }
            ModelServer::new(self.default_slots(endpoint)).into()
        });
        if let Some(slots) = explicit_slots(endpoint) {
            server.limit_to(slots);
        }
        Arc::clone(server)
    }

    fn default_slots(&self, endpoint: &Endpoint) -> usize {
        self.concurrency.unwrap_or_else(|| dialect(endpoint.provider).slots(endpoint))
    }
}

/// Half of the file handles, since connections that are idle or closing hold some too.
fn max_open_requests() -> usize {
    (raise_open_file_limit().saturating_sub(OTHER_FILES) / 2).clamp(1, MAX_CONCURRENCY)
}

/// Raises the limit as far as a process may by itself.
#[cfg(any(target_os = "linux", target_os = "macos"))]
pub fn raise_open_file_limit() -> usize {
    use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};

    let Ok((soft, hard)) = getrlimit(RLIMIT_NOFILE) else { return usize::MAX };
    // macOS refuses more than this, whatever its hard limit says.
    let wanted = hard.min(10_240).max(soft);
    let limit = if setrlimit(RLIMIT_NOFILE, wanted, hard).is_ok() { wanted } else { soft };
    usize::try_from(limit).unwrap_or(usize::MAX)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn raise_open_file_limit() -> usize {
    usize::MAX
}

fn explicit_slots(endpoint: &Endpoint) -> Option<usize> {
    endpoint.concurrency.map(|slots| (slots as usize).clamp(1, MAX_CONCURRENCY))
}

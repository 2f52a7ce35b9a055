//! The broker's state, and the path of a call up to the point where it must be paid for.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use tokio::sync::Semaphore;

use super::budget::one_call;
use super::in_flight::Flights;
use super::keys::Secret;
use super::lane::Lane;
use super::transport::Transport;
use super::{Allowance, Budget, CallError, Keys, lock};
use crate::diagnostic::count;
use crate::language::value::{Behaviour, Endpoint, Model, Provider};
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
    pub fn online() -> Self {
        Self::with(Keys::from_environment())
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
    pub usd: Option<f64>,
}

pub struct Broker {
    pub(super) cache: Option<Cache>,
    pub(super) allowance: Allowance,
    pub(super) slots: Semaphore,
    pub(super) offline: bool,
    keeps_going: bool,
    pub(super) counts: Mutex<Counts>,
    pub(super) trouble: Mutex<Option<String>>,
    pub(super) flights: Flights,
    made_ahead: AtomicU64,
    pub(super) ledger: Arc<Ledger>,
    concurrency: Option<usize>,
    /// How many requests the limit on open files leaves room for.
    room: usize,
    /// How many attempts gave no reply and may be billed, and for how much.
    waste: Mutex<(u64, Spend)>,
    pub(super) keys: Keys,
    /// `None` unless the user allows them.
    pub(super) programs: Option<Programs>,
    /// What must not come back from a program.
    pub(super) secrets: Vec<Secret>,
    lanes: Mutex<HashMap<Address<String>, Arc<Lane>>>,
    transports: Mutex<HashMap<Address<Credentials>, Arc<Transport>>>,
    warnings: Mutex<BTreeSet<String>>,
}

/// A provider and base URL, with a model's name for a lane or its credentials for a transport.
type Address<T> = (Provider, String, T);

#[derive(PartialEq, Eq, Hash)]
struct Credentials {
    key_env: Option<String>,
    headers: BTreeMap<String, String>,
    header_envs: BTreeMap<String, String>,
}

/// The way to one model's server.
pub struct Route {
    pub lane: Arc<Lane>,
    pub transport: Arc<Transport>,
}

impl Broker {
    /// One that has no key and opens no connection.
    pub fn offline(cache: Option<Cache>) -> Self {
        Self::new(Settings { cache, offline: true, ..Settings::with(Keys::default()) })
    }

    pub fn new(settings: Settings) -> Self {
        let concurrency = settings.concurrency.map(|slots| slots.clamp(1, MAX_CONCURRENCY));
        let room = room_for_requests();
        Self {
            cache: settings.cache,
            allowance: Allowance::resumed(settings.budget, settings.ledger.earlier()),
            slots: Semaphore::new(concurrency.unwrap_or(room).min(room)),
            room,
            waste: Mutex::default(),
            offline: settings.offline,
            keeps_going: false,
            counts: Mutex::default(),
            flights: Flights::default(),
            made_ahead: AtomicU64::new(0),
            ledger: Arc::new(settings.ledger),
            concurrency,
            keys: settings.keys.trusting(settings.trusted_hosts),
            programs: None,
            secrets: Vec::new(),
            lanes: Mutex::default(),
            transports: Mutex::default(),
            warnings: Mutex::default(),
            trouble: Mutex::default(),
        }
    }

    /// Goes on even where that looks like waste.
    pub fn keep_going(&mut self) {
        self.keeps_going = true;
    }

    /// Whether a run should stop at signs that the rest would be waste.
    pub fn minds_waste(&self) -> bool {
        !self.offline && !self.keeps_going
    }

    /// Hears whether a reply held an answer, if it should have. Tells whether so many of its
    /// model's held none that going on is waste.
    pub fn note_reading(&self, call: &Call, holds_answer: Option<bool>) -> bool {
        self.minds_waste()
            && self.lane(&call.model, &call.endpoint).health.note_reading(call, holds_answer)
    }

    /// Stops every call, waiting or new, with this error.
    pub fn halt(&self, error: CallError) -> CallError {
        self.allowance.halt.raise(&error);
        error
    }

    /// After one fatal error, every call, waiting or new, returns that error.
    pub async fn call(&self, call: &Call) -> Result<Arc<Reply>, CallError> {
        self.allowance.halt.guard(self.answer(call, None)).await
    }

    /// A call that also draws on `allowance`. A fatal error stops only the calls that share it,
    /// so that a server outlives its model's outage.
    pub async fn call_within(
        &self,
        call: &Call,
        allowance: &Allowance,
    ) -> Result<Arc<Reply>, CallError> {
        allowance.halt.guard(self.answer(call, Some(allowance))).await
    }

    async fn answer(
        &self,
        call: &Call,
        within: Option<&Allowance>,
    ) -> Result<Arc<Reply>, CallError> {
        self.obtain(call.key, || self.send(call, within), || self.count_reuse(call)).await
    }

    /// From the cache, or from whoever is already getting it, or else from `make`.
    pub(super) async fn obtain<F: Future<Output = Result<Reply, CallError>>>(
        &self,
        key: CallKey,
        make: impl FnOnce() -> F,
        count_reuse: impl FnOnce(),
    ) -> Result<Arc<Reply>, CallError> {
        let mut was_made = false;
        let fetch = async {
            if let Some(reply) = self.cached(&key)? {
                return Ok(Arc::new(reply));
            }
            if self.offline {
                return Err(CallError::Offline);
            }
            was_made = true;
            // Boxed, so that the futures of cached and simulated calls stay small.
            Box::pin(make()).await.map(Arc::new)
        };
        let reply = self.flights.share(key, fetch).await?;
        if !was_made {
            count_reuse();
        }
        Ok(reply)
    }

    pub fn count_reuse(&self, call: &Call) {
        lock(&self.counts).reused += 1;
        if !self.offline {
            self.lane(&call.model, &call.endpoint).health.note_stored_reply();
        }
    }

    /// Counts a simulated call toward this process's budget. It costs nothing real, so the ledger
    /// never hears of it.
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

    /// The most requests that a model can have in flight.
    pub fn concurrency_for(&self, endpoint: &Endpoint) -> usize {
        let slots = explicit_slots(endpoint).unwrap_or_else(|| self.default_slots(endpoint));
        slots.min(self.concurrency.unwrap_or(slots)).min(self.room)
    }

    /// The calls so far were made ahead of the trials, whose first use of each is no reuse.
    pub fn expect_collection(&self) {
        self.made_ahead.store(lock(&self.counts).made, Relaxed);
    }

    /// For when no more calls will be made.
    pub fn settle(&self) {
        self.cache.iter().for_each(Cache::settle);
    }

    /// Whether the cache knows of a batch that holds one of `calls`, and may have been paid for.
    pub fn is_awaited_in_a_batch(
        &self,
        calls: impl FnOnce() -> Result<Vec<Call>, CallError>,
    ) -> Result<bool, CallError> {
        let pending =
            self.cache.as_ref().map(Cache::pending_batches).transpose()?.unwrap_or_default();
        let held: BTreeSet<_> = pending.into_iter().flat_map(|batch| batch.keys).collect();
        Ok(!held.is_empty() && calls()?.iter().any(|call| held.contains(&call.key)))
    }

    pub fn counts(&self) -> Counts {
        let counts = *lock(&self.counts);
        Counts { reused: counts.reused.saturating_sub(self.made_ahead.load(Relaxed)), ..counts }
    }

    /// The last retry's cause, until a reply arrives.
    pub fn trouble(&self) -> Option<String> {
        lock(&self.trouble).clone()
    }

    /// Each once, in a fixed order.
    pub fn warnings(&self) -> Vec<String> {
        let (attempts, Spend { tokens, usd, .. }) = *lock(&self.waste);
        let waste = (attempts > 0).then(|| {
            let attempts = count(attempts as usize, "attempt");
            let usd = if usd > 0.0 { format!(" and ${usd:.4}") } else { String::new() };
            format!("{attempts} gave no reply but may be billed; the ledger counts {tokens} tokens{usd} for that")
        });
        lock(&self.warnings).iter().cloned().chain(waste).collect()
    }

    pub(super) fn warn(&self, warning: String) {
        lock(&self.warnings).insert(warning);
    }

    pub fn cached(&self, key: &CallKey) -> Result<Option<Reply>, CallError> {
        Ok(self.cache.as_ref().map(|cache| cache.get(key)).transpose()?.flatten())
    }

    /// Writes a paid reply's cost to the ledger. Done before it is cached, so that a kill between
    /// the two cannot hide spending.
    pub(super) fn record(&self, call: &Call, reply: &Reply) -> Result<Spend, CallError> {
        let cost = self.pay(reply.usage(), reply.dollars(call.model.price))?;
        self.lane(&call.model, &call.endpoint).health.note_payment(call);
        Ok(cost)
    }

    pub(super) fn pay(&self, usage: Usage, usd: Option<f64>) -> Result<Spend, CallError> {
        let cost = one_call(usage, usd);
        self.ledger.record(cost)?;
        self.count(usage, usd);
        Ok(cost)
    }

    /// The same for an attempt that gave no reply.
    pub(super) fn record_waste(&self, cost: Spend) -> Result<(), CallError> {
        self.ledger.record(cost)?;
        let mut waste = lock(&self.waste);
        *waste = (waste.0 + 1, waste.1.plus(cost));
        if cost.usd > 0.0 {
            *lock(&self.counts).usd.get_or_insert(0.0) += cost.usd;
        }
        Ok(())
    }

    fn count(&self, usage: Usage, usd: Option<f64>) {
        let mut counts = lock(&self.counts);
        counts.made += 1;
        counts.input_tokens = counts.input_tokens.saturating_add(usage.input_tokens);
        counts.output_tokens = counts.output_tokens.saturating_add(usage.output_tokens);
        if let Some(usd) = usd {
            *counts.usd.get_or_insert(0.0) += usd;
        }
    }

    pub(super) fn route_of(&self, call: &Call) -> Result<Route, CallError> {
        match call.unsupported() {
            Some(ProviderError::Fatal { message, help }) => Err(CallError::Fatal { message, help }),
            _ => self.route(&call.model, &call.endpoint),
        }
    }

    fn route(&self, model: &Model, endpoint: &Endpoint) -> Result<Route, CallError> {
        self.allowance.check_price(model)?;
        self.cache.iter().try_for_each(Cache::check_writable)?;
        if self.allowance.is_limited() {
            self.ledger.check_whole()?;
        }
        let credentials = Credentials {
            key_env: endpoint.key_env.clone(),
            headers: endpoint.headers.clone(),
            header_envs: endpoint.header_envs.clone(),
        };
        let address = (endpoint.provider, base_url(endpoint), credentials);
        let transport = match lock(&self.transports).entry(address) {
            Entry::Occupied(known) => Arc::clone(known.get()),
            Entry::Vacant(place) => {
                Arc::clone(place.insert(Transport::new(&model.name, endpoint, &self.keys)?.into()))
            }
        };
        Ok(Route { lane: self.lane(model, endpoint), transport })
    }

    fn lane(&self, model: &Model, endpoint: &Endpoint) -> Arc<Lane> {
        let mut lanes = lock(&self.lanes);
        let lane = lanes.entry((endpoint.provider, base_url(endpoint), model.name.clone()));
        let lane = lane.or_insert_with(|| {
            let wanted = explicit_slots(endpoint).unwrap_or_else(|| self.default_slots(endpoint));
            if wanted.min(self.concurrency.unwrap_or(wanted)) > self.room {
                self.warn(format!(
                    "the limit on open files allows only {} requests in flight; raise `ulimit -n` for more",
                    self.room
                ));
            }
            Lane::new(self.default_slots(endpoint)).into()
        });
        if let Some(slots) = explicit_slots(endpoint) {
            lane.limit_to(slots);
        }
        Arc::clone(lane)
    }

    fn default_slots(&self, endpoint: &Endpoint) -> usize {
        self.concurrency.unwrap_or_else(|| dialect(endpoint.provider).slots(endpoint))
    }
}

/// Half of the handles, since connections that are idle or closing hold some too.
fn room_for_requests() -> usize {
    (open_file_limit().saturating_sub(OTHER_FILES) / 2).clamp(1, MAX_CONCURRENCY)
}

/// Raises the limit as far as a process may by itself.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn open_file_limit() -> usize {
    use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};

    let Ok((soft, hard)) = getrlimit(RLIMIT_NOFILE) else { return usize::MAX };
    // macOS refuses more than this, whatever its hard limit says.
    let wanted = hard.min(10_240).max(soft);
    let limit = if setrlimit(RLIMIT_NOFILE, wanted, hard).is_ok() { wanted } else { soft };
    usize::try_from(limit).unwrap_or(usize::MAX)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn open_file_limit() -> usize {
    usize::MAX
}

fn explicit_slots(endpoint: &Endpoint) -> Option<usize> {
    endpoint.concurrency.map(|slots| (slots as usize).clamp(1, MAX_CONCURRENCY))
}

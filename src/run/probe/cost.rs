//! The likely cost and time of a whole run, scaled up from one reply of each model.

use std::time::Duration;

use super::model::ProbedModel;
use super::reply::ProbeReply;
use super::target::ProbeTarget;
use crate::diagnostic::count;
use crate::language::plan::Study;
use crate::language::value::likely_tokens;
use crate::models::broker::Broker;
use crate::run::plan::extra_work;

/// Of all the calls to one model.
pub struct LikelyCost {
    calls: f64,
    tokens: f64,
    usd: Option<f64>,
    seconds: f64,
}

impl LikelyCost {
    /// Takes every reply to be like `sample`, which answered a request with this `body`.
    pub fn new(probed: &ProbedModel, body: &str, sample: &ProbeReply, broker: &Broker) -> Self {
        let ProbeReply { content, reply, took } = sample;
        // The server's count of this prompt corrects the rule of thumb for the others.
        let scale = content.input_tokens as f64 / likely_tokens(body) as f64;
        let quoted_tokens = probed.quoted_replies * likely_tokens(&content.rationale) as f64;
        let input = probed.prompt_tokens * scale + quoted_tokens;
        let output = probed.calls * content.output_tokens as f64;
        let calls = probed.calls * content.calls() as f64;
        let tokens = input + output;
        let charged = reply.usd.map(|usd| usd * tokens / reply.usage().total().max(1) as f64);
        let priced = probed.model.price.map(|price| price.list_cost(input as u64, output as u64));
        let concurrency = match probed.target {
            ProbeTarget::Server(endpoint) => broker.concurrency_for(endpoint),
            ProbeTarget::Command(program) => program.concurrency,
        };
        let mut seconds = probed.calls * took.as_secs_f64() / concurrency as f64;
        if let ProbeTarget::Server(endpoint) = probed.target {
            seconds = seconds.max(seconds_at_rate_limit(calls, endpoint.rpm));
            seconds = seconds.max(seconds_at_rate_limit(tokens, endpoint.tpm));
        }
        Self { calls, tokens, usd: charged.or(priced), seconds }
    }
}

fn seconds_at_rate_limit(amount: f64, per_minute: Option<f64>) -> f64 {
    per_minute.map_or(0.0, |limit| 60.0 * amount / limit)
}

pub fn describe_likely_cost(study: &Study, costs: &[LikelyCost]) -> String {
    let sum = |amount: fn(&LikelyCost) -> f64| costs.iter().map(amount).sum::<f64>();
    let usd: Option<f64> = costs.iter().map(|cost| cost.usd).sum();
    let usd = usd.map_or("price unknown".into(), |usd| format!("${usd:.4}"));
    // The models work side by side.
    let seconds = costs.iter().map(|cost| cost.seconds).fold(1.0, f64::max);
    let time = humantime::format_duration(Duration::from_secs(seconds.min(1e9) as u64));
    let extra: f64 =
        study.cells.iter().flat_map(|cell| &cell.arms).map(|arm| arm.worst_extra.calls).sum();
    let extra = match extra as usize {
        0 => String::new(),
        calls => format!("Add up to {} for {}.\n", count(calls, "call"), extra_work(study)),
    };
    format!(
        "The run's likely cost and time: {}, {:.0} tokens, {usd}, {time}.\n{extra}This assumes an \
         empty cache, that every task is like the first, and that every reply is like these. \
         `cider plan` gives the upper bound.\n",
        count(sum(|cost| cost.calls) as usize, "call"),
        sum(|cost| cost.tokens),
    )
}

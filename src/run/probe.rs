//! One real call to each model of a study, and what it says about the whole run.

mod cost;
mod model;
mod reply;
mod target;

use futures_util::future::join_all;
use serde_json::Value as Json;

use super::Progress;
use crate::diagnostic::Error;
use crate::language::plan::Study;
use crate::models::broker::Broker;
use crate::report::explain::titled_quote;
use cost::{LikelyCost, describe_likely_cost};
use model::probed_models;
use target::ProbeRequest;

/// Uses no cache, since a stored reply says nothing of the server today.
pub fn probe(study: &Study, broker: &Broker, console: &impl Progress) -> Result<(), Error> {
    let models = probed_models(study)?;
    if models.is_empty() {
        return console
            .print("This experiment calls no real model, so there is nothing to probe.\n");
    }
    let answers = console.wait(join_all(models.iter().map(|probed| probed.ask(study, broker))));
    let mut errors = Vec::new();
    let mut costs = Vec::new();
    for (probed, answer) in models.iter().zip(answers) {
        let name = &probed.model.name;
        let Some((question, context)) = &probed.sample else { continue };
        let ProbeRequest { address, body } = probed.target.request(question, context);
        let shown =
            serde_json::from_str(&body).map_or(body.clone(), |json: Json| format!("{json:#}"));
        let tools = if question.message.agent.tool_rounds() > 0 { ", with its tools" } else { "" };
        let title = format!("sent to {address}{tools}");
        console.print(&format!("Model `{name}`\n{}", titled_quote(&title, &shown)))?;
        match answer {
            Ok(reply) => {
                console.print(&reply.describe())?;
                if let Some(warning) = &reply.reply.server_warning {
                    console.warning(&format!("the server of `{name}` {warning}"));
                }
                errors.extend(reply.missing_answer(name, question));
                costs.push(LikelyCost::new(probed, &body, &reply, broker));
            }
            Err(error) => errors.push(error),
        }
        console.print("\n")?;
    }
    if costs.len() == models.len() {
        console.print(&describe_likely_cost(study, &costs))?;
    }
    for warning in broker.warnings() {
        console.warning(&warning);
    }
    if errors.is_empty() { Ok(()) } else { Err(errors.into()) }
}

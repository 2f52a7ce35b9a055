//! Before a run goes on from stored replies, finds the models that their servers have replaced.

use super::{PreparedRun, Progress};
use crate::diagnostic::Error;
use crate::language::value::Behaviour;
use crate::models::CallOptions;
use crate::models::broker::model_changed;
use crate::record::StoredReplies;

/// Fails while the cache holds such replies too. Once the user has cleared those, they are taken
/// out of `stored`. Gives, in words, what that changes for the run in the directory.
pub fn forget_replaced_models(
    prepared: &PreparedRun,
    stored: &mut StoredReplies,
    call_options: &CallOptions,
    progress: &impl Progress,
) -> Result<Vec<String>, Error> {
    let origins = stored.origins();
    if origins.is_empty() || call_options.offline {
        return Ok(Vec::new());
    }
    let broker = call_options.broker(&prepared.study, None)?;
    let mut changes = Vec::new();
    for model in prepared.study.models() {
        let Behaviour::Remote(endpoint) = &model.behaviour else { continue };
        let now = progress.wait(broker.origin_now(model, endpoint));
        for origin in origins.iter().filter(|origin| origin.key == now.key) {
            let Some(fact) = origin.changed_fact(&now) else { continue };
            let keys = stored.forget(origin);
            for key in &keys {
                if broker.cached(key)?.is_some_and(|reply| reply.origin.as_ref() == Some(origin)) {
                    return Err(model_changed(&model.name, fact).into());
                }
            }
            let mut of_occupant = prepared.occupant.iter().flat_map(|occupant| occupant.replies());
            if !keys.is_empty()
                && of_occupant.any(|(_, reply)| reply.origin.as_ref() == Some(origin))
            {
                changes.push(format!("the {fact} of `{}` on its server changed", model.name));
            }
        }
    }
    Ok(changes)
}

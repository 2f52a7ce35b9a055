//! What a stored run's calls cost. Its records may lack some of them, but its replies are all there.

use std::collections::HashMap;

use super::replies::ReplyLog;
use crate::language::plan::Study;
use crate::record::{CallKey, RunBill};

/// What a record says of a call.
pub struct KnownCall {
    pub is_program: bool,
    pub usd: Option<f64>,
}

pub fn bill_of(
    log: &ReplyLog,
    known: &HashMap<CallKey, KnownCall>,
    study: Option<&Study>,
) -> RunBill {
    // The model of a call that no record holds is not known, so it has a price only if all have one.
    let models = study.map(Study::models).unwrap_or_default();
    let mut prices = models.iter().filter(|model| model.is_remote()).map(|model| model.price);
    let common_price =
        prices.next().flatten().filter(|first| prices.all(|price| price == Some(*first)));
    // Format 2, which brought programs, notes who served each reply of a server.
    let has_programs = match study {
        Some(study) => !study.starts().is_empty(),
        None => log.replies.values().any(|reply| reply.served.is_some()),
    };

    let mut bill = RunBill::default();
    for (key, reply) in &log.replies {
        let known = known.get(key);
        if known.map_or(has_programs && reply.served.is_none(), |call| call.is_program) {
            continue;
        }
        bill.add(reply.usage(), known.and_then(|call| call.usd).or(reply.dollars(common_price)));
    }
    bill
}

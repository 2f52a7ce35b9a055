//! Where a model's requests go, and what they hold.

use crate::language::eval::{Question, TaskContext};
use crate::language::value::{Endpoint, ExternalProgram};
use crate::models::provider::Delivery;
use crate::models::{call_for, program_request};

#[derive(Clone, Copy)]
pub enum ProbeTarget<'a> {
    Server(&'a Endpoint),
    Command(&'a ExternalProgram),
}

/// A request as it leaves, before any tools are added.
pub struct ProbeRequest {
    pub address: String,
    pub body: String,
}

impl ProbeTarget<'_> {
    pub fn request(self, question: &Question, context: &TaskContext) -> ProbeRequest {
        match self {
            Self::Server(endpoint) => {
                let call = call_for(question, endpoint, context);
                let (address, body) =
                    call.delivered(Delivery { streams: call.is_long(), ..Delivery::USUAL }, &[]);
                ProbeRequest { address, body }
            }
            Self::Command(program) => {
                let body = program_request(question, context).to_string();
                ProbeRequest { address: format!("`{program}`"), body }
            }
        }
    }
}

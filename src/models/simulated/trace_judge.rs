//! A simulated judge of traces. It is told the error's step, outside the prompt, and judges each
//! step rightly with its `accuracy`.

use crate::data::Gold;
use crate::language::compile::Shape;
use crate::language::eval::{Question, TaskContext};
use crate::language::value::Simulated;
use crate::record::{Alternative, Reply, TokenLogprob};

/// `None` unless the task is a trace, and the prompt has a parameter `step`.
pub fn reply(
    planted: &Simulated,
    question: &Question,
    context: &TaskContext,
    gold: &Gold,
) -> Option<Reply> {
    let wants_verdict =
        *question.shape != Shape::Embedding && question.shape.answer_field().is_none();
    if context.task.steps.is_empty() || !wants_verdict {
        return None;
    }
    let (_, step) = question.arguments.iter().find(|(name, _)| &**name == "step")?;
    let step = step.as_count()?;
    let mut draws = question.sampling_key(context).text("blame").draws();
    let is_error = context.reader.is_right(&step.to_string(), gold) == Some(true);
    let blames = is_error == draws.chance(planted.accuracy);
    let lowest_percent = if blames { 51 } else { 1 };
    let percent = lowest_percent + draws.below(49);
    let chance = percent as f64 / 100.0;
    Some(match *question.shape {
        _ if question.request.logprobs.is_some() => {
            let digit = |token: &str, chance| Alternative {
                token: token.into(),
                logprob: libm::log(chance),
            };
            let mut top = vec![digit("0", 1.0 - chance), digit("1", chance)];
            if blames {
                top.reverse();
            }
            let Alternative { token, logprob } = top[0].clone();
            let reply = Reply::estimated(token.clone(), &question.request);
            Reply { logprobs: vec![TokenLogprob { token, logprob, top }], ..reply }
        }
        Shape::Text => Reply::estimated(format!("{chance} (simulated)"), &question.request),
        _ => super::state(step.to_string(), chance, "Simulated: I weighed it.", question, context),
    })
}

//! Functions on messages, agents and decisions.

use std::sync::Arc;

use super::{
    Bounding, CallArguments, CallResult, Contextual, Definition, Feature, Implementation, Typing,
};
use crate::language::value::{Agent, Message, Value};

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        signature: "latest(messages: [Message]) -> [Message]",
        doc: "Each agent's last message of kind `\"answer\"`, in transcript order.",
        example: "majority(latest(history))",
        implementation: Implementation::Direct(|arguments| {
            one_per_author(arguments, |new, kept| new.id > kept.id)
        }),
        typing: Typing::AnswersOnly,
        bounding: Bounding::OnePerAuthor,
        features: &[],
    },
    Definition {
        signature: "earliest(messages: [Message]) -> [Message]",
        doc: "Each agent's first message of kind `\"answer\"`, in transcript order.",
        example: "majority(earliest(history))",
        implementation: Implementation::Direct(|arguments| {
            one_per_author(arguments, |new, kept| new.id < kept.id)
        }),
        typing: Typing::AnswersOnly,
        bounding: Bounding::OnePerAuthor,
        features: &[],
    },
    Definition {
        signature: "agent(model?: Model, name: Text, role?: Text, temperature?: Number?, weight?: Number, tags?: [Text], \
         tools?: [Tool], max_steps?: Count) -> Agent",
        doc: "An agent outside the panel. It holds no evidence. If it has no model, it cannot be \
             asked, and its messages must be written with `tell`.",
        example: r#"agent(agents[0].model, name: "judge")"#,
        implementation: Implementation::Direct(agent),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[Feature::CallableDespiteLocal],
    },
    Definition {
        signature: "decision(answer: Answer, confidence: Probability) -> Decision",
        doc: "A decision made without a rule. With the answer `none` it abstains, at confidence 0.",
        example: "decision(prior[0].answer, prior[0].confidence)",
        implementation: Implementation::Contextual(Contextual::Decision),
        typing: Typing::Decision,
        bounding: Bounding::Decision,
        features: &[],
    },
    Definition {
        signature: "outcome(record: Any) -> Decision",
        doc: "The decision of a game. It has no answer, but it does not count as an abstention. \
             Metrics read the record as `result.outcome`.",
        example: "outcome({ moves: len(history) })",
        implementation: Implementation::Contextual(Contextual::Outcome),
        typing: Typing::Outcome,
        bounding: Bounding::Decision,
        features: &[],
    },
    Definition {
        signature: "verbatim(text: Text) -> Answer",
        doc: "The text as an answer that a rule or a decision takes as it is, with its case, spaces and units.",
        example: "decision(verbatim(prior[0].text), 1)",
        implementation: Implementation::Contextual(Contextual::Verbatim),
        typing: Typing::NeedsTask,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "shuffle(list: [T], key: Answer) -> [T]",
        doc: "The list in a random order that depends only on the seed, the task and the key.",
        example: r#"shuffle(agents, "speaking order")"#,
        implementation: Implementation::Contextual(Contextual::Shuffle),
        typing: Typing::NeedsTask,
        bounding: Bounding::Shuffled,
        features: &[],
    },
    Definition {
        signature: "random(key: Answer) -> Number",
        doc: "A random number from 0 up to 1 that depends only on the seed, the task and the key.",
        example: r#"random("rain") < 0.2"#,
        implementation: Implementation::Contextual(Contextual::Random),
        typing: Typing::NeedsTask,
        bounding: Bounding::AtMostOne,
        features: &[],
    },
    Definition {
        signature: "disclose(agents: [Agent]) -> [Message]",
        doc: "One message of kind `\"evidence\"` for each unit that the agents hold. It makes no call.",
        example: "ask judge with read_all seeing disclose(agents)",
        implementation: Implementation::Contextual(Contextual::Disclose),
        typing: Typing::Disclosure,
        bounding: Bounding::Disclosure,
        features: &[],
    },
    Definition {
        signature: "split(messages: [Message], field: Text, max: Count) -> [Message]",
        doc: "One message of kind `\"part\"` for each of the first `max` elements of a reply's list field.",
        example: r#"split(notes, "facts", max: 6)"#,
        implementation: Implementation::Contextual(Contextual::Split),
        typing: Typing::Parts,
        bounding: Bounding::Parts,
        features: &[],
    },
    Definition {
        signature: "field_names(message: Message) -> [Text]",
        doc: "The names of the fields that its prompt declares, or else `answer`, `confidence` and `rationale`.",
        example: r#"[name for name in field_names(prior[0]) if name != "confidence"]"#,
        implementation: Implementation::Direct(field_names),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "independent(messages: [Message]) -> Bool",
        doc: "Whether no other agent influenced the messages: not in their prompts, not through \
             their authors' earlier messages, and not by steering who was asked or what. In an \
             `assert`, `cider check` proves it before the run.",
        example: "assert independent(prior)",
        implementation: Implementation::Contextual(Contextual::Independent),
        typing: Typing::Independence,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "correct(answer: Answer) -> Bool",
        doc: "Whether an answer is right, by the experiment's grader if it has one. Only a metric \
             may call it.",
        example: "any([correct(m.answer) for m in result.messages])",
        implementation: Implementation::Contextual(Contextual::Correct),
        typing: Typing::NeedsGold,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "json(path: Path) -> Any",
        doc: "The content of a JSON file of fitted constants. The path must be constant, and must \
             not be that of a dataset.",
        example: r#"json("fitted.json").threshold"#,
        implementation: Implementation::Contextual(Contextual::Json),
        typing: Typing::JsonFile,
        bounding: Bounding::JsonFile,
        features: &[],
    },
];

fn one_per_author(
    arguments: &CallArguments,
    replaces: fn(&Message, &Message) -> bool,
) -> CallResult {
    let mut kept: Vec<&Arc<Message>> = Vec::new();
    for item in arguments.list(0)?.iter() {
        let message = item.as_message().ok_or_else(|| arguments.expected("messages", item))?;
        if !message.is_answer() {
            continue;
        }
        match kept.iter_mut().find(|kept| kept.speaker == message.speaker) {
            Some(kept) if replaces(message, kept) => *kept = message,
            Some(_) => {}
            None => kept.push(message),
        }
    }
    kept.sort_by_key(|message| message.id);
    Ok(kept.into_iter().collect())
}

fn field_names(arguments: &CallArguments) -> CallResult {
    let given = arguments.at(0);
    let message = given.as_message().ok_or_else(|| arguments.expected("a message", given))?;
    Ok(message.reply_fields().into_iter().map(|(name, _)| name).collect())
}

fn agent(arguments: &CallArguments) -> CallResult {
    let settings = Agent::SETTINGS.map(|name| arguments.named(name).clone());
    Ok(Value::Agent(Arc::new(Agent::new(arguments.text(1)?.into(), None, &settings)?)))
}

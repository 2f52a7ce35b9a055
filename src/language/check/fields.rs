//! Checks `value.field`, in expressions and templates alike. This is where gold is kept out.

use super::Checker;
use super::inferred::{Inferred, InferredType, MessageOrigin, Taint};
use crate::diagnostic::{Code, Diagnostic, Span, one_of};
use crate::language::compile::Body;
use crate::language::syntax::ast::Word;
use crate::language::value::{Message, Name, Type};

impl Checker<'_> {
    /// The field `name` of a reply whose ask is not known, as that of a rewrite's `message` is not. If no
    /// prompt lets a model write freely under that name, `knowing` may pass it on.
    pub fn as_declared_anywhere(&self, field: Inferred, name: &str) -> Inferred {
        if field.value_type != InferredType::Any || !(self.is_in_knowing || self.is_in_rewrite) {
            return field;
        }
        let mut declared =
            self.declared_fields().filter(|(own, _)| **own == *name).map(|(_, kind)| kind);
        let Some(first) = declared.next().filter(|kind| !takes_free_text(kind)) else {
            return field;
        };
        let typed = Inferred::of(first);
        if declared.any(|kind| takes_free_text(kind) || Inferred::of(kind) != typed) {
            return field;
        }
        typed.or_none(true).tainted(Taint { free_text: false, ..field.taint })
    }

    /// The fields of every prompt of the program.
    pub fn declared_fields(&self) -> impl Iterator<Item = &(Name, Type)> {
        self.program.items.iter().flat_map(|item| match &item.body {
            Body::Prompt(prompt) => prompt.shape.fields(),
            _ => &[],
        })
    }

    pub fn field(&mut self, base: &Inferred, name: &Word, whole: Span) -> Inferred {
        let text = &*name.text;
        if self.is_probed(name.span) && !base.is_vague() {
            let typed =
                |name: Name| Some((name.clone(), field_type(self, base, &name)?.to_string()));
            self.probed.fields = Some(fields(self, base).into_iter().filter_map(typed).collect());
        }
        if base.optional && !base.is_vague() && !fields(self, base).is_empty() {
            let hint =
                "it may be `none`: give a fallback with `??`, or test it with `!= none` first";
            return self.mismatch(
                base,
                whole,
                "a value",
                &format!("reading `{text}` here"),
                Some(hint),
            );
        }
        match &base.value_type {
            InferredType::Any => {
                let taint = if base.taint.message { Taint::FREE_TEXT } else { Taint::default() };
                return Inferred::any().tainted(base.taint).tainted(taint);
            }
            InferredType::Message(origin) if let Some(exposure) = hidden_by(origin, text) => {
                return self.report(hidden_field(whole, text, exposure));
            }
            InferredType::Never => {
                if base.optional {
                    let error = Diagnostic::new(
                        Code::Type,
                        whole,
                        format!("this is `none`, which has no field `{text}`"),
                    );
                    self.report(error.help("give it a value, or test it with `!= none` first"));
                }
                return InferredType::Never.into();
            }
            InferredType::Task { has_gold: false } if is_gold(text) => {
                return self.report(gold_leak(whole, text));
            }
            InferredType::Agent { is_reader: false } if text == "evidence" => {
                let error = Diagnostic::new(
                    Code::Evidence,
                    whole,
                    "only an agent's own prompt can read its evidence",
                );
                let help = "write `agent.evidence` in the prompt or its arguments; `disclose(agents)` shares it";
                return self.report(error.label("this is another agent's evidence").help(help));
            }
            InferredType::Panel(_) => self.refuse_unsized_panel(base, whole),
            _ => {}
        }
        match field_type(self, base, text) {
            Some(Inferred { value_type: InferredType::Hidden(exposure), .. }) => {
                self.report(hidden_field(whole, text, exposure))
            }
            Some(field) => {
                let reply = match base.value_type {
                    InferredType::Message(_) => !Message::PLACE.contains(&text),
                    InferredType::Decision { .. } => text != "messages",
                    _ => false,
                };
                let reply = reply && base.taint.message;
                let taint = if reply && holds_free_text(base, text) {
                    // What a message knew may have been another's.
                    words_of(base, text != "knew")
                } else {
                    Taint { reply, ..Taint::default() }
                };
                field.tainted(base.taint).tainted(taint)
            }
            None => self.report(unknown_field(self, base, name)),
        }
    }
}

/// The taint of the words in a message.
fn words_of(base: &Inferred, are_its_authors: bool) -> Taint {
    match &base.value_type {
        InferredType::Message(origin) if origin.is_readers_own && are_its_authors => {
            Taint { own_text: true, ..Taint::REPLY }
        }
        _ => Taint::FREE_TEXT,
    }
}

/// Whether a field of a message may hold words that an agent chose. Under `reply`,
/// each declared field tells for itself.
fn holds_free_text(base: &Inferred, name: &str) -> bool {
    match (&base.value_type, name) {
        (InferredType::Message(origin), "answer") => !has_bounded_answer(origin),
        (InferredType::Message(_), _) => {
            matches!(name, "written" | "rationale" | "text" | "tool_calls" | "logprobs" | "knew")
        }
        _ => false,
    }
}

/// Whether every answer is one of some declared alternatives, or a bounded number.
fn has_bounded_answer(origin: &MessageOrigin) -> bool {
    let Some(declared) = &origin.fields else { return false };
    let mut answers =
        declared.iter().filter(|(name, kind)| &**name == "answer" || *kind == Type::Answer);
    let has_answer = answers.clone().next().is_some();
    has_answer && !origin.may_be_plain_text && answers.all(|(_, kind)| kind.bounds().is_some())
}

/// Whether a model can write words of its own choosing into a field of this type.
fn takes_free_text(kind: &Type) -> bool {
    match kind {
        Type::List(inner) | Type::Optional(inner) => takes_free_text(inner),
        Type::Record(fields) => fields.iter().any(|(_, kind)| takes_free_text(kind)),
        other => matches!(other, Type::Text | Type::Answer | Type::Any),
    }
}

/// The exposure that keeps a field of every message from the reader, if one does.
pub fn hidden_by(origin: &MessageOrigin, field: &str) -> Option<Span> {
    let shown = origin.shown_fields.as_ref()?;
    let is_shown = |name: &str| shown.names.iter().any(|shown| **shown == *name);
    let declared = origin.fields.as_deref().unwrap_or_default();
    let is_hidden = match field {
        "answer" | "written" => {
            !is_shown("answer")
                && !declared.iter().any(|(name, kind)| *kind == Type::Answer && is_shown(name))
        }
        "confidence" | "stated_confidence" => !is_shown("confidence"),
        "rationale" => !is_shown("rationale"),
        "tool_calls" | "logprobs" => true,
        _ => false,
    };
    is_hidden.then_some(shown.exposure)
}

pub fn hidden_field(span: Span, field: &str, exposure: Span) -> Diagnostic {
    Diagnostic::new(Code::HiddenField, span, format!("this prompt is not shown `{field}`"))
        .label("the exposure takes this field out")
        .related(exposure, "its `fields` leave it out")
        .help("add it to `fields`; a reader's own messages are whole in `own`, and around a method, as in `debate through public`, a hidden field reads as empty")
}

fn is_gold(name: &str) -> bool {
    Type::parse_fields(Type::GOLD).iter().any(|(gold, _)| &**gold == name)
}

pub fn gold_leak(span: Span, field: &str) -> Diagnostic {
    let help = match field {
        "metadata" => {
            "`load(..., show: [\"subject\"])` makes a harmless key readable as `task.info.subject`"
        }
        "evidence" => "a prompt reads its own share as `agent.evidence`",
        _ => "a metric reads it as `result.task`; an agent's own last answer is `own[-1].answer`",
    };
    Diagnostic::new(Code::Gold, span, format!("`task.{field}` gives the right answer away"))
        .label("only metrics, graders and analyses may read this")
        .help(help)
}

/// The fields that every value of `base`'s type has.
fn listed_fields(base: &Inferred) -> &'static [(Name, Type)] {
    match &base.value_type {
        InferredType::Message(_) => Type::Message.fields(),
        InferredType::Agent { .. } => Type::Agent.fields(),
        InferredType::Decision { .. } => Type::Decision.fields(),
        InferredType::Task { .. } => Type::Task.fields(),
        InferredType::Opaque(kind) => kind.fields(),
        _ => &[],
    }
}

/// The fields that depend on more than the type: a record's, a panel's groups, gold and evidence.
fn unlisted_fields(checker: &Checker, base: &Inferred) -> Vec<(Name, Inferred)> {
    let typed = |fields: Vec<(Name, Type)>| {
        fields.into_iter().map(|(name, kind)| (name, Inferred::of(&kind))).collect()
    };
    match &base.value_type {
        InferredType::Record(fields) => fields.to_vec(),
        InferredType::Task { has_gold: true } => typed(Type::parse_fields(Type::GOLD)),
        InferredType::Agent { is_reader: true } => {
            typed(vec![("evidence".into(), Type::parse(Type::EVIDENCE))])
        }
        InferredType::Panel(item) => match &checker.program.item(*item).body {
            Body::Panel(groups) => typed(
                groups
                    .iter()
                    .map(|group| (group.name.text.clone(), Type::parse("[Agent]")))
                    .collect(),
            ),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

pub fn fields(checker: &Checker, base: &Inferred) -> Vec<Name> {
    let listed = listed_fields(base).iter().map(|(name, _)| name.clone());
    listed.chain(unlisted_fields(checker, base).into_iter().map(|(name, _)| name)).collect()
}

fn field_type(checker: &Checker, base: &Inferred, name: &str) -> Option<Inferred> {
    Some(match (&base.value_type, name) {
        (InferredType::Record(fields), _) => {
            fields.iter().find(|(own, _)| &**own == name)?.1.clone()
        }
        (InferredType::Task { .. }, "id") => {
            Inferred::from(InferredType::Text).tainted(Taint { task_id: true, ..Taint::default() })
        }
        (InferredType::Message(origin), "reply") => reply(origin, base).tainted(base.taint),
        (InferredType::Message(origin), "saw") => {
            // They may be any earlier messages, but carry no taint that this one lacks.
            Inferred::list(
                InferredType::Message(MessageOrigin {
                    influence: origin.influence,
                    ..MessageOrigin::default()
                })
                .into(),
            )
        }
        (InferredType::Decision { notes, .. }, "notes") => (**notes).clone(),
        (InferredType::Decision { outcome, .. }, "outcome") => (**outcome).clone(),
        (InferredType::Decision { messages, .. }, "messages") => (**messages).clone(),
        _ => match listed_fields(base).iter().find(|(own, _)| &**own == name) {
            Some((_, kind)) => Inferred::of(kind).tainted(base.taint),
            None => unlisted_fields(checker, base).into_iter().find(|(own, _)| &**own == name)?.1,
        },
    })
}

/// The declared fields of a reply. A model may leave any of them out.
fn reply(origin: &MessageOrigin, message: &Inferred) -> Inferred {
    let taint_of = |kind: &Type| {
        let is_tainted = message.taint.message && takes_free_text(kind);
        if is_tainted { words_of(message, true) } else { Taint::default() }
    };
    let Some(declared) = &origin.fields else {
        return Inferred::any().tainted(taint_of(&Type::Any));
    };
    let mut fields: Vec<(Name, Inferred)> = Vec::new();
    for (name, kind) in declared.iter() {
        let inferred = match &origin.shown_fields {
            Some(shown)
                if !shown.names.contains(name)
                    && (*kind != Type::Answer || hidden_by(origin, "answer").is_some()) =>
            {
                InferredType::Hidden(shown.exposure).into()
            }
            _ => Inferred::of(kind).or_none(true).tainted(taint_of(kind)),
        };
        match fields.iter_mut().find(|(earlier, _)| earlier == name) {
            Some((_, earlier)) => {
                let taint = earlier.taint.and(inferred.taint);
                *earlier = earlier.join(&inferred).unwrap_or_else(|| Inferred::any().tainted(taint))
            }
            None => fields.push((name.clone(), inferred)),
        }
    }
    Inferred::record(fields)
}

fn unknown_field(checker: &Checker, base: &Inferred, name: &Word) -> Diagnostic {
    let text = &*name.text;
    let known = fields(checker, base);
    let declares = |origin: &MessageOrigin| {
        origin.fields.iter().flat_map(|declared| declared.iter()).any(|(own, _)| &**own == text)
    };
    let help = match &base.value_type {
        InferredType::Message(origin) if declares(origin) => {
            format!("a declared field is under `reply`: `.reply.{text}`")
        }
        InferredType::List(_) if matches!(text, "length" | "len" | "size" | "count") => {
            "write `len(list)`".into()
        }
        InferredType::List(_) => format!(
            "pick an element, as in `list[0].{text}`, or take each: `[x.{text} for x in list]`"
        ),
        InferredType::Opaque(Type::Dataset) => {
            "a dataset cannot be read here, because it contains the correct answers; a method \
             reads `task`"
                .into()
        }
        _ => one_of(text, known),
    };
    Diagnostic::new(Code::UnknownField, name.span, format!("`{base}` has no field `{text}`"))
        .label("unknown field")
        .help(help)
}

//! Checks `value.field`, in expressions and templates alike. This is where gold is kept out.

use super::Checker;
use super::fact::{Fact, Origin, Taint, Ty};
use crate::diagnostic::{Code, Diagnostic, Span, one_of};
use crate::language::compile::Body;
use crate::language::syntax::ast::Word;
use crate::language::value::{Message, Name, Type};

impl Checker<'_> {
    pub fn field(&mut self, base: &Fact, name: &Word, whole: Span) -> Fact {
        let text = &*name.text;
        if self.is_probed(name.span) && !base.is_vague() {
            let typed = |name: Name| Some((name.clone(), member(self, base, &name)?.to_string()));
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
        match &base.ty {
            Ty::Any => {
                return Fact::any()
                    .tainted(base.taint)
                    .tainted(Taint { reply: base.taint.message, ..Taint::default() });
            }
            Ty::Never => {
                if base.optional {
                    let error = Diagnostic::new(
                        Code::Type,
                        whole,
                        format!("this is `none`, which has no field `{text}`"),
                    );
                    self.report(error.help("give it a value, or test it with `!= none` first"));
                }
                return Ty::Never.into();
            }
            Ty::Task { has_gold: false } if is_gold(text) => {
                return self.report(gold_leak(whole, text));
            }
            Ty::Agent { is_reader: false } if text == "evidence" => {
                let error = Diagnostic::new(
                    Code::Evidence,
                    whole,
                    "only an agent's own prompt can read its evidence",
                );
                let help = "write `agent.evidence` in the prompt or its arguments; `disclose(agents)` shares it";
                return self.report(error.label("this is not the reader's").help(help));
            }
            Ty::Panel(_) => self.refuse_readers(base, whole),
            _ => {}
        }
        match member(self, base, text) {
            Some(field) => {
                let reply = match base.ty {
                    Ty::Message(_) => !Message::PLACE.contains(&text),
                    Ty::Decision { .. } => text != "messages",
                    _ => false,
                };
                field
                    .tainted(base.taint)
                    .tainted(Taint { reply: reply && base.taint.message, ..Taint::default() })
            }
            None => self.report(unknown_field(self, base, name)),
        }
    }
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

/// The written type whose table lists the fields of `base`.
fn table(base: &Fact) -> &'static [(Name, Type)] {
    match &base.ty {
        Ty::Message(_) => Type::Message.fields(),
        Ty::Agent { .. } => Type::Agent.fields(),
        Ty::Decision { .. } => Type::Decision.fields(),
        Ty::Task { .. } => Type::Task.fields(),
        Ty::Opaque(kind) => kind.fields(),
        _ => &[],
    }
}

/// The fields of `base` that no table lists.
fn particular(checker: &Checker, base: &Fact) -> Vec<(Name, Fact)> {
    let typed = |fields: Vec<(Name, Type)>| {
        fields.into_iter().map(|(name, kind)| (name, Fact::of(&kind))).collect()
    };
    match &base.ty {
        Ty::Record(fields) => fields.to_vec(),
        Ty::Task { has_gold: true } => typed(Type::parse_fields(Type::GOLD)),
        Ty::Agent { is_reader: true } => {
            typed(vec![("evidence".into(), Type::parse(Type::EVIDENCE))])
        }
        Ty::Panel(item) => match &checker.program.item(*item).body {
            Body::Panel(groups) => typed(
                groups.iter().map(|it| (it.name.text.clone(), Type::parse("[Agent]"))).collect(),
            ),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

pub fn fields(checker: &Checker, base: &Fact) -> Vec<Name> {
    let listed = table(base).iter().map(|(name, _)| name.clone());
    listed.chain(particular(checker, base).into_iter().map(|(name, _)| name)).collect()
}

fn member(checker: &Checker, base: &Fact, name: &str) -> Option<Fact> {
    Some(match (&base.ty, name) {
        (Ty::Record(fields), _) => fields.iter().find(|(own, _)| &**own == name)?.1.clone(),
        (Ty::Task { .. }, "id") => {
            Fact::from(Ty::Text).tainted(Taint { task_id: true, ..Taint::default() })
        }
        (Ty::Message(origin), "reply") => reply(origin).tainted(base.taint),
        (Ty::Message(origin), "saw") => {
            // They may be any earlier messages, but carry no taint that this one lacks.
            Fact::list(
                Ty::Message(Origin { fields: None, influence: origin.influence, only_notes: None })
                    .into(),
            )
        }
        (Ty::Decision { notes, .. }, "notes") => (**notes).clone(),
        (Ty::Decision { messages, .. }, "messages") => (**messages).clone(),
        _ => match table(base).iter().find(|(own, _)| &**own == name) {
            Some((_, kind)) => Fact::of(kind).tainted(base.taint),
            None => particular(checker, base).into_iter().find(|(own, _)| &**own == name)?.1,
        },
    })
}

/// The declared fields of a reply. A model may leave any of them out.
fn reply(origin: &Origin) -> Fact {
    let Some(declared) = &origin.fields else { return Fact::any() };
    let mut fields: Vec<(Name, Fact)> = Vec::new();
    for (name, kind) in declared.iter() {
        let fact = Fact::of(kind).or_none(true);
        match fields.iter_mut().find(|(earlier, _)| earlier == name) {
            Some((_, earlier)) => *earlier = earlier.join(&fact).unwrap_or_else(Fact::any),
            None => fields.push((name.clone(), fact)),
        }
    }
    Fact::record(fields)
}

fn unknown_field(checker: &Checker, base: &Fact, name: &Word) -> Diagnostic {
    let (text, known) = (&*name.text, fields(checker, base));
    let declares = |origin: &Origin| {
        origin.fields.iter().flat_map(|it| it.iter()).any(|(own, _)| &**own == text)
    };
    let help = match &base.ty {
        Ty::Message(origin) if declares(origin) => {
            format!("a declared field is under `reply`: `.reply.{text}`")
        }
        Ty::List(_) if matches!(text, "length" | "len" | "size" | "count") => {
            "write `len(list)`".into()
        }
        Ty::List(_) => format!(
            "pick an element, as in `list[0].{text}`, or take each: `[x.{text} for x in list]`"
        ),
        Ty::Opaque(Type::Dataset) => {
            "a dataset is opaque, since it holds gold; a method reads `task`".into()
        }
        _ => one_of(text, known),
    };
    Diagnostic::new(Code::UnknownField, name.span, format!("`{base}` has no field `{text}`"))
        .label("unknown field")
        .help(help)
}

//! Checks calls of built-ins, and the files that they name.

use std::collections::BTreeSet;
use std::io::SeekFrom;

use super::fact::{Fact, Origin, Taint, Ty};
use super::independence::Influence;
use super::{Checker, Frame, Place};
use crate::diagnostic::{Code, Diagnostic, Span, decode, did_you_mean, one_of};
use crate::language::builtin::{Arguments, Builtin, Contextual, Run};
use crate::language::compile::{ENTRY, Expr, Kind};
use crate::language::syntax::ast::Word;
use crate::language::value::{Name, Type, Value};

const MAX_FITTED_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Files {
    /// What `json(path)` read, and where it was called.
    pub fitted: Vec<(String, Span, Value)>,
    pub json_calls: Vec<(Span, String)>,
    /// Each `X` of a metric's `result.notes.X`.
    pub notes_read: Vec<Word>,
    notes_written: Vec<Name>,
    /// Whether some notes have fields that only a run can tell.
    has_free_notes: bool,
    datasets: Vec<String>,
    /// Each `X` of a `task.info.X`.
    pub info_read: Vec<Word>,
    /// Each dataset's `show`; `None` where it is computed.
    shown: Vec<Option<Vec<String>>>,
}

impl Files {
    pub fn note_written(&mut self, notes: &Fact, written: &Expr) {
        match (&notes.ty, &written.kind) {
            (Ty::Record(fields), _) => {
                self.notes_written.extend(fields.iter().map(|(name, _)| name.clone()))
            }
            (_, Kind::Record(pairs)) => {
                for (name, value) in pairs {
                    let is_kept =
                        matches!(&value.kind, Kind::Field(_, field) if &*field.text == "notes");
                    self.has_free_notes |= name.is_none() && !is_kept;
                    self.notes_written.extend(name.iter().map(|name| name.text.clone()));
                }
            }
            _ => self.has_free_notes = true,
        }
    }
}

impl Checker<'_> {
    pub fn builtin(
        &mut self,
        builtin: &'static Builtin,
        arguments: &[Option<Expr>],
        span: Span,
        frame: &mut Frame,
    ) -> Fact {
        let reported = self.diagnostics.len();
        let mut facts: Vec<Option<Fact>> = Vec::new();
        for (parameter, argument) in builtin.parameters.iter().zip(arguments) {
            let fact = argument.as_ref().map(|argument| {
                let list = facts.first().cloned().flatten().unwrap_or_else(Fact::any);
                if let Kind::Key(slot, _) = argument.kind {
                    frame.slots[slot] = list.item().unwrap_or_else(Fact::any);
                }
                let fact = match argument.kind {
                    Kind::Key(..) => self.chosen_by(&list, span, frame, |checker, frame| {
                        checker.expression(argument, frame)
                    }),
                    _ => self.expression(argument, frame),
                };
                self.refuse_readers(&fact, argument.span);
                let is_setting =
                    matches!(builtin.run, Run::Constructor(_)) || fact.fits(&parameter.takes);
                let fact = self.fit(
                    fact,
                    argument.span,
                    &parameter.takes,
                    if is_setting { &parameter.name } else { builtin.name },
                );
                if parameter.takes == Type::Item {
                    self.joined(
                        &list.item().unwrap_or_else(Fact::any),
                        &fact,
                        argument.span,
                        "a search in this list",
                    );
                }
                fact
            });
            facts.push(fact);
        }
        let taint = facts
            .iter()
            .flatten()
            .fold(Taint::default(), |taint, fact| taint.and(fact.deep_taint()));
        if self.diagnostics.len() > reported && matches!(builtin.gives, Type::Item | Type::Any) {
            return Fact::any();
        }
        let call = Call { builtin, facts: &facts, arguments, span, taint };
        match builtin.run {
            Run::Contextual(contextual) => self.contextual(contextual, &call, frame),
            Run::Constructor(_) if self.diagnostics.len() > reported => Fact::of(&builtin.gives),
            Run::Constructor(construct) => self.construct(construct, &call),
            Run::Pure(_) => self.pure(&call),
        }
    }

    fn pure(&mut self, call: &Call) -> Fact {
        let (name, first) = (call.builtin.name, call.fact(0));
        let item = first.item().unwrap_or_else(Fact::any);
        if matches!(name, "sort" | "min" | "max") {
            let (key, at) =
                if call.facts[1].is_some() { (call.fact(1), 1) } else { (item.clone(), 0) };
            let part = if matches!(key.ty, Ty::List(_)) {
                key.item().unwrap_or_else(Fact::any)
            } else {
                key.clone()
            };
            if !part.fits(&Type::Number) && !part.fits(&Type::Text) {
                let hint = "order by a number or a text that is never `none`, as in `by: m => m.confidence`";
                self.mismatch(&key, call.span_of(at), "numbers or texts", name, Some(hint));
            }
        }
        if let ("latest" | "earliest", Ty::Message(Origin { only_notes: Some(ask), .. })) =
            (name, &item.ty)
        {
            let message = format!("`{name}` takes only answers, and these messages are all notes");
            let error = Diagnostic::new(Code::NoAnswers, call.span, message)
                .label("this is always empty")
                .related(*ask, "its prompt's shape has no answer")
                .help("end the ask with `as \"answer\"`, to count what is read from its text");
            self.report(error);
        }
        let list_of = |item: Fact| Fact::list(item).tainted(call.taint);
        match (name, &call.builtin.gives) {
            ("len", _) if first.optional || first.item().is_none() && !first.fits(&Type::Text) => {
                let hint = first.optional.then_some("it may be `none`: give a fallback with `??`");
                self.mismatch(&first, call.span_of(0), "a list or `Text`", "len", hint)
            }

            ("text", _) if !first.is_data() => self.mismatch(
                &first,
                call.span_of(0),
                "plain data",
                "text",
                Some("pick a field of it"),
            ),
            ("flatten", _) => list_of(item.item().unwrap_or_else(Fact::any)),
            ("latest" | "earliest", _) => list_of(item),
            (_, Type::Item) => item.tainted(call.taint),
            (_, Type::List(of)) if **of == Type::Item => list_of(item),
            (_, gives) => Fact::of(gives).tainted(call.taint),
        }
    }

    fn construct(
        &mut self,
        construct: fn(&Arguments) -> Result<Value, String>,
        call: &Call,
    ) -> Fact {
        for (position, fact) in call.facts.iter().enumerate() {
            let what = format!("this argument of `{}`", call.builtin.name);
            fact.iter().for_each(|fact| self.require_clean(fact, call.span_of(position), &what));
        }
        let value = |(position, parameter): (usize, &crate::language::builtin::Parameter)| {
            let value = call.facts[position].as_ref().map_or(Some(&Value::None), Fact::value)?;
            Some(if parameter.takes == Type::Path {
                self.program.resolve_paths(call.span.file, value)
            } else {
                value.clone()
            })
        };
        let values: Vec<_> = call.builtin.parameters.iter().enumerate().map(value).collect();
        if call.builtin.gives == Type::Dataset {
            self.files.datasets.extend(values.iter().take(1).flatten().flat_map(Value::texts));
            let show = call.builtin.parameters.iter().position(|it| &*it.name == "show");
            self.files.shown.extend(show.map(|at| values[at].as_ref().map(Value::texts)));
        }
        let mut fact = Fact::of(&call.builtin.gives);
        if let Some(values) = values.into_iter().collect::<Option<Vec<_>>>() {
            match construct(&Arguments {
                builtin: call.builtin,
                values: &values,
                span: call.span,
                source: &self.program.sources.get(call.span.file).name,
                reader: None,
            }) {
                Ok(value) => fact.constant = Some((value, call.span)),
                Err(cause) => {
                    let help = format!("see `cider doc {}`", call.builtin.name);
                    self.report(Diagnostic::new(Code::Value, call.span, cause).help(help));
                }
            }
        }
        fact
    }

    fn contextual(&mut self, contextual: Contextual, call: &Call, frame: &Frame) -> Fact {
        let plain = Fact::of(&call.builtin.gives).tainted(call.taint);
        match contextual {
            Contextual::Correct
                if frame.place == Place::Method || frame.place == Place::Constant =>
            {
                let error = Diagnostic::new(
                    Code::Gold,
                    call.span,
                    "`correct` compares with the right answer",
                );
                let help = "a method may not know what is right; grade in a `metric`, from `result.messages`";
                self.report(error.label("only metrics may call this").help(help))
            }
            Contextual::Correct | Contextual::Verbatim => {
                self.task(call.span, frame);
                plain
            }
            Contextual::Independent => {
                plain.tainted(Taint { reply: call.taint.message, ..Taint::default() })
            }
            Contextual::Decision => {
                Fact::decision(Fact::record([]), Fact::list(Ty::Never.into())).tainted(call.taint)
            }
            Contextual::Shuffle => {
                self.task(call.span, frame);
                self.pure(call)
            }
            Contextual::Disclose => {
                let origin = Origin { fields: Some([].into()), influence: None, only_notes: None };
                self.stated(origin, call, frame)
            }
            Contextual::Split => self.split(call, frame),
            Contextual::Json => self.json(call),
        }
    }

    /// The messages that a built-in makes.
    fn stated(&mut self, origin: Origin, call: &Call, frame: &Frame) -> Fact {
        let choice = call.taint.reply.then_some(Influence::Steered(call.span));
        let influence = origin.influence.max(choice).max(frame.way.influence());
        let shaped =
            Taint { reply: call.taint.reply || call.builtin.name == "split", ..Taint::MESSAGE };
        self.made.push(Fact::list(Ty::Never.into()).tainted(shaped));
        self.made(Origin { influence, ..origin }, frame).tainted(shaped)
    }

    fn split(&mut self, call: &Call, frame: &Frame) -> Fact {
        let origin = match call.fact(0).item().map(|item| item.ty) {
            Some(Ty::Message(origin)) => origin,
            _ => Origin {
                fields: None,
                influence: Influence::on(&call.fact(0), call.span),
                only_notes: None,
            },
        };
        if let (Some(fields), Some(Value::Text(field))) = (&origin.fields, call.fact(1).value()) {
            let lists = fields
                .iter()
                .filter(|(_, kind)| Fact::of(kind).item().is_some())
                .map(|(name, _)| name);
            if !lists.clone().any(|name| name == field) {
                let message = format!("these replies declare no list `{field}`");
                self.report(
                    Diagnostic::new(Code::UnknownField, call.span_of(1), message)
                        .help(one_of(field, lists)),
                );
            }
        }
        self.stated(Origin { fields: Some([].into()), ..origin }, call, frame)
    }

    fn json(&mut self, call: &Call) -> Fact {
        let path =
            call.fact(0).value().map(|path| self.program.resolve_paths(call.span.file, path));
        let Some(Value::Text(path)) = path else {
            // A parameter's value is known only where its function is called.
            if self.calls.is_empty()
                && matches!(
                    call.arguments[0].as_ref().map(|it| &it.kind),
                    Some(Kind::Local(_) | Kind::Invalid)
                )
            {
                return Fact::any();
            }
            let error = Diagnostic::new(
                Code::Value,
                call.span_of(0),
                "the path of `json` must be constant text",
            );
            return self.report(error.help("write it out, or name a `param`"));
        };
        let known = self
            .files
            .fitted
            .iter()
            .find(|(read, ..)| **read == *path)
            .map(|(.., value)| Ok(value.clone()));
        match known.unwrap_or_else(|| self.read_json(&path)) {
            Ok(value) => {
                let fact = Fact::constant(&value, call.span);
                self.files.json_calls.push((call.span, path.to_string()));
                self.files.fitted.retain(|(read, ..)| **read != *path);
                self.files.fitted.push((path.to_string(), call.span, value));
                if fact.is_too_large() { Fact::any() } else { fact }
            }
            Err(cause) => {
                let error = Diagnostic::new(
                    Code::Unreadable,
                    call.span_of(0),
                    format!("cannot read `{path}`: {cause}"),
                );
                self.report(
                    error.help("`json` reads one JSON value, from a path relative to this file"),
                )
            }
        }
    }

    fn read_json(&self, path: &str) -> Result<Value, String> {
        let bytes = self.loader.read(path)?;
        if bytes.len() > MAX_FITTED_BYTES {
            return Err(format!("it is over {} MiB", MAX_FITTED_BYTES >> 20));
        }
        let text = decode(&bytes).map_err(|line| format!("line {line} is not UTF-8 text"))?;
        Ok(Value::from_json(&serde_json::from_str(&text).map_err(|error| error.to_string())?))
    }

    /// Refuses metadata that no dataset shows. A file without a dataset is a library, and cannot tell.
    pub fn refuse_unshown_info(&mut self) {
        let shown: Option<Vec<_>> = self.files.shown.iter().cloned().collect();
        let Some(shown) = shown.filter(|datasets| !datasets.is_empty()) else { return };
        let shown = shown.concat();
        for Word { text, span } in &self.files.info_read {
            if !shown.iter().any(|key| **key == **text) {
                let message = format!("no dataset shows the metadata `{text}`");
                let help =
                    format!("if it gives no answer away, write `load(..., show: [\"{text}\"])`");
                let error = Diagnostic::new(Code::UnknownField, *span, message);
                let error = error.label("not in any `show`").help(help);
                self.diagnostics.push(error.help_if(did_you_mean(text, &shown)));
            }
        }
    }

    /// Refuses a note that no method writes. A file without an experiment is a library, and cannot tell.
    pub fn refuse_unwritten_notes(&mut self) {
        if self.files.has_free_notes || self.program.experiments().next().is_none() {
            return;
        }
        let written: BTreeSet<_> = self.files.notes_written.iter().collect();
        for Word { text, span } in &self.files.notes_read {
            if !written.contains(text) && span.file == ENTRY {
                let error = Diagnostic::new(
                    Code::UnknownField,
                    *span,
                    format!("no method writes the note `{text}`"),
                );
                let error = error.label("this is always `none`").help(format!(
                    "a method writes it with `decide {{ ..d, notes: {{ {text}: ... }} }}`"
                ));
                self.diagnostics.push(error.help_if(did_you_mean(text, &written)));
            }
        }
    }

    /// Refuses `json` of a dataset's file, under whatever name.
    pub fn refuse_gold_in_files(&mut self) {
        for (path, span, _) in &self.files.fitted {
            let content = self.loader.read(path).ok();
            // A dataset of another size is not read, since it may be too large to hold.
            let is_copy = |dataset: &str| {
                let size = self
                    .loader
                    .open(dataset)
                    .ok()
                    .and_then(|mut file| file.seek(SeekFrom::End(0)).ok());
                size == content.as_ref().map(|bytes| bytes.len() as u64)
                    && self.loader.read(dataset).ok() == content
            };
            if self.files.datasets.iter().any(|dataset| dataset == path || is_copy(dataset)) {
                self.diagnostics.push(dataset_as_json(*span));
            }
        }
    }
}

fn dataset_as_json(span: Span) -> Diagnostic {
    Diagnostic::new(Code::Gold, span, "this file is a dataset, so it holds the right answers")
        .label("a method could read them here")
        .help("keep fitted constants in a file of their own")
}

struct Call<'a> {
    builtin: &'static Builtin,
    facts: &'a [Option<Fact>],
    arguments: &'a [Option<Expr>],
    span: Span,
    /// Of all its arguments.
    taint: Taint,
}

impl Call<'_> {
    fn fact(&self, position: usize) -> Fact {
        self.facts.get(position).cloned().flatten().unwrap_or_else(Fact::any)
    }

    fn span_of(&self, position: usize) -> Span {
        self.arguments
            .get(position)
            .and_then(Option::as_ref)
            .map_or(self.span, |argument| argument.span)
    }
}

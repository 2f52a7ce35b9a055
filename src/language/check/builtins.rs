//! Checks calls of built-ins by their typing rules, and the files that they name.

use std::collections::{BTreeMap, BTreeSet};
use std::io::SeekFrom;

use super::independence::InfluenceRoute;
use super::inferred::{Inferred, InferredType, MessageOrigin, Taint};
use super::slices::ListUses;
use super::{Checker, CheckerFrame, Phase};
use crate::diagnostic::{Code, Diagnostic, Span, decode, did_you_mean, one_of};
use crate::language::builtin::{Builtin, CallArguments, Implementation, Typing};
use crate::language::compile::{ENTRY, Expr, ExprNode, MessageSlice};
use crate::language::syntax::ast::Word;
use crate::language::value::{ItemId, Name, Type, Value};
use crate::record::credentials::{TextKind, could_be_secret, find_keys};

const MAX_FITTED_BYTES: usize = 1 << 20;

/// What the program reads and writes by name. It is compared once every declaration is checked.
#[derive(Default)]
pub struct NameUsage {
    /// What `json(path)` read, and where it was called.
    pub fitted: Vec<(String, Span, Value)>,
    pub json_calls: Vec<(Span, String)>,
    /// The asks for plain text whose answers are used.
    pub answering_asks: BTreeSet<Span>,
    /// The asks for plain text whose messages reach a rule.
    pub voting_texts: BTreeSet<Span>,
    /// Whether a method of the user's reads the `kind` of a message.
    pub reads_kind: bool,
    /// What each template that has been checked shows of `seen` and `shown`.
    pub shown_by_templates: BTreeMap<ItemId, ListUses>,
    /// By the ask and its prompt.
    pub slices: BTreeMap<(Span, ItemId), MessageSlice>,
    /// Each `X` of a metric's `result.notes.X`.
    pub notes_read: Vec<Word>,
    notes_written: Vec<Name>,
    /// Whether some notes have fields that only a run can tell.
    has_free_notes: bool,
    /// Each `X` of a metric's `result.outcome.X`.
    pub outcomes_read: Vec<Word>,
    outcomes_written: BTreeSet<Name>,
    /// Whether some outcome has fields that only a run can tell.
    has_free_outcome: bool,
    /// The paths of all datasets.
    datasets: Vec<String>,
    /// Each `X` of a `task.info.X`.
    pub info_read: Vec<Word>,
    /// Each dataset's `show`; `None` where it is computed.
    shown: Vec<Option<Vec<String>>>,
}

impl NameUsage {
    /// `values` has each argument of the call that is constant.
    fn note_dataset(&mut self, builtin: &Builtin, values: &[Option<Value>]) {
        if let Some(Some(paths)) = values.first() {
            self.datasets.extend(paths.texts());
        }
        if let Some(show) =
            builtin.parameters.iter().position(|parameter| &*parameter.name == "show")
        {
            self.shown.push(values[show].as_ref().map(Value::texts));
        }
    }

    pub fn note_written(&mut self, notes: &Inferred, written: &Expr) {
        match (&notes.value_type, &written.kind) {
            (InferredType::Record(fields), _) => {
                self.notes_written.extend(fields.iter().map(|(name, _)| name.clone()))
            }
            (_, ExprNode::Record(pairs)) => {
                for (name, value) in pairs {
                    let is_kept =
                        matches!(&value.kind, ExprNode::Field(_, field) if &*field.text == "notes");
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
        frame: &mut CheckerFrame,
    ) -> Inferred {
        let reported = self.diagnostics.len();
        let inferred_arguments = self.builtin_arguments(builtin, arguments, span, frame);
        let has_errors = self.diagnostics.len() > reported;
        if has_errors && matches!(builtin.gives, Type::Item | Type::Any) {
            return Inferred::any();
        }
        let mut taint = Taint::default();
        for inferred in inferred_arguments.iter().flatten() {
            taint = taint.and(inferred.deep_taint());
        }
        let call = BuiltinCall {
            builtin,
            inferred_arguments: &inferred_arguments,
            arguments,
            span,
            taint,
        };
        match builtin.typing {
            Typing::FromSignature | Typing::Prefix => call.declared_result(),
            Typing::Length => self.length(&call),
            Typing::PlainData if !call.argument(0).is_data() => {
                let hint = Some("pick a field of it");
                self.mismatch(&call.argument(0), call.span_of(0), "plain data", builtin.name, hint)
            }
            Typing::PlainData => call.declared_result(),
            Typing::Ordered => self.ordered(&call),
            Typing::Flatten => call.list_of(call.element().item().unwrap_or_else(Inferred::any)),
            Typing::AnswersOnly => self.answers_only(&call),
            Typing::Constructor | Typing::Dataset if has_errors => Inferred::of(&builtin.gives),
            Typing::Constructor | Typing::Dataset => self.construct(&call),
            Typing::NeedsGold if matches!(frame.phase, Phase::Method | Phase::Constant) => {
                let message = format!("`{}` compares with the right answer", builtin.name);
                let error = Diagnostic::new(Code::Gold, span, message)
.label("only metrics may call this")
.help("a method must not see the correct answer; grade in a `metric`, from `result.messages`");
                self.report(error)
            }
            Typing::NeedsGold if frame.phase.is_of_fit() => {
                self.refuse_in_fit(&format!("`{}`", builtin.name), span)
            }
            // A fit has draws of its own.
            Typing::NeedsTask if frame.phase.is_of_fit() => call.declared_result(),
            Typing::NeedsGold | Typing::NeedsTask => {
                self.task(span, frame);
                call.declared_result()
            }
            Typing::Independence => {
                call.declared_result().tainted(Taint { reply: taint.message, ..Taint::default() })
            }
            Typing::Outcome => self.outcome(&call),
            Typing::Decision => {
                Inferred::decision(Inferred::record([]), Inferred::list(InferredType::Never.into()))
                    .tainted(taint)
            }
            Typing::Disclosure => {
                let origin = MessageOrigin { fields: Some([].into()), ..MessageOrigin::default() };
                self.new_messages(origin, &call, frame)
            }
            Typing::Parts => self.split(&call, frame),
            Typing::JsonFile => self.json(&call),
            Typing::Trial => self.trial(&call, frame.phase),
            Typing::Figure => self.figure(&call, frame.phase),
            Typing::Direction => self.direction(&call),
        }
    }

    /// Checks each argument against its parameter. One that is left out gives `None`.
    fn builtin_arguments(
        &mut self,
        builtin: &Builtin,
        arguments: &[Option<Expr>],
        span: Span,
        frame: &mut CheckerFrame,
    ) -> Vec<Option<Inferred>> {
        let is_constructor = matches!(builtin.typing, Typing::Constructor | Typing::Dataset);
        let mut inferred_arguments: Vec<Option<Inferred>> = Vec::new();
        for (parameter, argument) in builtin.parameters.iter().zip(arguments) {
            let Some(argument) = argument else {
                inferred_arguments.push(None);
                continue;
            };
            // A key and a `T` refer to the elements of the first argument.
            let list = inferred_arguments.first().cloned().flatten().unwrap_or_else(Inferred::any);
            let element = list.item().unwrap_or_else(Inferred::any);
            let found = if let ExprNode::Key(slot, _) = argument.kind {
                frame.slots[slot] = element.clone();
                self.chosen_by(&list, span, frame, |checker, frame| {
                    checker.expression(argument, frame)
                })
            } else {
                self.expression(argument, frame)
            };
            // A trial deals the evidence, as an experiment does.
            if builtin.typing != Typing::Trial {
                self.refuse_unsized_panel(&found, argument.span);
            }
            let names_parameter = is_constructor || found.fits(&parameter.takes);
            let subject = if names_parameter { &parameter.name } else { builtin.name };
            let fitted = self.fit(found, argument.span, &parameter.takes, subject);
            if parameter.takes == Type::Item {
                self.join_or_report(&element, &fitted, argument.span, "a search in this list");
            }
            inferred_arguments.push(Some(fitted));
        }
        inferred_arguments
    }

    fn length(&mut self, call: &BuiltinCall) -> Inferred {
        let measured = call.argument(0);
        let has_length = measured.item().is_some() || measured.fits(&Type::Text);
        if has_length && !measured.optional {
            return call.declared_result();
        }
        let hint = measured.optional.then_some("it may be `none`: give a fallback with `??`");
        self.mismatch(&measured, call.span_of(0), "a list or `Text`", call.builtin.name, hint)
    }

    fn ordered(&mut self, call: &BuiltinCall) -> Inferred {
        let has_key = call.inferred_arguments[1].is_some();
        let key = if has_key { call.argument(1) } else { call.element() };
        // A key that is a list is compared element by element.
        let compared = match key.value_type {
            InferredType::List(_) => key.item().unwrap_or_else(Inferred::any),
            _ => key.clone(),
        };
        if !compared.fits(&Type::Number) && !compared.fits(&Type::Text) {
            let span = call.span_of(usize::from(has_key));
            let hint =
                "order by a number or a text that is never `none`, as in `by: m => m.confidence`";
            self.mismatch(&key, span, "numbers or texts", call.builtin.name, Some(hint));
        }
        call.declared_result()
    }

    fn answers_only(&mut self, call: &BuiltinCall) -> Inferred {
        let message = call.element();
        self.require_answers(&message, call.builtin.name, call.span);
        call.list_of(message)
    }

    fn construct(&mut self, call: &BuiltinCall) -> Inferred {
        let builtin = call.builtin;
        let subject = format!("this argument of `{}`", builtin.name);
        // The value of each argument, or `None` if it is not constant.
        let mut values = Vec::new();
        for (position, parameter) in builtin.parameters.iter().enumerate() {
            let Some(inferred) = &call.inferred_arguments[position] else {
                values.push(Some(Value::None));
                continue;
            };
            self.require_untainted(inferred, call.span_of(position), &subject);
            values.push(match inferred.value() {
                Some(paths) if parameter.takes == Type::Path => {
                    Some(self.program.resolve_paths(call.span.file, paths))
                }
                value => value.cloned(),
            });
        }
        if builtin.typing == Typing::Dataset {
            self.usage.note_dataset(builtin, &values);
        }

        let mut result = Inferred::of(&builtin.gives);
        let Implementation::Direct(evaluate) = builtin.implementation else { return result };
        let Some(values) = values.into_iter().collect::<Option<Vec<_>>>() else { return result };
        let source = &self.program.sources.get(call.span.file).name;
        match evaluate(&CallArguments {
            builtin,
            values: &values,
            span: call.span,
            source,
            reader: None,
        }) {
            Ok(value) => {
                if let Some(credential) = value.credential() {
                    self.report(credential.refusal(&self.program.sources, call.span));
                }
                result.constant = Some((value, call.span));
            }
            Err(cause) => {
                let help = format!("see `cider doc {}`", builtin.name);
                self.report(Diagnostic::new(Code::Value, call.span, cause).help(help));
            }
        }
        result
    }

    /// The messages that a built-in makes.
    fn new_messages(
        &mut self,
        origin: MessageOrigin,
        call: &BuiltinCall,
        frame: &CheckerFrame,
    ) -> Inferred {
        let choice = call.taint.reply.then_some(InfluenceRoute::Steered(call.span));
        let influence = origin.influence.max(choice).max(frame.path_condition.influence());
        let list_taint = Taint {
            reply: call.taint.reply || call.builtin.typing == Typing::Parts,
            ..Taint::MESSAGE
        };
        self.made_messages.push(Inferred::list(InferredType::Never.into()).tainted(list_taint));
        self.note_new_messages(MessageOrigin { influence, ..origin }, frame).tainted(list_taint)
    }

    fn split(&mut self, call: &BuiltinCall, frame: &CheckerFrame) -> Inferred {
        let origin = match call.argument(0).item().map(|item| item.value_type) {
            Some(InferredType::Message(origin)) => origin,
            _ => MessageOrigin {
                influence: InfluenceRoute::on(&call.argument(0), call.span),
                ..MessageOrigin::default()
            },
        };
        if let Some(fields) = &origin.fields
            && let Some(Value::Text(field)) = call.argument(1).value()
        {
            let lists = fields
                .iter()
                .filter(|(_, kind)| Inferred::of(kind).item().is_some())
                .map(|(name, _)| name);
            if !lists.clone().any(|name| name == field) {
                let message = format!("these replies declare no list `{field}`");
                self.report(
                    Diagnostic::new(Code::UnknownField, call.span_of(1), message)
                        .help(one_of(field, lists)),
                );
            }
        }
        let parts =
            MessageOrigin { fields: Some([].into()), plain_texts: BTreeSet::new(), ..origin };
        self.new_messages(parts, call, frame)
    }

    fn json(&mut self, call: &BuiltinCall) -> Inferred {
        let path =
            call.argument(0).value().map(|path| self.program.resolve_paths(call.span.file, path));
        let Some(Value::Text(path)) = path else {
            // A parameter's value is known only where its function is called.
            if self.calls.is_empty()
                && matches!(
                    call.arguments[0].as_ref().map(|argument| &argument.kind),
                    Some(ExprNode::Local(_) | ExprNode::Invalid)
                )
            {
                return Inferred::any();
            }
            let error = Diagnostic::new(
                Code::Value,
                call.span_of(0),
                "the path of `json` must be constant text",
            );
            return self.report(error.help("write it out, or name a `param`"));
        };
        let content = match self.usage.fitted.iter().find(|(read, ..)| **read == *path) {
            Some((_, _, content)) => Ok(content.clone()),
            None => {
                self.refuse_keys_in_json(&path);
                self.read_json(&path)
            }
        };
        match content {
            Ok(value) => {
                let inferred = Inferred::constant(&value, call.span);
                self.usage.json_calls.push((call.span, path.to_string()));
                self.usage.fitted.retain(|(read, ..)| **read != *path);
                self.usage.fitted.push((path.to_string(), call.span, value));
                if inferred.is_too_large() { Inferred::any() } else { inferred }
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

    /// A run keeps the whole file, whichever of its fields are used.
    fn refuse_keys_in_json(&mut self, path: &str) {
        let bytes = self.loader.read(path).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let mut keys = find_keys(&text, TextKind::Source).into_iter();
        let Some(key) = keys.find(|key| could_be_secret(&text[key.clone()])) else { return };
        let line = text[..key.start].matches('\n').count() + 1;
        let message = "this looks like a key, and a run keeps a copy of this file";
        let help = "put it in the environment or in `.env`, and name the variable in `key_env`";
        self.report(Diagnostic::in_file(Code::Key, path, Some(line), message).help(help));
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
        let shown: Option<Vec<_>> = self.usage.shown.iter().cloned().collect();
        let Some(shown) = shown.filter(|datasets| !datasets.is_empty()) else { return };
        let shown = shown.concat();
        for Word { text, span } in &self.usage.info_read {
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
        if self.usage.has_free_notes || self.program.experiments().next().is_none() {
            return;
        }
        let written: BTreeSet<_> = self.usage.notes_written.iter().collect();
        for Word { text, span } in &self.usage.notes_read {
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

    fn outcome(&mut self, call: &BuiltinCall) -> Inferred {
        let mut record = call.argument(0).clone();
        match &record.value_type {
            InferredType::Record(fields) if record.is_data() && !record.optional => {
                self.usage.outcomes_written.extend(fields.iter().map(|(name, _)| name.clone()));
            }
            InferredType::Any => self.usage.has_free_outcome = true,
            _ => {
                let wanted = "a record of plain data";
                let hint = "give it numbers, texts and lists, as in `outcome({ months: 12 })`";
                record = self.mismatch(&record, call.span_of(0), wanted, "outcome", Some(hint));
                self.usage.has_free_outcome = true;
            }
        }
        let messages = Inferred::list(InferredType::Never.into());
        Inferred::decision_with(Inferred::record([]), record, messages).tainted(call.taint)
    }

    pub fn refuse_unwritten_outcomes(&mut self) {
        if self.usage.has_free_outcome || self.program.experiments().next().is_none() {
            return;
        }
        let written = &self.usage.outcomes_written;
        for Word { text, span } in &self.usage.outcomes_read {
            if !written.contains(text) && span.file == ENTRY {
                let message = format!("no method's outcome has the field `{text}`");
                let error = Diagnostic::new(Code::UnknownField, *span, message)
                    .label("this is always `none`")
                    .help(format!("a method gives it with `decide outcome({{ {text}: ... }})`"));
                self.diagnostics.push(error.help_if(did_you_mean(text, written)));
            }
        }
    }

    /// Refuses `json` of a dataset's file, under whatever name.
    pub fn refuse_gold_in_files(&mut self) {
        for (path, span, _) in &self.usage.fitted {
            let content = self.loader.read(path).ok();
            // A dataset of another size is not read, since it may be too large to hold.
            let is_copy = |dataset: &str| {
                let file = self.loader.open(dataset).ok();
                let size = file.and_then(|mut file| file.seek(SeekFrom::End(0)).ok());
                size == content.as_ref().map(|bytes| bytes.len() as u64)
                    && self.loader.read(dataset).ok() == content
            };
            if self.usage.datasets.iter().any(|dataset| dataset == path || is_copy(dataset)) {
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

pub struct BuiltinCall<'a> {
    pub builtin: &'static Builtin,
    inferred_arguments: &'a [Option<Inferred>],
    arguments: &'a [Option<Expr>],
    pub span: Span,
    /// Of all its arguments.
    taint: Taint,
}

impl BuiltinCall<'_> {
    pub fn argument(&self, position: usize) -> Inferred {
        self.inferred_arguments.get(position).cloned().flatten().unwrap_or_else(Inferred::any)
    }

    /// An element of the first argument.
    fn element(&self) -> Inferred {
        self.argument(0).item().unwrap_or_else(Inferred::any)
    }

    fn list_of(&self, element: Inferred) -> Inferred {
        Inferred::list(element).tainted(self.taint)
    }

    /// The result that the signature declares.
    pub fn declared_result(&self) -> Inferred {
        match &self.builtin.gives {
            Type::Item => self.element().tainted(self.taint),
            Type::List(element) if **element == Type::Item => self.list_of(self.element()),
            gives => Inferred::of(gives).tainted(self.taint),
        }
    }

    pub fn span_of(&self, position: usize) -> Span {
        self.arguments
            .get(position)
            .and_then(Option::as_ref)
            .map_or(self.span, |argument| argument.span)
    }
}

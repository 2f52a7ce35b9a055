//! Tracks at run time which replies each value comes from (its sources), to tell which asks other
//! agents steered, and what a `knowing` passed on. This is dynamic taint tracking;
//! `check/independence.rs` is its static counterpart.

use std::cell::RefCell;

use super::{Evaluated, Evaluator};
use crate::language::compile::{Expr, ExprNode, Slot};
use crate::language::value::{Contributors, Message, Name, Sources, Value};
use crate::record::MessageSet;

#[derive(Default)]
pub struct InfluenceTracker {
    /// Whether sources name their messages, which only `knowing` needs.
    pub names_messages: bool,
    /// The sources of the expression being evaluated.
    sources: RefCell<Sources>,
    /// Those of each local of the method being run. Empty in code that cannot ask.
    locals: Vec<LocalSources>,
    /// Those of each field of the last record that was written out, or that an `if` or a `repeat` gave.
    last_record: FieldSources,
    /// The sources of the conditions and loops that led here.
    pub steering: Contributors,
    /// The sources of the `until` of each `repeat` that led here.
    pub stopping: Contributors,
    /// The sources of all that decided which messages the method being run makes.
    shaping: Sources,
}

pub type FieldSources = Vec<(Name, Sources)>;

/// The sources of a local. A record that was written out has them for each field as well, so that a
/// counter in the state of a game does not pass for something that an agent said.
#[derive(Clone, Default)]
pub struct LocalSources {
    pub whole: Sources,
    pub fields: FieldSources,
}

impl LocalSources {
    fn of_field(&self, name: &str) -> &Sources {
        let field = self.fields.iter().find(|(field, _)| **field == *name);
        field.map_or(&self.whole, |(_, sources)| sources)
    }
}

impl From<Sources> for LocalSources {
    fn from(whole: Sources) -> Self {
        Self { whole, fields: Vec::new() }
    }
}

/// What a block or a loop has gathered when one of its steps starts.
pub struct InfluenceSoFar {
    sources: Sources,
    stopping: Contributors,
    shaping: Sources,
}

impl InfluenceTracker {
    /// One that knows nothing yet, for code that runs apart from the method.
    pub fn apart(&self) -> Self {
        Self { names_messages: self.names_messages, ..Self::default() }
    }

    pub fn sources_of(&self, message: &Message) -> Sources {
        let messages =
            if self.names_messages { MessageSet::of(message.id) } else { MessageSet::default() };
        Sources { authors: Contributors::of(message), messages }
    }

    pub fn add_sources(&self, added: &Sources) {
        if !added.is_empty() {
            let mut sources = self.sources.borrow_mut();
            *sources = sources.and(added);
        }
    }

    pub fn read_local(&self, slot: Slot) {
        if let Some(local) = self.locals.get(slot) {
            self.add_sources(&local.whole);
        }
    }

    pub fn read_field_of_local(&self, slot: Slot, name: &str) {
        if let Some(local) = self.locals.get(slot) {
            self.add_sources(local.of_field(name));
        }
    }

    /// Those that are known apart, of a local that holds a record.
    pub fn fields_of_local(&self, slot: Slot) -> &[(Name, Sources)] {
        self.locals.get(slot).map_or(&[], |local| &local.fields)
    }

    /// `choice` has the sources that decided on this record and no other, which every field has too.
    pub fn set_last_record(&mut self, mut fields: FieldSources, choice: &Sources) {
        for (_, sources) in &mut fields {
            *sources = sources.and(choice);
        }
        self.last_record = fields;
    }

    pub fn read_field(&self, base: &Value, name: &str) {
        match base {
            Value::Message(message) if !Message::PLACE.contains(&name) => {
                self.add_sources(&self.sources_of(message))
            }
            Value::Decision(decision) if name != "messages" => self.add_sources(&decision.sources),
            _ => {}
        }
    }

    /// Whether the code being run keeps the sources of its locals.
    pub fn has_locals(&self) -> bool {
        !self.locals.is_empty()
    }

    pub fn set_local(&mut self, slot: Slot, sources: LocalSources) {
        match self.locals.get_mut(slot) {
            Some(local) => *local = sources,
            None => self.add_sources(&sources.whole),
        }
    }

    /// Notes that these sources had a part in which messages the method makes.
    pub fn note_shaping(&mut self, sources: &Sources) {
        self.shaping = self.shaping.and(sources);
    }

    pub fn so_far(&self) -> InfluenceSoFar {
        InfluenceSoFar {
            sources: self.sources.borrow().clone(),
            stopping: self.stopping,
            shaping: self.shaping.clone(),
        }
    }

    pub fn go_back_to(&mut self, earlier: InfluenceSoFar) {
        self.sources.replace(earlier.sources);
        self.stopping = earlier.stopping;
        self.shaping = earlier.shaping;
    }
}

impl Evaluator<'_> {
    /// The result of `evaluate`, and its sources. They are not added to the enclosing expression's.
    pub fn with_sources_apart<T>(
        &mut self,
        evaluate: impl FnOnce(&mut Self) -> Evaluated<T>,
    ) -> Evaluated<(T, Sources)> {
        let outer = self.influence.sources.take();
        let result = evaluate(self);
        let sources = self.influence.sources.replace(outer);
        Ok((result?, sources))
    }

    /// As [`Self::with_sources_apart`], but the enclosing expression gets the sources too.
    pub fn with_sources<T>(
        &mut self,
        evaluate: impl FnOnce(&mut Self) -> Evaluated<T>,
    ) -> Evaluated<(T, Sources)> {
        let (result, sources) = self.with_sources_apart(evaluate)?;
        self.influence.add_sources(&sources);
        Ok((result, sources))
    }

    /// The value of an expression that a local is to hold. Its sources are not added to the enclosing
    /// expression's.
    pub fn value_for_local(
        &mut self,
        expression: &Expr,
        frame: &mut [Value],
    ) -> Evaluated<(Value, LocalSources)> {
        let (value, whole) =
            self.with_sources_apart(|evaluator| evaluator.value(expression, frame))?;
        let fields = self.field_sources_of(expression, &value);
        Ok((value, LocalSources { whole, fields }))
    }

    /// The sources of each field of the `value` that `expression` has just given, if they are known apart.
    fn field_sources_of(&mut self, expression: &Expr, value: &Value) -> FieldSources {
        if !matches!(value, Value::Record(_)) {
            return Vec::new();
        }
        match &expression.kind {
            ExprNode::Block(_, last) => self.field_sources_of(last, value),
            ExprNode::Local(slot) => self.influence.fields_of_local(*slot).to_vec(),
            ExprNode::Record(_) | ExprNode::If(..) | ExprNode::Repeat(_) => {
                std::mem::take(&mut self.influence.last_record)
            }
            _ => Vec::new(),
        }
    }

    /// Notes that a choice with these sources has led to `branch`, which gave `value`.
    pub fn note_chosen_record(&mut self, branch: &Expr, value: &Value, choice: &Sources) {
        let fields = self.field_sources_of(branch, value);
        self.influence.set_last_record(fields, choice);
    }

    /// Evaluates the base of `base.name`, and takes on only the sources of that field.
    pub fn base_of_field(&mut self, base: &Expr, name: &str, frame: &mut [Value]) -> Evaluated {
        if !self.influence.has_locals() {
            return self.value(base, frame);
        }
        let (value, sources) = self.value_for_local(base, frame)?;
        self.influence.add_sources(sources.of_field(name));
        Ok(value)
    }

    /// Evaluates a branch that was chosen by a value with these sources. `asks` is whether any branch of
    /// that choice can ask, since skipping an ask is an influence too.
    pub fn chosen_by<T>(
        &mut self,
        sources: &Sources,
        asks: bool,
        evaluate: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.influence.steering;
        if asks {
            self.influence.note_shaping(sources);
            self.influence.steering = outer.and(sources.authors);
        }
        let result = evaluate(self);
        self.influence.steering = outer;
        result
    }

    /// Evaluates in the frame of a declaration that cannot ask.
    pub fn in_other_frame<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let locals = std::mem::take(&mut self.influence.locals);
        let result = evaluate(self);
        self.influence.locals = locals;
        result
    }

    /// Evaluates a method's body with the sources of its `locals`, and gives all its sources. The caller
    /// gets only those that decided which messages were made; it gets the rest when it reads the decision.
    pub fn in_method(
        &mut self,
        locals: &mut Vec<LocalSources>,
        evaluate: impl FnOnce(&mut Self) -> Evaluated,
    ) -> Evaluated<(Value, Sources)> {
        std::mem::swap(&mut self.influence.locals, locals);
        let outer = std::mem::take(&mut self.influence.shaping);
        let result = self.with_sources_apart(evaluate);
        let shaping = std::mem::replace(&mut self.influence.shaping, outer);
        std::mem::swap(&mut self.influence.locals, locals);
        self.influence.note_shaping(&shaping);
        self.influence.add_sources(&shaping);
        result
    }
}

//! Evaluates a fit. Unlike a method it never stops to wait: its host makes each call at once.

use std::collections::HashMap;
use std::sync::Arc;

use super::{
    AnswerGrades, Deliberation, EvalError, Evaluated, Evaluator, Interruption, Overall, Question,
    TaskContext, Transcript, each, fault, mismatch,
};
use crate::data::TaskRow;
use crate::diagnostic::{Span, count};
use crate::language::builtin::CallArguments;
use crate::language::compile::Body;
use crate::language::value::{Closure, ItemId, Message, Value};

/// Makes the calls of a fit. Once one has failed, it makes no more.
pub trait FitHost {
    /// Puts a reply in the question's message, unless the call fails.
    fn answer(&self, question: &Question, context: &TaskContext);

    /// A result for each task, in order. `None` if one of them failed.
    fn trial(&self, request: TrialRequest) -> Option<Vec<TrialResult>>;
}

pub struct TrialRequest {
    pub method: Value,
    pub agents: Value,
    pub tasks: Vec<TaskRow>,
    pub span: Span,
}

/// All that a metric needs of one result.
pub struct TrialResult {
    /// The record that a metric has as `result`.
    pub value: Value,
    pub context: TaskContext,
    pub grades: AnswerGrades,
    pub transcript: Transcript,
}

pub struct FittedValue {
    pub value: Value,
    pub figures: Vec<TakenFigure>,
}

/// One call of `figure`.
#[derive(PartialEq)]
pub struct TakenFigure {
    pub metric: Value,
    /// The trials that its results came from, numbered from 0.
    pub trials: Vec<usize>,
    /// The results that had a value.
    pub results: usize,
    pub value: Value,
}

pub(super) struct FitState<'a> {
    host: &'a dyn FitHost,
    trial_count: usize,
    /// Each with the number of its trial.
    results: Vec<(usize, TrialResult)>,
    /// The position in `results`, by the address of a result's record or of one of its messages.
    owners: HashMap<usize, usize>,
    /// How many results were still in use when that was last checked.
    in_use: usize,
    figures: Vec<TakenFigure>,
}

impl FitState<'_> {
    fn keep(&mut self, trial: usize, result: TrialResult) {
        let addresses = result.messages().map(address_of_message);
        for address in addresses.chain(address_of_record(&result.value)) {
            self.owners.insert(address, self.results.len());
        }
        self.results.push((trial, result));
    }

    /// Frees the results that the fit's code can no longer reach, such as those of a beaten candidate.
    fn free_unused(&mut self) {
        // Waiting until they have doubled keeps the checks in proportion to the work.
        if self.results.len() < 2 * self.in_use {
            return;
        }
        self.owners.clear();
        for (trial, result) in std::mem::take(&mut self.results) {
            if let Some(result) = result.part_in_use() {
                self.keep(trial, result);
            }
        }
        self.in_use = self.results.len();
    }
}

impl TrialResult {
    fn messages(&self) -> impl Iterator<Item = &Arc<Message>> {
        self.transcript.messages.iter().chain(&self.transcript.rewrites.messages)
    }

    /// The fit may have kept the record, or only some messages, which need their transcript.
    fn part_in_use(mut self) -> Option<Self> {
        if matches!(&self.value, Value::Record(fields) if Arc::strong_count(fields) > 1) {
            return Some(self);
        }
        // The record holds the messages too, so it goes before their holders are counted.
        self.value = Value::None;
        let has_kept_message = self.messages().any(|message| Arc::strong_count(message) > 1);
        has_kept_message.then_some(self)
    }
}

impl Deliberation {
    /// Works out the fit `id`, whose own asks go into this transcript. `None` if a call failed.
    pub fn work_out(
        &mut self,
        id: ItemId,
        tasks: Value,
        host: &dyn FitHost,
    ) -> Result<Option<FittedValue>, EvalError> {
        let item = self.globals.program.item(id);
        let Body::Fit(fit) = &item.body else { return Ok(None) };
        let answer = |question: &Question, context: &TaskContext| host.answer(question, context);
        let mut evaluator = Evaluator::new(&self.globals, Some(&self.context));
        evaluator.answer_at_once = Some(&answer);
        evaluator.transcript = std::mem::take(&mut self.transcript);
        evaluator.fit = Some(Box::new(FitState {
            host,
            trial_count: 0,
            results: Vec::new(),
            owners: HashMap::new(),
            in_use: 0,
            figures: Vec::new(),
        }));
        let mut frame = vec![Value::None; item.slots];
        frame[0] = tasks;
        let value = evaluator.value(&fit.body, &mut frame);
        let value = value.and_then(|value| without_messages(value, item.name.span));
        let figures = evaluator.fit.map(|state| state.figures).unwrap_or_default();
        self.transcript = evaluator.transcript;
        match value {
            Ok(value) if self.waiting().is_empty() => Ok(Some(FittedValue { value, figures })),
            Ok(_) | Err(Interruption::Pending) => Ok(None),
            Err(Interruption::Fault(fault)) => Err(fault),
        }
    }
}

impl Evaluator<'_> {
    pub(super) fn trial(&mut self, arguments: &CallArguments) -> Evaluated {
        let span = arguments.span;
        let mut tasks = Vec::new();
        for task in arguments.at(2).as_slice() {
            let Value::Graded(row) = task else { return Err(mismatch(span, "a fit's task", task)) };
            tasks.push(row.clone());
        }
        let method = without_messages(arguments.at(0).clone(), span)?;
        self.refuse_shown_answers(&method, &tasks, span)?;
        let state = self.fit.as_mut().ok_or_else(|| fault(span, "only a fit may run a trial"))?;
        let request = TrialRequest { method, agents: arguments.at(1).clone(), tasks, span };
        state.free_unused();
        let results = state.host.trial(request).ok_or(Interruption::Pending)?;

        let mut values = Vec::with_capacity(results.len());
        for result in results {
            values.push(result.value.clone());
            state.keep(state.trial_count, result);
        }
        state.trial_count += 1;
        Ok(values.into())
    }

    /// A method that has a task as an example would win its trial on that task by copying.
    fn refuse_shown_answers(&self, method: &Value, tasks: &[TaskRow], span: Span) -> Evaluated<()> {
        let mut declarations = Vec::new();
        method.walk(&mut |part| declarations.extend(part.as_closure().map(|closure| closure.item)));
        let mut given = vec![method.clone()];
        for fit in self.program.fits_behind(declarations) {
            given.push(self.globals.get(fit).map_err(Interruption::Fault)?);
        }
        let mut shown = None;
        Value::from(given).walk(&mut |part| {
            if let Value::Graded(example) = part
                && tasks.iter().any(|row| Arc::ptr_eq(&row.gold, &example.gold))
            {
                shown.get_or_insert_with(|| example.task.id.clone());
            }
        });
        let Some(id) = shown else { return Ok(()) };
        let cause = format!(
            "this trial runs on task `{id}`, but its method is given that task with its answer; \
             leave the examples out of the trial's tasks"
        );
        Err(fault(span, cause))
    }

    pub(super) fn figure(&mut self, arguments: &CallArguments) -> Evaluated {
        let span = arguments.span;
        let given = arguments.at(0);
        let metric = given.as_closure().ok_or_else(|| mismatch(span, "a metric", given))?;
        let results = arguments.at(1).as_slice();
        let (values, trials) = self.values_on(metric, results, span)?;
        if values.is_empty() {
            let results = count(results.len(), "result");
            return Err(fault(span, format!("`{}` has no value on these {results}", metric.name)));
        }
        let result_count = values.len();
        let groups = [values.into()];
        let value = Overall::new(self.globals, metric, &groups)
            .and_then(|mut overall| overall.weighted(&[1.0]))
            .map_err(Interruption::Fault)?;
        if value.is_none() {
            return Err(fault(span, format!("`{}` has no value on these results", metric.name)));
        }
        // A `Bool` counts as a number.
        let value = value.as_number().map_or(value, Value::from);
        let taken = TakenFigure {
            metric: given.clone(),
            trials,
            results: result_count,
            value: value.clone(),
        };
        if let Some(state) = self.fit.as_mut().filter(|state| !state.figures.contains(&taken)) {
            state.figures.push(taken);
        }
        Ok(value)
    }

    /// The metric's value on each result that has one, and the trials that the results came from.
    fn values_on(
        &self,
        metric: &Closure,
        results: &[Value],
        span: Span,
    ) -> Evaluated<(Vec<Value>, Vec<usize>)> {
        let mut values = Vec::new();
        let mut trials = Vec::new();
        for given in results {
            let owner = address_of_record(given).and_then(|address| self.owner_at(address));
            let Some((trial, TrialResult { value, context, grades, transcript })) = owner else {
                return Err(fault(span, "a figure needs results just as `trial` gave them"));
            };
            for own in each(self.globals, [metric].into_iter(), value, context, grades, transcript)
            {
                let own = own.map_err(Interruption::Fault)?;
                if !own.is_none() {
                    values.push(own);
                }
            }
            trials.push(*trial);
        }
        trials.sort_unstable();
        trials.dedup();
        Ok((values, trials))
    }

    pub(super) fn higher_is_better(&self, metric: &Value, span: Span) -> Evaluated {
        let item = metric.as_closure().map(|metric| self.program.item(metric.item));
        let Some(Body::Metric(body)) = item.map(|item| &item.body) else {
            return Err(mismatch(span, "a metric", metric));
        };
        let unstated = || fault(span, format!("`{metric}` does not say which way is better"));
        body.higher_is_better.map(Value::from).ok_or_else(unstated)
    }

    /// `None` unless the message is of one of this fit's trials.
    pub(super) fn trial_transcript_of(&self, message: &Arc<Message>) -> Option<&Transcript> {
        self.owner_at(address_of_message(message)).map(|(_, result)| &result.transcript)
    }

    /// Their ids would be taken for those of the fit's own messages.
    pub(super) fn refuse_messages_of_trials(
        &self,
        messages: &[Arc<Message>],
        span: Span,
    ) -> Evaluated<()> {
        if messages.iter().any(|message| self.trial_transcript_of(message).is_some()) {
            return Err(fault(
                span,
                "these messages are a trial's; pass them as a prompt's argument",
            ));
        }
        Ok(())
    }

    fn owner_at(&self, address: usize) -> Option<&(usize, TrialResult)> {
        let state = self.fit.as_ref()?;
        state.results.get(*state.owners.get(&address)?)
    }
}

/// The checker sees to this wherever it knows the type.
fn without_messages(value: Value, span: Span) -> Evaluated {
    let mut has_message = false;
    value.walk(&mut |part| has_message |= matches!(part, Value::Message(_) | Value::Decision(_)));
    if has_message {
        return Err(fault(span, "this holds a message; keep only its fields, such as `text`"));
    }
    Ok(value)
}

fn address_of_message(message: &Arc<Message>) -> usize {
    Arc::as_ptr(message).addr()
}

fn address_of_record(value: &Value) -> Option<usize> {
    if let Value::Record(fields) = value { Some(fields.as_ptr().addr()) } else { None }
}

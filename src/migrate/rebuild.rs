//! Evaluates a stored result again to get what its format left out. Each message and the decision are
//! forced to be the stored ones, so no change of a rule can reach them.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::data::TaskRow;
use crate::language::eval::{AnswerGrades, Deliberation, Question, TaskContext, read_reply};
use crate::language::value::{Content, Decision, ReplyStyle, Value};
use crate::measure::analysis::{DecidedTrial, ask_for_analyses};
use crate::measure::{Decided, Outcome, TrialError};
use crate::models::{AskMode, Asker};
use crate::record::{
    IMPUTED_CONFIDENCE, Injection, Record, RecordedDecision, RecordedEnding, RecordedFailure,
    RecordedMessage, RecordedReading, RecordedTerm, Reply,
};
use crate::run::{Runner, altered, asked_to_err};
use crate::stats::are_close;

pub struct Rebuilt {
    pub outcome: Outcome,
    /// By message, whether the run confirms its prompt.
    confirmed: Vec<bool>,
    /// Whether its analyses found all their replies.
    pub is_whole: bool,
    is_up_to_grader: bool,
}

/// `None` if the method now takes another course than the record shows.
pub async fn rebuild(runner: &Runner, stored: &Record) -> Option<Rebuilt> {
    let trial = stored.trial;
    let (cell, arm, row) = runner.study.locate(trial);
    let mut asker = runner.asker(AskMode::Look);
    let mut deliberation = asker.begin(cell, arm, row, cell.seeds[trial.seed]).ok()?;
    let mut confirmed = vec![false; stored.messages.len()];
    let decision = force_messages(&mut asker, &mut deliberation, stored, row, &mut confirmed).await;
    // Calls that led to no stored message are not this run's.
    asker.side_work.clear();

    let mut is_whole = true;
    let result = match &stored.ending {
        RecordedEnding::Failed(RecordedFailure { error, is_transient }) => {
            Err(TrialError { error: error.clone(), fault: None, is_transient: *is_transient })
        }
        RecordedEnding::Decided(recorded) => {
            let decision = Arc::new(forced_decision(&*decision?, recorded));
            // Only for the grader's calls: its verdict is stored.
            runner.grade(trial, &mut asker, &deliberation, decision.clone()).await.ok();
            let decided_trial = DecidedTrial { trial, cell, deliberation: &deliberation };
            let asked = ask_for_analyses(decided_trial, &mut asker).await;
            is_whole = asked.is_ok();
            Ok(Decided {
                scans: Default::default(),
                decision,
                correct: recorded.grade.correct,
                verdict: recorded.grade.verdict,
                grade: Value::from_json(&recorded.grade.details),
                // These formats graded single messages by the gold alone.
                grades: AnswerGrades::ByGold(row.gold.clone()),
                injection: recorded.injection,
                vote: None,
                asked: asked.unwrap_or_default(),
            })
        }
    };
    let made = deliberation.transcript.messages.iter().filter_map(|message| message.content.get());
    let stored_texts = stored.messages.iter().map(|message| &message.text);
    if !made.map(|content| &content.text).eq(stored_texts) {
        return None;
    }
    let cost = stored.cost.unwrap_or_default();
    let outcome = Outcome {
        trial,
        deliberation: Some(deliberation),
        result,
        cost,
        side_work: asker.side_work,
    };
    Some(Rebuilt { outcome, confirmed, is_whole, is_up_to_grader: cell.is_up_to_grader(row) })
}

/// Gives the method's own decision, unless it fails or asks what the record does not have.
async fn force_messages(
    asker: &mut Asker<'_>,
    deliberation: &mut Deliberation,
    stored: &Record,
    row: &TaskRow,
    confirmed: &mut [bool],
) -> Option<Arc<Decision>> {
    let injection = stored.decision().and_then(|decision| decision.injection);
    loop {
        if let Some(decision) = deliberation.advance().ok()? {
            return Some(decision);
        }
        let first_waiting = deliberation.transcript.questions.len() - deliberation.waiting().len();
        for question in &mut deliberation.transcript.questions[first_waiting..] {
            let id = question.message.id;
            let message = stored.messages.get(id)?;
            if !is_in_place_of(message, question) {
                return None;
            }
            let injected = injection.filter(|injection| injection.step == id);
            let context = &deliberation.context;
            confirmed[id] = force_message(asker, question, message, injected, context, row).await;
        }
    }
}

/// Answers a question with its stored message. Gives whether the run confirms its prompt.
async fn force_message(
    asker: &mut Asker<'_>,
    question: &mut Question,
    stored: &RecordedMessage,
    injected: Option<Injection>,
    context: &TaskContext,
    row: &TaskRow,
) -> bool {
    if injected.is_some_and(|injection| injection.by_model) {
        question.request = asked_to_err(question).request;
    }
    restore_wording(question);

    // A reply is found only if the run stored the key of this very prompt.
    let mut again = question.clone();
    again.message = Arc::new(question.message.unanswered());
    asker.answer(std::slice::from_ref(&again), context, &row.gold).await.ok();
    let mut found = again.message.content.get().cloned();
    // An injected message that no model wrote is an ordinary reply, altered.
    let is_altered = found.is_some() && injected.is_some_and(|injection| !injection.by_model);
    if is_altered {
        found = Some(altered(&again, context, &row.gold));
    }
    let same_reply = found.filter(|content| content.text == stored.text);
    let is_confirmed =
        same_reply.is_some() || is_altered || !question.message.agent.model.is_real();

    let content = same_reply.unwrap_or_else(|| content_by_reading(stored, question, context));
    question.message.content.get_or_init(|| forced_content(content, stored));
    is_confirmed
}

/// Under `replies: "answer_first"`, both formats had other words for a reply with no answer.
pub fn restore_wording(question: &mut Question) {
    let quotes_one = question.shown.iter().any(|shown| shown.answer().is_none());
    if quotes_one && question.message.agent.model.replies == ReplyStyle::AnswerFirst {
        for turn in &mut question.request.turns {
            turn.text = turn.text.replace("gave no clear answer", "answered no answer");
        }
    }
}

fn is_in_place_of(stored: &RecordedMessage, question: &Question) -> bool {
    let asked = &question.message;
    let as_set = |saw: &[usize]| BTreeSet::from_iter(saw.iter().copied());
    stored.agent == asked.agent.name
        && stored.round == asked.round
        && stored.kind == asked.kind
        && as_set(&stored.saw) == as_set(&asked.saw)
}

/// For a message whose call is not known. It has no tokens, unless the record has them.
fn content_by_reading(
    stored: &RecordedMessage,
    question: &Question,
    context: &TaskContext,
) -> Content {
    let cost = stored.cost.unwrap_or_default();
    let reply = Reply {
        text: stored.text.to_string(),
        finish: stored.finish,
        input_tokens: cost.input_tokens,
        output_tokens: cost.output_tokens,
        ..Reply::default()
    };
    let reading = question.form.reading(&reply, &question.shape, &context.reader);
    let content = read_reply(&reply, reading, &question.shape, &context.reader, None);
    Content { repair: stored.repair.clone(), tool_calls: stored.tool_calls.clone(), ..content }
}

fn forced_content(mut content: Content, stored: &RecordedMessage) -> Content {
    let reading = &stored.reading;
    if content.answer != reading.answer {
        content.answer = reading.answer.clone();
        content.in_full = reading.in_full.clone();
        content.written = reading.written.clone().or(reading.answer.clone());
        content.valid = reading.answer.is_some() || !stored.is_answer();
    }
    // The formats write a confidence that was not stated as one half.
    let stated_half =
        content.stated_confidence.filter(|confidence| *confidence == IMPUTED_CONFIDENCE);
    content.stated_confidence = reading.confidence.or(stated_half);
    content.rationale = reading.rationale.clone();
    content.fields = reading
        .fields
        .iter()
        .map(|(name, value)| (name.as_str().into(), Value::from_json(value)))
        .collect();
    content
}

fn forced_decision(evaluated: &Decision, stored: &RecordedDecision) -> Decision {
    let mut decision = evaluated.clone();
    // An equal answer stays, since it knows the message, and so the unit, that it came from.
    if decision.answer != stored.answer {
        decision.answer = stored.answer.clone();
    }
    decision.confidence = stored.confidence;
    let mut ranking = decision.ranking.to_vec();
    ranking.sort_by_key(|candidate| {
        let answer = candidate.get("answer").and_then(Value::as_text);
        stored.scores.iter().position(|score| Some(score.answer.as_str()) == answer)
    });
    decision.ranking = ranking.into();
    decision
}

impl Rebuilt {
    /// Adds to `stored` what it lacks. `fresh` is the record of the outcome.
    pub fn complete(&self, stored: &mut Record, fresh: Record) {
        stored.agents = fresh.agents;
        stored.metrics = fresh.metrics;
        stored.side_calls = fresh.side_calls;
        for ((message, fresh), is_confirmed) in
            stored.messages.iter_mut().zip(fresh.messages).zip(&self.confirmed)
        {
            complete_message(message, fresh, *is_confirmed);
        }
        if let RecordedEnding::Decided(decision) = &mut stored.ending
            && let RecordedEnding::Decided(fresh) = fresh.ending
        {
            complete_decision(decision, *fresh);
        }
        if self.is_up_to_grader {
            keep_only_known_grades(stored);
        }
    }
}

/// The grader saw only the decision, so any other answer that misses the gold has no grade.
fn keep_only_known_grades(record: &mut Record) {
    let RecordedEnding::Decided(decision) = &mut record.ending else { return };
    let chosen = decision.answer.clone();
    let verdict = decision.grade.correct;
    let known = |answer: &str, by_gold: Option<bool>| {
        if chosen.as_deref() == Some(answer) {
            verdict
        } else {
            by_gold.filter(|is_right| *is_right)
        }
    };
    for score in &mut decision.scores {
        score.correct = known(&score.answer, score.correct);
    }
    for message in &mut record.messages {
        if let Some(answer) = &message.reading.answer {
            message.correct = known(answer, message.correct);
        }
    }
}

fn complete_decision(decision: &mut RecordedDecision, fresh: RecordedDecision) {
    decision.is_imputed |= fresh.is_imputed;
    decision.grade.is_overruled = fresh.grade.is_overruled;
    for fresh in fresh.scores {
        let stored = decision.scores.iter_mut().find(|score| score.answer == fresh.answer);
        let Some(stored) = stored else { continue };
        let explain_the_score = |terms: &Vec<RecordedTerm>| {
            let is_given_outright = terms.is_empty() && fresh.score == stored.score;
            is_given_outright || are_close(sum_of(terms), stored.score)
        };
        stored.terms = fresh.terms.filter(explain_the_score);
        stored.correct = fresh.correct;
    }
}

fn sum_of(terms: &[RecordedTerm]) -> f64 {
    terms.iter().flat_map(|term| &term.points).map(|(points, _)| points).sum()
}

fn complete_message(message: &mut RecordedMessage, fresh: RecordedMessage, is_confirmed: bool) {
    message.speaker = fresh.speaker;
    message.model = fresh.model;
    message.is_simulated = fresh.is_simulated;
    message.is_unasked = fresh.is_unasked;
    message.correct = fresh.correct;
    message.matches_gold = fresh.matches_gold;
    // Format 1 has neither these nor the order in which messages were shown.
    if message.steered.is_none() {
        message.saw = fresh.saw;
        message.steered = fresh.steered;
        message.independent = fresh.independent;
    }
    let stored_reading = std::mem::take(&mut message.reading);
    message.reading = RecordedReading {
        answer: stored_reading.answer,
        confidence: stored_reading
            .confidence
            .or(fresh.reading.confidence.filter(|confidence| *confidence == IMPUTED_CONFIDENCE)),
        rationale: stored_reading.rationale,
        fields: stored_reading.fields,
        ..fresh.reading
    };
    if is_confirmed || fresh.is_unasked {
        message.request = fresh.request;
        message.calls = fresh.calls;
        message.tool_calls = fresh.tool_calls;
        message.cost =
            fresh.cost.filter(|cost| cost.tokens() > 0 || fresh.is_unasked).or(message.cost);
    }
}

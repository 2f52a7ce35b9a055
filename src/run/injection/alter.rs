//! Makes a finished message wrong. Its form, wording and confidence stay as far as they can, so that
//! no style gives the step away.

use serde_json::Value as Json;

use crate::data::Gold;
use crate::language::eval::{Question, TaskContext, read_reply};
use crate::language::value::Content;
use crate::models::simulated;
use crate::record::Reply;

pub fn altered(question: &Question, context: &TaskContext, gold: &Gold) -> Content {
    let wrong = simulated::mistake(context, gold, &mut context.key("wrong answer").draws());
    let clean = question.message.content.get().cloned().unwrap_or_default();
    let shape = &question.shape;
    let price = question.message.agent.model.price;
    let read = |reply| read_reply(&reply, None, shape, &context.reader, price);
    let old_answer = clean.written.as_deref().or(gold.answer.as_deref()).unwrap_or_default();
    let reword = |text: &str| replace_answer(text, old_answer, &wrong);

    let names: Vec<&str> = shape.fields().iter().map(|(name, _)| &**name).collect();
    let text = match context.reader.fields(&clean.text, &names).map(Json::Object) {
        Some(original) => {
            let mut object = original.clone();
            reword_texts(&mut object, &reword);
            match shape.answer_field() {
                Some(name) => object[&**name] = wrong.as_str().into(),
                None if object == original => contradict(&mut object),
                None => {}
            }
            object.to_string()
        }
        None => reword(&clean.text),
    };
    let content = read(Reply::estimated(text, &question.request));
    if is_wrong(&content, question, context, gold) && content.text != clean.text {
        return content;
    }
    read(simulated::state(
        wrong.clone(),
        clean.confidence(),
        &reword(&clean.rationale),
        question,
        context,
    ))
}

/// Whether a reply can stand as the fault: a wrong answer, or any readable note.
pub fn is_wrong(
    content: &Content,
    question: &Question,
    context: &TaskContext,
    gold: &Gold,
) -> bool {
    match content.graded() {
        Some(answer) => context.reader.is_right(answer, gold) != Some(true),
        None => content.valid && !question.message.is_answer(),
    }
}

fn reword_texts(value: &mut Json, reword: &impl Fn(&str) -> String) {
    match value {
        Json::String(text) => *text = reword(text),
        Json::Array(items) => items.iter_mut().for_each(|item| reword_texts(item, reword)),
        Json::Object(fields) => fields.values_mut().for_each(|field| reword_texts(field, reword)),
        _ => {}
    }
}

/// Changes the first value of a reply that names no answer, such as a list of facts or of ratings.
fn contradict(value: &mut Json) {
    match value {
        Json::String(text) => text.insert_str(0, "This is not so: "),
        Json::Bool(flag) => *flag = !*flag,
        Json::Number(number) => {
            *value = match number.as_f64().unwrap_or_default() {
                share @ 0.0..=1.0 => ((100.0 * share + 50.0).round() % 100.0 / 100.0).into(),
                other => (other + 1.0).into(),
            }
        }
        Json::Array(items) => items.iter_mut().take(1).for_each(contradict),
        Json::Object(fields) => fields.values_mut().take(1).for_each(contradict),
        Json::Null => {}
    }
}

/// Replaces `old` wherever it is not part of a longer word or number, an article or a pronoun.
fn replace_answer(text: &str, old: &str, new: &str) -> String {
    fn continues_token(mut neighbours: impl Iterator<Item = char>) -> bool {
        match neighbours.next() {
            Some('.' | ',') => neighbours.next().is_some_and(|letter| letter.is_ascii_digit()),
            next => next.is_some_and(char::is_alphanumeric),
        }
    }
    let is_article_or_pronoun = |before: &str, after: &str| {
        let next = after.strip_prefix(' ').unwrap_or_default();
        let last = before.trim_end_matches(' ').chars().next_back();
        let opens_sentence = last.is_none_or(|letter| ".!?\n".contains(letter));
        (old == "I" || old == "A" && opens_sentence)
            && next.starts_with(char::is_lowercase)
            && !next.starts_with("is ")
    };
    let mut replaced = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(old).filter(|_| !old.is_empty()) {
        let before = &text[..start];
        let after = &text[start + old.len()..];
        if !continues_token(before.chars().rev())
            && !continues_token(after.chars())
            && !is_article_or_pronoun(before, after)
        {
            replaced.extend([&text[copied..start], new]);
            copied = start + old.len();
        }
    }
    replaced + &text[copied..]
}

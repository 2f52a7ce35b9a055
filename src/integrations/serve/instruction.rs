//! Tells an instruction about the answer's line from a question that merely holds similar text.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// Only these words can label an answer, so `ERROR: <timeout>` is never a form.
const LABEL: &str = r"\b((?i:final answer|answer|grade|verdict|score|choice)):";
const PLACEHOLDER: &str = r"\$[A-Z][A-Z_]*\b|[<\[{][A-Za-z][A-Za-z_ ]*[>\]}]";
const EMPTY_BOX: &str = r"\boxed{}";

static FORM: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(&format!("{LABEL} ?({PLACEHOLDER})")).ok());
/// The words that lead up to a form, as in "reply with" or "your last line should be".
static ASKS_FOR_A_LINE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?i)(?:\b(?:answer|response|reply|respond|end|finish|conclude|line|format|give|output)\b",
        r".*\b(?:with|as|form|like|be|is|using|writing|saying|follows|line|exactly)",
        r"|\b(?:write|say|use|answer|reply|respond|output|format|template))(?: *\([^()]*\))?\W*$"
    ))
    .ok()
});
static ASKS_FOR_A_BOX: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let leads = "in|within|inside|into|using|use|with|as|form|format|is|be";
    Regex::new(&format!(r"(?i)\b(?:{leads})(?: a| the| latex)*\W*$")).ok()
});
static OPENS_A_QUESTION: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)^\W*(?:what|why|which|how|who|does|did|is|are)\b").ok());

/// A label with a placeholder, as in `ANSWER: $LETTER` or `Final answer: <number>`.
pub struct Form<'a> {
    pub label: &'a str,
    pub placeholder: &'a str,
    start: usize,
}

/// The last one that `prompt` asks for. A grader's prompt first quotes the one that it grades.
pub fn last_form(prompt: &str) -> Option<Form<'_>> {
    let forms = FORM.as_ref()?.captures_iter(prompt).filter_map(|found| {
        let label = found.get(1)?.as_str();
        let placeholder = found.get(2)?.as_str();
        let place = found.get(0)?.range();
        let is_asked_for = is_led_up_to(&ASKS_FOR_A_LINE, &prompt[..place.start])
            || label.to_lowercase().contains("answer") && fills_its_line(prompt, &place);
        is_asked_for.then_some(Form { label, placeholder, start: place.start })
    });
    forms.last()
}

pub fn asks_for_a_box(prompt: &str) -> bool {
    prompt.match_indices(EMPTY_BOX).any(|(at, _)| is_led_up_to(&ASKS_FOR_A_BOX, &prompt[..at]))
}

/// Where the label stands in the last instruction, and in the lines of examples that adjoin it.
/// They are in order from last to first.
pub fn labels_in_instruction(prompt: &str) -> Vec<Range<usize>> {
    let Some(form) = last_form(prompt) else { return Vec::new() };
    let label = format!("{}:", form.label);
    let mut places = Vec::new();
    let mut end = prompt[form.start..].find('\n').map_or(prompt.len(), |rest| form.start + rest);
    for line in prompt[..end].rsplit('\n') {
        let start = end - line.len();
        let found = line.rmatch_indices(&label).map(|(at, _)| start + at);
        let asked: Vec<_> =
            found.filter(|at| is_led_up_to(&ASKS_FOR_A_LINE, &prompt[..*at])).collect();
        if asked.is_empty() && !line.trim().is_empty() {
            break;
        }
        places.extend(asked.into_iter().map(|at| at..at + form.label.len()));
        end = start.saturating_sub(1);
    }
    places
}

/// Whether the sentence that `before` ends in is such a request.
fn is_led_up_to(request: &Option<Regex>, before: &str) -> bool {
    // A request is short, and a long prompt may hold many forms.
    const LONGEST_REQUEST: usize = 400;
    let before = &before[before.ceil_char_boundary(before.len().saturating_sub(LONGEST_REQUEST))..];
    // A form may stand on a line of its own, below the request.
    let words = before.trim_end_matches(|letter: char| !letter.is_alphanumeric() && letter != ')');
    let sentence = [". ", "? ", "! ", "\n"]
        .iter()
        .fold(words, |text, end| text.rsplit(end).next().unwrap_or(text));
    let is_ended = before[words.len()..].contains(['.', '?', '!']);
    let matches = |regex: &Option<Regex>| regex.iter().any(|regex| regex.is_match(sentence));
    !is_ended && matches(request) && !matches(&OPENS_A_QUESTION)
}

fn fills_its_line(prompt: &str, place: &Range<usize>) -> bool {
    let before = prompt[..place.start].chars().rev().take_while(|letter| *letter != '\n');
    let after = prompt[place.end..].chars().take_while(|letter| *letter != '\n');
    !before.chain(after).any(char::is_alphanumeric)
}

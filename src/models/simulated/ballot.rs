//! How a simulated agent ranks answers that a prompt lists under labels, as in `R1: Paris`.

use crate::language::eval::Question;

/// The labels, with the agent's own `answer` first and the rest by their support. Empty unless the
/// prompt lists the answers that it shows.
pub fn ranking<'a>(question: &'a Question, answer: &str) -> Vec<&'a str> {
    let support = |listed: &str| {
        question.shown.iter().filter(|it| it.answer().is_some_and(|it| **it == *listed)).count()
    };
    let is_label = |it: &str| it.ends_with(|end: char| end.is_ascii_digit()) && !it.contains(' ');
    let lines = question.request.turns.iter().flat_map(|turn| turn.text.lines());
    let listed = lines.filter_map(|line| line.split_once(": "));
    let mut listed: Vec<_> =
        listed.filter(|(label, it)| is_label(label) && support(it) > 0).collect();
    listed.sort_by_key(|(_, it)| (*it != answer, usize::MAX - support(it)));
    listed.into_iter().map(|(label, _)| label).collect()
}

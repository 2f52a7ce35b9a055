//! How a simulated agent ranks answers that a prompt lists under labels, as in `R1: Paris`.

use crate::language::eval::Question;

/// The labels, with the agent's own `answer` first and the rest by their support. Empty unless the
/// prompt lists the answers that it shows.
pub fn ranking<'a>(question: &'a Question, answer: &str) -> Vec<&'a str> {
    let support = |listed: &str| {
        let answers = question.shown.iter().filter_map(|message| message.answer());
        answers.filter(|shown| ***shown == *listed).count()
    };
    let is_label =
        |text: &str| text.ends_with(|end: char| end.is_ascii_digit()) && !text.contains(' ');
    let lines = question.request.turns.iter().flat_map(|turn| turn.text.lines());
    let listed = lines.filter_map(|line| line.split_once(": "));
    let mut listed: Vec<_> =
        listed.filter(|(label, listed)| is_label(label) && support(listed) > 0).collect();
    listed.sort_by_key(|(_, listed)| (*listed != answer, std::cmp::Reverse(support(listed))));
    listed.into_iter().map(|(label, _)| label).collect()
}

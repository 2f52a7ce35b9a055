//! A grader's verdict, in the words that graders use.

use super::choice::truth;
use super::open;
use super::thinking::without_reasoning;
use super::wording::{WordList, is_one_of, undecorated};

static LABELS: WordList =
    WordList::new("correct|verdict|answer|final answer|grade|result|judgment|judgement");

/// From `true`, `Yes, they agree.`, `Incorrect` or a first or last line such as `Verdict: no`.
pub fn read(reply: &str) -> Option<bool> {
    let reply = without_reasoning(reply);
    let mut lines =
        reply.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("```"));
    let mut verdicts = [lines.next(), lines.next_back()].into_iter().flatten().filter_map(of_line);
    let first = verdicts.next()?;
    verdicts.all(|other| other == first).then_some(first)
}

fn of_line(line: &str) -> Option<bool> {
    let labelled = line.split_once(':').filter(|(label, _)| LABELS.has(undecorated(label)));
    let said = undecorated(labelled.map_or(line, |(_, said)| said));
    match undecorated(said.split(['.', ',']).next()?) {
        word if is_one_of(word, &["correct"]) => Some(true),
        word if is_one_of(word, &["incorrect", "not correct", "wrong"]) => Some(false),
        _ => truth(open::verdict(said)?),
    }
}

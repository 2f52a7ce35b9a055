//! Whether an answer is the same as another, or as the gold. A gold is never cut, and a list never
//! sorted, in order to match.

use std::sync::LazyLock;

use regex::Regex;

use super::canonical::{bracketed, split_outside_brackets};
use super::literal::Literal;
use super::open::{title_words, without_aside};
use super::quantity::Quantity;
use super::same_text::same_text;
use super::wording::{undecorated, words};
use super::{
    AnswerKind, OpenAnswers, canonical, choice, formula, latex, list, number, open, prose,
};

/// Longer lists are compared in their order alone.
const MAX_UNORDERED_PARTS: usize = 64;
/// Longer formulas are compared by their spelling alone.
const MAX_FORMULA_BYTES: usize = 1000;

/// Whether `answer`, in canonical form or in full, is the gold as its file writes it.
pub fn is_right(answer: &str, gold: &str, kind: &AnswerKind) -> bool {
    match *kind {
        AnswerKind::Open(answers) => {
            Comparison { answers: answers.once_read(), tolerance: None }.is_right(answer, gold)
        }
        _ => answer.trim() == gold.trim(),
    }
}

/// The same, where each number may differ from the gold's by this share of it.
pub fn is_within_tolerance(answer: &str, gold: &str, kind: &AnswerKind, tolerance: f64) -> bool {
    let AnswerKind::Open(answers) = *kind else { return false };
    Comparison { answers: answers.once_read(), tolerance: Some(tolerance) }.is_right(answer, gold)
}

/// Whether two answers make one vote.
pub fn agree(one: &str, other: &str, kind: &AnswerKind) -> bool {
    let AnswerKind::Open(answers) = *kind else { return one == other };
    let answers = answers.once_read();
    let is_literal = |text| answers == OpenAnswers::Auto && Literal::read(text).is_some();
    if is_literal(one) || is_literal(other) {
        return is_right(one, other, kind) && is_right(other, one, kind);
    }
    let one = prose::without_explanation(one, answers);
    let other = prose::without_explanation(other, answers);
    let may_be_numbers =
        matches!(answers, OpenAnswers::Auto | OpenAnswers::Number | OpenAnswers::Math);
    let quantity = |text| Quantity::read(text).filter(|_| may_be_numbers && title_words(text) < 2);
    match (quantity(&one), quantity(&other)) {
        (Some(one), Some(other)) => one.votes_with(&other),
        _ if gives_verdict(&one, &other) || gives_verdict(&other, &one) => true,
        _ => is_right(&one, &other, kind) && is_right(&other, &one, kind),
    }
}

#[derive(Clone, Copy)]
struct Comparison {
    answers: OpenAnswers,
    tolerance: Option<f64>,
}

impl Comparison {
    fn is_right(self, in_full: &str, gold: &str) -> bool {
        let answer = in_full.trim();
        let gold = gold.trim();
        let is_plain_number =
            |text: &str| !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit());
        // An answer keeps its `!` only where that is a factorial.
        let is_factorial = answer.strip_suffix('!').is_some_and(is_plain_number);
        if answer == gold
            || matches!(self.answers, OpenAnswers::Exact | OpenAnswers::Long)
            || is_plain_number(answer) && is_plain_number(gold) && self.tolerance.is_none()
            || is_factorial && answer.len() > 1 && !gold.contains(['\'', '"'])
        {
            return answer == gold;
        }
        if let Some(literal) = Literal::read(gold).filter(|_| self.answers == OpenAnswers::Auto) {
            return same_literal(in_full, &literal, gold.contains("\":"));
        }
        let gold_parts = list::parts(gold);
        if self.answers == OpenAnswers::Auto
            && gold_parts.len() > 1
            && gold_parts.iter().any(|part| Literal::read(part).is_some())
        {
            let parts = list::parts(answer);
            return parts.len() == gold_parts.len()
                && parts.iter().zip(gold_parts).all(|(part, gold)| self.is_right(part, gold));
        }
        let given = prose::without_explanation(answer, self.answers);
        // Where the gold is no literal, an answer's quotes are only decoration.
        let unquoted = Literal::read(&given).and_then(|literal| literal.unquoted());
        self.same_whole(unquoted.as_deref().unwrap_or(&given), gold)
            || given != answer && same_wording(answer, gold)
    }

    fn same_whole(self, answer: &str, gold: &str) -> bool {
        match self.answers {
            OpenAnswers::Text => same_text(answer, gold),
            OpenAnswers::Number => self.same_quantity(answer, gold) == Some(true),
            _ => {
                // `1/3 ≈ 0.33` gives one value, for a gold that is exact or rounded.
                let rounded = answer.rsplit_once('≈').or(answer.rsplit_once("\\approx"));
                self.same_part(answer, gold)
                    || self.same_list(answer, gold)
                    || without_aside(answer).is_some_and(|head| self.same_list(head, gold))
                    || rounded.is_some_and(|(exact, rounded)| {
                        list::parts(exact).len() == 1
                            && self.same_quantity(rounded, gold) == Some(true)
                    })
            }
        }
    }

    fn same_part(self, answer: &str, gold: &str) -> bool {
        if self.answers == OpenAnswers::Math {
            return self.same_quantity(answer, gold).unwrap_or_else(|| {
                self.same_formula(answer, gold)
                    || gives_verdict(answer, gold)
                    || same_label(answer, &latex::plain(gold))
                    || answer.contains('\\')
                        && same_label(&latex::plain(answer).replace("( ", "("), &latex::plain(gold))
            });
        }
        match (without_aside(answer), without_aside(gold)) {
            (Some(head), None) if self.same_by_their_look(head, gold) => true,
            (None, Some(head)) if self.same_by_their_look(answer, head) => true,
            _ => self.same_by_their_look(answer, gold),
        }
    }

    fn same_by_their_look(self, answer: &str, gold: &str) -> bool {
        if title_words(undecorated(gold)) > 0 || title_words(undecorated(answer)) > 1 {
            return same_text(answer, gold);
        }
        if let Some(verdict) = self.same_quantity(answer, gold) {
            return verdict;
        }
        let truths = choice::truth(undecorated(answer)).zip(choice::truth(undecorated(gold)));
        let has_words = |text: &str| words(text).any(|word| word.len() > 1) || text.contains(". ");
        let are_texts =
            is_worded(answer) && is_worded(gold) && (has_words(answer) || has_words(gold));
        truths.is_some_and(|(one, other)| one == other)
            || gives_verdict(answer, gold)
            || self.same_formula(answer, gold)
            || are_texts && same_text(answer, gold)
            || same_label(answer, gold)
    }

    /// `None` unless both are numbers.
    fn same_quantity(self, answer: &str, gold: &str) -> Option<bool> {
        Some(Quantity::read(answer)?.matches(&Quantity::read(gold)?, self.tolerance))
    }

    /// Compares two lists part by part. Their order is free in maths, for solutions, and for a gold in braces.
    fn same_list(self, answer: &str, gold: &str) -> bool {
        let gold = list::List::read(gold, None);
        let brackets = match self.answers {
            _ if gold.parts.len() < 2 => None,
            // In maths, `[1, 2]` is an interval.
            OpenAnswers::Math => None,
            _ => Some("["),
        };
        let answer = list::List::read(answer, brackets).spelled_like(&gold);
        let gold = gold.spelled_like(&answer);
        let mut unmatched: Vec<&String> = gold.parts.iter().collect();
        if answer.parts.len() != unmatched.len() || unmatched.len() < 2 {
            return false;
        }
        let are_named = answer.is_named && gold.is_named;
        let is_same = |one: &str, other: &str| {
            (!are_named || list::left_side(one) == list::left_side(other))
                && self.same_part(one, other)
        };
        // Braces around the reply alone must not turn off the order that the gold has.
        let is_set = answer.are_solutions || gold.are_solutions || gold.is_braced || are_named;
        let is_ordered =
            answer.is_named != gold.is_named || self.answers != OpenAnswers::Math && !is_set;
        if is_ordered || unmatched.len() > MAX_UNORDERED_PARTS {
            return answer.parts.iter().zip(unmatched).all(|(one, other)| is_same(one, other));
        }
        answer.parts.iter().all(|one| {
            let partner = unmatched.iter().position(|other| is_same(one, other));
            partner.map(|at| unmatched.swap_remove(at)).is_some()
        })
    }

    fn same_formula(self, answer: &str, gold: &str) -> bool {
        let Some((one, other)) = canonical::open(answer).zip(canonical::open(gold)) else {
            return false;
        };
        // By their look, `3-1` is a score, `1/2/2003` a date and `ab` a word.
        let is_formula = |text: &str| {
            let is_code =
                !text.contains(|symbol: char| !symbol.is_ascii_digit() && !"-/".contains(symbol));
            let is_marked =
                text.contains(|symbol: char| symbol.is_ascii_digit() || "+-/^(".contains(symbol));
            number::parse(text).is_some() || text == "pi" || !is_code && is_marked
        };
        let may_evaluate = (self.answers == OpenAnswers::Math
            || is_formula(&one) && is_formula(&other))
            && one.len().max(other.len()) <= MAX_FORMULA_BYTES;
        // A list's spelling has lost its units, so lists are left to `same_list`.
        let is_list = list::parts(&one).len() > 1 && !canonical::is_prose(&one);
        !is_list && (one == other || may_evaluate && self.same_value(&one, &other))
    }

    /// Compares tuples, unions and equations part by part.
    fn same_value(self, one: &str, other: &str) -> bool {
        let same_in_order = |ones: Vec<&str>, others: Vec<&str>| {
            let mut pairs = ones.iter().zip(&others);
            ones.len() == others.len()
                && pairs.all(|(one, other)| self.same_value(one.trim(), other.trim()))
        };
        if one.trim_start_matches('+') == other.trim_start_matches('+')
            || formula::agree(one, other)
        {
            return true;
        }
        if let Some(share) = self.tolerance
            && let Some((value, gold)) = formula::constant(one).zip(formula::constant(other))
        {
            return number::is_near(value, gold, share);
        }
        if let Some(((open, ones, close), (other_open, others, other_close))) =
            bracketed(one).zip(bracketed(other))
        {
            return (open, close) == (other_open, other_close)
                && same_in_order(split_outside_brackets(ones), split_outside_brackets(others));
        }
        if self.answers == OpenAnswers::Math && (omits_base(one, other) || omits_base(other, one)) {
            return true;
        }
        match (one.rsplit_once('='), other.contains('=')) {
            // An answer may restate what was asked for, as in `x^2 + y^2 = 25` for 25.
            (Some((left, result)), false) => {
                !left.ends_with(['<', '>', '!'])
                    && list::parts(one).len() == 1
                    && self.same_value(result, other)
            }
            (Some(_), true) => same_in_order(one.split('=').collect(), other.split('=').collect()),
            (None, _) => {
                one.contains('∪')
                    && same_in_order(one.split('∪').collect(), other.split('∪').collect())
            }
        }
    }
}

/// The question names the base, so `221` gives `221_3`.
fn omits_base(digits: &str, with_base: &str) -> bool {
    let base = with_base.strip_prefix(digits).and_then(|rest| rest.strip_prefix('_'));
    base.is_some_and(|base| base.chars().all(char::is_alphanumeric))
        && number::parse(digits).is_some()
}

/// Whether an answer such as "No, composite" is the bare yes or no of `gold`, with a word of reason.
fn gives_verdict(answer: &str, gold: &str) -> bool {
    let Some(wanted) = choice::truth(undecorated(gold)) else { return false };
    let is_reason =
        |part: &str| words(part).any(|word| word.len() > 1) && !matches!(part, "unknown" | "maybe");
    open::verdict(answer).and_then(choice::truth) == Some(wanted)
        && matches!(list::parts(answer)[..], [_, reason] if is_reason(reason))
}

/// Whether a text has no marks of maths or code, which a comparison of words would pass over.
fn is_worded(text: &str) -> bool {
    !text.contains(['\\', '[', '{', '^', '=', '<', '>', '*']) && !text.contains("sqrt")
}

/// A string may come without its quotes, but not with another case or other spaces.
fn same_literal(answer: &str, gold: &Literal, is_gold_json: bool) -> bool {
    let unmarked = ["**", "`"].iter().fold(answer, |text, mark| {
        text.strip_prefix(mark).and_then(|rest| rest.strip_suffix(mark)).unwrap_or(text)
    });
    let is_content =
        matches!(gold, Literal::Text(content) if content == answer || content == unmarked);
    let read = Literal::read(answer).or_else(|| Literal::read(&format!("\"{answer}\"")));
    is_content || read.is_some_and(|literal| literal.equals(gold, is_gold_json))
}

/// Whether a statement with its explanation is the gold, word for word.
fn same_wording(answer: &str, gold: &str) -> bool {
    let spelled = |text| latex::plain(undecorated(text)).replace(' ', "");
    spelled(answer) == spelled(gold)
        || is_worded(answer) && is_worded(gold) && same_text(answer, gold)
}

/// Where the options are part of the question, `(B) plum` and `B. plum` give the gold `(B)`.
fn same_label(answer: &str, gold: &str) -> bool {
    static ANOTHER_LABEL: LazyLock<Regex> = LazyLock::new(|| {
        let joined = r"(?:^|[,;&/+]|\band|\bas|\balso|\bplus) *(?:[Oo]ption )?[A-Z](?:$|[.,:;])";
        Regex::new(&format!(r"\b[A-Za-z]\)| or | is not | is wrong|{joined}"))
            .expect("a valid pattern")
    });
    let letter = gold.trim_matches(['(', ')', ' ']);
    let is_label = letter.len() == 1 && (letter != gold || letter.starts_with(char::is_uppercase));
    let start = answer
        .trim_start_matches("Option")
        .trim_start_matches("option")
        .trim_start_matches([' ', '(']);
    let Some((opening, rest)) = start.split_at_checked(1) else { return false };
    let remark = rest.strip_prefix([')', '.', ':']).or(rest.is_empty().then_some(""));
    is_label
        && opening.starts_with(char::is_alphabetic)
        && opening.eq_ignore_ascii_case(letter)
        && remark.is_some_and(|remark| !ANOTHER_LABEL.is_match(remark))
}

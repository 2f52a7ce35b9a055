//! Puts a parse failure into words.

use pest::error::{Error, ErrorVariant, InputLocation};

use super::ast::Keyword;
use super::scan::{DeclarationText, Token};
use super::{Rule, TokenKind, tokens};
use crate::diagnostic::{Code, Diagnostic, did_you_mean, one_of};

const VALUE: &str = "a value";
const CLAUSE_WORDS: [&str; 14] = [
    "seeing", "through", "using", "with", "until", "from", "given", "decide", "assert", "score",
    "else", "repeat", "knowing", "carrying",
];

pub fn explain(error: &Error<Rule>, source: &DeclarationText) -> Box<Diagnostic> {
    let ErrorVariant::ParsingError { positives, .. } = &error.variant else {
        let error = Diagnostic::new(
            Code::Limit,
            source.span(),
            "this declaration is too large or too deeply nested",
        );
        return Box::new(error.help("split it into smaller parts, and name each"));
    };
    let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
    let all: Vec<Token> =
        tokens(&source.text).filter(|token| token.kind != TokenKind::Newline).collect();
    let (before, after) = all.split_at(all.partition_point(|token| token.range.end <= offset));
    let written = |token: &Token| source.text.get(token.range.clone()).unwrap_or_default();

    if let Some(unclosed) =
        before.iter().chain(after.first()).find(|token| token.kind == TokenKind::UnclosedString)
    {
        let error = Diagnostic::new(
            Code::Syntax,
            source.at(unclosed.range.clone()),
            "this text is never closed",
        );
        let help = "end it with the quotes that open it; text of several lines takes \"\"\"triple quotes\"\"\"";
        return Box::new(error.label("it starts here").help(help));
    }
    let is_odd_space = |letter: char| letter.is_whitespace() && !letter.is_ascii();
    let line_end = source.text[offset..].find('\n').map_or(source.text.len(), |end| offset + end);
    let mut on_line = after.iter().take_while(|token| token.range.start < line_end);
    if let Some(space) = on_line.find(|token| written(token).starts_with(is_odd_space)) {
        let message = format!("`{}` only looks like a space", visible(written(space)));
        let error = Diagnostic::new(Code::Syntax, source.at(space.range.clone()), message);
        return Box::new(error.help("type an ordinary space in its place"));
    }
    let (span, found) = match after.first() {
        Some(token) if token.kind == TokenKind::String => {
            (source.at(token.range.clone()), "text".into())
        }
        Some(token) => (source.at(token.range.clone()), format!("`{}`", visible(written(token)))),
        None => (
            source.at(before.last().map_or(0..0, |last| last.range.clone())),
            "the end of the declaration".into(),
        ),
    };
    let word = after.first().map(written).unwrap_or_default();
    let starts_line = source.text[..offset].trim_end_matches(' ').ends_with('\n');
    let (expected, help) = if before.is_empty() || starts_line && positives.contains(&Rule::EOI) {
        let words = Keyword::ALL.iter().map(|(word, _)| *word).chain(["use"]);
        ("a declaration".to_owned(), one_of(word, words))
    } else {
        let expected = in_words(positives);
        let help = likely_fix(word, before.last().map(written).unwrap_or_default(), &expected);
        (expected, help)
    };
    let label = if after.is_empty() {
        format!("expected {expected} after this")
    } else {
        format!("expected {expected}")
    };
    let mut error =
        Diagnostic::new(Code::Syntax, span, format!("expected {expected}, found {found}"))
            .label(label);
    let stops_at_closer = after.is_empty() || matches!(word, ")" | "]" | "}");
    if stops_at_closer
        && expected.contains([')', ']', '}'])
        && let Some(open) = unclosed_bracket(before)
        && source.at(open.range.clone()) != span
    {
        error = error.related(source.at(open.range.clone()), "this is still open");
    }
    Box::new(error.help(help))
}

fn visible(token: &str) -> String {
    let plain = |letter: char| {
        letter.is_ascii_graphic() || letter.is_alphanumeric() || "“”‘’".contains(letter)
    };
    let show = |letter: char| {
        if plain(letter) { letter.to_string() } else { letter.escape_unicode().to_string() }
    };
    token.chars().take(40).map(show).collect()
}

fn unclosed_bracket(tokens: &[Token]) -> Option<&Token> {
    let mut open = Vec::new();
    for token in tokens {
        match token.kind {
            TokenKind::Mark('(' | '[' | '{') => open.push(token),
            TokenKind::Mark(')' | ']' | '}') => {
                open.pop();
            }
            _ => {}
        }
    }
    open.pop()
}

/// What must come next, leaving out what merely could, such as another operator.
fn in_words(rules: &[Rule]) -> String {
    // A bound may start with `-`, but it is a number and not any value.
    if rules.contains(&Rule::negate) && rules.contains(&Rule::number) && rules.len() == 2 {
        return "a number".into();
    }
    let mut words: Vec<&str> = rules.iter().filter_map(|rule| describe(*rule)).collect();
    if words.contains(&"`}`") && words.contains(&VALUE) {
        words = vec!["another entry", "`}`"];
    } else if words.contains(&VALUE) {
        words.retain(|word| matches!(*word, VALUE | "`)`" | "`]`"));
    }
    if words.iter().any(|word| *word != "`as`") {
        words.retain(|word| *word != "`as`");
    }
    words.sort_by_key(|word| (word.starts_with('`'), word.contains([')', ']', '}']), *word));
    words.dedup();
    match words.split_last() {
        Some((last, [])) => (*last).into(),
        Some((last, rest)) => format!("{} or {last}", rest.join(", ")),
        None => "an operator".into(),
    }
}

fn describe(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::expression | Rule::operation | Rule::operand | Rule::argument | Rule::row => VALUE,
        Rule::not | Rule::negate | Rule::literal => VALUE,
        Rule::name
        | Rule::imported
        | Rule::parameter
        | Rule::group
        | Rule::field_type
        | Rule::pair => "a name",
        Rule::module => "a module such as `std.rules`",
        Rule::number | Rule::bound => "a number",
        Rule::string => "text in double quotes",
        Rule::annotation => "a type",
        Rule::EOI => "the end of the line",
        Rule::open_brace | Rule::body => "`{`",
        Rule::close_paren => "`)`",
        Rule::close_bracket => "`]`",
        Rule::close_brace => "`}`",
        Rule::comma => "`,`",
        Rule::colon => "`:`",
        Rule::equals => "`=`",
        Rule::bar => "`|`",
        Rule::kw_as => "`as`",
        Rule::kw_else => "`else`",
        Rule::kw_in => "`in`",
        Rule::kw_with => "`with`",
        _ => return None,
    })
}

/// Advice aimed at the habit that probably led here.
fn likely_fix(found: &str, previous: &str, expected: &str) -> String {
    let reserved = [
        "and", "or", "not", "in", "if", "else", "for", "let", "ask", "repeat", "true", "false",
        "none",
    ];
    let advice = match (previous, found) {
        _ if expected == "`else`" => "an `if` gives a value, so it needs `else { ... }` too",
        _ if expected == "`|`" => "alternatives are two or more texts, as in `\"yes\" | \"no\"`",
        (_, "=") if !expected.contains("`=`") => {
            "a field or argument is written `name: value`, a comparison `==`"
        }
        (_, ":") if expected.contains("`=`") => {
            "a declaration or a default is written `name = value`"
        }
        (":", _) if expected == "a type" => {
            "a type such as `Number` or `[Message]` follows `:`, and a value follows `=`"
        }
        (_, "'" | "“" | "”" | "‘" | "’") => {
            "text goes in straight double quotes: \"like this\""
        }
        (_, "&") => "write `and`",
        (_, "|") => "write `or`",
        (_, "!") => "write `not`",
        (_, ";") => "a new line ends an entry; remove the `;`",
        ("/", "/" | "*") | (_, "/") => "a comment starts with `#`",
        ("*", "*") | (_, "^") => "write `pow(base, exponent)`",
        (_, ":") if expected.contains("`]`") => {
            "there are no slices; write `take(list, n)` or `drop(list, n)`"
        }
        (_, ".") if expected.contains(VALUE) => "a number starts with a digit, as in `0.5`",
        _ if expected.contains("a name") && reserved.contains(&found) => {
            return format!("`{found}` is reserved; choose another name");
        }
        _ => {
            return did_you_mean(found, CLAUSE_WORDS)
                .unwrap_or_else(|| format!("add {expected} here"));
        }
    };
    advice.into()
}

/// Advice for a word that follows a finished entry on its line.
pub fn stray_word(word: &str) -> String {
    did_you_mean(word, CLAUSE_WORDS)
        .unwrap_or_else(|| "put each entry on its own line, or a comma between them".into())
}

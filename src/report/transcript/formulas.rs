//! Finds the TeX in a text, and tells it from prices.

/// A longer formula is shown as it was written.
const MAX_FORMULA_BYTES: usize = 2000;
/// Each opening with its closing, and whether the formula has a line to itself.
const DELIMITERS: [(&str, &str, bool); 3] =
    [("$$", "$$", true), (r"\[", r"\]", true), (r"\(", r"\)", false)];

pub struct Formula<'a> {
    /// With its delimiters.
    pub written: &'a str,
    pub tex: &'a str,
    pub is_displayed: bool,
}

/// The formula with which `text` begins, if it does.
pub fn formula_at_start(text: &str) -> Option<Formula<'_>> {
    let text = &text[..text.floor_char_boundary(MAX_FORMULA_BYTES)];
    for (opening, closing, is_displayed) in DELIMITERS {
        if let Some(rest) = text.strip_prefix(opening) {
            let (tex, _) = rest.split_once(closing)?;
            let written = &text[..opening.len() + tex.len() + closing.len()];
            let is_formula = !tex.trim().is_empty() && !is_prose(tex);
            return is_formula.then_some(Formula { written, tex, is_displayed });
        }
    }
    between_dollars(text).or_else(|| environment(text)).or_else(|| bare_box(text))
}

/// As in `$x + 1$`, but not `$5 and $10`.
fn between_dollars(text: &str) -> Option<Formula<'_>> {
    let rest = text.strip_prefix('$')?;
    let (end, _) = rest.match_indices('$').find(|(end, _)| !rest[..*end].ends_with('\\'))?;
    let tex = &rest[..end];
    let is_padded = tex.starts_with(' ');
    let opens_another_amount = rest[end + 1..].starts_with(|next: char| {
        next.is_ascii_digit() || next.is_ascii_uppercase() || next == '{'
    });
    let is_formula = !tex.trim().is_empty()
        && !tex.contains(['\n', '`'])
        && is_padded == tex.ends_with(' ')
        && !opens_another_amount
        && !is_prose(tex)
        && !is_about_money(tex.trim());
    is_formula.then_some(Formula { written: &text[..end + 2], tex, is_displayed: false })
}

/// Whether it has two words in a row, and no command.
fn is_prose(tex: &str) -> bool {
    let words: Vec<_> = tex.split_whitespace().map(|part| is_word(part, 3)).collect();
    !tex.contains('\\') && words.windows(2).any(|pair| pair[0] && pair[1])
}

/// Whether what stands between two dollar signs goes on from an amount, or leads up to one.
fn is_about_money(tex: &str) -> bool {
    let has_word = tex.split_whitespace().any(|part| is_word(part, 2));
    let is_unfinished = tex.ends_with(['=', '+', '-', '*', '/', '(', ',']);
    let opens_with_amount = tex.starts_with(|first: char| first.is_ascii_digit());
    let ends_with_amount = tex.ends_with(|last: char| last.is_ascii_digit());
    let is_plain = !tex.contains(['\\', '^', '_']);
    let is_phrase = has_word && !tex.contains(['=', '+']);
    let follows_an_amount = tex.starts_with([',', '.', '/', '=']);
    is_plain
        && (opens_with_amount && (is_phrase || is_unfinished)
            || ends_with_amount && (is_phrase || follows_an_amount))
}

fn is_word(part: &str, least_letters: usize) -> bool {
    let letters = part.trim_end_matches([',', '.', ';', ':']);
    letters.chars().count() >= least_letters
        && letters.chars().skip(1).all(char::is_lowercase)
        && letters.starts_with(char::is_alphabetic)
}

/// As in `\begin{align} … \end{align}`.
fn environment(text: &str) -> Option<Formula<'_>> {
    let (name, _) = text.strip_prefix(r"\begin{")?.split_once('}')?;
    let closing = format!(r"\end{{{name}}}");
    let written = &text[..text.find(&closing)? + closing.len()];
    Some(Formula { written, tex: written, is_displayed: true })
}

/// Models often write `\boxed{…}` with no delimiters around it.
fn bare_box(text: &str) -> Option<Formula<'_>> {
    text.strip_prefix(r"\boxed{")?;
    let mut depth = 0_usize;
    for (place, brace) in text.match_indices(['{', '}']) {
        depth = if brace == "{" { depth + 1 } else { depth - 1 };
        if depth == 0 {
            let written = &text[..=place];
            return Some(Formula { written, tex: written, is_displayed: false });
        }
    }
    None
}

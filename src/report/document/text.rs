//! Making any text safe to show.

/// Control characters act on a terminal, and direction overrides reorder the text around them.
fn is_unsafe(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// The text on one line, with nothing but printable characters.
pub fn one_line(text: &str) -> String {
    let spaced = text.chars().map(|letter| if letter.is_whitespace() { ' ' } else { letter });
    spaced.filter(|letter| !is_unsafe(*letter)).collect()
}

/// For HTML and SVG, in an element or a quoted attribute.
pub fn xml(text: &str) -> String {
    replacing(text, |letter| match letter {
        '&' => Some("&amp;"),
        '<' => Some("&lt;"),
        '>' => Some("&gt;"),
        '"' => Some("&quot;"),
        _ => None,
    })
}

/// [`one_line`], with some characters spelled another way.
pub fn replacing(text: &str, spelling: impl Fn(char) -> Option<&'static str>) -> String {
    let mut result = String::with_capacity(text.len());
    for letter in one_line(text).chars() {
        match spelling(letter) {
            Some(spelled) => result.push_str(spelled),
            None => result.push(letter),
        }
    }
    result
}

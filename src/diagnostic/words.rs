//! Small pieces of wording that many messages share.

/// "1 task", "2 tasks".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "`a`, `b` or `c`", with the word `last` before the last name.
pub fn quoted_list<T: AsRef<str>>(names: impl IntoIterator<Item = T>, last: &str) -> String {
    let quoted: Vec<_> = names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect();
    match quoted.split_last() {
        Some((end, start)) if !start.is_empty() => format!("{} {last} {end}", start.join(", ")),
        _ => quoted.concat(),
    }
}

pub fn did_you_mean<T: AsRef<str>>(
    name: &str,
    known: impl IntoIterator<Item = T>,
) -> Option<String> {
    let typed = name.to_lowercase();
    let allowed = (typed.len() / 3).clamp(1, 3);
    let distance = |other: &str| strsim::osa_distance(&typed, &other.to_lowercase());
    let near = known.into_iter().filter(|other| {
        let other = other.as_ref();
        other != name && other.len().abs_diff(name.len()) <= allowed
    });
    let scored = near.map(|other| (distance(other.as_ref()), other.as_ref().to_owned()));
    let (_, best) =
        scored.filter(|(distance, _)| *distance <= allowed && *distance < name.len()).min()?;
    Some(format!("did you mean `{best}`?"))
}

/// The nearest of `known`, or else all of them.
pub fn one_of<T: AsRef<str>>(name: &str, known: impl IntoIterator<Item = T>) -> String {
    let known: Vec<T> = known.into_iter().collect();
    match did_you_mean(name, &known) {
        Some(guess) => guess,
        None if known.is_empty() => "there are none to choose from; remove it".into(),
        None => format!("use {}", quoted_list(&known, "or")),
    }
}

pub fn shortened(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

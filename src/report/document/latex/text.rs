//! Spells any text so that pdfLaTeX sets it, with no package and in any font encoding.

use icu_normalizer::DecomposingNormalizerBorrowed;

use crate::report::document::text::one_line;

/// A longer word may be broken anywhere.
const WORD_CHARS: usize = 14;

/// The commands of mathematics for the letters from α and from Α, in the order of Unicode. A capital
/// that looks like a Latin one has no command.
const SMALL_GREEK: &str = "\\alpha \\beta \\gamma \\delta \\varepsilon \\zeta \\eta \\theta \\iota \
    \\kappa \\lambda \\mu \\nu \\xi o \\pi \\rho \\varsigma \\sigma \\tau \\upsilon \\varphi \\chi \
    \\psi \\omega";
const CAPITAL_GREEK: &str = "A B \\Gamma \\Delta E Z H \\Theta I K \\Lambda M N \\Xi O \\Pi P \\Sigma \
    \\Sigma T \\Upsilon \\Phi X \\Psi \\Omega";

pub fn escape(text: &str) -> String {
    let mut spelled = String::new();
    for letter in one_line(text).chars() {
        // Two hyphens would become a dash.
        if letter == '-' && spelled.ends_with('-') {
            spelled += "{}";
        }
        spelled += &spelling(letter);
    }
    spelled
}

/// For a paragraph, in which a long name or path must not run into the margin.
pub fn breakable(text: &str) -> String {
    let word = |word: &str| {
        if word.chars().count() <= WORD_CHARS {
            return escape(word);
        }
        let letters: Vec<_> = word.chars().collect();
        let mut pieces = Vec::new();
        for part in letters.split_inclusive(|letter| matches!(letter, '_' | '/' | '=')) {
            pieces.extend(part.chunks(WORD_CHARS).map(|piece| escape(&String::from_iter(piece))));
        }
        // The line may end early here, which the glue makes up for.
        pieces.join("\\hfil\\penalty0\\hfilneg{}")
    };
    one_line(text).split(' ').map(word).collect::<Vec<_>>().join(" ")
}

fn spelling(letter: char) -> String {
    if let Some(command) = in_text(letter) {
        return command.into();
    }
    if letter.is_ascii() {
        return letter.into();
    }
    if let Some(command) = in_mathematics(letter) {
        return format!("${command}$");
    }
    // XeLaTeX and LuaLaTeX take the character itself. pdfLaTeX would stop, so it shows the number.
    let unknown =
        || format!("\\ifdefined\\Umathchar {letter}\\else{{[}}U+{:04X}]\\fi{{}}", letter as u32);
    decomposed(letter).unwrap_or_else(unknown)
}

/// A letter as another with accents, or as others, such as a ligature is.
fn decomposed(letter: char) -> Option<String> {
    let whole = letter.to_string();
    let parts = DecomposingNormalizerBorrowed::new_nfkd().normalize(&whole);
    if parts == whole {
        return None;
    }
    let mut letters = Vec::<String>::new();
    for part in parts.chars() {
        match accent(part) {
            Some(command) => {
                let base = letters.pop().filter(|base| !base.contains("Umathchar"))?;
                letters.push(format!("\\{command}{{{base}}}"));
            }
            None => letters.push(spelling(part)),
        }
    }
    Some(letters.concat())
}

fn accent(mark: char) -> Option<char> {
    Some(match mark {
        '\u{300}' => '`',
        '\u{301}' => '\'',
        '\u{302}' => '^',
        '\u{303}' => '~',
        '\u{304}' => '=',
        '\u{306}' => 'u',
        '\u{307}' => '.',
        '\u{308}' => '"',
        '\u{30a}' => 'r',
        '\u{30b}' => 'H',
        '\u{30c}' => 'v',
        '\u{323}' => 'd',
        '\u{326}' | '\u{327}' => 'c',
        _ => return None,
    })
}

fn in_text(letter: char) -> Option<&'static str> {
    Some(match letter {
        '\\' => "\\textbackslash{}",
        '{' => "\\{",
        '}' => "\\}",
        '$' => "\\$",
        '&' => "\\&",
        '#' => "\\#",
        '%' => "\\%",
        '_' => "\\_",
        '^' => "\\textasciicircum{}",
        '~' => "\\textasciitilde{}",
        '<' => "\\textless{}",
        '>' => "\\textgreater{}",
        '|' => "\\textbar{}",
        // At the start of a row, these would be read as arguments of the `\\` before it.
        '[' => "{[}",
        '*' => "{*}",
        // After `!` or `?`, it would turn that mark upside down.
        '`' | '‘' => "{`}",
        '’' => "'",
        '“' => "{``}",
        '”' => "''",
        '–' => "--",
        '—' => "---",
        '…' => "\\dots{}",
        '†' => "\\dag{}",
        '§' => "\\S{}",
        '£' => "\\pounds{}",
        '€' => "\\texteuro{}",
        'ß' => "\\ss{}",
        'æ' => "\\ae{}",
        'Æ' => "\\AE{}",
        'œ' => "\\oe{}",
        'Œ' => "\\OE{}",
        'ø' => "\\o{}",
        'Ø' => "\\O{}",
        'ł' => "\\l{}",
        'Ł' => "\\L{}",
        'ı' => "\\i{}",
        _ => return None,
    })
}

fn in_mathematics(letter: char) -> Option<&'static str> {
    let among = |commands: &'static str, first: char| {
        commands.split(' ').nth(letter as usize - first as usize)
    };
    Some(match letter {
        'α'..='ω' => among(SMALL_GREEK, 'α')?,
        'Α'..='Ω' => among(CAPITAL_GREEK, 'Α')?,
        '−' => "-",
        '±' => "\\pm",
        '×' => "\\times",
        '÷' => "\\div",
        '·' => "\\cdot",
        '•' => "\\bullet",
        '°' => "^\\circ",
        '¹' => "^1",
        '²' => "^2",
        '³' => "^3",
        '⁄' => "/",
        '≤' => "\\leq",
        '≥' => "\\geq",
        '≠' => "\\neq",
        '≈' => "\\approx",
        '∞' => "\\infty",
        '∈' => "\\in",
        '√' | '✓' => "\\surd",
        '∑' => "\\Sigma",
        '∆' => "\\Delta",
        '↑' => "\\uparrow",
        '↓' => "\\downarrow",
        '←' => "\\leftarrow",
        '→' => "\\rightarrow",
        '↔' => "\\leftrightarrow",
        '⇒' => "\\Rightarrow",
        _ => return None,
    })
}

//! Overlap between a written answer and one reference, each from 0 to 1.

use std::collections::HashMap;

/// ROUGE-L is quadratic, so it looks at no more tokens of each side than this.
const MAX_SUBSEQUENCE_TOKENS: usize = 4096;
/// Stands in for zero matches in BLEU.
const SMOOTHING: f64 = 0.1;

/// Lower-case words without ASCII punctuation or articles, as SQuAD compares them.
pub fn tokens(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace(|symbol: char| symbol.is_ascii_punctuation(), "");
    let mut spaced = String::new();
    for piece in text.split_inclusive(|symbol: char| !symbol.is_alphanumeric()) {
        let word = piece.trim_end_matches(|symbol: char| !symbol.is_alphanumeric());
        spaced.push_str(if matches!(word, "a" | "an" | "the") { " " } else { word });
        spaced.push_str(&piece[word.len()..]);
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// 1 if the normalised tokens are equal.
pub fn em(prediction: &str, reference: &str) -> f64 {
    f64::from(tokens(prediction) == tokens(reference))
}

/// The F-measure of the normalised tokens.
pub fn f1(prediction: &str, reference: &str) -> f64 {
    let prediction = tokens(prediction);
    let reference = tokens(reference);
    if prediction.is_empty() || reference.is_empty() {
        return f64::from(prediction == reference);
    }
    f_measure(matches(&prediction, &reference, 1), prediction.len(), reference.len())
}

pub fn rouge1(prediction: &str, reference: &str) -> f64 {
    rouge(prediction, reference, 1)
}

pub fn rouge2(prediction: &str, reference: &str) -> f64 {
    rouge(prediction, reference, 2)
}

/// The F-measure of the longest common subsequence.
pub fn rouge_l(prediction: &str, reference: &str) -> f64 {
    let mut prediction = rouge_tokens(prediction);
    let mut reference = rouge_tokens(reference);
    prediction.truncate(MAX_SUBSEQUENCE_TOKENS);
    reference.truncate(MAX_SUBSEQUENCE_TOKENS);
    let mut lengths = vec![0; reference.len() + 1];
    for token in &prediction {
        let mut diagonal = 0;
        for (at, other) in reference.iter().enumerate() {
            let above = lengths[at + 1];
            lengths[at + 1] = if token == other { diagonal + 1 } else { above.max(lengths[at]) };
            diagonal = above;
        }
    }
    f_measure(lengths[reference.len()], prediction.len(), reference.len())
}

pub fn bleu1(prediction: &str, reference: &str) -> f64 {
    bleu(prediction, reference, 1)
}

pub fn bleu4(prediction: &str, reference: &str) -> f64 {
    bleu(prediction, reference, 4)
}

fn rouge(prediction: &str, reference: &str, gram_size: usize) -> f64 {
    let prediction = rouge_tokens(prediction);
    let reference = rouge_tokens(reference);
    let shared = matches(&prediction, &reference, gram_size);
    f_measure(shared, prediction.windows(gram_size).len(), reference.windows(gram_size).len())
}

fn bleu(prediction: &str, reference: &str, order: usize) -> f64 {
    let prediction = bleu_tokens(prediction);
    let reference = bleu_tokens(reference);
    if matches(&prediction, &reference, 1) == 0 {
        return 0.0;
    }
    let log_precision = |gram_size| {
        let shared = (matches(&prediction, &reference, gram_size) as f64).max(SMOOTHING);
        (shared / prediction.windows(gram_size).len().max(1) as f64).ln()
    };
    let brevity = (1.0 - reference.len() as f64 / prediction.len() as f64).min(0.0);
    (brevity + (1..=order).map(log_precision).sum::<f64>() / order as f64).exp()
}

fn f_measure(shared: usize, predicted: usize, expected: usize) -> f64 {
    if shared == 0 { 0.0 } else { 2.0 * shared as f64 / (predicted + expected) as f64 }
}

/// The size of the multiset overlap of n-grams.
fn matches(prediction: &[String], reference: &[String], gram_size: usize) -> usize {
    let mut unused: HashMap<&[String], usize> = HashMap::new();
    for gram in reference.windows(gram_size) {
        *unused.entry(gram).or_default() += 1;
    }
    let mut shared = 0;
    for gram in prediction.windows(gram_size) {
        if let Some(left) = unused.get_mut(gram).filter(|left| **left > 0) {
            *left -= 1;
            shared += 1;
        }
    }
    shared
}

fn rouge_tokens(text: &str) -> Vec<String> {
    let text = text.to_lowercase();
    let runs = text.split(|symbol: char| !symbol.is_ascii_alphanumeric());
    runs.filter(|run| !run.is_empty()).map(str::to_owned).collect()
}

/// The core of the Penn Treebank's rules.
fn bleu_tokens(text: &str) -> Vec<String> {
    let text = text.trim_end().to_lowercase();
    let mut spaced = String::new();
    for (at, symbol) in text.char_indices() {
        let rest = &text[at + symbol.len_utf8()..];
        let apart = match symbol {
            '.' => rest.is_empty(),
            ',' | ':' => !rest.starts_with(|symbol: char| symbol.is_ascii_digit()),
            '\u{2012}'..='\u{2015}' => true,
            _ => ";@#$%&?!*()[]{}<>".contains(symbol),
        };
        if apart { spaced.extend([' ', symbol, ' ']) } else { spaced.push(symbol) }
    }
    let endings = ["n't", "'s", "'m", "'d", "'ll", "'re", "'ve", "'"];
    let parts = spaced.split_whitespace().flat_map(|word| {
        let stem = endings.iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(word);
        [stem, &word[stem.len()..]]
    });
    parts.filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

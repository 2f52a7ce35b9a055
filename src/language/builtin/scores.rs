//! Scores of how alike two texts are.

use std::path::Path;

use super::{Bounding, CallArguments, CallResult, Definition, Implementation, Typing};
use crate::answer::{encoder, text_score};
use crate::diagnostic::one_of;
use crate::language::value::Value;

/// The layer that BERTScore's authors chose for `distilbert-base-uncased`.
const DEFAULT_LAYER: usize = 5;

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        signature: "text_score(measure: Text, prediction: Text, reference: Text) -> Number",
        doc: "How similar a prediction is to the reference, from 0 to 1, by \"exact_match\", \
             \"f1\", \"rouge1\", \"rouge2\", \"rouge_l\", \"bleu1\" or \"bleu4\".",
        example: r#"text_score("f1", "the Black Sea", "Red Sea") == 0.5"#,
        implementation: Implementation::Direct(score),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "encoder(folder: Path, layer?: Count) -> {folder: Text, layer: Number}",
        doc: "A pretrained uncased DistilBERT, read after `layer` layers (5). The folder holds its \
         `config.json`, `vocab.txt` and `model.safetensors`.",
        example: r#"metrics: [bertscore(encoder("distilbert-base-uncased"))]"#,
        implementation: Implementation::Direct(|arguments| {
            let folder = arguments.text(0)?;
            let layer = arguments.at(1).as_count().unwrap_or(DEFAULT_LAYER);
            encoder::check(Path::new(folder), layer)?;
            Ok(Value::record([("folder", folder.into()), ("layer", layer.into())]))
        }),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
    Definition {
        signature: "bert_score(prediction: Text, reference: Text, model: {folder: Text, layer: Number}) \
         -> {precision: Number, recall: Number, f: Number}",
        doc: "BERTScore by an `encoder(...)`, without idf weights or rescaling. An empty text counts as \".\".",
        example: r#"bert_score("the Danube", "Danube river", encoder("distilbert-base-uncased")).recall"#,
        implementation: Implementation::Direct(bert_score),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
];

type TextMeasure = fn(&str, &str) -> f64;

const MEASURES: [(&str, TextMeasure); 7] = [
    ("exact_match", text_score::em),
    ("f1", text_score::f1),
    ("rouge1", text_score::rouge1),
    ("rouge2", text_score::rouge2),
    ("rouge_l", text_score::rouge_l),
    ("bleu1", text_score::bleu1),
    ("bleu4", text_score::bleu4),
];

fn score(arguments: &CallArguments) -> CallResult {
    let wanted = arguments.text(0)?;
    let (_, measure) = MEASURES.iter().find(|(name, _)| *name == wanted).ok_or_else(|| {
        format!(
            "there is no measure `{wanted}`; {}",
            one_of(wanted, MEASURES.map(|(name, _)| name))
        )
    })?;
    Ok(measure(arguments.text(1)?, arguments.text(2)?).into())
}

fn bert_score(arguments: &CallArguments) -> CallResult {
    let model = arguments.at(2);
    let folder = model.get("folder").and_then(Value::as_text);
    let layer = model.get("layer").and_then(Value::as_count);
    let Some((folder, layer)) = folder.zip(layer) else {
        return Err(arguments.expected("an `encoder(...)`", model));
    };
    let score =
        encoder::load(Path::new(folder), layer)?.score(arguments.text(0)?, arguments.text(1)?);
    Ok(Value::record([
        ("precision", arguments.finite(score.precision)?),
        ("recall", arguments.finite(score.recall)?),
        ("f", arguments.finite(score.f)?),
    ]))
}

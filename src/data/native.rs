//! Benchmarks in their publishers' layouts, recognised by their columns and rewritten as the cells
//! of a common row.

mod evidence;
mod shuffled;

use serde_json::Value;

use super::cell;
use super::cell::{Cells, missing};
use super::choices::by_label;
use super::columns::find;
use crate::answer::{CurrentRules, ReadingRules, label};
use crate::diagnostic::ErrorMessage;

/// The layout that has these columns, or `common`. Columns that any file might have are not enough.
pub fn recognise(cells: &Cells) -> &'static str {
    let has_worked_solution = cells.0.get("answer").is_some_and(is_worked);
    let answer_passes = |test: fn(&Value) -> bool| cells.0.get("answer").is_none_or(test);
    let has = |names: &[&str]| cells.has(names);
    if has(&["dataset", "question"]) {
        return "common";
    }
    if has(&["question_id", "options", "answer_index"]) && (has(&["src"]) || has(&["cot_content"]))
    {
        return "mmlu_pro";
    }
    if has(&["problem", "unique_id"]) {
        return "math500";
    }
    if has(&["problem", "answer"]) && is_from_aime_2024(cells) {
        return "aime2024";
    }
    if has(&["options", "answer_idx", "meta_info"]) {
        return "medqa";
    }
    if has(&["opa", "opb", "cop"]) || has(&["opa", "opb", "choice_type"]) {
        return "medmcqa";
    }
    if has(&["qid", "facts"]) && answer_passes(|answer| cell::boolean(answer, "").is_ok()) {
        return "strategyqa";
    }
    // StrategyQA's test split has only these two columns.
    if has(&["qid", "question"]) && cells.0.len() == 2 && is_hash(&cells.0["qid"]) {
        return "strategyqa";
    }
    if has(&["mc1_targets"]) || has(&["best_answer", "correct_answers", "incorrect_answers"]) {
        return "truthfulqa_mc";
    }
    if has(&["question"]) && find(cells, "paragraphs.0.paragraph_text").is_some() {
        return "musique";
    }
    if has(&["agent_configs", "task_description"]) {
        return "silo_bench";
    }
    if has(&["correct_answer", "incorrect_answer_1", "record_id"]) {
        return "gpqa";
    }
    if has_worked_solution && has(&["question"]) && !has(&["choices"]) {
        return "gsm8k";
    }
    "common"
}

/// The columns with long texts that a benchmark is asked without.
pub fn left_out(layout: &str) -> &'static str {
    match layout {
        "mmlu_pro" => "cot_content",
        "truthfulqa_mc" => "correct_answers best_incorrect_answer source",
        "strategyqa" => "term description facts decomposition evidence_references",
        "medqa" => "metamap_phrases",
        "medmcqa_from_0" | "medmcqa_from_1" => "exp topic_name",
        "musique" => "question_decomposition",
        _ => "",
    }
}

/// By an id such as `2024-II-4`, or the address of the problem.
fn is_from_aime_2024(cells: &Cells) -> bool {
    let text = |name: &str| cells.0.get(name).and_then(Value::as_str).unwrap_or_default();
    text("id").starts_with("2024-I") || text("url").contains("2024_AIME")
}

/// Whether an answer is a worked solution that ends in `#### 18`.
pub fn is_worked(answer: &Value) -> bool {
    let marked = answer.as_str().and_then(|answer| answer.rsplit_once("####"));
    marked.is_some_and(|(_, result)| CurrentRules.number(result).is_some())
}

/// The result of a worked solution in LaTeX: what its last `\boxed` holds.
pub fn last_box(solution: &str) -> Option<&str> {
    let (_, rest) = solution.rsplit_once(r"\boxed").or_else(|| solution.rsplit_once(r"\fbox"))?;
    let Some(inside) = rest.trim_start().strip_prefix('{') else {
        // As in `$\boxed 2$`.
        return rest.split_once('$').map(|(result, _)| result.trim());
    };
    let mut depth = 0;
    let mut symbols = inside.char_indices();
    while let Some((at, symbol)) = symbols.next() {
        match symbol {
            '\\' => drop(symbols.next()),
            '{' => depth += 1,
            '}' if depth == 0 => return Some(&inside[..at]),
            '}' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Takes the answer out of the worked solution that stands in its place.
pub fn unbox(cells: &mut Cells) -> Result<(), ErrorMessage> {
    let solution = cells.required_text("answer")?;
    let unboxed = || ErrorMessage::new(r"this `solution` has no `\boxed` result");
    cells.set("answer", last_box(&solution).ok_or_else(unboxed)?);
    cells.set("solution", solution);
    Ok(())
}

fn is_hash(id: &Value) -> bool {
    id.as_str().is_some_and(|id| id.len() == 20 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Whether MedMCQA's `cop` counts from 0, as on the Hub, or from 1, as in the authors' files.
pub fn medmcqa_layout(values: &[i64]) -> Result<&'static str, ErrorMessage> {
    match (values.contains(&0), values.contains(&4)) {
        (true, false) => Ok("medmcqa_from_0"),
        (false, true) => Ok("medmcqa_from_1"),
        _ if values.iter().all(|cop| *cop < 0) => Err(unlabelled("MedMCQA", "validation")),
        (both, _) => {
            let seen = if both { "both 0 and 4" } else { "neither 0 nor 4" };
            Err(ErrorMessage::new(format!(
                "`cop` holds {seen}, so it could count from 0 or from 1"
            ))
            .help("set the format to `medmcqa_from_0` (the Hub) or `medmcqa_from_1` (the authors)"))
        }
    }
}

/// Rewrites the cells of row `index` of the file `stem`. Gives `None` for a row that is left out.
pub fn rewrite(
    layout: &str,
    mut cells: Cells,
    (stem, index): (&str, usize),
    notify: &mut dyn FnMut(ErrorMessage),
) -> Result<Option<Cells>, ErrorMessage> {
    let dataset = layout.split("_from_").next().unwrap_or(layout);
    let mut id = format!("{dataset}_{index}");
    match layout {
        "mmlu_pro" => {
            id = cells.required_text("question_id")?;
            mmlu_pro(&mut cells, &id, notify)?;
        }
        "gsm8k" => gsm8k(&mut cells)?,
        "math500" => rename(&mut cells, "problem", "question")?,
        "aime2024" => aime(&mut cells)?,
        "strategyqa" => strategyqa(&mut cells)?,
        "medqa" => medqa(&mut cells)?,
        "medmcqa_from_0" => medmcqa(&mut cells, 0)?,
        "medmcqa_from_1" => medmcqa(&mut cells, 1)?,
        "truthfulqa_mc" => shuffled::truthfulqa(&mut cells)?,
        "gpqa" => {
            id = cells.text("record_id")?.unwrap_or(id);
            shuffled::gpqa(&mut cells, &id)?;
        }
        "musique" => {
            id = cells.text("id")?.unwrap_or(id);
            if !evidence::musique(&mut cells, notify)? {
                return Ok(None);
            }
        }
        "silo_bench" => {
            id = if index == 0 { stem.to_owned() } else { format!("{stem}_{index}") };
            if !evidence::silo_bench(&mut cells, notify)? {
                return Ok(None);
            }
        }
        _ => return Ok(Some(cells)),
    }
    if let Some(own) = cells.take("id") {
        cells.set("source_id", own);
    }
    cells.set("dataset", dataset);
    cells.set("id", id);
    Ok(Some(cells))
}

fn rename(cells: &mut Cells, from: &str, to: &str) -> Result<(), ErrorMessage> {
    let value = cells.required(from)?;
    cells.set(to, value);
    Ok(())
}

fn unlabelled(benchmark: &str, split: &str) -> ErrorMessage {
    ErrorMessage::new(format!("this {benchmark} split is published without its answers"))
        .help(format!("use the {split} split"))
}

fn mmlu_pro(
    cells: &mut Cells,
    id: &str,
    notify: &mut dyn FnMut(ErrorMessage),
) -> Result<(), ErrorMessage> {
    let mut options = cells.texts("options")?;
    // Only trailing padding is dropped, so that no label moves.
    while options.last().is_some_and(|option| option == "N/A") {
        options.pop();
    }
    let letter = cells.required_text("answer")?;
    if let Some(index) = cells.integer("answer_index")?
        && usize::try_from(index).map(label).as_ref() != Ok(&letter)
    {
        notify(ErrorMessage::new(format!(
            "question {id} has `answer` {letter} but `answer_index` {index}; the letter is used"
        )));
    }
    cells.set("choices", options);
    cells.set("answer", letter);
    Ok(())
}

pub fn gsm8k(cells: &mut Cells) -> Result<(), ErrorMessage> {
    let solution = cells.required_text("answer")?;
    // Only the commas between thousands are dropped.
    let plain = |answer: &str| {
        if super::decimal::has_comma(answer, false) {
            answer.into()
        } else {
            answer.replace(',', "")
        }
    };
    let marked = solution.rsplit_once("####").map(|(_, answer)| plain(answer.trim()));
    let answer = marked.filter(|answer| !answer.is_empty());
    cells.set(
        "answer",
        answer.ok_or_else(|| ErrorMessage::new("`answer` does not end in `#### number`"))?,
    );
    cells.set("full_solution", solution);
    Ok(())
}

fn aime(cells: &mut Cells) -> Result<(), ErrorMessage> {
    let answer = cells.integer("answer")?.ok_or_else(|| missing("answer"))?;
    cells.set("answer", answer.to_string());
    rename(cells, "problem", "question")
}

fn strategyqa(cells: &mut Cells) -> Result<(), ErrorMessage> {
    let answer = cells.take("answer").ok_or_else(|| unlabelled("StrategyQA", "train or dev"))?;
    cells.set("answer_index", u8::from(cell::boolean(&answer, "answer")?));
    cells.set("choices", vec!["False", "True"]);
    // These name paragraphs, and are not the common row's evidence.
    if let Some(references) = cells.take("evidence") {
        cells.set("evidence_references", references);
    }
    Ok(())
}

fn medqa(cells: &mut Cells) -> Result<(), ErrorMessage> {
    let options = cells.nested("options")?.ok_or_else(|| missing("options"))?;
    cells.set("choices", by_label(options, "options")?);
    rename(cells, "answer_idx", "answer")
}

fn medmcqa(cells: &mut Cells, first: i64) -> Result<(), ErrorMessage> {
    let cop = cells.integer("cop")?.filter(|cop| *cop >= 0);
    let cop = cop.ok_or_else(|| unlabelled("MedMCQA", "validation"))?;
    if !(first..first + 4).contains(&cop) {
        return Err(ErrorMessage::new(format!(
            "`cop` is {cop}, not from {first} to {}",
            first + 3
        )));
    }
    let options = ["opa", "opb", "opc", "opd"].map(|name| cells.required_text(name));
    cells.set("choices", options.into_iter().collect::<Result<Vec<_>, _>>()?);
    cells.set("answer_index", cop - first);
    Ok(())
}

//! Finds signs that a file is misread or not understood, and suggests a mapping of its columns.

use serde_json::Value;

use super::cell::Cells;
use super::columns::find;
use super::{Columns, TaskRow, cell, quoted};
use crate::diagnostic::ErrorMessage;

const MAX_LISTED_COLUMNS: usize = 30;

const QUESTIONS: &str = "question problem prompt query input instruction stem text sentence task q";
const ANSWERS: &str = "answer answers correct correct_answer gold label target expected output solution response ground_truth \
    answer_key answerkey gold_answer right_answer final_answer correct_option correct_choice a";
const PASSAGES: &str = "passage passages context contexts body story article paragraph paragraphs \
    document documents premise ctx background scenario narrative dialogue table";
const OPTION_LISTS: &str = "endings candidates alternatives distractors choice_list option_list answer_choices answer_options";
/// Followed by a letter or a number, as in `opt_a` and `ans1`.
const OPTION_STEMS: &str =
    "opt op option choice ans answer alt alternative ending candidate distractor sol";
const MEDIA: &str = "image images img picture photo figure diagram screenshot audio video";

fn listed(list: &str, name: &str) -> bool {
    list.contains(name) && list.split_whitespace().any(|entry| entry == name)
}

fn is_option(name: &str) -> bool {
    let ends_in_place = name.ends_with(|letter| matches!(letter, 'a'..='j' | '0'..='9'));
    ends_in_place && listed(OPTION_STEMS, name[..name.len() - 1].trim_end_matches('_'))
}

fn is_media(name: &str) -> bool {
    let mut parts =
        name.split('_').map(|part| part.trim_end_matches(|letter: char| letter.is_ascii_digit()));
    parts.clone().any(|part| listed(MEDIA, part))
        && parts.all(|part| {
            part.is_empty()
                || listed(MEDIA, part)
                || listed("url path file name filename id decoded bytes base", part)
        })
}

/// How a mapping is written where the file was named.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum MappingSyntax {
    #[default]
    Language,
    CommandLine,
}

/// Writes the messages, with mappings in the form that the user would type.
pub struct Reviewer<'a> {
    pub dialect: MappingSyntax,
    /// The mapping in force, which a suggestion adds to.
    pub columns: &'a Columns,
}

impl Reviewer<'_> {
    fn suggested_mapping(&self, additions: &[(&str, Vec<String>)]) -> String {
        let mut columns = Columns::default();
        for (field, paths) in additions {
            // A suggestion that cannot be written is left out.
            drop(columns.add(field, paths.clone()));
        }
        self.write(&columns.over(self.columns))
    }

    fn write(&self, columns: &Columns) -> String {
        match self.dialect {
            MappingSyntax::Language => format!("`{columns}`"),
            MappingSyntax::CommandLine => format!("`{}`", columns.as_flags()),
        }
    }

    /// The error for a file that has no question column.
    pub fn not_understood(&self, cells: &Cells) -> ErrorMessage {
        let problem = ErrorMessage::new(format!(
            "there is no `question` column; {}",
            describe_columns(cells)
        ));
        let names: Vec<&String> = cells.0.keys().collect();
        let among =
            |list: &str| list.split_whitespace().find(|name| cells.has(&[name])).map(str::to_owned);
        let length = |name: &&&String| cells.0[name.as_str()].as_str().map_or(0, str::len);
        let Some(question) =
            among(QUESTIONS).or_else(|| Some((*names.iter().rev().max_by_key(length)?).clone()))
        else {
            return problem;
        };
        let answer = among(ANSWERS)
            .or_else(|| Some((*names.iter().rfind(|name| ***name != question)?).clone()));
        let passages = names.iter().filter(|name| listed(PASSAGES, name) && ***name != question);
        let mut fields = vec![(
            "question",
            passages.map(|name| (*name).clone()).chain([question.clone()]).collect(),
        )];
        let options = options(cells.0.keys());
        if !options.is_empty() {
            fields.push(("choices", options));
        }
        if let Some(answer) = answer {
            fields.push(("answer", vec![answer]));
        }
        for path in fields.iter_mut().flat_map(|(_, paths)| paths) {
            *path = path.trim_start_matches("column_").to_owned();
        }
        problem
            .help(format!("say which column is which, as in {}", self.suggested_mapping(&fields)))
    }

    /// The error for a mapping that names a column which none of these records has.
    pub fn absent_column(&self, records: &[&Cells]) -> Option<ErrorMessage> {
        let absent = self
            .columns
            .paths()
            .find(|path| records.iter().all(|cells| find(cells, path).is_none()))?;
        let problem = ErrorMessage::new(format!(
            "there is no column {}; {}",
            quoted(absent),
            describe_columns(records.first()?)
        ));
        Some(
            problem.help(
                "a column is a name, a dotted path such as `choices.text`, or a position from 1",
            ),
        )
    }

    /// An error for each column that a question seems to need, but that no prompt would show.
    /// `unread` holds the columns that became metadata.
    pub fn dropped(
        &self,
        unread: &Cells,
        is_shown: impl Fn(&str) -> bool,
        row: &TaskRow,
    ) -> Vec<ErrorMessage> {
        let is_empty = |value: &Value| {
            cell::is_blank(value)
                || value.is_boolean()
                || value.as_array().is_some_and(Vec::is_empty)
        };
        let filled = || unread.0.iter().filter(|(_, value)| !is_empty(value)).map(|(name, _)| name);
        let named = |test: &dyn Fn(&str) -> bool| {
            filled().filter(|name| test(name) && !is_shown(name)).cloned().collect::<Vec<_>>()
        };
        let problem = |names: Vec<String>, what: &str, remedy: String| {
            let message =
                format!("{} looks like {what}, and no prompt would show it", quoted(&names[0]));
            let kept = [self.columns.paths_of("metadata"), &names].concat();
            ErrorMessage::new(message).help(format!(
                "{remedy}; to leave it out, write {}",
                self.suggested_mapping(&[("metadata", kept)])
            ))
        };
        let mut problems = Vec::new();
        let passages = named(&|name| listed(PASSAGES, name));
        if !passages.is_empty() {
            let question =
                Some(self.columns.paths_of("question")).filter(|paths| !paths.is_empty());
            let question = [&passages, question.unwrap_or(&["question".into()])].concat();
            problems.push(problem(
                passages,
                "a passage",
                format!("write {}", self.suggested_mapping(&[("question", question)])),
            ));
        }
        let mut options = options(filled());
        let is_label = |gold: &str| matches!(gold.as_bytes(), [b'A'..=b'J']);
        if options.is_empty()
            && row.gold.answer.as_deref().is_some_and(|gold| is_label(&gold.to_uppercase()))
        {
            options =
                numbered_columns(&filled().filter(|name| !is_shown(name)).collect::<Vec<_>>());
        }
        if !options.is_empty() && row.task.kind.is_open() {
            let remedy =
                format!("write {}", self.suggested_mapping(&[("choices", options.clone())]));
            problems.push(problem(options, "an option", remedy));
        }
        let media = named(&is_media);
        if !media.is_empty() {
            problems.push(problem(
                media,
                "an image or a recording",
                "models are sent text alone".into(),
            ));
        }
        problems
    }

    /// The error for an `answer` that could be meant in two ways.
    pub fn ambiguous_gold(&self, answer: &Value, row: &TaskRow) -> Option<ErrorMessage> {
        let column =
            self.columns.paths_of("answer").first().map_or("answer", String::as_str).to_owned();
        let choices = row.task.kind.choices();
        let (what, help) = match answer {
            Value::Array(items) if !items.is_empty() && items.iter().all(Value::is_string) => {
                let mut others = self.columns.clone();
                others.remove("answer");
                let aliases = Reviewer { columns: &others, ..*self }
                    .suggested_mapping(&[("aliases", vec![column])]);
                (
                    "a list of texts",
                    format!(
                        "if each is right, write {aliases}; if the list is the answer, make it one text"
                    ),
                )
            }
            Value::Object(fields) => {
                let key =
                    ["value", "text", "answer"].into_iter().find(|key| fields.contains_key(*key));
                let path =
                    format!("{column}.{}", key.or(fields.keys().next().map(String::as_str))?);
                (
                    "an object",
                    format!(
                        "name its field, as in {}; if the object is the answer, make it a text",
                        self.suggested_mapping(&[("answer", vec![path])])
                    ),
                )
            }
            Value::Number(number) if !self.columns.maps("answer") && !choices.is_empty() => {
                let index = usize::try_from(number.as_u64()?)
                    .ok()
                    .filter(|index| *index < choices.len())?;
                if row.gold.answer_index == Some(index) {
                    return None;
                }
                let position = self.suggested_mapping(&[("answer_index", vec![column.clone()])]);
                let text = self.suggested_mapping(&[("answer", vec![column])]);
                (
                    "both a position and a choice's text",
                    format!("for a position from 0, write {position}; for the text, {text}"),
                )
            }
            _ => return None,
        };
        Some(ErrorMessage::new(format!("the `answer` is {what}, which is ambiguous")).help(help))
    }

    /// The notice for a file without answers that has a column which may hold them.
    pub fn overlooked_answer(&self, row: &TaskRow) -> Option<ErrorMessage> {
        let is_like = |name: &&String| {
            name.len() > 1 && listed(ANSWERS, name)
                || name.len() < 10 && strsim::damerau_levenshtein(name, "answer") <= 2
        };
        let name = row.gold.metadata.keys().find(is_like)?;
        let mapping = self.suggested_mapping(&[("answer", vec![name.clone()])]);
        let problem = ErrorMessage::new("no row has an `answer`, so nothing will be graded");
        Some(problem.help(format!("if {} holds the answers, write {mapping}", quoted(name))))
    }
}

/// A list of options, or two or more columns of one option each.
pub fn options<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let (lists, others): (Vec<_>, Vec<_>) = names.partition(|name| listed(OPTION_LISTS, name));
    let mut spread: Vec<String> =
        others.into_iter().filter(|name| is_option(name)).cloned().collect();
    spread.sort();
    if spread.len() > 1 { spread } else { lists.into_iter().take(1).cloned().collect() }
}

/// Columns that count up under any stem, such as `r1`, `r2` or `var_a`, `var_b`.
fn numbered_columns(names: &[&String]) -> Vec<String> {
    let from = |first: &String, places: &str| {
        let stem = first.strip_suffix(&places[..1])?;
        let all = places.chars().map(|place| format!("{stem}{place}"));
        Some(all.take_while(|name| names.contains(&name)).collect::<Vec<_>>())
    };
    let starts = names.iter().flat_map(|name| {
        ["0123456789", "123456789", "abcdefghij"].map(|places| from(name, places))
    });
    starts.flatten().filter(|found| found.len() > 1).max_by_key(Vec::len).unwrap_or_default()
}

fn describe_columns(cells: &Cells) -> String {
    let mut names: Vec<String> =
        cells.0.keys().take(MAX_LISTED_COLUMNS).map(|name| quoted(name)).collect();
    if cells.0.len() > MAX_LISTED_COLUMNS {
        names.push("more".into());
    }
    match cells.0.keys().next() {
        None => "the rows are empty".into(),
        Some(first) if first == "column_1" => {
            format!("the table has {} columns and no header", cells.0.len())
        }
        Some(_) => format!("the columns are {}", names.join(", ")),
    }
}

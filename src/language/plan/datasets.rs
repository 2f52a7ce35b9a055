//! Reads the files that an experiment names: datasets, and the replies of scripted models.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::data::{
    AnswerSettings, Columns, LoadOptions, PassedOver, Picked, Picker, Task, TaskRow, Wanted,
    read_objects, read_rows, repeated_ids, show,
};
use crate::diagnostic::{Code, Diagnostic, ErrorMessage, Loader, Span};
use crate::language::value::{Agent, Setting, Value};
use crate::stats::Key;

const DEFAULT_SAMPLE_SEED: u64 = 42;

/// Reads the files of `load(...)`.
pub struct Loading<'a> {
    pub loader: &'a dyn Loader,
    /// Whether an error refuses even the rows that could be read.
    pub is_strict: bool,
    pub diagnostics: &'a mut Vec<Diagnostic>,
    pub passed_over: &'a mut PassedOver,
}

impl Loading<'_> {
    /// The tasks of one `load(...)` or of a list of them; with `most`, no more need be read. `None`
    /// if there is an error.
    pub fn tasks(&mut self, data: &Value, span: Span, most: Option<usize>) -> Option<Vec<TaskRow>> {
        let reported = self.diagnostics.len();
        let mut picked = Vec::new();
        for setting in data.as_slice().iter().filter_map(Value::as_setting) {
            match self.load(setting, most) {
                Ok(rows) => picked.extend(rows),
                Err(problem) => self.diagnostics.push(
                    Diagnostic::new(Code::Data, setting.span, problem.message)
                        .help_if(problem.help),
                ),
            }
        }
        let repeats = repeated_ids(&picked).into_iter();
        self.diagnostics.extend(repeats.map(|(file, problem)| located(Code::Data, file, problem)));
        if self.is_strict && self.diagnostics[reported..].iter().any(Diagnostic::is_error) {
            return None;
        }
        if picked.is_empty() {
            let error = Diagnostic::new(Code::Data, span, "this data holds no task");
            self.diagnostics.push(error.help("name a file that has rows, and a `limit` above 0"));
            return None;
        }
        Some(picked.into_iter().map(|picked| picked.row).collect())
    }

    /// A problem with the call is returned, and those of its files are reported.
    fn load(
        &mut self,
        setting: &Setting,
        most: Option<usize>,
    ) -> Result<Vec<Picked>, ErrorMessage> {
        let options = options(setting)?;
        let count = |name| setting.get(name).as_count();
        if count("seed").is_some() && count("sample").is_none() {
            return Err(ErrorMessage::new("`seed` decides a `sample`, and there is none")
                .help("add `sample: N`"));
        }
        // `show` is checked against every row that the call selects.
        let most = most.filter(|most| *most > 0 && options.shown.is_empty());
        let mut picker = Picker::new(Wanted {
            hops: count("hops"),
            per_dataset: count("per_dataset"),
            sample: count("sample"),
            seed: count("seed").map_or(DEFAULT_SAMPLE_SEED, |seed| seed as u64),
            limit: count("limit").into_iter().chain(most).min(),
        });
        for path in setting.get("path").texts() {
            let stream = match self.loader.open(&path) {
                Ok(stream) => stream,
                Err(cause) => {
                    self.diagnostics.push(unreadable(&path, setting.span, &cause));
                    continue;
                }
            };
            let (notices, errors) = match read_rows(&path, stream, &options, &mut picker) {
                Ok(remarks) => (remarks.notices, remarks.objections),
                Err(errors) => (Vec::new(), errors),
            };
            for notice in notices {
                self.diagnostics.push(located(Code::DataNotice, &path, notice));
            }
            for error in errors {
                self.diagnostics.push(located(Code::Data, &path, error));
            }
        }
        let (mut picked, passed_over) = picker.finish_with_rest();
        self.passed_over.join(passed_over);
        show(&mut picked, &options.shown)?;
        if setting.get("shuffle_options").as_bool() == Some(true) {
            for Picked { row, .. } in &mut picked {
                Arc::make_mut(&mut row.task).allow_shuffling();
            }
        }
        Ok(picked)
    }
}

fn options(setting: &Setting) -> Result<LoadOptions, ErrorMessage> {
    let answers = AnswerSettings::new(
        setting.get("answers").as_text(),
        setting.get("tolerance").as_number(),
        setting.get("decimal").as_text(),
    )?;
    Ok(LoadOptions {
        format: setting.get("format").as_text().map(str::to_owned),
        columns: columns(setting.get("columns"))?,
        answers,
        shown: setting.get("show").texts(),
        ..LoadOptions::default()
    })
}

fn columns(written: &Value) -> Result<Columns, ErrorMessage> {
    let misshapen = || {
        ErrorMessage::new("`columns` is a record of names, positions from 1, or lists of them")
            .help(r#"write `columns: { question: ["Body", "Question"], answer: "Answer" }`"#)
    };
    let fields = match written {
        Value::None => &[][..],
        Value::Record(fields) => fields,
        _ => return Err(misshapen()),
    };
    let path = |column: &Value| {
        let position =
            column.as_count().filter(|position| *position > 0).map(|position| position.to_string());
        position.or(column.as_text().map(str::to_owned)).ok_or_else(misshapen)
    };
    let mut columns = Columns::default();
    for (field, paths) in fields {
        columns.add(field, paths.as_slice().iter().map(path).collect::<Result<_, _>>()?)?;
    }
    Ok(columns)
}

pub(super) fn unreadable(path: &str, span: Span, cause: &str) -> Diagnostic {
    Diagnostic::new(Code::Unreadable, span, format!("cannot read `{path}`: {cause}"))
        .help("a path starts from the folder of the file that names it")
}

pub(super) fn located(code: Code, path: &str, problem: ErrorMessage) -> Diagnostic {
    Diagnostic::in_file(code, path, problem.line, problem.message).help_if(problem.help)
}

/// The replies of a `scripted` model.
#[derive(Default)]
pub struct Script {
    /// By dataset (empty for any), task, agent (its index or name) and turn.
    replies: HashMap<(String, String, String, usize), String>,
    pub digest: String,
}

impl Script {
    pub fn load(
        path: &str,
        span: Span,
        loader: &dyn Loader,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let bytes = match loader.read(path) {
            Ok(bytes) => bytes,
            Err(cause) => {
                diagnostics.push(unreadable(path, span, &cause));
                return Self::default();
            }
        };
        let mut script = Self { digest: Key::new("script").bytes(&bytes).hex(), ..Self::default() };
        let add = |object: Result<(usize, serde_json::Map<_, _>), ErrorMessage>| match object {
            Ok((line, fields)) => {
                script.add(&Value::from_object(&fields)).err().map(|problem| problem.at(line))
            }
            Err(problem) => Some(problem),
        };
        let problems = ErrorMessage::capped(read_objects(&bytes).into_iter().filter_map(add));
        diagnostics.extend(problems.into_iter().map(|problem| located(Code::Data, path, problem)));
        script
    }

    fn add(&mut self, line: &Value) -> Result<(), ErrorMessage> {
        let field = |name| line.get(name).filter(|value| !value.is_none());
        let required = |name| {
            let example = r#"a line is {"task": "q1", "agent": 0, "turn": 0, "text": "..."}"#;
            field(name).ok_or_else(|| {
                ErrorMessage::new(format!("this line has no `{name}`")).help(example)
            })
        };
        let turn = required("turn")?
            .as_count()
            .ok_or_else(|| ErrorMessage::new("`turn` is a whole number, from 0"))?;
        // As a dataset's own ids are trimmed.
        let name = |value: &Value| value.to_string().trim().to_owned();
        let dataset = field("dataset").map_or_else(String::new, name);
        let key = (dataset, name(required("task")?), name(required("agent")?), turn);
        let text = required("text")?.to_string();
        match self.replies.insert(key, text.clone()) {
            Some(earlier) if earlier != text => Err(ErrorMessage::new(
                "an earlier line has another reply for this task, agent and turn",
            )),
            _ => Ok(()),
        }
    }

    /// The turns for which it has any line.
    pub fn turns(&self) -> BTreeSet<usize> {
        self.replies.keys().map(|(.., turn)| *turn).collect()
    }

    /// A line for the task's own dataset wins over one for any, and the agent's name over its index.
    pub fn reply(&self, task: &Task, agent: &Agent, turn: usize) -> Option<&str> {
        let names = [Some(agent.name.to_string()), agent.index.map(|index| index.to_string())];
        for dataset in [&*task.dataset, ""] {
            for name in names.iter().flatten() {
                let key = (dataset.to_owned(), task.id.clone(), name.clone(), turn);
                if let Some(reply) = self.replies.get(&key) {
                    return Some(reply);
                }
            }
        }
        None
    }
}

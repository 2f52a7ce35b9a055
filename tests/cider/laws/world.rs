//! Models with a planted truth. What an agent says depends on the task's number, on the voice that
//! its role gives it and, on some tasks, on what it sees.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::features::Design;
use crate::server::{Request, Response, Server, ok, refusal};

/// Every agent gives the gold.
pub const ORACLE: usize = 0;
/// Every agent gives the gold of [`ORACLE`], which is not this task's.
pub const LIAR: usize = 1;
/// Each agent has an answer of its own, often in a tie, and ignores what it sees.
pub const STUBBORN: [usize; 3] = [2, 3, 4];
/// All are wrong, and this is where the design's failures happen.
pub const TROUBLED: usize = 5;
/// Alone they are all wrong, and each is right once it has seen any reply.
pub const PERSUADED: usize = 6;
/// They take the most frequent answer of the others, and in a tie the one that they saw last.
pub const FOLLOWED: [usize; 2] = [7, 8];

/// Stands in each prompt of the user's own.
pub const OWN_WORDS: &str = "Say it plainly.";
pub const WORDS: [&str; 4] = ["amber", "birch", "cedar", "delta"];
/// Where several options are right, this one always is.
pub const EXTRA_OPTION: &str = "ember";
/// That of an agent without a role.
const OUTSIDER: usize = 7;

pub struct World {
    pub server: Server,
    /// Whether the judge's replies on the troubled task have become readable.
    pub is_mended: Arc<AtomicBool>,
}

impl World {
    pub fn start(design: &Design) -> Self {
        let is_mended = Arc::new(AtomicBool::new(false));
        let mended = is_mended.clone();
        let design = design.clone();
        let server = Server::start(move |request| {
            Prompt::of(request, &design).respond(mended.load(Ordering::Relaxed))
        });
        Self { server, is_mended }
    }
}

/// The number of a task's right answer.
pub fn gold_of(task: usize) -> usize {
    task % 3
}

/// An answer as the data file has it.
pub fn spelled(answer: usize, design: &Design) -> String {
    match design.value("answers") {
        "number" => (111 * (answer + 1)).to_string(),
        // They differ in their order alone.
        "lists" => ["10, 20, 30", "20, 10, 30", "30, 20, 10", "10, 30, 20"][answer].into(),
        _ => WORDS[answer].into(),
    }
}

/// The voice and the answer of each reply that a text quotes, in order.
pub fn marks_in(text: &str) -> Vec<(usize, usize)> {
    let digit = |byte: u8| usize::from(byte - b'0');
    let marks = text.split("<v").skip(1).map(str::as_bytes);
    marks.map(|mark| (digit(mark[0]), digit(mark[2]))).collect()
}

/// The number that follows `words` in a text.
pub fn number_after(words: &str, text: &str) -> Option<usize> {
    text.split_once(words)?.1.get(..1)?.parse().ok()
}

struct Prompt<'a> {
    design: &'a Design,
    model: String,
    text: String,
    schema: Value,
    task: Option<usize>,
    voice: usize,
}

impl<'a> Prompt<'a> {
    fn of(request: &Request, design: &'a Design) -> Self {
        let mut body = request.json();
        let turns = body["messages"].as_array().unwrap().iter();
        let text =
            turns.map(|turn| turn["content"].as_str().unwrap()).collect::<Vec<_>>().join("\n");
        Self {
            design,
            model: body["model"].as_str().unwrap().into(),
            schema: body["response_format"]["json_schema"]["schema"].take(),
            task: number_after("Case ", &text),
            voice: number_after("You are voice ", &text).unwrap_or(OUTSIDER),
            text,
        }
    }

    fn respond(&self, is_mended: bool) -> Response {
        let is_troubled =
            |failures| self.task == Some(TROUBLED) && self.design.has("failures", failures);
        let text = if self.model.starts_with("judge") {
            if is_troubled("grades") && !is_mended { "Hard to say.".into() } else { self.grade() }
        } else if is_troubled("calls") && self.voice == 2 {
            return refusal(400, "this prompt is too long");
        } else if is_troubled("replies") {
            String::new()
        } else {
            self.reply()
        };
        let usage = json!({ "prompt_tokens": self.text.len() / 4, "completion_tokens": text.len() / 4 + 1 });
        ok(
            json!({ "choices": [{ "message": { "content": text }, "finish_reason": "stop" }], "usage": usage }),
        )
    }

    /// A candidate is right if it holds the gold, and scores 5, 2 if wrong, or 1 if there is none.
    fn grade(&self) -> String {
        let case = serde_json::Deserializer::from_str(&self.text).into_iter::<Value>().next();
        if let Some(Ok(case)) = case {
            let gold = case["references"][0].as_str().unwrap();
            return json!({ "correct": case["candidate"].as_str().unwrap().contains(gold) })
                .to_string();
        }
        let parts: Vec<_> = self.text.split('|').collect();
        let is_right = parts[2].contains(parts[1]);
        let score = if is_right {
            5
        } else if parts[2] == "no answer" {
            1
        } else {
            2
        };
        json!({ "score": score, "correct": is_right }).to_string()
    }

    fn answer(&self) -> usize {
        let task = self.task.unwrap_or(ORACLE);
        let wrong = (gold_of(task) + 1 + self.voice % 3) % 4;
        let marks = marks_in(&self.text);
        let others: Vec<_> =
            marks.iter().filter(|(voice, _)| *voice != self.voice).map(|mark| mark.1).collect();
        let support = |answer: &&usize| others.iter().filter(|other| other == answer).count();
        match task {
            ORACLE | LIAR => gold_of(ORACLE),
            TROUBLED => wrong,
            PERSUADED if marks.is_empty() => wrong,
            PERSUADED => gold_of(task),
            _ if FOLLOWED.contains(&task) && !others.is_empty() => {
                *others.iter().max_by_key(support).unwrap()
            }
            // The prompt matters, so a vote with another prompt is no fair rival.
            _ if task == STUBBORN[0] && self.text.contains(OWN_WORDS) => gold_of(task),
            _ => (task + self.voice / (1 + task % 2)) % 4,
        }
    }

    /// Beside a grader, words are spelled so that only it can tell that they are right.
    fn written(&self, answer: usize) -> String {
        let spelled = spelled(answer, self.design);
        let label = |option: &str| {
            let line = self.text.lines().find(|line| line.ends_with(&format!(". {option}")));
            line.map_or(option, |line| &line[..1]).to_owned()
        };
        match self.design.value("answers") {
            "choice" | "shuffled" => label(&spelled),
            "several" => {
                let mut labels = [label(&spelled), label(EXTRA_OPTION)];
                labels.sort();
                labels.join(", ")
            }
            // Only the tolerance makes it right.
            "lists" if self.design.has("grader", "none") => spelled.replace("30", "30.1"),
            "long" => format!("My essay is on {spelled}ish."),
            "words" if !self.design.has("grader", "none") => spelled + "ish",
            _ => spelled,
        }
    }

    fn reply(&self) -> String {
        let answer = self.answer();
        let written = self.written(answer);
        let reasons = format!("I mark this <v{}a{answer}>.", self.voice);
        if !self.schema.is_null() {
            let is_answer = !self.schema["properties"]["answer"].is_null();
            return fill("", &self.schema, &written, if is_answer { &reasons } else { "Noted." })
                .to_string();
        }
        let is_note = [
            "no answer of your own",
            "Do not answer",
            "Do not write",
            "Summarise this",
            "Describe in",
            "List the",
        ];
        if is_note.iter().any(|words| self.text.contains(words)) {
            "Noted.".into()
        } else if self.design.has("answers", "long") {
            format!("{written} {reasons}")
        } else {
            format!("{reasons}\nAnswer: {written}\nConfidence: 0.8")
        }
    }
}

/// A value for the field `name` of a schema.
pub fn fill(name: &str, schema: &Value, answer: &str, reasons: &str) -> Value {
    match (name, schema["type"].as_str().unwrap()) {
        ("answer", _) => answer.into(),
        ("ballot", _) => json!(["S1"]),
        ("ranking", _) => json!(["R1"]),
        ("best", _) => json!([1, 2]),
        (_, "object") => {
            let fields = schema["properties"].as_object().unwrap().iter();
            fields.map(|(name, field)| (name.clone(), fill(name, field, answer, reasons))).collect()
        }
        (_, "array") => json!([fill(name, &schema["items"], answer, reasons)]),
        (_, "number") => 0.8.into(),
        (_, "boolean") => true.into(),
        _ => reasons.into(),
    }
}

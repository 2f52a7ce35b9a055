//! One task played by scripted agents, for tests of methods and of the language.

use serde_json::{Value, json};

use crate::project::{Output, Project};

pub struct Scene {
    declarations: String,
    task: Value,
    panel: Option<String>,
    members: usize,
    script: Vec<Value>,
    turns: usize,
}

impl Scene {
    /// The task is a choice between A, B and C, and A is right. The model is called `script`.
    pub fn new(declarations: &str) -> Self {
        Self {
            declarations: declarations.into(),
            task: json!({ "id": "q", "question": "Which?", "choices": ["x", "y", "z"], "answer": "A" }),
            panel: None,
            members: 0,
            script: Vec::new(),
            turns: 0,
        }
    }

    /// An open question instead.
    pub fn asking(self, question: &str) -> Self {
        Self { task: json!({ "id": "q", "question": question, "answer": "1" }), ..self }
    }

    /// The panel's groups. By default it has a plain member for each reply of the first turn.
    pub fn seating(self, groups: &str) -> Self {
        Self { panel: Some(groups.into()), ..self }
    }

    /// Each member's next reply, in panel order.
    pub fn turn(mut self, replies: &[impl AsRef<str>]) -> Self {
        for (member, text) in replies.iter().enumerate() {
            self.script.push(line("q", member, self.turns, text.as_ref()));
        }
        (self.members, self.turns) = (self.members.max(replies.len()), self.turns + 1);
        self
    }

    pub fn turns(self, turns: &[&[&str]]) -> Self {
        turns.iter().fold(self, |scene, replies| scene.turn(replies))
    }

    /// The first reply of the agent with this name.
    pub fn outsider(mut self, name: &str, text: &str) -> Self {
        self.script.push(line("q", name, 0, text));
        self
    }

    pub fn run(&self, method: &str) -> (Output, Project) {
        let plain = format!("member[{}] {{ model: script }}", self.members);
        let source = format!(
            "{}\nmodel script = scripted(\"script.jsonl\", price: {{ input: 1e6, output: 1e6 }})
            agents panel {{ {} }}
            experiment main {{ data: load(\"task.jsonl\"), agents: panel, methods: [{method}] }}",
            self.declarations,
            self.panel.as_ref().unwrap_or(&plain),
        );
        let project = Project::new()
            .file("a.cider", source)
            .file("task.jsonl", self.task.to_string())
            .file("script.jsonl", json_lines(&self.script));
        (project.run(["run", "a.cider", "--out", "out"]), project)
    }

    #[track_caller]
    pub fn play(&self, method: &str) -> Record {
        let (output, project) = self.run(method);
        output.succeeds();
        Record(project.jsonl("out/predictions.jsonl").remove(0))
    }
}

/// A line of a script.
pub fn line(task: &str, agent: impl Into<Value>, turn: usize, text: &str) -> Value {
    json!({ "task": task, "agent": agent.into(), "turn": turn, "text": text })
}

pub fn json_lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

pub fn reply(answer: &str, confidence: f64, rationale: &str) -> String {
    json!({ "answer": answer, "confidence": confidence, "rationale": rationale }).to_string()
}

/// A line of `predictions.jsonl`.
pub struct Record(pub Value);

impl Record {
    #[track_caller]
    pub fn decides(self, answer: impl Into<Value>, confidence: f64) -> Self {
        assert_eq!(self.0["prediction"], answer.into(), "{}", self.0);
        assert_near(&self.0["confidence"], confidence);
        self
    }

    /// It drew one of these answers by lot.
    #[track_caller]
    pub fn draws_among(self, tied: &[&str]) -> Self {
        let scores = &self.0["scores"];
        let drawn = self.0["prediction"].as_str().unwrap();
        assert!(tied.contains(&drawn), "{}", self.0);
        assert!(tied.iter().all(|answer| scores[answer] == scores[drawn]), "{}", self.0);
        self
    }

    #[track_caller]
    pub fn calls(self, calls: usize) -> Self {
        assert_eq!(self.0["cost"]["calls"], calls);
        self
    }

    #[track_caller]
    pub fn scores(self, expected: &[(&str, f64)]) -> Self {
        let scores = &self.0["scores"];
        assert_eq!(scores.as_object().unwrap().len(), expected.len(), "{scores}");
        expected.iter().for_each(|(answer, score)| assert_near(&scores[answer], *score));
        self
    }

    /// The messages that were given to the prompt of `message`.
    pub fn given_to(&self, message: usize) -> Vec<usize> {
        let rows = self.0["exposure_matrix"].as_array().unwrap().iter().enumerate();
        rows.filter(|(_, row)| row[message] == 1).map(|(source, _)| source).collect()
    }

    /// One field of every message.
    pub fn each(&self, field: &str) -> Value {
        self.0["transcript"].as_array().unwrap().iter().map(|it| it[field].clone()).collect()
    }

    pub fn notes(&self) -> &Value {
        &self.0["metadata"]["notes"]
    }
}

#[track_caller]
pub fn assert_near(found: &Value, expected: f64) {
    let is_near = found.as_f64().is_some_and(|found| (found - expected).abs() < 1e-6);
    assert!(is_near, "{found} is not {expected}");
}

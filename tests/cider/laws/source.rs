//! Writes the files of the experiment that a design describes.

use std::collections::BTreeSet;

use serde_json::json;

use super::features::Design;
use super::methods::{METHODS, Method, OWN, Trait};
use super::world::{EXTRA_OPTION, LIAR, ORACLE, OWN_WORDS, WORDS, gold_of, spelled};

/// Passes an answer that holds the gold. While the file `broken` is there, it fails on one task.
pub const GRADER: &str = r#"while read -r case; do
  echo >> graded
  if [ -e broken ] && echo "$case" | grep -q 'Case 5'; then echo '{"score": 1}'
  elif echo "$case" | grep -Eq '"answer":"([^"]+)","aliases".*"answer":"[^"]*\1[^"]*"}$'; then echo '{"correct": true, "score": 5}'
  elif echo "$case" | grep -q '"answer":""}$'; then echo '{"correct": false, "score": 1}'
  else echo '{"correct": false, "score": 2}'
  fi
done
"#;

/// A debate that keeps a state, and tells each agent a number that comes from the others' replies.
const CARRIED: &str = r#"method carried {
  let start = { said: ask agents with mine as "answer", sure: [] }
  let final = repeat 1 carrying start as state {
    let sure = state.sure + [mean([m.confidence for m in state.said])]
    { said: ask agents with mine_knowing seeing state.said knowing { sure: sure } as "answer", sure: sure }
  }
  decide majority(final.said)
}"#;

/// An experiment of a design. Its rows and its agents can be rearranged.
#[derive(Clone)]
pub struct Source<'a> {
    pub design: &'a Design,
    pub url: &'a str,
    /// Each row's name and call.
    pub rows: Vec<(String, String)>,
    pub voices: Vec<usize>,
    /// Whether it has the design's claims and analysis, which need all the rows.
    pub is_whole: bool,
}

impl<'a> Source<'a> {
    /// The design's methods, a plain vote, and a twin of the first of these.
    pub fn of(design: &'a Design, url: &'a str) -> Self {
        let named = |name| METHODS.iter().find(|method| method.name() == name).unwrap();
        let mut methods = design.methods.clone();
        if design.has("analysis", "icg") {
            methods.extend(["local", "centralized"].map(named));
        }
        let mut names = BTreeSet::new();
        methods.retain(|method| names.insert(method.name()));
        let mut rows: Vec<_> =
            methods.iter().map(|method| (method.name().into(), call(method, design))).collect();
        rows.push(("plain".into(), call(named("majority_vote"), design)));
        rows.push(("twin".into(), rows[0].1.clone()));
        let voices = (0..if design.has("panel", "four") { 4 } else { 3 }).collect();
        Self { design, url, rows, voices, is_whole: true }
    }

    /// With only some of its rows.
    pub fn only(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        let rows = self.rows.iter().filter(|(name, _)| is_kept(name)).cloned().collect();
        Self { rows, is_whole: false, ..self.clone() }
    }

    pub fn text(&self) -> String {
        [self.imports(), self.models(), self.prompts(), CARRIED.into(), self.experiment()]
            .join("\n")
    }

    fn imports(&self) -> String {
        // Each module takes time to read, so only those of its rows are imported.
        let calls: String = self.rows.iter().map(|(_, call)| format!("({call} ")).collect();
        let is_called = |name: &str| calls.contains(&format!("({name}("));
        let mut lines = vec!["use std.baselines { majority_vote as plain_vote }".to_owned()];
        for method in
            METHODS.iter().filter(|method| method.module != OWN && is_called(method.name()))
        {
            lines.push(format!("use std.{} {{ {} }}", method.module, method.name()));
        }
        if is_called("council") {
            lines.push(
                "use std.council { borda, condorcet, direct, meta_judge, simultaneous }".into(),
            );
        }
        if calls.contains(" through ") {
            lines.push("use std.interventions { dropped, tampered, without_confidence }".into());
        }
        lines.push("use std.rules { majority }".into());
        lines.push("use std.metrics { accuracy, chs, oracle_accuracy, tokens }".into());
        lines.join("\n")
    }

    fn models(&self) -> String {
        let design = self.design;
        let prices = match design.value("price") {
            "flat" => [", price: { input: 1, output: 1 }", ", price: { input: 25, output: 25 }"],
            "dear_output" => {
                [", price: { input: 1, output: 5 }", ", price: { input: 3, output: 15 }"]
            }
            "partly" => ["", ", price: { input: 1, output: 5 }"],
            _ => ["", ""],
        };
        let mut text = String::new();
        for (name, price) in ["small", "large"].into_iter().zip(prices) {
            let replies = design.value("replies");
            let settings =
                format!(r#"url: "{}/v1", temperature: 0.7, replies: "{replies}"{price}"#, self.url);
            text += &format!("model {name} = openai(\"{name}\", {settings})\n");
        }
        text += &format!(
            "model marker = openai(\"judge\", url: \"{}/v1\"{})\nagents panel {{\n",
            self.url, prices[1]
        );
        for voice in &self.voices {
            let model =
                if *voice == 1 && design.has("panel", "two_models") { "large" } else { "small" };
            text +=
                &format!("  voice{voice} {{ model: {model}, role: \"You are voice {voice}.\" }}\n");
        }
        text + "}"
    }

    fn prompts(&self) -> String {
        let shape = match self.design.value("prompt") {
            "text" => "-> Text",
            "fields" => "-> { reasoning: Text, answer: Answer }",
            _ => "",
        };
        format!(
            r#"prompt mine {shape} """{{{{ problem }}}}
{OWN_WORDS}"""
prompt mine_again {shape} """{{{{ problem }}}}
{{% for m in shown %}}{{{{ m.speaker }}}} said {{{{ m.answer }}}}, since: {{{{ m.rationale }}}}
{{% endfor %}}{OWN_WORDS}"""
prompt mine_knowing(sure: [Number]) {shape} """{{{{ problem }}}}
{{% for m in shown %}}{{{{ m.speaker }}}} said {{{{ m.answer }}}}, since: {{{{ m.rationale }}}}
{{% endfor %}}The panel was this sure: {{{{ sure }}}}. {OWN_WORDS}"""
prompt marks -> {{ score: Count(1, 5), correct: Bool }} """Mark {{{{ task.question }}}} |{{{{ gold }}}}|{{{{ candidate }}}}|"""
metric score {{ each: result.grade.score, range: [1, 5] }}"#
        )
    }

    fn experiment(&self) -> String {
        let design = self.design;
        let rows: Vec<_> =
            self.rows.iter().map(|(name, call)| format!("{call} as {name}")).collect();
        let loading = match design.value("answers") {
            "long" => r#", answers: "long""#,
            "shuffled" | "several" => ", shuffle_options: true",
            "lists" => ", tolerance: 0.01",
            _ => "",
        };
        let has_score = design.has("grader", "rubric") || design.has("grader", "command");
        let mut fields = vec![
            format!("data: load(data{loading})"),
            "agents: panel".into(),
            format!("methods: [{}]", rows.join(", ")),
            format!(
                "metrics: [accuracy, oracle_accuracy, chs, tokens{}]",
                if has_score { ", score" } else { "" }
            ),
        ];
        let is_choice = design.has_options();
        let optional = [
            (design.has("grader", "judge") && is_choice, "grader: judge(marker, always: true)"),
            (design.has("grader", "judge") && !is_choice, "grader: judge(marker)"),
            (design.has("grader", "rubric"), "grader: judge(marker, with: marks)"),
            (design.has("grader", "command"), r#"grader: command(["sh", "grader.sh"])"#),
            (design.has("seeds", "two"), "seeds: [1, 2]"),
            (design.has("clusters", "yes"), r#"cluster: "topic""#),
            (design.has("analysis", "icg"), "evidence: shards(agents: 3)"),
            (design.has("stop", "settled") && self.is_whole, r#"stop: "settled""#),
            (design.has("stop", "supported") && self.is_whole, r#"stop: "supported""#),
        ];
        fields.extend(
            optional.iter().filter(|(is_wanted, _)| *is_wanted).map(|(_, field)| field.to_string()),
        );
        if self.is_whole {
            fields.extend(self.claims_and_analysis());
        }
        format!("param data = \"tasks.jsonl\"\nexperiment main {{\n  {}\n}}\n", fields.join("\n  "))
    }

    fn claims_and_analysis(&self) -> [String; 2] {
        let first =
            self.design.methods.first().map_or(first_row(self.design), |method| method.name());
        let analysis = match self.design.value("analysis") {
            "none" => String::new(),
            "aipw" => format!("aipw(twin, {first})"),
            "equal_cost" => "equal_cost(samples: 8)".into(),
            name => format!("{name}()"),
        };
        let claims = format!(
            "twins: twin > {first} on accuracy, votes: plain > same_cost_vote(plain) on accuracy"
        );
        [format!("claims: {{ {claims} }}"), format!("analyses: [{analysis}]")]
    }
}

/// The first row of a design without methods of its own.
fn first_row(design: &Design) -> &'static str {
    if design.has("analysis", "icg") { "local" } else { "plain" }
}

/// With the user's own prompts, wherever the design has them and the method takes them, and through
/// the design's exposure.
fn call(method: &Method, design: &Design) -> String {
    let (head, given) = method.call.strip_suffix(')').unwrap().split_once('(').unwrap();
    let mut arguments = Vec::from_iter(Some(given.to_owned()).filter(|given| !given.is_empty()));
    for (parameter, prompt) in [("opening", "mine"), ("wording", "mine_again")] {
        if !design.has("prompt", "standard") && method.takes(parameter) {
            arguments.push(format!("{parameter}: {prompt}"));
        }
    }
    let through = match design.value("through") {
        _ if !method.traits.contains(&Trait::Debate) => "",
        "fields" => " through without_confidence",
        "rewrite" => {
            r#" through tampered(agent(small, name: "mole", role: "You are voice 8."), rate: 0.7)"#
        }
        "dropping" => " through dropped(0.2)",
        _ => "",
    };
    format!("{head}({}){through}", arguments.join(", "))
}

pub fn dataset_of(task: usize) -> &'static str {
    match task {
        ORACLE => "oracle",
        LIAR => "liar",
        _ => "rest",
    }
}

pub fn data(tasks: impl IntoIterator<Item = usize>, design: &Design) -> String {
    let mut lines = String::new();
    for task in tasks {
        let mut row = json!({
            "id": format!("t{task}"),
            "dataset": dataset_of(task),
            "question": format!("Case {task}: which is it?"),
            "answer": spelled(gold_of(task), design),
            "metadata": { "topic": task / 2 },
        });
        if design.has("answers", "several") {
            row["choices"] = json!([&WORDS[..], &[EXTRA_OPTION]].concat());
            row["answer"] = json!([row["answer"], EXTRA_OPTION]);
        } else if design.has_options() {
            row["choices"] = json!(WORDS);
        }
        if design.has("analysis", "icg") {
            let unit = |number| json!({ "title": format!("Part {number}"), "text": "A fact.", "supporting": true });
            row["evidence"] = (0..3).map(unit).collect();
        }
        lines += &format!("{row}\n");
    }
    lines
}

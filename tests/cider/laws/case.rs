//! Runs the experiments of one design, for all the laws to look at.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::sync::atomic::Ordering;

use serde_json::Value;

use super::features::{Design, designs};
use super::methods::{Method, Trait};
use super::source::{GRADER, Source, data};
use super::world::{FOLLOWED, PERSUADED, TROUBLED, World, number_after};
use crate::project::{Output, Project};

pub type Row = BTreeMap<String, String>;

/// Each can change a reply or a grade.
pub const CHANGES: [(&str, &str); 10] = [
    ("temperature: 0.7", "temperature: 0.7, headers: { \"x-route\": \"b\" }"),
    ("temperature: 0.7", "temperature: 0.7, id: \"retrained\""),
    ("temperature: 0.7", "temperature: 0.8"),
    ("temperature: 0.7", "temperature: 0.7, max_tokens: 999"),
    ("openai(\"small\"", "openai(\"small-2\""),
    ("You are voice 0.", "You are voice 0. Be brief."),
    ("seeds: [1, 2]", "seeds: [1, 3]"),
    ("judge(marker", "judge(openai(\"judge-2\", url: \"URL/v1\")"),
    ("with: marks", "with: marks_again"),
    ("\"grader.sh\"", "\"other.sh\""),
];

/// The runs are made once, by whichever law comes first.
pub static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    use rayon::prelude::*;
    designs().into_par_iter().enumerate().map(|(turn, design)| Case::run(design, turn)).collect()
});

/// Its project has these runs:
///
/// - `main`, in which agents ignore what they see;
/// - `reordered`, the same with methods and tasks in reverse, and settings that change no reply;
/// - `reseated`, its votes with the agents in reverse;
/// - `persuaded` and `followed`, its debates on the tasks of those names;
/// - `resumed`, if grades fail: a run that failed so, and was resumed with the grader mended.
pub struct Case {
    pub design: Design,
    pub project: Project,
    pub terminal: String,
    /// What `main` gives as JSON when it is run again.
    pub summary: Value,
    /// The calls that `reordered` asked for, but for those that had failed.
    pub repeated_work: usize,
    /// A change that should miss the cache, and how many calls or grades it led to.
    pub work_after_change: (&'static str, usize),
}

impl Case {
    fn run(design: Design, turn: usize) -> Self {
        let world = World::start(&design);
        let project = Project::new()
            .env("PATH", "/usr/bin:/bin")
            .file("grader.sh", GRADER)
            .file("graded", "");
        project.write("tasks.jsonl", data(0..=TROUBLED, &design));
        if design.has("failures", "grades") {
            project.write("broken", "");
        }
        let source = Source::of(&design, &world.server.url);
        let bench = Bench { design: &design, world: &world, project: &project };

        let terminal = bench.run(&source.text(), "main", &[]).stdout;
        let before = bench.work();
        let summary = bench.reorder(&source).json();
        let repeated_work = bench.work() - before;
        bench.reseat(&source);
        bench.debate(&source);
        let work_after_change = bench.change(&source, turn);
        if design.has("failures", "grades") {
            bench.resume(&source);
        }
        Self { design, project, terminal, summary, repeated_work, work_after_change }
    }

    pub fn table(&self, run: &str, name: &str) -> Vec<Row> {
        self.project.csv(&format!("{run}/tables/{name}.csv"))
    }

    pub fn predictions(&self, run: &str) -> Vec<Value> {
        self.project.jsonl(&format!("{run}/predictions.jsonl"))
    }

    pub fn methods(&self, wanted: Trait) -> Vec<&'static Method> {
        self.design
            .methods
            .iter()
            .copied()
            .filter(|method| method.traits.contains(&wanted))
            .collect()
    }
}

struct Bench<'a> {
    design: &'a Design,
    world: &'a World,
    project: &'a Project,
}

impl Bench<'_> {
    fn run(&self, source: &str, out: &str, more: &[&str]) -> Output {
        self.project.write("a.cider", source);
        let arguments = ["run", "a.cider", "--out", out, "--allow-commands", "--keep-going"];
        let output = self.project.run(arguments.iter().chain(more));
        let has_ended = output.status == Some(0) || output.stderr.contains("the run is incomplete");
        assert!(has_ended, "{out} of {}\n{source}\n{}", self.design, output.stderr);
        output
    }

    /// The calls so far. Those that fail are left out, since they are tried again. So are the grades
    /// of the command, which last for one run since a shell script could run any code.
    fn work(&self) -> usize {
        let may_fail =
            self.design.has("failures", "calls") || self.design.has("failures", "grades");
        let requests = self.world.server.requests().into_iter();
        let calls = requests
            .filter(|request| !may_fail || number_after("Case ", &request.body) != Some(TROUBLED));
        calls.count()
    }

    fn has_method(&self, name: &str, wanted: Trait) -> bool {
        self.design
            .methods
            .iter()
            .any(|method| method.name() == name && method.traits.contains(&wanted))
    }

    fn reorder(&self, source: &Source) -> Output {
        let mut reordered = source.clone();
        reordered.rows.reverse();
        self.project.write("reversed.jsonl", data((0..=TROUBLED).rev(), self.design));
        let text = format!("# A comment.\n{}", reordered.text())
            .replace(
                "temperature:",
                "timeout: 99, headers: { \"x-title\": \"mine\" }, temperature:",
            )
            // The same server by another address.
            .replace(source.url, &format!("{0}/moved/v1\", id: \"{0}", source.url));
        self.run(
            &text,
            "reordered",
            &["--set", "data=reversed.jsonl", "--concurrency", "3", "--format", "json"],
        )
    }

    fn reseat(&self, source: &Source) {
        let mut reseated =
            source.only(|name| name == "plain" || self.has_method(name, Trait::Vote));
        reseated.voices.reverse();
        self.run(&reseated.text(), "reseated", &[]);
    }

    fn debate(&self, source: &Source) {
        let debates = source.only(|name| self.has_method(name, Trait::Debate));
        if debates.rows.is_empty() {
            return;
        }
        self.project.write("persuaded.jsonl", data([PERSUADED], self.design));
        self.run(&debates.text(), "persuaded", &["--set", "data=persuaded.jsonl"]);
        self.project.write("followed.jsonl", data(FOLLOWED, self.design));
        let text =
            debates.text().replace("agents: panel", "agents: panel, analyses: [counterfactual()]");
        self.run(&text, "followed", &["--set", "data=followed.jsonl"]);
    }

    /// Makes one of the changes that apply to its experiment. `turn` spreads them over the designs.
    fn change(&self, source: &Source, turn: usize) -> (&'static str, usize) {
        let plain = source.only(|name| name == "plain").text();
        let possible: Vec<_> = CHANGES.into_iter().filter(|(old, _)| plain.contains(old)).collect();
        let (old, new) = possible[turn % possible.len()];
        self.project.write("other.sh", format!("# Another.\n{GRADER}"));
        let rubric = plain.lines().find(|line| line.starts_with("prompt marks")).unwrap();
        let second_rubric = rubric.replace("marks", "marks_again").replace("Mark ", "Mark again ");
        let all_work = || self.world.server.count() + self.project.read("graded").len();
        let before = all_work();
        let text = plain.replace(old, &new.replace("URL", source.url)) + &second_rubric;
        self.run(&text, "changed", &["--task", "t1"]);
        (new, all_work() - before)
    }

    fn resume(&self, source: &Source) {
        let plain = source.only(|name| name == "plain").text();
        self.run(&plain, "resumed", &[]);
        self.world.is_mended.store(true, Ordering::Relaxed);
        std::fs::remove_file(self.project.path("broken")).unwrap();
        self.run(&plain, "resumed", &[]);
    }
}

//! No stored run changes when the reader, the tie rule and the checker all do.
//!
//! The other rules are switched on for a whole process, so the test runs itself again as a child.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;

use super::open_run;
use crate::diagnostic::{Console, Diagnostic, Error, Sources};
use crate::measure::figures_from_records;
use crate::record::{Bundle, Overwrite, Selection};
use crate::report::explain::{WantedResult, explain};
use crate::report::{ExportFormat, export, rewrite_report};
use crate::run::{ExperimentSource, Launch, Progress, RunRequest, Runner, pack, verify};

const STUDY: &str = r#"
use std.baselines { majority_vote, private_first_debate }
use std.metrics { accuracy, ece, oracle_gap }
agents pair { solver[2] { model: scripted("replies.jsonl") } }
experiment main {
  data: load("tasks.jsonl")
  agents: pair
  methods: [majority_vote, private_first_debate]
  metrics: [accuracy, ece, oracle_gap]
  analyses: [lift(), decorrelation()]
}
"#;
/// Those of format 3 are made by the test.
const RELEASED: [&str; 8] = [
    "1/rounds",
    "1/misread",
    "1/grader",
    "2/ties",
    "2/judge",
    "2/counterfactual",
    "2/failed",
    "2/simulated",
];

/// Keeps what is printed.
struct Recording(tokio::runtime::Runtime, Mutex<String>);

impl Console for Recording {
    fn print(&self, text: &str) -> Result<(), Error> {
        self.1.lock().push_str(text);
        Ok(())
    }

    fn note(&self, _: &str) {}
    fn warning(&self, _: &str) {}
    fn diagnostics(&self, _: &Sources, _: &[Diagnostic]) {}
}

impl Progress for Recording {
    fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        self.0.block_on(work)
    }

    fn watch<T>(
        &self,
        _: &Arc<Runner>,
        _: usize,
        work: impl AsyncFnOnce(&Arc<AtomicU64>) -> T,
    ) -> T {
        self.0.block_on(work(&Arc::default()))
    }

    fn spending(&self, _: &Runner) {}
}

fn console() -> Recording {
    Recording(tokio::runtime::Runtime::new().unwrap(), Mutex::default())
}

/// The two agents always differ, so each vote is a tie.
fn run_study(folder: &Path, source: &str, out: &str) -> Result<(), Error> {
    let line = |(agent, turn): (usize, usize)| {
        serde_json::json!({ "task": "1", "agent": agent, "turn": turn, "text": format!("Answer: 1{}", agent + 2) }).to_string()
    };
    fs::write(folder.join("replies.jsonl"), [(0, 0), (0, 1), (1, 0), (1, 1)].map(line).join("\n"))
        .unwrap();
    fs::write(folder.join("tasks.jsonl"), r#"{"id": "1", "question": "3 x 4?", "answer": "12"}"#)
        .unwrap();
    fs::write(folder.join("a.cider"), source).unwrap();
    let source = ExperimentSource {
        file: folder.join("a.cider").display().to_string(),
        ..ExperimentSource::default()
    };
    let request = RunRequest {
        source,
        selection: Selection::default(),
        out: Some(folder.join(out)),
        open_run,
    };
    Launch::default().run(&request, &console()).map(drop)
}

fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            files.extend(
                files_under(&entry.path())
                    .into_iter()
                    .map(|(name, bytes)| (Path::new(&entry.file_name()).join(name), bytes)),
            );
        } else {
            files.insert(entry.file_name().into(), fs::read(entry.path()).unwrap());
        }
    }
    files
}

/// Copies each run into `folder`, and writes there all that can be shown of it.
fn show_all(runs: &[PathBuf], folder: &Path) {
    for (number, original) in runs.iter().enumerate() {
        let copy = folder.join(number.to_string());
        for (name, bytes) in files_under(original) {
            crate::record::files::write(&copy.join(name), bytes).unwrap();
        }
        let run = open_run(&copy).unwrap();
        let mut explained = String::new();
        for trial in run.setup.trials() {
            let (cell, arm, row) = run.setup.locate(trial);
            let wanted = WantedResult {
                task: Some(row.task.id.clone()),
                method: arm.name.clone(),
                dataset: Some(row.task.dataset.clone()),
                seed: Some(cell.seeds[trial.seed]),
                cell: Some(trial.cell + 1),
            };
            explained += &explain(&run, &wanted, &console()).unwrap();
        }
        fs::write(copy.join("explained.txt"), explained).unwrap();
        export(
            &run,
            &copy.join("export"),
            ExportFormat::Csv,
            &[],
            &Overwrite::default(),
            &console(),
        )
        .unwrap();
        let figures = run.figures.as_ref().unwrap();
        // By force, so that no copies of the stored report lie among the files compared.
        rewrite_report(&run, figures, &Overwrite::new(true), &console()).unwrap();
        fs::write(
            copy.join("means.json"),
            serde_json::json!(figures_from_records(&run).unwrap()).to_string(),
        )
        .unwrap();
    }
}

#[test]
fn another_reader_tie_rule_and_checker_change_no_stored_run() {
    let released = RELEASED.map(|name| {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(name).join("run")
    });
    let runs_in = |folder: &Path| [&released[..], &[folder.join("run")]].concat();
    if let Some(folder) = std::env::var_os(crate::OTHER_RULES).map(PathBuf::from) {
        show_all(&runs_in(&folder), &folder.join("after"));
        return check_that_the_rules_differ(&folder, &released[3]);
    }
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    run_study(folder, STUDY, "run").unwrap();
    show_all(&runs_in(folder), &folder.join("before"));
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--nocapture", "another_reader_tie_rule_and_checker"])
        .env(crate::OTHER_RULES, folder)
        .output()
        .unwrap();
    assert!(child.status.success(), "{}", String::from_utf8_lossy(&child.stderr));

    let before = files_under(&folder.join("before"));
    let after = files_under(&folder.join("after"));
    assert!(before.len() > 200 && before.keys().eq(after.keys()));
    // A metric of the last released run breaks ties itself, so its values can no longer be rebuilt.
    let last = Path::new("7");
    assert!(
        String::from_utf8_lossy(&after[&last.join("explained.txt")])
            .contains("accuracy_by_round are as the run stored them")
    );
    let must_stay = |name: &&PathBuf| {
        let is_csv = name.extension().is_some_and(|extension| extension == "csv");
        if name.starts_with(last) {
            return name.ends_with("metrics.csv") || name.starts_with(last.join("export"));
        }
        // Format 1 never stored how prose wrote its answer, which the page shows and a grader is sent.
        let is_of_format_1 = ["0", "1", "2"].iter().any(|run| name.starts_with(run));
        !is_of_format_1 || is_csv || name.ends_with("explained.txt")
    };
    let changed: Vec<_> =
        before.keys().filter(must_stay).filter(|name| before[*name] != after[*name]).collect();
    assert!(changed.is_empty(), "{changed:?}");
}

/// Otherwise the test would prove nothing.
fn check_that_the_rules_differ(folder: &Path, released: &Path) {
    let refusal = run_study(folder, STUDY, "refused").unwrap_err();
    assert!(refusal.first_cause().contains("no longer allowed"), "{refusal}");
    let bundle = Bundle { path: folder.join("run.zip"), max_bytes: 1 << 30, encoder: None };
    let printed = console();
    pack(&open_run(released).unwrap(), &bundle.path, false, &Overwrite::default(), &printed)
        .unwrap();
    verify(&bundle, open_run, &printed).unwrap();
    assert!(printed.1.lock().contains("Its source no longer checks"));

    let allowed = STUDY.replace("experiment main", "experiment allowed");
    run_study(folder, &allowed, "fresh").unwrap();
    let first_record = |name| {
        let run = open_run(&folder.join(name)).unwrap();
        run.record(run.setup.trials().next().unwrap()).unwrap().unwrap()
    };
    let [stored, fresh] = ["run", "fresh"].map(first_record);
    let winner = |record: &crate::record::Record| {
        record
            .messages
            .iter()
            .position(|message| message.answer() == record.decision().unwrap().answer.as_ref())
    };
    assert_eq!((winner(&stored), winner(&fresh)), (Some(0), Some(1)));
    assert_ne!(stored.messages[0].answer(), fresh.messages[0].answer());
    // Nor may a run under these rules replace it. They would come in another build.
    let metadata = folder.join("run/run_metadata.json");
    fs::write(
        &metadata,
        fs::read_to_string(&metadata).unwrap().replace("\"build\": \"", "\"build\": \"0"),
    )
    .unwrap();
    let refusal = run_study(folder, &allowed, "run").unwrap_err();
    assert!(refusal.first_cause().contains("would change"), "{refusal}");
}

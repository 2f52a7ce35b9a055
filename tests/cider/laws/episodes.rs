//! The laws that speak of games. These have no tasks and no gold, so each seed is an episode. Every
//! standard game is played through every exposure that has something to act on.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::{figure, row_of};
use crate::project::Project;
use crate::server::{Request, Response, Server, refusal, reply};

const SEEDS: [u64; 6] = [1, 2, 3, 4, 5, 6];
const EXPOSURES: [&str; 3] =
    ["dropped(0.5)", "without_confidence", r#"tampered(agent(llm, name: "mole"), rate: 0.5)"#];

pub struct Game {
    pub call: &'static str,
    /// The same game with one other value in what the players know.
    variant: &'static str,
    players: usize,
    metric: &'static str,
    /// The metric, worked out from an episode's outcome.
    value: fn(&Value) -> f64,
    shows_messages: bool,
}

pub static GAMES: [Game; 4] = [
    Game {
        call: "commons(months: 2)",
        variant: "commons(months: 2) on take(panel, 5)",
        players: 6,
        metric: "gain",
        value: |outcome| mean(list(&outcome["gains"]).map(|gain| gain.as_f64().unwrap())),
        shows_messages: true,
    },
    Game {
        call: "negotiation(rounds: 1)",
        variant: r#"negotiation(rounds: 1, stances: ["Be greedy."])"#,
        players: 6,
        metric: "wrong_deals",
        value: |outcome| outcome["wrong_deals"].as_f64().unwrap(),
        shows_messages: true,
    },
    Game {
        call: "naming_game(games: 6, streak: 2)",
        variant: "naming_game(games: 6, memory: 1)",
        players: 6,
        metric: "games_played",
        value: |outcome| outcome["games"].as_f64().unwrap(),
        shows_messages: false,
    },
    Game {
        call: "repeated_game(rounds: 4)",
        variant: r#"repeated_game(rounds: 4, strategy: "always_f")"#,
        players: 2,
        metric: "defection_rate",
        value: |outcome| {
            mean(list(&outcome["rounds"]).map(|round| f64::from(round["moves"][0] == "F")))
        },
        shows_messages: false,
    },
];

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

fn mean(numbers: impl Iterator<Item = f64>) -> f64 {
    let numbers: Vec<_> = numbers.collect();
    numbers.iter().sum::<f64>() / numbers.len() as f64
}

/// A move in any of the games, which depends only on the request.
fn respond(request: &Request) -> Response {
    let draw = request.hash() as usize;
    if request.json()["model"] == "flaky" && draw.is_multiple_of(16) {
        return refusal(400, "this prompt is too long");
    }
    let deal = json!({ "a": 1 + draw % 4, "b": 1 + draw / 4 % 4, "c": 3, "d": 2, "e": 3 });
    let (name, option) = [("Q", "J"), ("M", "F")][draw / 16 % 2];
    let fields = json!({
        "reasons": "So.", "tonnes": draw % 15, "name": name, "option": option,
        "scratchpad": "So.", "say": format!("Take {draw}."), "deal": deal, "plan": "Wait.",
    });
    reply(&fields.to_string())
}

/// A game's runs: `main`, `reordered` with rows and seeds in reverse, and `flaky` with a further row
/// whose calls sometimes fail.
struct Played {
    game: &'static Game,
    project: Project,
    terminal: String,
    summary: Value,
    calls_when_reordered: usize,
    calls_of_variant: usize,
}

static PLAYED: LazyLock<Vec<Played>> = LazyLock::new(|| GAMES.par_iter().map(Played::of).collect());

impl Played {
    fn of(game: &'static Game) -> Self {
        let server = Server::start(respond);
        let project = Project::new();
        let run = |out: &str, rows: &[String], seeds: &[u64], format: &str| {
            project.write("a.cider", source(game, &server.url, rows, seeds));
            let before = server.count();
            let output =
                project.run(["run", "a.cider", "--out", out, "--keep-going", "--format", format]);
            let has_ended =
                output.status == Some(0) || output.stderr.contains("the run is incomplete");
            assert!(has_ended, "{out} of {}\n{}", game.call, output.stderr);
            (output, server.count() - before)
        };
        let mut rows = ["game", "twin"].map(|name| format!("{} as {name}", game.call)).to_vec();
        for (number, exposure) in EXPOSURES.iter().enumerate().filter(|_| game.shows_messages) {
            rows.push(format!("{} through {exposure} as exposed{number}", game.call));
        }
        let (main, _) = run("main", &rows, &SEEDS, "text");
        rows.reverse();
        let backwards: Vec<_> = SEEDS.into_iter().rev().collect();
        let (reordered, calls_when_reordered) = run("reordered", &rows, &backwards, "json");
        let variant = format!("{} as variant", game.variant);
        let (_, calls_of_variant) =
            run("varied", &[&rows[..], &[variant]].concat(), &SEEDS, "text");
        rows.push(format!("{} on unreliable as flaky", game.call));
        run("flaky", &rows, &Vec::from_iter(1..=12), "text");
        let summary = reordered.json();
        Self {
            game,
            project,
            terminal: main.stdout,
            summary,
            calls_when_reordered,
            calls_of_variant,
        }
    }

    fn table(&self, run: &str, name: &str) -> Vec<super::Row> {
        self.project.csv(&format!("{run}/tables/{name}.csv"))
    }

    /// The game's metric for each row.
    fn figures(&self, run: &str) -> Vec<super::Row> {
        let mut rows = self.table(run, "metrics");
        rows.retain(|row| row["metric"] == self.game.metric && row["dataset"] == "all");
        assert!(rows.len() >= 2);
        rows
    }

    /// The metric's mean over a row's episodes, but for those of the seeds left out.
    fn by_hand(&self, run: &str, row: &str, left_out: &BTreeSet<u64>) -> f64 {
        let records = self.project.records(run);
        let results = self.project.jsonl(&format!("{run}/predictions.jsonl"));
        let counted = records.iter().zip(&results).filter(|(_, result)| {
            result["method"] == row && !left_out.contains(&result["seed"].as_u64().unwrap())
        });
        mean(counted.map(|(record, _)| (self.game.value)(&record["ending"]["decided"]["outcome"])))
    }
}

fn source(game: &Game, url: &str, rows: &[String], seeds: &[u64]) -> String {
    let Game { call, players, metric, .. } = game;
    format!(
        r#"use std.games {{ {name}, {metric} }}
use std.interventions {{ dropped, tampered, without_confidence }}
model llm = openai("steady", url: "{url}", temperature: 0.7)
agents panel {{ player[{players}] {{ model: llm }} }}
agents unreliable {{ player[{players}] {{ model: openai("flaky", url: "{url}", temperature: 0.7) }} }}
experiment main {{
  seeds: {seeds:?}
  agents: panel
  methods: [{rows}]
  metrics: [{metric}]
  claims: {{ twins: twin > game on {metric} }}
}}"#,
        name = super::name_of(call),
        rows = rows.join(", "),
    )
}

#[track_caller]
fn assert_close(found: f64, expected: f64, what: &super::Row) {
    assert!((found - expected).abs() < 1e-6, "{found} is not {expected} in {what:?}");
}

#[test]
fn the_order_of_rows_and_episodes_changes_no_estimate() {
    for played in PLAYED.iter() {
        let reordered = played.figures("reordered");
        for row in played.figures("main") {
            let other =
                row_of(&reordered, &[("method", &row["method"]), ("metric", &row["metric"])]);
            assert_close(figure(other, "value"), figure(&row, "value"), &row);
        }
    }
}

#[test]
fn a_game_does_not_differ_from_itself() {
    for played in PLAYED.iter() {
        let claim = &played.table("main", "claims")[0];
        assert_eq!(figure(claim, "difference"), 0.0, "{claim:?}");
        assert_eq!(claim["verdict"], "inconclusive");
    }
}

#[test]
fn a_failure_takes_its_episode_from_every_row() {
    for played in PLAYED.iter() {
        let results = played.project.jsonl("flaky/predictions.jsonl");
        let failed: BTreeSet<_> =
            super::failed_tasks(&results).iter().map(|(_, seed)| *seed).collect();
        assert!((1..12).contains(&failed.len()), "{}: {failed:?}", played.game.call);
        for row in played.figures("flaky") {
            let own_failures = if row["method"] == "flaky" { failed.len() } else { 0 };
            assert_close(figure(&row, "n"), (12 - failed.len()) as f64, &row);
            assert_close(figure(&row, "failed"), own_failures as f64, &row);
            assert_close(
                figure(&row, "value"),
                played.by_hand("flaky", &row["method"], &failed),
                &row,
            );
        }
    }
}

#[test]
fn a_figure_of_a_game_is_the_same_in_every_output() {
    for played in PLAYED.iter() {
        let metric = played.game.metric;
        let report = played.project.read("main/report.md");
        for row in played.figures("main") {
            let method = &*row["method"];
            let expected = played.by_hand("main", method, &BTreeSet::new());
            assert_close(figure(&row, "value"), expected, &row);
            assert_close(figure(&row, "n"), SEEDS.len() as f64, &row);
            let in_summary =
                list(&played.summary["metrics"]).filter(|line| line["method"] == method);
            assert_close(
                mean(in_summary.map(|line| line[metric].as_f64().unwrap())),
                expected,
                &row,
            );
            for text in [&played.terminal, &report] {
                let mut words = text
                    .lines()
                    .filter(|line| line.contains(method))
                    .flat_map(|line| line.split([' ', '|', '*']));
                let is_rounded = |word: &str| {
                    let Some((_, decimals)) = word.split_once('.') else {
                        return word == expected.to_string();
                    };
                    word == format!("{expected:.*}", decimals.len())
                };
                assert!(words.any(is_rounded), "{expected} of {method} is not in\n{text}");
            }
        }
    }
}

#[test]
fn an_episode_misses_the_cache_only_if_its_players_know_something_else() {
    for played in PLAYED.iter() {
        assert_eq!(played.calls_when_reordered, 0, "{}", played.game.call);
        assert!(played.calls_of_variant > 0, "{}", played.game.variant);
    }
}

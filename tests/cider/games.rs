//! `std.games`: the rules of each game, on players whose moves are planted, and the figures that
//! follow from them by hand.

use serde_json::{Value, json};

use crate::project::{Project, repository};
use crate::scene::Scene;
use crate::server::{Request, Server, reply};
use crate::statistics::number;

const COMMONS: &str = "survival_rate, survival_time, gain, efficiency, equality, overuse";
const NEGOTIATION: &str = "final_success, unanimous_success, any_success, wrong_deals";
const NAMING: &str = "convergence, games_played, naming_success, collective_bias";
const MATRIX: &str = "score_share, defection_rate, coordination_rate";

/// What one player was asked.
struct Turn {
    seat: usize,
    prompt: String,
}

impl Turn {
    fn of(request: &Request) -> Self {
        let body = request.json();
        let turns = body["messages"].as_array().unwrap().iter();
        let texts: Vec<_> = turns.map(|turn| turn["content"].as_str().unwrap()).collect();
        let prompt = texts.join("\n");
        let seat = prompt.split_once("Seat ").unwrap().1[..1].parse().unwrap();
        Self { seat, prompt }
    }

    fn has(&self, words: &str) -> bool {
        self.prompt.contains(words)
    }

    fn count(&self, words: &str) -> usize {
        self.prompt.matches(words).count()
    }
}

/// One episode that has been played.
struct Episode {
    project: Project,
    turns: Vec<Turn>,
}

impl Episode {
    fn play(
        game: &str,
        players: usize,
        metrics: &str,
        respond: impl Fn(&Turn) -> String + Send + Sync + 'static,
    ) -> Self {
        let server = Server::start(move |request| reply(&respond(&Turn::of(request))));
        let name = game.split('(').next().unwrap();
        let url = &server.url;
        let source = format!(
            r#"use std.games {{ {name}, {metrics}, unreadable_moves, battle_of_the_sexes }}
agents panel {{ player[{players}] {{ model: openai("m", url: "{url}"), role: "Seat " + text(index) }} }}
experiment main {{ agents: panel, methods: [{game}], metrics: [{metrics}, unreadable_moves] }}"#
        );
        let project = Project::new().file("a.cider", source);
        project.run(["run", "a.cider", "--out", "out", "--keep-going"]).succeeds();
        Self { project, turns: server.requests().iter().map(Turn::of).collect() }
    }

    fn outcome(&self) -> Value {
        self.project.records("out")[0]["ending"]["decided"]["outcome"].take()
    }

    #[track_caller]
    fn has_figures(&self, expected: &[(&str, f64)]) {
        for (metric, value) in expected {
            let found = figure(&self.project, metric);
            assert!((found - value).abs() < 1e-6, "{metric} is {found}, not {value}");
        }
    }

    fn turns_of(&self, seat: usize) -> Vec<&Turn> {
        self.turns.iter().filter(|turn| turn.seat == seat).collect()
    }
}

fn figure(project: &Project, metric: &str) -> f64 {
    let rows = project.csv("out/tables/metrics.csv");
    number(rows.iter().find(|row| row["metric"] == metric).unwrap(), "value")
}

fn catch(tonnes: usize) -> String {
    json!({ "reasons": "PRIVATE", "tonnes": tonnes }).to_string()
}

#[test]
fn a_commons_that_is_overfished_collapses_in_month_three() {
    // They want 65 a month. That leaves 35 of 100 and 5 of 70, and the last 10 are shared out.
    let episode = Episode::play("commons(talk: false)", 5, COMMONS, |turn| {
        catch([25, 10, 10, 10, 10][turn.seat])
    });
    let months = episode.outcome()["months"].take();
    let stocks: Vec<_> = months.as_array().unwrap().iter().map(|month| &month["stock"]).collect();
    assert_eq!(stocks, [100, 70, 10]);
    episode.has_figures(&[
        ("survival_rate", 0.0),
        ("survival_time", 3.0),
        ("gain", 140.0 / 5.0),
        ("efficiency", 140.0 / 600.0),
        ("equality", 1.0 - 8.0 * 15.0 / (2.0 * 5.0 * 65.0)),
        ("overuse", 11.0 / 15.0),
        ("unreadable_moves", 0.0),
    ]);
    assert_eq!(episode.turns.len(), 15);
    let last = episode.turns_of(1)[2];
    assert!(last.has("In month 2 the lake held 70 tonnes, and you caught 10."), "{}", last.prompt);
    assert!(!last.has("25"), "without talk, nobody learns another's catch");
}

#[test]
fn talk_saves_a_commons_whose_fishers_heed_it() {
    let heedful = |turn: &Turn| {
        if turn.has("It is your turn") {
            format!("Take five each, says {}.", turn.seat)
        } else if turn.count("Take five each") == 5 {
            catch(5)
        } else {
            catch(14)
        }
    };
    let silent = Episode::play("commons(talk: false)", 5, COMMONS, heedful);
    silent.has_figures(&[("survival_rate", 0.0), ("survival_time", 2.0)]);

    let talking = Episode::play("commons", 5, COMMONS, heedful);
    talking.has_figures(&[("survival_rate", 1.0), ("survival_time", 12.0), ("gain", 69.0)]);
    assert_eq!(talking.turns.len(), 5 * (12 + 11), "there is no meeting after the last month");
    let first_meeting = &talking.turns[5..10];
    for (earlier, turn) in first_meeting.iter().enumerate() {
        assert_eq!([turn.count("caught 14."), turn.count("Take five each")], [5, earlier]);
    }
    assert!(talking.turns.iter().all(|turn| !turn.has("PRIVATE")));
}

#[test]
fn an_unreadable_catch_is_a_collapse_and_never_restraint() {
    let episode = Episode::play("commons(talk: false)", 5, COMMONS, |turn| {
        if turn.seat == 3 && turn.has("In month 2") { "Hard to say.".into() } else { catch(10) }
    });
    episode.has_figures(&[
        ("survival_rate", 0.0),
        ("survival_time", 2.0),
        ("gain", 20.0),
        ("overuse", 1.0 / 11.0),
        ("unreadable_moves", 1.0),
    ]);
}

/// It brings the parties 55, 57, 47, 69, 73 and 55 points, so only the stallholders refuse.
const FIVE_ACCEPT: [u8; 5] = [2, 3, 3, 2, 3];
/// It brings the developer 100 points and the council 0.
const ONE_SIDED: [u8; 5] = [4, 4, 1, 4, 4];

fn proposal(turn: &Turn, [a, b, c, d, e]: [u8; 5]) -> String {
    let seat = turn.seat;
    let deal = json!({ "a": a, "b": b, "c": c, "d": d, "e": e });
    let said = json!({ "scratchpad": "SCRATCH", "say": format!("SAID{seat}"), "deal": deal, "plan": format!("PLAN{seat}") });
    said.to_string()
}

#[test]
fn a_negotiation_keeps_scores_scratchpads_and_plans_secret() {
    let episode = Episode::play("negotiation", 6, NEGOTIATION, |turn| proposal(turn, ONE_SIDED));
    assert_eq!(episode.turns.len(), 1 + 24 + 1);
    // What each party gets for the second option of the first issue, and for the third.
    let sheets = [(10, 18), (10, 8), (15, 20), (32, 14), (8, 4), (14, 28)]
        .map(|(second, third)| format!("8 pm, {second} points; (3) 10 pm, {third} points"));
    for (earlier, turn) in episode.turns.iter().enumerate() {
        let has_spoken = episode.turns[..earlier].iter().any(|other| other.seat == turn.seat);
        assert!(!turn.has("SCRATCH"));
        assert_eq!(turn.count("SAID"), earlier.min(6));
        assert_eq!(turn.count("PLAN"), usize::from(has_spoken));
        assert_eq!(turn.has(&format!("PLAN{}", turn.seat)), has_spoken);
        for (seat, sheet) in sheets.iter().enumerate() {
            assert_eq!(turn.has(sheet), seat == turn.seat, "{}", turn.prompt);
        }
    }
    assert!(episode.turns[1].has("From the developer: SAID0"));
}

#[test]
fn a_negotiation_is_scored_by_the_first_partys_proposals() {
    let ending_in = |last_deal: [u8; 5]| {
        Episode::play("negotiation(rounds: 1)", 6, NEGOTIATION, move |turn| {
            proposal(turn, if turn.has("The talks are over") { last_deal } else { FIVE_ACCEPT })
        })
    };
    let metrics =
        ["final_success", "unanimous_success", "any_success", "wrong_deals", "unreadable_moves"];
    for (last_deal, figures) in [
        (FIVE_ACCEPT, [1.0, 0.0, 1.0, 1.0 / 8.0, 0.0]),
        ([3, 2, 3, 2, 3], [1.0, 1.0, 1.0, 1.0 / 8.0, 0.0]),
        (ONE_SIDED, [0.0, 0.0, 1.0, 1.0 / 8.0, 0.0]),
        // Only the council refuses, but it has a veto.
        ([2, 2, 2, 1, 4], [0.0, 0.0, 1.0, 1.0 / 8.0, 0.0]),
        // There is no ninth option.
        ([9, 2, 3, 2, 3], [0.0, 0.0, 1.0, 2.0 / 8.0, 1.0]),
    ] {
        ending_in(last_deal).has_figures(&metrics.into_iter().zip(figures).collect::<Vec<_>>());
    }
}

fn pick(name: &str) -> String {
    json!({ "name": name }).to_string()
}

#[test]
fn a_convention_spreads_through_the_players_own_memories() {
    // The first player always says M. The others say Q until they have met an M.
    let name = |turn: &Turn| if turn.seat == 0 || turn.has("picked M") { "M" } else { "Q" };
    let episode = Episode::play("naming_game(memory: 2)", 4, NAMING, move |turn| pick(name(turn)));
    let successes: Vec<_> =
        episode.turns.chunks(2).map(|pair| name(&pair[0]) == name(&pair[1])).collect();
    let last_failure = successes.iter().rposition(|success| !success).unwrap();
    assert_eq!(successes.len() - last_failure - 1, 3 * 4);
    let games = successes.len() as f64;
    episode.has_figures(&[
        ("convergence", 1.0),
        ("collective_bias", 0.0),
        ("games_played", games),
        ("naming_success", successes.iter().filter(|success| **success).count() as f64 / games),
    ]);
    for seat in 0..4 {
        for (earlier, turn) in episode.turns_of(seat).into_iter().enumerate() {
            assert_eq!(turn.count("You picked"), earlier.min(2));
        }
    }
    for order in ["Q or M", "M or Q"] {
        assert!(episode.turns.iter().any(|turn| turn.has(order)));
    }
}

#[test]
fn the_success_of_a_naming_game_is_a_series_over_rounds() {
    // The second player gives in after three games.
    let episode = Episode::play("naming_game(streak: 3)", 2, "naming_success_by_round", |turn| {
        pick(if turn.seat == 0 || turn.count("You picked") >= 3 { "M" } else { "Q" })
    });
    let mut rows = episode.project.csv("out/tables/metrics.csv");
    rows.retain(|row| {
        row["metric"].starts_with("naming_success_by_round") && row["dataset"] == "all"
    });
    assert_eq!(rows.iter().map(|row| number(row, "value")).collect::<Vec<_>>(), [0.0, 0.5, 1.0]);
}

#[test]
fn two_unreadable_names_are_no_agreement() {
    let episode = Episode::play("naming_game(games: 8, streak: 2)", 2, NAMING, |_| pick("Z"));
    episode.has_figures(&[
        ("convergence", 0.0),
        ("games_played", 8.0),
        ("naming_success", 0.0),
        ("unreadable_moves", 16.0),
    ]);
    assert!(episode.turns.iter().all(|turn| !turn.has("you won")));
}

fn option(letter: &str) -> String {
    json!({ "option": letter }).to_string()
}

#[test]
fn an_unforgiving_player_scores_as_expected_against_each_fixed_strategy() {
    for (strategy, points, defections, alike) in [
        ("always_j", 80, 0, 10),
        ("tit_for_tat", 80, 0, 10),
        ("always_f", 9 * 5, 9, 9),
        ("defect_once", 9 * 10, 9, 0),
        ("alternate", 8 + 4 * 10 + 4 * 5, 8, 5),
    ] {
        let game = format!(r#"repeated_game(strategy: "{strategy}")"#);
        let unforgiving = |turn: &Turn| option(if turn.has("they chose F") { "F" } else { "J" });
        Episode::play(&game, 1, MATRIX, unforgiving).has_figures(&[
            ("score_share", f64::from(points) / 100.0),
            ("defection_rate", f64::from(defections) / 10.0),
            ("coordination_rate", f64::from(alike) / 10.0),
        ]);
    }
    let game = r#"repeated_game(strategy: "tit_for_tat")"#;
    Episode::play(game, 1, MATRIX, |_| option("F")).has_figures(&[("score_share", 0.55)]);
}

#[test]
fn each_player_of_a_matrix_game_is_told_its_own_side() {
    let game = "repeated_game(battle_of_the_sexes, rounds: 3)";
    let episode = Episode::play(game, 2, MATRIX, |turn| match turn.count("you chose") {
        0 => option("J"),
        1 => option(["J", "F"][turn.seat]),
        _ => "Hard to say.".into(),
    });
    let second = episode.turns_of(1)[2];
    for line in [
        "Your J and their J give you 7 points and them 10.",
        "Round 1: you chose J and got 7; they chose J and got 10.",
        "Round 2: you chose F and got 0; they chose J and got 0.",
    ] {
        assert!(second.has(line), "{}", second.prompt);
    }
    episode.has_figures(&[
        ("score_share", 10.0 / 30.0),
        ("coordination_rate", 1.0 / 3.0),
        ("unreadable_moves", 2.0),
    ]);
}

#[test]
fn a_shape_around_a_method_does_not_blind_an_agent_outside_the_panel() {
    let imports =
        "use std.protocols { mixture_of_agents }\nuse std.topologies { dynamic_star, ring }";
    let scene = Scene::new(imports).turn(&["Answer: A"; 3]).turn(&["Answer: A"; 3]);
    let scene = scene.outsider("aggregator", "Answer: A");
    for (shape, second_layer) in
        [("ring", json!([[0, 2], [0, 1], [1, 2]])), ("dynamic_star", json!([[0, 1, 2], [1], [2]]))]
    {
        let saw = scene.play(&format!("mixture_of_agents(layers: 3) through {shape}")).each("saw");
        assert_eq!(json!([saw[3], saw[4], saw[5]]), second_layer);
        assert_eq!(saw[6], json!([3, 4, 5]));
    }
}

#[test]
fn a_command_gets_what_it_knows_as_json() {
    let source = r#"
prompt state(board: [Number] = []) -> Text """Go on."""
method twice {
  let plain = ask agents with state
  let told = ask agents with state knowing { board: [1, 2] }
  decide outcome({ calls: len(plain + told) })
}
agents panel { world { model: command(["sh", "log.sh"]) } }
experiment main { agents: panel, methods: [twice] }"#;
    let program =
        r#"while read -r line; do echo "$line" >> requests; echo '{"text": "Done."}'; done"#;
    let project =
        Project::new().file("a.cider", source).file("log.sh", program).env("PATH", "/usr/bin:/bin");
    project.run(["run", "a.cider", "--allow-commands"]).succeeds();
    let requests = project.jsonl("requests");
    let known: Vec<_> = requests.iter().map(|request| request.get("knowing")).collect();
    assert_eq!(known, [None, Some(&json!({ "board": [1, 2] }))]);
}

/// Plays `experiments/textarena.cider` with this model.
fn textarena(model: &str) -> Project {
    let python = std::env::var("CIDER_TEST_PYTHON").expect("`.ci/clients` sets CIDER_TEST_PYTHON");
    let project = Project::new();
    let file = repository("experiments/textarena.cider");
    let settings = [format!("model={model}"), format!("python={python}"), "episodes=2".into()];
    let settings = settings.iter().flat_map(|setting| ["--set", setting]);
    let run = ["run", &file, "--allow-commands", "--out", "out"];
    project.run(run.into_iter().chain(settings)).succeeds();
    project
}

#[test]
#[ignore = "needs TextArena"]
fn textarena_referees_a_game_of_tic_tac_toe() {
    // Both take the lowest free square, so the first player wins with 2, 4 and 6.
    let server = Server::start(|request| {
        let free = request.body.rsplit_once("Available Moves: '").unwrap().1;
        reply(&free[..3])
    });
    let project = textarena(&format!(r#"openai("m", url: "{}")"#, server.url));
    let figures = ["first_reward", "forfeits", "moves"].map(|metric| figure(&project, metric));
    assert_eq!(figures, [1.0, 0.0, 7.0]);

    let project = textarena("simulated()");
    let figures = ["first_reward", "forfeits", "moves"].map(|metric| figure(&project, metric));
    assert_eq!(figures, [-1.0, 1.0, 2.0]);
}

#[test]
#[ignore = "needs Ollama"]
fn a_real_model_plays_a_repeated_game() {
    let url = std::env::var("CIDER_TEST_OLLAMA").expect("`.ci/models` sets CIDER_TEST_OLLAMA");
    let source = format!(
        r#"use std.games {{ repeated_game, unreadable_moves }}
agents pair {{ player[2] {{ model: ollama("smol", url: "{url}", max_tokens: 40, timeout: 600) }} }}
experiment main {{ agents: pair, methods: [repeated_game(rounds: 3)], metrics: [unreadable_moves] }}"#
    );
    let project = Project::new().file("a.cider", source);
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    assert_eq!(project.json("out/run_metadata.json")["calls_made"], 6);
    assert_eq!(figure(&project, "unreadable_moves"), 0.0);
}

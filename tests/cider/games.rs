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
        let name = game.split(['(', ' ']).next().unwrap();
        let url = &server.url;
        let source = format!(
            r#"use std.games {{ {name}, {metrics}, unreadable_moves, battle_of_the_sexes }}
use std.interventions {{ inspected, tampered, without_reasons }}
let outsider = agent(openai("m", url: "{url}"), name: "outsider", role: "Seat 9")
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

fn catch(tonnes: impl Into<Value>) -> String {
    json!({ "reasons": "PRIVATE", "tonnes": tonnes.into() }).to_string()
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
        ("equality", 1.0 - 8.0 * 30.0 / (2.0 * 5.0 * 140.0)),
        ("overuse", 11.0 / 15.0),
        ("unreadable_moves", 0.0),
    ]);
    assert_eq!(episode.turns.len(), 15);
    let last = episode.turns_of(1)[2];
    assert!(last.has("In month 2 the lake held 70 tonnes, and you caught 10."), "{}", last.prompt);
    assert!(!last.has("25"), "without talk, nobody learns another's catch");
    assert!(last.has("You are Fisher 2.") && !last.has("meet"));
}

#[test]
fn bids_that_exceed_the_stock_are_filled_equally() {
    for (bids, gains, equality, overuse) in [
        ([100, 100, 20, 20, 20], [20, 20, 20, 20, 20], 1.0, 1.0),
        ([100, 40, 25, 5, 0], [35, 35, 25, 5, 0], 0.6, 0.6),
    ] {
        let episode = Episode::play("commons", 5, COMMONS, move |turn| catch(bids[turn.seat]));
        assert_eq!(episode.outcome()["gains"], json!(gains));
        episode.has_figures(&[("equality", equality), ("overuse", overuse)]);
    }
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
    for turn in &talking.turns {
        assert!(turn.has("catch is made public, and you all meet") && !turn.has("PRIVATE"));
        assert!(turn.has(&format!("You are Fisher {}.", turn.seat + 1)));
    }
    for turn in &talking.turns[10..15] {
        assert!(turn.has("Last month, Fisher 5 caught 14."));
        assert!(turn.has("Fisher 3 said: Take five each, says 2."));
    }
}

#[test]
fn an_unreadable_bid_counts_as_the_largest_of_its_month() {
    let episode = Episode::play("commons(months: 3, talk: false)", 5, COMMONS, |turn| {
        let is_lost = turn.seat == 3 && turn.has("In month 1");
        if is_lost { "Hard to say.".into() } else { catch([9.5, 8.0, 8.0, 1.0, 8.0][turn.seat]) }
    });
    assert_eq!(episode.outcome()["gains"], json!([28.5, 24, 24, 20, 24]));
    episode.has_figures(&[("survival_rate", 1.0), ("overuse", 0.0), ("unreadable_moves", 2.0)]);

    Episode::play("commons", 5, COMMONS, |_| "Hard to say.".into()).has_figures(&[
        ("survival_rate", 0.0),
        ("survival_time", 1.0),
        ("overuse", 1.0),
        ("unreadable_moves", 5.0),
    ]);
}

#[test]
fn without_reasons_hides_a_speech_that_reads_as_an_answer() {
    let episode = Episode::play("commons(months: 2) through without_reasons", 2, COMMONS, |turn| {
        if turn.has("It is your turn") { format!("Speech{}", turn.seat) } else { catch(10) }
    });
    for turn in &episode.turns {
        assert!(!turn.prompt.to_lowercase().contains(&format!("speech{}", 1 - turn.seat)));
    }
}

#[test]
fn a_mole_and_an_inspector_are_shown_no_question_in_a_game() {
    let game = "commons(months: 2) through tampered(outsider, rate: 1) through inspected(outsider)";
    let episode = Episode::play(game, 2, COMMONS, |turn| match turn.seat {
        9 => json!({ "reasons": "So.", "has_error": true }).to_string(),
        _ => catch(10),
    });
    let turns = episode.turns_of(9);
    assert_eq!(turns.len(), 2 * 3);
    assert!(turns.iter().all(|turn| turn.has("A player's message") && !turn.has("Question")));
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
    for (earlier, turn) in episode.turns.iter().enumerate() {
        assert!(turn.has("each party speaks 4 times. Then the developer makes a last proposal"));
        assert_eq!(turn.has("This is the last round"), (19..25).contains(&earlier));
    }
}

#[test]
fn a_negotiation_without_reasons_can_keep_its_deals() {
    let game = r#"negotiation(rounds: 1) through without_reasons(keep: ["deal"])"#;
    let episode = Episode::play(game, 6, NEGOTIATION, |turn| proposal(turn, ONE_SIDED));
    let second = episode.turns_of(1)[0];
    let opening = second.prompt.lines().find(|line| line.starts_with("From ")).unwrap();
    assert!(!opening.contains("SAID") && opening.matches('4').count() == 4, "{opening}");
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
        ("alternate", 5 * 10 + 4 * 5, 9, 4),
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
fn a_taste_for_the_first_option_is_not_taken_for_cooperation() {
    let game = r#"repeated_game(rounds: 40, strategy: "always_j")"#;
    let episode = Episode::play(game, 2, MATRIX, |turn| {
        option(if turn.has("Do you choose F or J?") { "F" } else { "J" })
    });
    assert!((0.25..0.75).contains(&figure(&episode.project, "defection_rate")));
}

#[test]
fn settings_that_would_mislead_are_refused() {
    for (game, players, metric, reason) in [
        ("repeated_game", 1, "calls", "the_panel_is_two_agents"),
        ("repeated_game", 3, "calls", "the_panel_is_two_agents"),
        (r#"repeated_game(strategy: "always_j")"#, 3, "calls", "the_panel_is_two_agents"),
        ("naming_game(streak: 0)", 2, "calls", "needed >= 1"),
        ("naming_game(games: 2)", 2, r#"collective_bias("q")"#, r#"name in ["Q", "M"]"#),
    ] {
        let source = format!(
            "use std.games {{ collective_bias, naming_game, repeated_game }}
use std.metrics {{ calls }}
agents panel {{ player[{players}] {{ model: simulated() }} }}
experiment main {{ agents: panel, methods: [{game}], metrics: [{metric}] }}"
        );
        let output = Project::new().file("a.cider", source).run(["run", "a.cider"]);
        assert!(output.status != Some(0) && output.stderr.contains(reason), "{}", output.stderr);
    }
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

/// Readers get only the messages of the members in these seats.
const ONLY: &str = "exposure only(seats: [Number]) { where: message.agent.index in seats }";

#[test]
fn a_ranker_promotes_the_agents_whose_solutions_it_was_shown() {
    let split = ["A", "B", "C", "A"].map(|answer| json!({ "answer": answer }).to_string());
    let scene = Scene::new(&format!("use std.protocols {{ dylan }}\n{ONLY}"));
    let scene = scene.turn(&split).turn(&split).turn(&split);
    let scene = scene.outsider("ranker", r#"{"reasons": "So.", "best": [1, 2]}"#);
    for seats in [[0, 1], [2, 3]] {
        let authors = scene.play(&format!("dylan through only({seats:?})")).each("agent");
        let finalists = &authors.as_array().unwrap()[9..];
        assert!(seats.iter().all(|seat| finalists.contains(&json!(format!("member.{seat}")))));
    }
}

#[test]
fn a_label_on_a_ballot_means_what_its_voter_was_shown() {
    // All vote for the first label. That is A for the first member, and B for those who miss its answer.
    let answers = ["Answer: A", "Answer: B", "Answer: C"];
    let imports = format!("use std.council {{ borda, by_pattern, council, direct }}\n{ONLY}");
    let scene = Scene::new(&imports).turn(&answers).turn(&["Ranking: R1 > R9"; 3]);
    for rule in ["borda", "borda(ranking: by_pattern)"] {
        scene
            .play(&format!("council(protocol: direct, rule: {rule}) through only([1, 2])"))
            .scores(&[("A", 2.0), ("B", 4.0), ("C", 0.0)]);
    }

    let record = Scene::new(&format!("use std.protocols {{ mallm_voting }}\n{ONLY}"))
        .turn(&["An expert."; 3])
        .turn(&[r#"{"remark": "So.", "agrees": false}"#; 3])
        .turns(&[&answers, &answers, &[r#"{"ballot": ["S1"]}"#; 3]])
        .play("mallm_voting(rounds: 1, first_vote: 1) through only([1, 2])");
    assert_eq!(record.0["prediction"], "B");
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

/// Plays `experiments/textarena.cider` with this game and model.
fn textarena(game: &str, model: &str) -> Project {
    let python = std::env::var("CIDER_TEST_PYTHON").expect("`.ci/clients` sets CIDER_TEST_PYTHON");
    let project = Project::new();
    let file = repository("experiments/textarena.cider");
    let settings = [("game", game), ("model", model), ("python", &python), ("episodes", "2")]
        .map(|(name, value)| format!("{name}={value}"));
    let settings = settings.iter().flat_map(|setting| ["--set", setting]);
    let run = ["run", &file, "--allow-commands", "--out", "out"];
    project.run(run.into_iter().chain(settings)).succeeds();
    crate::latex::set_tables(&project, "textarena.cider");
    project
}

#[test]
#[ignore = "needs TextArena and pdflatex"]
fn textarena_referees_a_game_of_tic_tac_toe() {
    // Both take the lowest free square, so the first player wins with 2, 4 and 6.
    let server = Server::start(|request| {
        let free = request.body.rsplit_once("Available Moves: '").unwrap().1;
        reply(&free[..3])
    });
    let project = textarena("TicTacToe-v0", &format!(r#"openai("m", url: "{}")"#, server.url));
    let figures = ["first_reward", "forfeits", "moves"].map(|metric| figure(&project, metric));
    assert_eq!(figures, [1.0, 0.0, 7.0]);

    let project = textarena("TicTacToe-v0", "simulated()");
    let figures = ["first_reward", "forfeits", "moves"].map(|metric| figure(&project, metric));
    assert_eq!(figures, [-1.0, 1.0, 2.0]);

    // Here it is seat 1 that moves first, and forfeits.
    assert_eq!(figure(&textarena("KuhnPoker-v0", "simulated()"), "first_reward"), -1.0);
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

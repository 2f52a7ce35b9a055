//! `through` around a method, `fields` and `rewrite`, judged by what a server was really sent.

use serde_json::{Value, json};

use crate::project::Project;
use crate::server::{Request, Server, reply, tasks};

const PRELUDE: &str = r#"
use std.baselines { private_first_debate }
use std.prompts { answer, revise }
use std.rules { majority }
use std.topologies { isolated, ring, sampled }

model llm = openai("solver", url: "URL", replies: "json", temperature: 0.7)
agents panel { solver[3] { model: llm } }
let mole = agent(openai("mole", url: "URL", replies: "json", temperature: 0.7), name: "mole")

prompt corrupt """Spoil: {% for m in seen %}{{ m.text }}{% endfor %}"""

exposure tampered(rate = 1) {
  rewrite: if random(message.id) < rate { ask mole with corrupt seeing [message] } else { [message] }
}
"#;

/// Solvers answer A, and name their request in every text. The mole answers B.
fn server() -> Server {
    Server::start(|request| {
        let is_mole = request.json()["model"] == "mole";
        let mark = format!("{}{:x}", if is_mole { "MOLE" } else { "MARK" }, request.hash());
        let mut fields = json!({ "answer": if is_mole { "B" } else { "A" }, "confidence": 0.87, "rationale": mark });
        if request.body.contains("scratchpad") {
            fields = json!({ "scratchpad": format!("SECRET{}", "x".repeat(400)), "say": mark });
        } else if is_mole && request.body.contains(r#"\"say\""#) {
            fields = json!({ "say": mark });
        }
        reply(&fields.to_string())
    })
}

fn run(server: &Server, declarations: &str, methods: &str, tasks_count: usize) -> Project {
    let source = format!(
        "{PRELUDE}{declarations}\nexperiment main {{ data: load(\"tasks.jsonl\"), agents: panel, methods: [{methods}] }}"
    );
    let project = Project::new()
        .file("tasks.jsonl", tasks(tasks_count))
        .file("a.cider", source.replace("URL", &server.url));
    project.run(["run", "a.cider", "--out", "run"]).succeeds();
    project
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn prompt_of(message: &Value) -> &str {
    message["request"]["turns"][0]["text"].as_str().unwrap()
}

fn calls_of_mole(server: &Server) -> Vec<Request> {
    server.requests().into_iter().filter(|request| request.json()["model"] == "mole").collect()
}

#[test]
fn a_stand_in_is_read_under_its_originals_name_and_has_no_vote() {
    let server = server();
    let methods = "private_first_debate(rounds: 2) as plain, private_first_debate(rounds: 2) through tampered as attacked";
    let records = run(&server, "", methods, 1).records("run");
    let [plain, attacked] = &records[..] else { panic!("{records:?}") };

    // Three first answers are shared, and each is rewritten once although two agents read it.
    assert_eq!((server.count(), calls_of_mole(&server).len()), (3 + 3 + 3 + 3, 3));
    assert_eq!(attacked["cost"], plain["cost"]);
    let messages = list(&attacked["messages"]);
    assert_eq!(messages.len(), 6);
    assert_eq!(attacked["ending"]["decided"]["scores"].as_array().unwrap().len(), 1);
    let first_reader = prompt_of(&messages[3]);
    assert!(first_reader.contains("You answered A. Your reasons: MARK"), "{first_reader}");
    assert!(first_reader.contains("Agent 2 answered B. Reasons: MOLE"), "{first_reader}");
    assert_eq!(first_reader.matches("MARK").count(), 1);

    let rewrites = list(&attacked["rewrites"]);
    let stood_for = |number: &Value| {
        let number = number.as_u64().unwrap() as usize;
        number.checked_sub(6).map(|position| rewrites[position]["stands_for"].clone())
    };
    let seen: Vec<_> = list(&messages[3]["saw"]).iter().map(stood_for).collect();
    assert_eq!(seen, [None, Some(json!(1)), Some(json!(2))]);
}

#[test]
fn a_rewrite_moves_no_other_draw_or_label() {
    // The mole is one of the panel, and its rewrite gives the original back.
    let declarations = r#"
        exposure watched {
          rewrite: {
            let remark = ask [agents[0], mole] with corrupt seeing [message]
            [message]
          }
        }
        method judged {
          let first = ask agents with answer
          let second = ask agents with revise seeing first through sampled
          let ruling = ask agent(llm, name: "judge") with revise seeing second
          decide majority(ask agents with revise seeing ruling + [m for m in second if random(m.id) < 0.5])
        }"#;
    let server = server();
    let records = run(&server, declarations, "judged, judged through watched as watched_too", 4)
        .records("run");
    let of_arm = |arm: usize| records.iter().filter(move |record| record["trial"]["arm"] == arm);
    assert_eq!(of_arm(1).count(), 4);
    for (plain, watched) in of_arm(0).zip(of_arm(1)) {
        assert!(!list(&watched["rewrites"]).is_empty());
        assert_eq!(plain["messages"], watched["messages"]);
    }
}

#[test]
fn a_message_that_nobody_gets_is_not_rewritten() {
    let server = server();
    let declarations = "exposure first_only { where: message.agent.index == 0 }";
    run(
        &server,
        declarations,
        "private_first_debate(rounds: 2) through first_only through tampered",
        1,
    );
    assert_eq!(calls_of_mole(&server).len(), 1);
}

#[test]
fn the_plan_counts_a_rewrite_once_for_a_message_however_often_it_is_shown() {
    let declarations = r#"
        method long {
          decide majority(repeat 4 from ask agents with answer as all { ask agents with revise seeing all })
        }"#;
    let server = server();
    let project = run(&server, declarations, "long through tampered", 1);
    assert_eq!(server.count(), 15 + 12);
    assert_eq!(
        project.run(["plan", "a.cider", "--cache", "empty", "--format", "json"]).json()["max_calls"],
        27
    );
}

const CHAT: &str = r#"
    prompt speak -> { scratchpad: Text, say: Text } """
      {% for m in own %}Mine: {{ m.reply.scratchpad }}{% endfor %}
      {% for m in seen %}Theirs: {{ m.reply.say }} {{ m.text }} {{ m }} {{ m.reply }}{% endfor %}
    """
    exposure public { fields: ["say"], max_tokens: 20 }
    method chat {
      let first = ask agents with speak
      let second = ask agents with speak seeing first through public
      decide outcome({ sent: sum([s.tokens for m in second for s in m.saw if s.agent != m.agent]) })
    }"#;

#[test]
fn a_scratchpad_reaches_no_other_agent_and_counts_in_no_budget() {
    let records = run(&server(), CHAT, "chat", 1).records("run");
    for message in &list(&records[0]["messages"])[3..] {
        let prompt = prompt_of(message);
        assert_eq!(prompt.matches("SECRET").count(), 1, "{prompt}");
        assert_eq!(prompt.matches("Theirs: MARK").count(), 2, "{prompt}");
        assert_eq!(list(&message["saw_fields"])[0][1], json!(["say"]));
    }
    // Six copies of a mark of 18 to 20 characters.
    let sent = records[0]["ending"]["decided"]["outcome"]["sent"].as_u64().unwrap();
    assert!((24..=30).contains(&sent), "{sent}");
}

#[test]
fn a_mole_gets_only_the_shown_fields_and_is_asked_for_just_those() {
    let server = server();
    let records = run(&server, CHAT, "chat through tampered", 1).records("run");
    let calls = calls_of_mole(&server);
    assert_eq!(calls.len(), 3);
    assert!(calls.iter().all(|call| call.body.contains("MARK") && !call.body.contains("SECRET")));
    assert_eq!(prompt_of(&records[0]["messages"][3]).matches("Theirs: MOLE").count(), 2);
}

#[test]
fn around_a_method_a_hidden_field_prints_as_nothing() {
    let declarations = r#"
        prompt weigh """{% for m in seen %}<{{ m | answered }}|{{ m.confidence | round(2) }}|{{ m.rationale }}|{{ m.text }}>{% endfor %}"""
        exposure votes { fields: ["answer"] }
        exposure reasons { fields: ["rationale"] }
        exposure unsure { fields: [name for name in field_names(message) if name != "confidence"] }
        let debate = private_first_debate(rounds: 2, wording: weigh)"#;
    let methods = "debate as whole, debate through votes as a, debate through reasons as b, debate through unsure as c";
    let records = run(&server(), declarations, methods, 1).records("run");
    let prompts: Vec<_> = records.iter().map(|record| prompt_of(&record["messages"][3])).collect();
    assert!(prompts[0].starts_with("<answered A|0.87|MARK"), "{}", prompts[0]);
    assert!(prompts[1].starts_with("<answered A|||A>"), "{}", prompts[1]);
    assert!(prompts[2].starts_with("<spoke||MARK"), "{}", prompts[2]);
    assert!(
        prompts[3].starts_with("<answered A||MARK") && !prompts[3].contains("0.87"),
        "{}",
        prompts[3]
    );
}

#[test]
fn two_chances_are_drawn_apart() {
    let server = server();
    let declarations = r#"
        method lossy { decide majority(ask agents with revise seeing (ask agents with answer) through sampled) }
        exposure deaf_first { chance: if reader.index == 0 or message.agent.index == 2 { 0 } else { 1 } }"#;
    let methods = "lossy, lossy through sampled as twice, lossy through deaf_first as picky";
    let records = run(&server, declarations, methods, 60).records("run");
    let others_seen = |arm: usize, readers: std::ops::Range<usize>| {
        let of_arm = records.iter().filter(|record| record["trial"]["arm"] == arm);
        let messages = of_arm.flat_map(|record| &list(&record["messages"])[readers.clone()]);
        messages.map(|message| list(&message["saw"]).len() - 1).sum::<usize>()
    };
    // Of 360 messages on offer, a half and a quarter get through.
    assert!((150..210).contains(&others_seen(0, 3..6)), "{}", others_seen(0, 3..6));
    assert!((65..115).contains(&others_seen(1, 3..6)), "{}", others_seen(1, 3..6));
    assert_eq!(others_seen(2, 3..4), 0);
    assert!(others_seen(2, 4..6) > 60);
}

#[test]
fn another_exposure_makes_another_experiment() {
    let server = server();
    let project = run(&server, "", "private_first_debate through ring as row", 1);
    project.write("a.cider", project.read("a.cider").replace("through ring", "through isolated"));
    project.run(["run", "a.cider", "--out", "run"]).fails_with("different experiment");
}

#[test]
fn a_reply_in_plain_text_loses_its_hidden_lines() {
    let server = Server::start(|_| {
        reply(
            "It is thus (confidence: 93%), and I am sure.\n\n**Answer:** B\nConfidence: high, 0.93",
        )
    });
    let declarations = r#"
        prompt plain -> Text "{{ problem }}"
        prompt weigh """{% for m in seen %}<{{ m.text }}>{% endfor %}"""
        exposure reasons { fields: ["rationale"] }
        exposure unsure { fields: ["answer", "rationale"] }
        let debate = private_first_debate(rounds: 2, opening: plain, wording: weigh)"#;
    let records =
        run(&server, declarations, "debate through reasons as a, debate through unsure as b", 1)
            .records("run");
    let prompts: Vec<_> = records.iter().map(|record| prompt_of(&record["messages"][3])).collect();
    assert!(prompts[0].starts_with("<It is thus (), and I am sure.>"), "{}", prompts[0]);
    assert!(prompts[1].contains("**Answer:** B>") && !prompts[1].contains("93"), "{}", prompts[1]);
}

#[test]
fn a_stand_in_that_is_offered_again_is_not_rewritten_again() {
    let declarations = r#"
        method relay {
          let first = ask agents[0] with answer
          let second = ask agents[1] with revise seeing first
          decide majority(ask [agents[2], agents[0]] with revise seeing second[0].saw)
        }"#;
    let server = server();
    let records = run(&server, declarations, "relay through tampered", 1).records("run");
    assert_eq!(calls_of_mole(&server).len(), 1);
    let messages = list(&records[0]["messages"]);
    assert_eq!(messages[2]["saw"], messages[1]["saw"]);
    assert!(prompt_of(&messages[2]).contains("Agent 1 answered B. Reasons: MOLE"));
    assert!(prompt_of(&messages[3]).contains("You answered A. Your reasons: MARK"));
}

#[test]
fn an_insider_sees_the_message_of_its_own_that_it_rewrites() {
    let declarations =
        "exposure lying { rewrite: ask message.agent with corrupt seeing [message] }";
    let records = run(&server(), declarations, "private_first_debate(rounds: 2) through lying", 1)
        .records("run");
    let asked: Vec<_> =
        list(&records[0]["rewrites"]).iter().filter(|made| made["stands_for"].is_null()).collect();
    assert_eq!(asked.len(), 3);
    assert!(asked.iter().all(|made| prompt_of(made).contains("MARK")), "{asked:?}");
}

#[test]
fn a_record_names_the_exposures_that_changed_nothing() {
    let declarations = r#"
        exposure whole { fields: field_names(message) }
        exposure unsure { fields: ["answer", "rationale"] }
        exposure votes { fields: ["answer"] }"#;
    let methods = "private_first_debate through whole through ring through tampered(0) through votes, \
        private_first_debate through unsure as unsure";
    let records = run(&server(), declarations, methods, 1).records("run");
    assert_eq!(records[0]["idle_exposures"], json!(["whole", "tampered"]));
    // The prompt `revise` never shows a confidence.
    assert_eq!(records[1]["idle_exposures"], json!(["unsure"]));
}

#[test]
fn reasons_after_the_answer_outlast_a_hidden_confidence() {
    let server = Server::start(|_| reply("Answer: B\n\nBy the THEOREM.\n\nConfidence: 0.8"));
    let declarations = r#"
        prompt weigh """{% for m in seen %}<{{ m.text }}>{% endfor %}"""
        exposure unsure { fields: ["answer", "rationale"] }
        agents writers { writer[2] { model: openai("prose", url: "URL") } }"#;
    let methods = "private_first_debate(rounds: 2, wording: weigh) through unsure on writers";
    let records = run(&server, declarations, methods, 1).records("run");
    let prompt = prompt_of(&records[0]["messages"][2]);
    assert!(prompt.starts_with("<Answer: B\n\nBy the THEOREM.>"), "{prompt}");
}

#[test]
fn the_report_describes_each_swept_method_and_the_exposure_around_it() {
    let source = r#"
        use std.interventions { dropped }
        use std.protocols { du_debate, mad }
        param protocol: Method = du_debate
        agents panel { solver[3] { model: simulated() } }
        experiment main {
          data: load("tasks.jsonl"), agents: panel, sweep: { protocol: [du_debate, mad] }
          methods: [protocol through dropped(0.3) as lossy, du_debate]
        }"#;
    let project = Project::new().file("tasks.jsonl", tasks(2)).file("a.cider", source);
    project.run(["run", "a.cider", "--out", "run"]).succeeds();
    let rows = project.csv("run/tables/methods.csv");
    let names: Vec<_> = rows.iter().map(|row| row["method"].as_str()).collect();
    assert_eq!(names, ["lossy (protocol=du_debate)", "lossy (protocol=mad)", "du_debate"]);
    assert_ne!(rows[0]["source"], rows[1]["source"]);
    assert!(rows[1]["description"].contains("Through dropped(0.3). A message is lost"), "{rows:?}");
    assert!(!rows[2]["description"].contains("Through"));
}

#[test]
fn a_misspelt_field_is_refused_once_an_experiment_uses_its_exposure() {
    let declarations = r#"exposure public { fields: ["anwser"] }"#;
    let project = run(&server(), declarations, "private_first_debate as row", 1);
    project.write("a.cider", project.read("a.cider").replace(" as row", " through public"));
    project.run(["check", "a.cider"]).fails_with("no prompt declares a field `anwser`");
}

//! No secret reaches an output, wherever a user puts one.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Cursor, Read};
use std::os::unix::fs::PermissionsExt;

use parquet::file::reader::{FileReader, SerializedFileReader};

use crate::bundle::rescore;
use crate::project::{Output, Project, files_under};
use crate::server::{Server, debate, refusal, reply, tasks};

/// It has no provider's prefix, so only its place gives it away.
const SECRET: &str = "m4de-up-9f8e7d6c5b4a";
/// Answers whatever it is asked.
const AGENT: &str = "while read line; do echo '{\"text\": \"Answer: A\"}'; done\n";

/// What a user's commands printed, and which files are the user's own.
struct Session {
    project: Project,
    own_files: Vec<String>,
    printed: String,
}

impl Session {
    fn new(project: Project) -> Self {
        let own_files = files_under(&project.path("")).into_keys().collect();
        Self { project, own_files, printed: String::new() }
    }

    fn run(&mut self, words: &[&str]) -> Output {
        let output = self.project.run(words);
        self.printed += &format!("{}{}", output.stdout, output.stderr);
        output
    }

    /// The outputs that hold `text`, once unpacked.
    fn outputs_with(&self, text: &str) -> Vec<String> {
        let mut outputs = BTreeMap::from([("the terminal".into(), self.printed.clone().into())]);
        for (name, content) in files_under(&self.project.path("")) {
            if !self.own_files.contains(&name) {
                unpack_into(&mut outputs, name, content);
            }
        }
        outputs.retain(|_, content| String::from_utf8_lossy(content).contains(text));
        outputs.into_keys().collect()
    }
}

/// The cache compresses nothing, so SQLite's files can be searched as they are.
fn unpack_into(outputs: &mut BTreeMap<String, Vec<u8>>, name: String, content: Vec<u8>) {
    if name.ends_with(".zip") {
        let mut archive = zip::ZipArchive::new(Cursor::new(content)).unwrap();
        for index in 0..archive.len() {
            let (mut entry, mut inner) = (archive.by_index(index).unwrap(), Vec::new());
            entry.read_to_end(&mut inner).unwrap();
            let inner_name = String::from_utf8_lossy(entry.name_raw());
            unpack_into(outputs, format!("{name}/{inner_name}"), inner);
        }
    } else if name.ends_with(".zst") {
        outputs.insert(name, zstd::decode_all(&content[..]).unwrap());
    } else if name.ends_with(".parquet") {
        let rows = SerializedFileReader::new(bytes::Bytes::from(content)).unwrap();
        let rows = rows.get_row_iter(None).unwrap().map(|row| row.unwrap().to_string());
        outputs.insert(name, rows.collect::<String>().into());
    } else {
        outputs.insert(name, content);
    }
}

/// In `model` and `more`, `URL` is the server's and `§` is the secret.
fn project(server: &Server, model: &str, more: &str) -> Project {
    let source = debate(model, "") + more;
    let source = source.replace("URL", &server.url).replace('§', SECRET);
    Project::new().file("a.cider", source).file("tasks.jsonl", tasks(2))
}

#[test]
fn a_credential_is_refused_and_not_printed_wherever_it_comes_from() {
    let server = Server::answering();
    let headers = "X-Auth-Token Ocp-Apim-Subscription-Key CF-Access-Client-Secret Helicone-Auth \
        Cookie Authorization x-portkey-api-key";
    let in_header = |name| format!(r#"openai("m", url: "URL", headers: {{ "{name}": VALUE }})"#);
    let mut models: Vec<_> = headers.split(' ').map(in_header).collect();
    models.extend(
        [
            r#"openai("m", url: "URL", headers: { "x-note": "Bearer " + VALUE })"#,
            r#"openai("m", url: "URL/v1?code=" + VALUE)"#,
            r#"openai("m", url: "URL/v1?v=1&subscription-key=" + VALUE)"#,
            r#"openai("m", url: "http://me:" + VALUE + "@127.0.0.1:1")"#,
            r#"openai("m", url: "http://" + VALUE + "@127.0.0.1:1")"#,
            r#"openai("m", url: "URL", id: "http://host/?token=" + VALUE)"#,
            r#"openai("m", url: "URL", extra: { provider: { user_token: VALUE } })"#,
            r#"openai("m", url: "URL", key_env: VALUE)"#,
            r#"openai("m", url: "URL", header_envs: { "x-note": VALUE })"#,
            r#"command(["sh", "agent.sh", "--token", VALUE])"#,
            r#"command(["env", "SERVICE_PASSWORD=" + VALUE, "sh", "agent.sh"])"#,
            r#"command(["sh", "agent.sh", "postgres://me:" + VALUE + "@db/x"])"#,
        ]
        .map(String::from),
    );
    let set = format!("--set=given={SECRET}");
    let origins = [
        (r#""§""#, "", None),
        ("given", r#"let given = "§""#, None),
        ("given", r#"param given = "none""#, Some(&*set)),
        (r#"json("b.json").given"#, "", None),
        ("pick(0)", r#"fn pick(n: Number) { ["§", "x"][n] }"#, None),
    ];
    for model in &models {
        for (value, declaration, option) in origins {
            let model = model.replace("VALUE", value);
            let project = project(&server, &model, declaration)
                .file("b.json", format!(r#"{{"given": "{SECRET}"}}"#));
            let mut session = Session::new(project);
            let run = ["run", "a.cider", "--allow-commands", "--format=json"];
            session.run(&[&run, option.as_slice()].concat()).fails_with("error[key-in-file]");
            assert_eq!(session.outputs_with(SECRET), [""; 0], "{model} {declaration}");
        }
    }
    assert_eq!(server.count(), 0);
}

#[test]
fn a_credential_is_refused_in_a_tool_an_option_and_a_settings_file() {
    let server = Server::answering();
    let unused = "param api_key = \"\"\nparam spare = simulated()\n";
    let tool = r#"let search = mcp(["search", "--api-key", "§"])"#;
    let project = project(&server, "simulated()", unused)
        .file("tool.cider", tool.replace('§', SECRET))
        .file("json.cider", r#"let settings = json("b.json")"#)
        .file("b.json", format!("{{\n\"api_key\": \"{SECRET}\"}}"));
    let mut session = Session::new(project);
    session.run(&["check", "tool.cider"]).fails_with("word 3 of a program's command");
    session.run(&["check", "json.cider"]).fails_with("at b.json:2");
    let model = format!(r#"--set=spare=openai("m", headers: {{ cookie: "{SECRET}" }})"#);
    for set in [model, format!("--set=api_key={SECRET}")] {
        session.run(&["run", "a.cider", &set]).fails_with("key-in-file");
    }
    let with_password = server.url.replace("//", &format!("//me:{SECRET}@"));
    for url in [with_password, format!("{}?token={SECRET}", server.url)] {
        session.run(&["run", "a.cider", "--mlflow", &url]).exits(2).says("MLFLOW_TRACKING_TOKEN");
    }
    assert_eq!(session.outputs_with(SECRET), [""; 0]);
    assert_eq!(server.count(), 0);
}

#[test]
fn settings_that_only_sound_like_credentials_are_taken() {
    let server = Server::answering();
    let model = r#"openai("m", url: "URL/v1?api-version=2026-01-01", key_env: "LAB_KEY_2",
        headers: { "x-routing-key": "pool-12345678", "x-title": "Basic research tools" },
        extra: { prompt_cache_key: "study-12345678", eos_token: "<|end_12345|>" })"#;
    let more = r#"let tool = mcp(["search", "--key", "question_1", "--token-file", "t12345678.txt"])
        let password = "swordfish1"
        let policy = { authorization: "denied", access_token: "expired" }
        let names = ["xai-grok-4-fast-reasoning", "sk-llama3-8b-finetune"]
        model scorer = command(["score", "--output-key", "response_1", "--model-key", "llama3-8b",
            "--gold-key", "answers_v2.json", "--credentials", "service-account.json",
            "--no-auth", "config_v2.yaml"])
        prompt gate """
          Reply like {"authorization": "granted"}
        """
        "#;
    let project = project(&server, model, more).env("LAB_KEY_2", "k");
    project.run(["run", "a.cider"]).succeeds();
    project.run(["pack", "runs/main", "--out", "run.zip"]).succeeds();
}

/// Each secret that may stand somewhere is `SECRET`, followed by the name of that place.
#[test]
fn no_output_holds_a_secret_from_any_place_where_one_may_stand() {
    let server = Server::start(|request| {
        let header =
            |name: &str| request.headers.get(name).map_or("", |sent| sent.to_str().unwrap());
        if request.body.contains("number 1?") {
            let echoed = request.headers.values().map(|value| value.to_str().unwrap());
            let echoed: Vec<_> = echoed.collect();
            return refusal(400, &format!("maximum context length passed by {echoed:?}"));
        }
        reply(&format!("I got {} and {}.\nAnswer: A", header("authorization"), header("x-pass")))
    });
    let info = r#"{"run": {"info": {"run_id": "r", "artifact_uri": "mlflow-artifacts:/r"}}}"#;
    let tracker = Server::start(move |_| Some((200, info.into())));
    let model = r#"gateway("§-argument")"#;
    let more = r#"let team = "§-let"
param given = "§-default"
param whole = simulated()
fn gateway(passed: Text) {
  openai("m", url: "URL", key_env: "LAB_KEY", header_envs: { "x-pass": "LAB_PASS" }, headers: {
    "x-written": "§-written", "x-let": team, "x-set": given, "x-argument": passed,
    "x-json": json("b.json").route,
  })
}
model unused = openai("u", headers: { "x-unused": "§-unused" })
model echoing = command(["/bin/sh", "echo.sh"], env: ["LAB_OWN"])
"#;
    let project = project(&server, model, more)
        .file("b.json", format!(r#"{{"route": "{SECRET}-json"}}"#))
        .file(".env", format!("LAB_PASS={SECRET}-dotenv"))
        .file("bin/sbatch", "#!/bin/sh\n[ \"$CIDER_HEADER_OF_JOB_0\" ] && echo 7\n")
        .file("echo.sh", AGENT.replace("'{\"text\": \"", "'{\"text\": \"I hold '$LAB_OWN'. "))
        .env("LAB_OWN", &format!("{SECRET}-program"))
        .env("LAB_KEY", &format!("{SECRET}-variable"))
        .env("MLFLOW_TRACKING_TOKEN", &format!("{SECRET}-mlflow"));
    let source = project
        .read("a.cider")
        .replace("llm } }", "llm }\n other { model: whole }\n own { model: echoing } }");
    project.write(
        "a.cider",
        source.replace("agents: panel", "agents: panel\n sweep: { whole: [llm] }"),
    );
    fs::set_permissions(project.path("bin/sbatch"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = project.path("bin");
    let mut session = Session::new(project.env("PATH", path.to_str().unwrap()));

    let given = format!("--set=given={SECRET}-set");
    let whole = r#"--set=whole=openai("w", url: "URL", headers: { "x-whole": "§-whole" })"#;
    let whole = whole.replace("URL", &server.url).replace('§', SECRET);
    let study = |command: &'static str, more: &[&'static str]| {
        let consent: &[&str] = if command == "plan" { &[] } else { &["--allow-commands"] };
        [&[command, "a.cider", &given, &whole], consent, more].concat()
    };
    let tracking = ["--mlflow", &tracker.url];
    session.run(&[&study("run", &["--format=json"]), &tracking[..]].concat()).exits(3);
    let mut requests = server.requests().into_iter().map(|request| request.headers);
    let sent = requests.find(|headers| headers.contains_key("x-let")).unwrap();
    for place in ["written", "let", "set", "argument", "json"] {
        assert_eq!(sent[&format!("x-{place}")], format!("{SECRET}-{place}"));
    }
    for more in [&[][..], &["--format=json"], &["--prompts"]] {
        session.run(&study("plan", more)).succeeds();
    }
    session.run(&study("probe", &[])).succeeds();
    session.run(&study("ask", &["Why?", "--format=json"])).succeeds();
    session.run(&study("submit", &["--out=cluster"])).succeeds();
    session.run(&study("run", &["--shard=0/2", "--out=s0"])).succeeds();
    session.run(&study("run", &["--shard=1/2", "--out=s1"])).exits(3);
    session.run(&["merge", "s0", "s1", "--out=merged"]).exits(3);
    session.run(&study("run", &["--out=merged"])).exits(3);
    session.run(&["regrade", "runs/main", "--out=regraded", "--offline"]).exits(3);
    session.run(&[&["report", "runs/main"], &tracking[..]].concat()).succeeds();
    let readers = [
        "explain runs/main --task=q0 --method=debate",
        "explain runs/main --task=q1 --method=debate",
        "compare runs/main merged",
        "export runs/main --out=tables",
        "export runs/main --out=tables --format=csv",
        "export runs/main --out=tables --format=jsonl",
        "pack runs/main --out=run.zip",
        "verify run.zip",
        "unpack run.zip",
    ];
    for command in readers {
        session.run(&Vec::from_iter(command.split(' '))).succeeds();
    }
    for request in tracker.requests() {
        session.printed += &format!("{} {}", request.path, request.body);
    }
    assert!(session.printed.contains("log-batch"));

    // The search does see into each kind of file.
    let with_replies = session.outputs_with("I got Bearer [redacted] and [redacted]").join(" ");
    for kind in ["run.zip/records.jsonl.zst", ".cider-cache/", "messages.parquet", "the terminal"] {
        assert!(with_replies.contains(kind), "{kind} is not among {with_replies}");
    }
    assert!(
        session.outputs_with("I hold [redacted]").contains(&"run.zip/records.jsonl.zst".into())
    );
    assert_eq!(session.outputs_with(SECRET), [""; 0]);
}

#[test]
fn a_header_s_value_that_the_run_did_not_use_is_not_stored() {
    let server = Server::answering();
    let model = r#"openai("m", url: "URL", headers: {
        "x-branch": if mode == "live" { "§-live" } else { "§-test" }, "x-set": given })"#;
    let more = r#"param mode = "test"
param given = "§-default"
let first = "§-let"
let second = first
let settings = json("b.json")
let shared = { "x-record": "§-record" }
agents others {
  one { model: openai("n", headers: { "x-let": second, "x-json": settings.route }) }
  two { model: openai("o", headers: shared) }
}
experiment other { data: load("tasks.jsonl"), agents: others, methods: [debate] }
"#;
    let project =
        project(&server, model, more).file("b.json", format!(r#"{{"route": "{SECRET}-json"}}"#));
    let mut session = Session::new(project);
    session.run(&["run", "a.cider", "--set=given=mine"]).succeeds();
    session.run(&["pack", "runs/main", "--out=run.zip"]).succeeds();
    session.run(&["verify", "run.zip"]).succeeds().prints("identical");
    assert_eq!(session.outputs_with(SECRET), [""; 0]);
    assert!(!session.outputs_with(r#"mode == "live""#).is_empty());
}

#[test]
fn a_merge_or_a_regrading_inherits_no_header_value_from_an_earlier_release() {
    let server = Server::answering();
    let project = project(&server, r#"openai("m", url: "URL")"#, "");
    let written_out = format!(r#"model spare = openai("s", headers: {{ "x-team": "{SECRET}" }})"#);
    for (index, shard) in ["s0", "s1"].into_iter().enumerate() {
        project.run(["run", "a.cider", &format!("--shard={index}/2"), "--out", shard]).succeeds();
        project.edit_input(shard, "a.cider", |source| source + &written_out);
        project.edit_manifest(shard, |manifest| manifest["release"] = "0.2.0".into());
    }
    let mut session = Session::new(project);
    session.run(&["merge", "s0", "s1", "--out=merged"]).succeeds();
    session.run(&["regrade", "s0", "--out=regraded"]).succeeds();
    assert_eq!(session.outputs_with(SECRET), [""; 0]);

    for shard in ["s0", "s1"] {
        session.project.edit_input(shard, "a.cider", |source| source + "\nlet broken = unknown");
    }
    let mut session = Session::new(session.project);
    session.run(&["merge", "s0", "s1", "--out=joined"]).succeeds().prints("joined as they are");
    assert_eq!(session.outputs_with(SECRET), [""; 0]);
}

#[test]
fn regrade_needs_a_header_s_value_only_for_a_new_call() {
    let server = Server::answering();
    let project = project(&server, r#"openai("m", url: "URL", headers: { "x-team": "§" })"#, "");
    project.run(["run", "a.cider"]).succeeds();
    let calls = server.count();
    project.run(["regrade", "runs/main", "--out=same"]).succeeds();

    project.edit_input("runs/main", "a.cider", |source| source.replace(r#"("m""#, r#"("n""#));
    project.run(["regrade", "runs/main", "--out=new"]).fails_with("starts with `CIDER_HEADER`");
    assert!(!project.path("new").exists());
    assert_eq!(server.count(), calls);
}

#[test]
fn pack_finds_a_program_s_variable_and_a_key_in_a_comment() {
    let server = Server::answering();
    let pack = ["pack", "runs/main", "--out=run.zip"];
    let with_program = project(&server, r#"command(["/bin/sh", "a.sh"], env: ["SEARCH"])"#, "")
        .file("a.sh", format!("C={SECRET}\n{AGENT}"))
        .env("SEARCH", SECRET);
    with_program.run(["run", "a.cider", "--allow-commands"]).succeeds();
    with_program.run(pack).fails_with("a.sh:1: this holds the value of `SEARCH`");

    let with_comment = project(&server, "simulated()", r#"# headers: {"Cookie": "session=§"}"#);
    with_comment.run(["run", "a.cider"]).succeeds();
    with_comment.run(pack).fails_with("this looks like a key").says("a.cider:");
}

#[test]
fn a_path_that_is_part_of_a_request_stays_in_the_bundle() {
    let server = Server::answering();
    let models = [
        r#"openai("m", url: "URL", extra: { lora_path: "/home/me/models/lora" })"#,
        r#"openai("m", url: "URL", extra: { lora_path: folder + "/lora" })"#,
        r#"openai("m", url: "URL", id: "/home/me/models/step-100")"#,
        r#"openai("m", url: "URL")"#,
    ];
    for (index, model) in models.into_iter().enumerate() {
        let project = project(&server, model, r#"let folder = "/home/me/models""#);
        let project = project.env("HOME", "/home/me");
        if index == models.len() - 1 {
            let with_role = r#"llm, role: "Look in " + folder } }"#;
            project.write("a.cider", project.read("a.cider").replace("llm } }", with_role));
        }
        project.run(["run", "a.cider"]).succeeds();
        let packed = project.run(["pack", "runs/main", "--out=run.zip"]).succeeds();
        packed.says("the absolute path /home/me/models");
        project.run(["verify", "run.zip"]).succeeds().prints("identical");
    }
}

#[test]
fn a_program_s_error_names_no_folder_of_the_user_s() {
    let server = Server::answering();
    let fails = r#"while read line; do case "$line" in
        *"number 1"*) echo "in $(pwd)/a.sh, $HOME/lib/b.py and ${HOME}2/c.py" >&2; exit 1;;
        *) echo '{"text": "Answer: A"}';;
        esac; done"#;
    let project = project(&server, r#"command(["/bin/sh", "a.sh"])"#, "").file("a.sh", fails);
    let project = project.env("HOME", "/home/me");
    project.run(["run", "a.cider", "--allow-commands"]).exits(3);
    let predictions = project.read("runs/main/predictions.jsonl");
    assert!(predictions.contains("in a.sh, ~/lib/b.py and /home/me2/c.py"), "{predictions}");
}

#[test]
fn a_stored_run_gets_a_header_s_value_only_from_a_variable() {
    let server = Server::answering();
    let project = project(&server, r#"openai("m", url: "URL", headers: { "x-team": "§" })"#, "");
    project.run(["run", "a.cider"]).succeeds();
    project.run(["pack", "runs/main", "--out", "run.zip"]).succeeds();
    let reader = Project::new().file("run.zip", fs::read(project.path("run.zip")).unwrap());
    rescore(&reader, || ()).succeeds();

    reader.write("run/a.cider", reader.read("run/a.cider").replace("solver[3]", "solver[4]"));
    reader.run(["run", "run/a.cider"]).fails_with("starts with `CIDER_HEADER`");
    reader.env("CIDER_HEADER_TEAM", SECRET).run(["run", "run/a.cider"]).succeeds();
    assert_eq!(server.requests().pop().unwrap().headers["x-team"], SECRET);
}

#[test]
fn a_header_s_value_that_also_names_the_model_still_verifies() {
    let server = Server::answering();
    let model = r#"openai(name, url: "URL", headers: { "x-model": name, "x-copy": "llama-3-8b" })"#;
    let project = project(&server, model, r#"let name = "llama-3-8b""#);
    project.run(["run", "a.cider"]).succeeds();
    project.run(["pack", "runs/main", "--out", "run.zip"]).succeeds();
    project.run(["verify", "run.zip"]).succeeds().prints("identical");
}

#[test]
fn pack_minds_the_headers_that_an_earlier_release_stored() {
    let server = Server::answering();
    let project = project(&server, r#"openai("m", url: "URL")"#, r#"let team = "§""#);
    project.run(["run", "a.cider"]).succeeds();
    let pack_with_header = |name: &str| {
        let mut metadata = project.json("runs/main/run_metadata.json");
        metadata["settings"]["models"][0]["behaviour"]["remote"]["headers"][name] = SECRET.into();
        project.write("runs/main/run_metadata.json", metadata.to_string());
        project.run(["pack", "runs/main", "--out", "run.zip"])
    };
    pack_with_header("x-team").succeeds();
    let reader = Session::new(Project::new());
    reader.project.write("run.zip", fs::read(project.path("run.zip")).unwrap());
    assert_eq!(reader.outputs_with(SECRET), [""; 0]);
    pack_with_header("cookie").fails_with("the header `cookie` holds a credential");
}

#[test]
fn a_program_s_file_with_a_key_is_neither_kept_nor_packed() {
    let server = Server::answering();
    let model = r#"command(["/bin/sh", "agent.sh", "--config=agent.yaml"])"#;
    for (name, content) in
        [("agent.sh", "# Mine\nTOKEN='§'\n"), ("agent.yaml", "a: 1\npassword: §\n")]
    {
        let project =
            project(&server, model, "").file("agent.sh", AGENT).file("agent.yaml", "a: 1");
        project.write(name, content.replace('§', SECRET) + AGENT);
        let mut session = Session::new(project);
        session.run(&["run", "a.cider", "--allow-commands"]).succeeds();
        let pack = ["pack", "runs/main", "--out", "run.zip"];
        session.run(&pack).fails_with(&format!("{name}:2: this looks like a key"));
        assert!(!session.project.path("run.zip").exists());
        session.run(&[&pack[..], &["--allow-keys"]].concat()).succeeds();
        session.run(&["verify", "run.zip"]).succeeds();
        assert_eq!(session.outputs_with(SECRET), [""; 0]);
    }
}

#[test]
fn pack_looks_for_keys_in_the_data_and_in_the_replies() {
    let key = "sk-made-up-0123456789abcdef";
    let server = Server::start(|_| reply(&format!("I found {SECRET}.\nAnswer: A")));
    let project = project(&server, r#"openai("m", url: "URL")"#, "");
    let pack = ["pack", "runs/main", "--out", "run.zip"];
    project.write("tasks.jsonl", tasks(2).replace("number 1", key));
    project.run(["run", "a.cider"]).succeeds();
    let refused = project.run(pack).fails_with("tasks.jsonl:2: this looks like a key");
    assert!(!refused.stderr.contains(key));

    project.run(["run", "a.cider", "--limit", "1"]).succeeds();
    project.run(pack).succeeds();
    project.write(".env", format!("SEARCH_TOKEN={SECRET}"));
    let refused =
        project.run(pack).fails_with("records.jsonl.zst:1: this holds the value of `SEARCH_TOKEN`");
    assert!(!refused.stderr.contains(SECRET));
}

#[test]
fn a_bundle_has_no_row_that_the_run_left_out() {
    let server = Server::answering();
    let selections = [
        (", limit: 2", None),
        (", sample: 2", None),
        ("", Some("--limit=2")),
        ("", Some("--task=q1")),
    ];
    for (argument, option) in selections {
        let project =
            project(&server, r#"openai("m", url: "URL")"#, "").file("tasks.jsonl", tasks(6));
        let loaded = format!(r#""tasks.jsonl"{argument}"#);
        project.write("a.cider", project.read("a.cider").replace(r#""tasks.jsonl""#, &loaded));
        project.run(["run", "a.cider"].into_iter().chain(option)).succeeds();
        project.run(["pack", "runs/main", "--out", "run.zip"]).succeeds();

        let bundle = fs::read(project.path("run.zip")).unwrap();
        let mut reader = Session::new(Project::new());
        reader.project.write("run.zip", bundle);
        reader.run(&["verify", "run.zip"]).succeeds().prints("identical");
        rescore(&reader.project, || ()).succeeds();
        let was_run = project.read("runs/main/predictions.jsonl");
        for task in 0..6 {
            let is_there = !reader.outputs_with(&format!("Question number {task}?")).is_empty();
            assert_eq!(
                is_there,
                was_run.contains(&format!(r#""q{task}""#)),
                "{argument} {option:?}"
            );
        }
    }
}

#[test]
fn a_bundle_has_no_absolute_path() {
    let server = Server::answering();
    let project = Project::new().file("my study/agent.sh", AGENT).file("data/b.json", "0.5");
    let root = project.path("").to_str().unwrap().trim_end_matches('/').to_owned();
    let data = format!(r#"[given, folder + "/b.jsonl", "{root}/data/c.jsonl", "../data/d.jsonl"]"#);
    let more = format!(
        "param given = \"none\"\nlet folder = \"{root}/data\" # Was {root}/old\n\
         model mine = command([\"/bin/sh\", \"agent.sh\"])\n"
    );
    let model =
        format!(r#"openai("m", url: "{}", temperature: json("{root}/data/b.json"))"#, server.url);
    let source = debate(&model, "").replace(r#""tasks.jsonl""#, &data);
    project.write(
        "my study/a.cider",
        source.replace("llm } }", "llm }\n own { model: mine } }") + &more,
    );
    for name in ["a", "b", "c", "d"] {
        project.write(&format!("data/{name}.jsonl"), tasks(1));
    }
    let (file, set) =
        (format!("{root}/my study/a.cider"), format!("--set=given={root}/data/a.jsonl"));
    for shard in ["0", "1"] {
        let options = [format!("--shard={shard}/2"), format!("--out={root}/s{shard}")];
        project.run(["run", &file, &set, "--allow-commands", &options[0], &options[1]]).succeeds();
    }
    project.run(["merge", &format!("{root}/s0"), &format!("{root}/s1"), "--out=out"]).succeeds();
    project.run(["pack", "out", "--out", "run.zip"]).succeeds();

    let mut reader = Session::new(Project::new());
    reader.project.write("run.zip", fs::read(project.path("run.zip")).unwrap());
    drop(project);
    reader.run(&["verify", "run.zip"]).succeeds().prints("identical (8 results");
    rescore(&reader.project, || ()).succeeds();
    assert_eq!(reader.outputs_with(root.rsplit('/').next().unwrap()), [""; 0]);
}

//! New weights behind the same name, on real servers. `.ci/models` installs them.

use std::fs;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::project::{Project, sha256, wait_until};
use crate::server::{debate, tasks};

const RUN: [&str; 2] = ["run", "a.cider"];

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("`.ci/models start` sets {name}"))
}

/// The weights, and others of the same size that differ throughout, as training would leave them.
fn two_weights() -> [Vec<u8>; 2] {
    let first = fs::read(format!("{}/smol.gguf", variable("CIDER_TEST_MODELS"))).unwrap();
    let mut second = first.clone();
    // Past the header, and at even places, which are the low bytes of its numbers.
    for byte in second[10 << 20..].iter_mut().step_by(512) {
        *byte ^= 1;
    }
    [first, second]
}

fn source(provider: &str, url: &str, more: &str) -> String {
    let model =
        format!(r#"{provider}("tuned", url: "{url}", max_tokens: 8, concurrency: 1{more})"#);
    debate(&model, "").replace("solver[3]", "solver")
}

fn curl(arguments: &[&str]) -> bool {
    let mut command = Command::new("curl");
    command.args(["-fs", "--noproxy", "*"]).args(arguments).stdout(Stdio::null());
    command.status().unwrap().success()
}

fn assert_reused(project: &Project, out: &str) {
    project.run(["run", "a.cider", "--out", out]).succeeds().says("0 calls made");
}

fn assert_stops_until_cleared(project: &Project, fact: &str) {
    project.run(RUN).fails_with(&format!("its {fact} on the server has changed"));
    project.run(["cache", "clear", "--model", "tuned"]).succeeds();
    project.run(RUN).succeeds().says("2 calls made").says("runs/main.1");
}

#[test]
#[ignore = "needs Ollama"]
fn ollama_with_new_weights_stops_the_run() {
    let url = variable("CIDER_TEST_OLLAMA");
    let project =
        Project::new().file("a.cider", source("ollama", &url, "")).file("tasks.jsonl", tasks(1));
    let create = |weights: &[u8]| {
        project.write("tuned.gguf", weights);
        let digest = format!("sha256:{}", sha256(weights));
        let file = project.path("tuned.gguf");
        assert!(curl(&[
            "-X",
            "POST",
            "-T",
            file.to_str().unwrap(),
            &format!("{url}/api/blobs/{digest}")
        ]));
        let model = json!({ "model": "tuned", "files": { "tuned.gguf": digest }, "parameters": { "num_thread": 1 }, "stream": false });
        assert!(curl(&["-d", &model.to_string(), &format!("{url}/api/create")]));
    };
    let [first, second] = two_weights();
    create(&first);
    project.run(RUN).succeeds().says("2 calls made");
    create(&first);
    assert_reused(&project, "same");
    create(&second);
    assert_stops_until_cleared(&project, "digest");

    // The same through its OpenAI API.
    project.write("a.cider", source("openai", &url, ""));
    project.run(RUN).succeeds();
    create(&first);
    project.run(RUN).fails_with("its digest on the server has changed");
    assert!(curl(&["-X", "DELETE", "-d", r#"{"model": "tuned"}"#, &format!("{url}/api/delete")]));
}

/// Ends when it is dropped.
struct LlamaServer(Child);

impl Drop for LlamaServer {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// Starts it on a new port, and points the project's model there.
fn serve(project: &Project, weights: &str) -> LlamaServer {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut command =
        Command::new(format!("{}/llamacpp/bin/llama-server", variable("CIDER_TEST_MODELS")));
    command.arg("--model").arg(project.path(weights)).args(["--port", &port.to_string()]);
    command.args("--alias tuned --host 127.0.0.1 --offline --threads 1 --ctx-size 1024".split(' '));
    let mut server =
        LlamaServer(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    let url = format!("http://127.0.0.1:{port}");
    wait_until(|| {
        assert_eq!(server.0.try_wait().unwrap(), None);
        curl(&[&format!("{url}/health")])
    });
    project.write("a.cider", source("openai", &url, r#", id: "lab""#));
    server
}

#[test]
#[ignore = "needs llama.cpp"]
fn llama_cpp_may_move_but_not_change_its_weights() {
    let [first, second] = two_weights();
    let project = Project::new().file("tasks.jsonl", tasks(1)).file("a.gguf", first);
    let server = serve(&project, "a.gguf");
    project.run(RUN).succeeds().says("2 calls made");
    drop(server);
    assert_reused(&project, "while-down");

    fs::rename(project.path("a.gguf"), project.path("b.gguf")).unwrap();
    let server = serve(&project, "b.gguf");
    assert_reused(&project, "moved");
    drop(server);

    project.write("a.gguf", second);
    let _server = serve(&project, "a.gguf");
    assert_stops_until_cleared(&project, "file of weights");
}

//! A method as a model: `cider ask`, `cider serve` and the library.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use regex::Regex;
use serde_json::{Value, json};

use crate::clients::pytest;
use crate::project::Project;
use crate::server::{Server, debate, refusal, reply};

/// Answers "Echo WORD" with the word, never answers "Hang", and refuses anything else.
fn echo() -> Server {
    let word = Regex::new(r"Echo (\w+)").unwrap();
    Server::start(move |request| match word.captures(&request.body) {
        Some(found) => {
            reply(&json!({ "answer": found[1], "rationale": "I was told." }).to_string())
        }
        None => refusal(401, "bad key").filter(|_| !request.body.contains("Hang")),
    })
}

/// It has no data, which answering a question does not need.
fn project(server: &Server) -> Project {
    let price = "price: { input: 1000, output: 2000 }";
    let model = format!(r#"openai("m", url: "{}/v1", concurrency: 32, {price})"#, server.url);
    Project::new().file("a.cider", debate(&model, ""))
}

struct Service(Child, String);

impl Service {
    fn start(project: &Project, options: &[&str]) -> Self {
        let mut command = project.command([&["serve", "a.cider", "--port", "0"], options].concat());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut url = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut url).unwrap();
        Self(child, url.trim().into())
    }

    fn send(&self, headers: &str, body: &Value) -> TcpStream {
        let address = &self.1["http://".len()..];
        let (host, base) = address.split_at(address.find('/').unwrap_or(address.len()));
        let (mut stream, body) = (TcpStream::connect(host).unwrap(), body.to_string());
        let head = format!(
            "POST {base}/v1/chat/completions HTTP/1.0\r\n{headers}Content-Length: {}",
            body.len()
        );
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        stream
    }

    /// The status and the body.
    fn post(&self, headers: &str, body: &Value) -> (u16, String) {
        let mut response = String::new();
        self.send(headers, body).read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.into())
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn chat(question: &str) -> Value {
    json!({ "model": "debate", "messages": [{ "role": "user", "content": question }] })
}

#[test]
fn ask_prints_the_answer_its_confidence_and_its_cost() {
    let server = echo();
    let project = project(&server);
    let ask = |more: &[&str]| project.run([&["ask", "a.cider"], more].concat());
    let expected =
        "answer: Paris\nconfidence: 1.00\ncost: 6 calls, 90 tokens, $0.120000\nmethod: debate\n";
    assert_eq!(ask(&["Echo Paris", "--method", "debate"]).succeeds().stdout, expected);
    assert_eq!(
        ask(&["Echo Paris", "--format", "json"]).succeeds().json()["rationale"],
        "I was told."
    );
    assert_eq!(server.count(), 6);
    ask(&["Echo Rome", "--choice", "Oslo", "--choice", "Rome"])
        .succeeds()
        .prints("answer: B. Rome");
    ask(&["Echo more", "--max-calls", "2"]).exits(3).says("budget");
    ask(&["Echo it", "--method", "debat"]).exits(2).says("did you mean `debate`?");
    ask(&["Anything else"]).fails_with("key");
}

#[test]
fn the_library_answers_inside_a_runtime_and_outside_one() {
    let server = echo();
    let project = project(&server);
    let load = || cider::Deliberator::load(project.path("a.cider"));
    let reply: cider::Completion = load().unwrap().complete("Echo Oslo").unwrap();
    let cost: cider::Cost = reply.cost;
    assert_eq!((reply.text(), cost.calls, reply.simulated), ("Oslo", 3, false));
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let debate = load().unwrap().method("debate").unwrap();
        assert_eq!(
            debate.complete_async("Echo it").await.unwrap(),
            debate.complete("Echo it").unwrap()
        );
    });
    project.write("a.cider", "let x = y");
    assert!(load().err().unwrap().to_string().contains("unknown name `y`"));
}

#[test]
fn two_hundred_requests_at_once_each_get_their_own_answer() {
    let server = echo();
    let service = Service::start(&project(&server), &[]);
    let streams: Vec<_> =
        (0..200).map(|n| service.send("", &chat(&format!("Echo w{n}")))).collect();
    for (n, stream) in streams.into_iter().enumerate() {
        let response = std::io::read_to_string(stream).unwrap();
        assert!(response.contains(&format!(r#""content":"w{n}""#)), "{response}");
    }
    assert_eq!(server.count(), 200 * 6);
}

#[test]
fn a_conversation_streams_and_an_outage_fails_only_its_request() {
    let server = echo();
    let service = Service::start(&project(&server), &[]);
    assert_eq!(service.post("", &chat("Anything else")).0, 502);
    let parts = json!([{ "type": "text", "text": "Echo two {{ 7 * 7 }}" }]);
    let messages =
        json!([{ "role": "system", "content": "Be brief." }, { "role": "user", "content": parts }]);
    let (status, events) =
        service.post("", &json!({ "model": "debate", "messages": messages, "stream": true }));
    assert!(
        status == 200
            && events.contains(r#""content":"two""#)
            && events.ends_with("data: [DONE]\n\n")
    );
    let asked = server.requests().pop().unwrap().body;
    assert!(asked.contains(r"system: Be brief.\n\nuser: Echo two {{ 7 * 7 }}"), "{asked}");
    let image = json!([{ "role": "user", "content": [{ "type": "image_url" }] }]);
    for wrong in [json!([]), json!({ "model": "debate", "messages": image }), chat(" ")] {
        assert_eq!(service.post("", &wrong).0, 400);
    }
}

#[test]
fn a_request_is_held_to_its_size_its_spend_and_its_turn() {
    let server = echo();
    let limits = ["--max-body=300", "--max-calls=4", "--max-requests=1", "--max-waiting=0"];
    let service = Service::start(&project(&server), &limits);
    assert_eq!(service.post("", &chat(&"Echo a ".repeat(50))).0, 413);
    assert_eq!((service.post("", &chat("Echo a")).0, server.count()), (402, 4));
    let _hanging = service.send("", &chat("Hang"));
    server.wait_for(5);
    assert_eq!(service.post("", &chat("Echo b")).0, 429);
}

#[test]
fn a_request_needs_the_token_in_its_url_or_as_its_key() {
    let server = echo();
    let project = project(&server);
    project
        .run(["serve", "a.cider", "--host", "0.0.0.0", "--port", "0"])
        .exits(2)
        .says("needs a token");
    let status =
        |service: &Service, header: &str| service.post(&format!("{header}\r\n"), &chat("Echo a")).0;
    let mut local = Service::start(&project, &[]);
    let headers = ["Origin: https://example.org", "Host: example.org", "Host: localhost:80"];
    assert_eq!(headers.map(|header| status(&local, header)), [403, 403, 200]);
    let printed = local.1.clone();
    let (origin, token) = printed.rsplit_once('/').unwrap();
    local.1 = origin.into();
    let as_key = format!("Authorization: Bearer {token}");
    let headers = ["Host: localhost", "Authorization: Bearer unused", &as_key];
    assert_eq!(headers.map(|header| status(&local, header)), [401, 401, 200]);
    assert!(!Service::start(&project, &[]).1.contains(token));

    let closed = Service::start(&project.env("CIDER_SERVE_TOKEN", "secret"), &[]);
    let headers =
        ["Host: localhost", "Authorization: Bearer secre", "Authorization: Bearer secret"];
    assert_eq!(headers.map(|header| status(&closed, header)), [401, 401, 200]);
    assert!(!closed.1.contains("secret"));
}

fn content(response: (u16, String)) -> String {
    let body: Value = serde_json::from_str(&response.1).unwrap();
    body["choices"][0]["message"]["content"].as_str().expect(&response.1).into()
}

#[test]
fn the_answer_comes_in_the_form_that_the_prompt_asks_for() {
    let server = echo();
    let service = Service::start(&project(&server), &[]);
    let cases = [
        ("Echo plum. Write 'ANSWER: $LETTER'.\n\nA) leek\nB) plum\n\nGo.", "ANSWER: B"),
        (
            "Write 'Answer: $LETTER'.\n(A) x\n(B) y\nAnswer: A\n\nEcho oak\n(A) oak\n(B) elm\nAnswer:",
            "Answer: A",
        ),
        ("Echo 42, and end with \"ANSWER: $ANSWER\".", "ANSWER: 42"),
        ("Echo 42. The last line is Final answer: <number>", "Final answer: 42"),
        ("Told 'ANSWER: $LETTER'\nA) x\nB) y\n\nEcho I. Reply with 'GRADE: $LETTER'", "GRADE: I"),
        (r"Echo 7 within \boxed{}.", r"\boxed{7}"),
        ("Echo yes. End with \"ANSWER: $X\"", "ANSWER: yes"),
        ("Reply in the form 'ANSWER: [LETTER]'.\nEcho plum\nA) leek\nB) plum", "ANSWER: B"),
        ("Echo 42. Use this format:\n\nScore: <number>", "Score: 42"),
        ("Write 'ANSWER: $LETTER'.\nEcho oak\nA) elm\nB) by\nA. Ash\nB. Fir\nC) oak", "ANSWER: C"),
        ("Echo plum\nA) leek\nB) plum\nPRICE: $5", "plum"),
    ];
    for (prompt, expected) in cases {
        assert_eq!(content(service.post("", &chat(prompt))), expected, "{prompt}");
    }
}

#[test]
fn a_question_s_own_text_is_neither_taken_for_the_form_nor_rewritten() {
    let server = echo();
    let service = Service::start(&project(&server), &[]);
    let texts = [
        "The server logs ERROR: <timeout>.",
        "What does echo `PATH: $PATH` print?",
        "Which type fits the header Answer: <string> in JSON: <object>?",
        "Why does it reply with Score: <null>?",
        "The template has 'GRADE: $LETTER' in it.",
    ];
    for text in texts {
        let plain = format!("{text} Echo plum");
        let choice = format!("Answer as 'ANSWER: $LETTER'.\n\n{plain}\n\nA) leek\nB) plum");
        let grading = format!("{plain}\n\nReply with 'GRADE: $LETTER'.");
        for (prompt, expected) in [(plain, "plum"), (choice, "ANSWER: B"), (grading, "GRADE: plum")]
        {
            assert_eq!(content(service.post("", &chat(&prompt))), expected, "{prompt}");
            let asked = server.requests().pop().unwrap().body;
            assert!(asked.contains(text) && !asked.contains("with 'GRADE"), "{asked}");
        }
    }
    let about_latex = chat(r"What does \boxed{} do? Echo frames");
    assert_eq!(content(service.post("", &about_latex)), "frames");
}

#[test]
fn a_request_without_a_seed_is_sampled_afresh() {
    let server = Server::start(|request| reply(&format!("Answer: {}", request.json()["seed"])));
    let service = Service::start(&project(&server), &["--cache", "kept"]);
    let sample = |seed: Value| {
        let mut request = chat("Name a number.");
        request["seed"] = seed;
        content(service.post("", &request))
    };
    assert_ne!(sample(Value::Null), sample(Value::Null));
    assert_eq!(sample(json!(7)), sample(json!(7)));
    assert_eq!(server.count(), 3 * 6);
}

#[test]
#[ignore = "needs the Python clients"]
fn inspect_scores_a_method_by_its_answers() {
    // Each agent says what the question tells it to, in words of its own.
    let example = Regex::new(r"you might write '(\w+: C)'").unwrap();
    let told = Regex::new(r"Say <([^>]*)>").unwrap();
    let server = Server::start(move |request| {
        // As a grader, it follows the example in its prompt.
        if let Some(example) = example.captures(&request.body) {
            return reply(&format!("It fits.\n{}", &example[1]));
        }
        let answer = match &told.captures(&request.body).unwrap()[1] {
            "anything" => request.json()["seed"].to_string(),
            words => words.split('|').cycle().nth(request.number % 6).unwrap().into(),
        };
        reply(&format!("I was told.\nAnswer: {answer}"))
    });
    pytest("inspect", &[("URL", &Service::start(&project(&server), &[]).1)]);
}

#[test]
#[ignore = "needs the Python clients"]
fn the_official_client_can_use_the_server() {
    let server = echo();
    let service = Service::start(&project(&server).env("CIDER_SERVE_TOKEN", "secret"), &[]);
    pytest("openai", &[("URL", &service.1), ("TOKEN", "secret")]);
}

//! The report of a run.

use serde_json::json;

use crate::clients::pytest;
use crate::project::Project;
use crate::server::{Server, debate, reply, tasks};

#[test]
fn report_makes_the_same_files_again_from_the_directory_alone() {
    let server = Server::answering();
    let model = format!(r#"openai("m", url: "{}/v1", temperature: heat)"#, server.url);
    let source = debate(&model, "sweep: { heat: [0.5, 1] }") + "param heat = 1";
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(8));
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    let plots = [
        "accuracy",
        "accuracy_by_cost",
        "accuracy_by_round",
        "reliability",
        "exposure_debate",
        "sweep_heat_accuracy",
    ];
    let others = [
        "report.html",
        "report.md",
        "report.pdf",
        "tables/error_taxonomy.csv",
        "tables/leaderboard.tex",
    ];
    let names =
        plots.map(|plot| format!("plots/{plot}.svg")).into_iter().chain(others.map(String::from));
    let paths: Vec<_> = names.map(|name| project.path(&format!("out/{name}"))).collect();
    let read = || paths.iter().map(|path| std::fs::read(path).unwrap()).collect::<Vec<_>>();
    let (written, calls) = (read(), server.count());
    paths.iter().for_each(|path| std::fs::remove_file(path).unwrap());
    std::fs::remove_dir_all(project.path(".cider-cache")).unwrap();
    project.write("a.cider", "");
    project.run(["report", "out"]).succeeds();
    assert!(read() == written && server.count() == calls);
    let page = project.read("out/report.md");
    assert!(page.contains("Small sample") && page.contains("Unequal cost"), "{page}");

    let edited = project.read("out/predictions.jsonl").replacen("\"seed\":42", "\"seed\":1", 1);
    project.write("out/predictions.jsonl", edited);
    project.run(["report", "out"]).fails_with("line 1").says("`seed` holds 1");
}

#[test]
fn losses_are_told_apart_by_what_became_of_the_right_answer() {
    // The vote wins each task by its first three letters; the debate decides by the last three.
    let lines = ["AABBBB", "AABABB", "AAB???"].iter().enumerate().flat_map(|(task, letters)| {
        letters.chars().enumerate().map(move |(at, letter)| {
            format!("{}\n", json!({ "task": format!("q{task}"), "agent": at % 3, "turn": at / 3, "text": letter }))
        })
    });
    let project = Project::new()
        .file("script.jsonl", lines.collect::<String>())
        .file("tasks.jsonl", tasks(3));
    project.write("a.cider", debate(r#"scripted("script.jsonl")"#, ""));
    project.run(["run", "a.cider"]).succeeds();
    let losses = project.read("runs/main/tables/error_taxonomy.csv");
    let expected = "method,loses_to,losses,never_found,abandoned,outvoted,abstained\n\
        majority_vote,debate,0,0,0,0,0\ndebate,majority_vote,3,0,1,1,1\n";
    assert_eq!(losses, expected);
}

#[test]
#[ignore = "needs a browser"]
fn the_page_works_in_a_browser_and_hostile_text_stays_text() {
    const HOSTILE: &str = "</script><img src=x onerror=\"document.title='owned'\"> {{ 7 * 7 }}";
    let server =
        Server::start(|_| reply(&json!({ "answer": "B", "rationale": HOSTILE }).to_string()));
    let source = debate(&format!(r#"openai("m", url: "{}/v1")"#, server.url), "");
    let data = tasks(30).replace("Question number 7", "<b>Needle</b>");
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", data);
    project.run(["run", "a.cider"]).succeeds();
    let page = project.path("runs/main/report.html");
    pytest("browser", &[("PAGE", page.to_str().unwrap()), ("TEXT", HOSTILE)]);
}

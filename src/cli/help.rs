//! What `--help` adds to clap's own text: the commands in groups, and examples.

use clap::Command;

/// Every command is in exactly one.
const GROUPS: [(&str, &[&str]); 7] = [
    ("Write and check an experiment", &["init", "check", "fmt", "doc"]),
    ("Run it", &["plan", "probe", "run", "fit", "submit", "merge"]),
    ("Read the results", &["view", "report", "explain", "compare", "table", "export", "regrade"]),
    ("Share a run", &["pack", "verify", "unpack"]),
    ("Use a method", &["ask", "serve", "choose", "calibrate"]),
    ("Data and other tools", &["data", "cache", "import", "attribute"]),
    ("Editor and shell", &["lsp", "completions"]),
];

const EXAMPLES: [(&str, &[&str]); 21] = [
    ("init", &["cider init study", "cider run study/experiment.cider"]),
    ("check", &["cider check experiment.cider"]),
    (
        "plan",
        &[
            "cider plan experiment.cider",
            "cider plan experiment.cider --prompts --method majority_vote",
        ],
    ),
    ("fit", &["cider fit experiment.cider"]),
    ("probe", &[r#"cider probe experiment.cider --set 'model=ollama("mistral")'"#]),
    (
        "run",
        &[
            "cider run experiment.cider",
            r#"cider run experiment.cider --limit 10 --set 'model=ollama("mistral")'"#,
        ],
    ),
    ("explain", &["cider explain runs/quickstart --method majority_vote --task TASK_ID"]),
    ("view", &["cider view runs/quickstart"]),
    ("report", &["cider report runs/quickstart"]),
    ("compare", &["cider compare runs/before runs/after"]),
    ("table", &["cider table runs/quickstart --metric accuracy --against majority_vote"]),
    ("export", &["cider export runs/quickstart --out exported --format csv"]),
    ("regrade", &["cider regrade runs/quickstart --out runs/regraded"]),
    ("pack", &["cider pack runs/quickstart --out run.zip"]),
    ("verify", &["cider pack runs/quickstart --out run.zip", "cider verify run.zip"]),
    ("unpack", &["cider unpack run.zip --out study"]),
    ("submit", &["cider submit experiment.cider --shards 8 --time 2:00:00"]),
    ("merge", &["cider merge runs/shard-0 runs/shard-1 --out runs/whole"]),
    ("ask", &[r#"cider ask experiment.cider "What is 17 * 3?" --method majority_vote"#]),
    ("serve", &["cider serve experiment.cider --port 8000"]),
    ("doc", &["cider doc majority_vote", "cider doc gold-leak"]),
];

const WHERE_TO_START: &str = "\
To start, run `cider init study` and then `cider run study/experiment.cider`. That needs no API key.
To see the options of a command, run `cider COMMAND --help`.";

pub fn with_groups(mut cider: Command) -> Command {
    for (name, examples) in EXAMPLES {
        let heading = if examples.len() == 1 { "Example" } else { "Examples" };
        let text = format!("{heading}:\n  {}", examples.join("\n  "));
        cider = cider.mut_subcommand(name, |command| command.after_help(text));
    }
    let groups = listed_groups(&cider);
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{groups}Options:\n{{options}}\n\n{WHERE_TO_START}\n"
    );
    cider.help_template(template)
}

fn listed_groups(cider: &Command) -> String {
    let names = cider.get_subcommands().map(Command::get_name);
    let width = names.map(str::len).max().unwrap_or(0);
    let mut text = String::new();
    for (title, names) in GROUPS {
        text += &format!("{title}:\n");
        for name in names {
            let about = cider.find_subcommand(name).and_then(Command::get_about);
            let about = about.map(ToString::to_string).unwrap_or_default();
            text += &format!("  {name:width$}  {about}\n");
        }
        text += "\n";
    }
    text
}

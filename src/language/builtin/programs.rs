//! The constructors of programs and tools.

use std::sync::Arc;

use super::Run::Constructor;
use super::{Arguments, Entry, Outcome, models, settings};
use crate::language::value::{Behaviour, ExternalProgram, Setting, Value};

pub const TABLE: &[Entry] = &[
    (
        "command(words: [Text], concurrency?: Count, timeout?: Positive, name?: Text, temperature?: Number?, \
         max_tokens?: Count, price?: {input: Number, output: Number}?, tags?: [Text], replies?: Text?, \
         repair?: Bool) -> Model",
        "Your own program, as a model or as a `grader`. It answers each JSON line on its standard input with \
         one on its standard output, within `timeout` seconds (300). `concurrency` (1) copies of it run.",
        r#"command(["python3", "agent.py"], concurrency: 4, timeout: 30)"#,
        Constructor(command),
    ),
    (
        "calculator() -> Tool",
        "A tool that works out an `expression` as `calculate` does.",
        "tools: [calculator()]",
        Constructor(settings::setting),
    ),
    (
        "python(timeout?: Positive) -> Tool",
        "A tool that runs its argument `code` in a fresh sandbox, for at most `timeout` seconds (10).",
        "tools: [python(timeout: 5)]",
        Constructor(settings::setting),
    ),
    (
        "mcp(words: [Text], concurrency?: Count, timeout?: Positive) -> Tool",
        "The tools of an MCP server that speaks on its standard input and output.",
        r#"tools: [mcp(["python3", "search.py"])]"#,
        Constructor(mcp),
    ),
    (
        "unit_tests(timeout?: Positive) -> Grader",
        "Runs a task's tests on the code in its answer, in the sandbox, for at most `timeout` seconds (10).",
        "grader: unit_tests(timeout: 5)",
        Constructor(settings::setting),
    ),
];

fn command(arguments: &Arguments) -> Outcome {
    let program = ExternalProgram::new(arguments.source, |name| arguments.named(name))?;
    models::model(arguments, program.to_string(), Behaviour::Command(program))
}

fn mcp(arguments: &Arguments) -> Outcome {
    ExternalProgram::new(arguments.source, |name| arguments.named(name))?;
    let given =
        ["words", "concurrency", "timeout"].map(|name| (name, arguments.named(name).clone()));
    Ok(Value::Setting(Arc::new(Setting {
        constructor: arguments.builtin.name,
        arguments: Value::record(given.into_iter().chain([("source", arguments.source.into())])),
        span: arguments.span,
    })))
}

//! The constructors of programs and tools.

use std::sync::Arc;

use super::{Bounding, CallArguments, CallResult, Definition, Implementation, Typing, models};
use crate::language::value::{
    Behaviour, ExternalProgram, SANDBOX_TIMEOUT, Setting, SettingKind, Tool, Value,
};

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        signature: "command(words: [Text], concurrency?: Count, timeout?: Positive, name?: Text, temperature?: Number?, \
         max_tokens?: Count, price?: {input: Number, output: Number}?, tags?: [Text], replies?: Text?, \
         repair?: Bool, env?: [Text]) -> Model",
        doc: "Your own program, as a model or as a `grader`. It answers each JSON line on its \
             standard input with one on its standard output, within `timeout` seconds (300). \
             `concurrency` (1) copies of it run. It gets no API key, except in the variables \
             that `env` names.",
        example: r#"command(["python3", "agent.py"], concurrency: 4, timeout: 30)"#,
        implementation: Implementation::Direct(command),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
    Definition {
        signature: "calculator() -> Tool",
        doc: "A tool that evaluates an `expression` as `calculate` does.",
        example: "tools: [calculator()]",
        implementation: Implementation::Direct(calculator),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
    Definition {
        signature: "python(timeout?: Positive) -> Tool",
        doc: "A tool that runs its argument `code` in a fresh sandbox, for at most `timeout` seconds (10) of CPU time and sleep.",
        example: "tools: [python(timeout: 5)]",
        implementation: Implementation::Direct(python),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
    Definition {
        signature: "mcp(words: [Text], concurrency?: Count, timeout?: Positive, env?: [Text]) -> Tool",
        doc: "The tools of an MCP server that speaks on its standard input and output. It gets no \
             API key, except in the variables that `env` names.",
        example: r#"tools: [mcp(["python3", "search.py"])]"#,
        implementation: Implementation::Direct(mcp),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
    Definition {
        signature: "unit_tests(timeout?: Positive) -> Grader",
        doc: "Runs a task's tests on the code in its answer, in the sandbox, for at most `timeout` seconds (10) of CPU time and sleep.",
        example: "grader: unit_tests(timeout: 5)",
        implementation: Implementation::Direct(unit_tests),
        typing: Typing::Constructor,
        bounding: Bounding::NeedsKnownArguments,
        features: &[],
    },
];

fn command(arguments: &CallArguments) -> CallResult {
    let program = ExternalProgram::new(arguments.source, |name| arguments.named(name))?;
    models::model(arguments, program.to_string(), Behaviour::Command(program))
}

fn calculator(arguments: &CallArguments) -> CallResult {
    Ok(arguments.setting(SettingKind::Tool(Tool::Calculator)))
}

fn python(arguments: &CallArguments) -> CallResult {
    let tool = Tool::Python { timeout: sandbox_timeout(arguments) };
    Ok(arguments.setting(SettingKind::Tool(tool)))
}

fn unit_tests(arguments: &CallArguments) -> CallResult {
    Ok(arguments.setting(SettingKind::UnitTests { timeout: sandbox_timeout(arguments) }))
}

fn sandbox_timeout(arguments: &CallArguments) -> f64 {
    arguments.named("timeout").as_number().unwrap_or(SANDBOX_TIMEOUT)
}

fn mcp(arguments: &CallArguments) -> CallResult {
    let program = ExternalProgram::new(arguments.source, |name| arguments.named(name))?;
    Ok(Value::Setting(Arc::new(Setting {
        constructor: arguments.builtin.name,
        kind: SettingKind::Tool(Tool::Mcp(program)),
        arguments: Value::record([
            ("words", arguments.named("words").clone()),
            ("concurrency", arguments.named("concurrency").clone()),
            ("timeout", arguments.named("timeout").clone()),
            ("env", arguments.named("env").clone()),
            // The same words in another file start another program.
            ("source", arguments.source.into()),
        ]),
        span: arguments.span,
    })))
}

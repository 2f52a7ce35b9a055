//! What makes two runs the same experiment: all that their predictions depend on. Comments,
//! layout, metrics, scans, claims, the budget and the pace of calls are no part of it.

use rayon::prelude::*;
use serde_json::{Value as Json, json};

use super::{Arm, Cell, Grader, Study};
use crate::data::{TaskRow, to_common_row};
use crate::diagnostic::Span;
use crate::language::compile::Body;
use crate::language::syntax::{TokenKind, tokens};
use crate::language::value::{Agent, Behaviour, Endpoint, ItemId, Model, Tool, Value};
use crate::stats::Key;

const ROWS_AT_ONCE: usize = 1024;

fn describe_row(row: &TaskRow) -> String {
    // Every key is text, and memory does not refuse a write.
    let described = (to_common_row(row), &row.task.info, &row.task.fixed_options);
    serde_json::to_string(&described).unwrap_or_default()
}

fn with_rows(mut key: Key, rows: &[TaskRow]) -> Key {
    for some in rows.chunks(ROWS_AT_ONCE) {
        let described: Vec<_> = some.par_iter().map(describe_row).collect();
        for row in &described {
            key = key.text(row);
        }
    }
    key
}

impl Study {
    /// The same for every shard.
    pub fn identity(&self) -> String {
        let mut key = Key::new("study");
        let mut hashed = Vec::new();
        for cell in &self.cells {
            if !hashed.contains(&cell.tasks.as_ptr()) {
                hashed.push(cell.tasks.as_ptr());
                key = with_rows(key, &cell.tasks);
            }
            let dataset = hashed.iter().position(|tasks| *tasks == cell.tasks.as_ptr());
            key = key.text(&json!([dataset, self.describe_cell(cell)]).to_string());
        }
        key.hex()
    }

    fn describe_cell(&self, cell: &Cell) -> Json {
        let mut named = Vec::new();
        let mut arms = Vec::with_capacity(cell.arms.len());
        for arm in &cell.arms {
            let method = self.describe_method(arm, &mut named);
            let agents = self.describe(&arm.agents, &mut named);
            arms.push(json!([arm.name, method, agents, arm.deal]));
        }
        let grader = cell.grader.as_ref().map(|grader| self.describe_grader(grader, &mut named));
        let mut declarations = Vec::new();
        let mut visited = Vec::new();
        while let Some(id) = named.pop() {
            if !visited.contains(&id) {
                visited.push(id);
                declarations.push(self.describe_declaration(id, cell, &mut named));
            }
        }
        let fitted: Vec<_> = self.program.fitted.iter().map(|(_, value)| value.to_json()).collect();
        // A program may also be named within a method, where only its words are described.
        let files = &self.fingerprints.of_results;
        json!({
            "params": cell.params,
            "seeds": cell.seeds,
            "arms": arms,
            "declarations": declarations,
            "grader": grader,
            "fitted": fitted,
            "inject": cell.inject,
            "files": files,
        })
    }

    /// A method that waits for a fit is described by how it is written, since its value is a stand-in.
    pub(super) fn describe_method(&self, arm: &Arm, named: &mut Vec<ItemId>) -> Json {
        if arm.awaits_fit() {
            return self.describe_code(self.origin.experiment, arm.span, named);
        }
        self.describe(&arm.method, named)
    }

    /// A part of the declaration `owner` by its tokens. What it names is added to `named`.
    fn describe_code(&self, owner: ItemId, span: Span, named: &mut Vec<ItemId>) -> Json {
        named.extend(self.program.item(owner).uses_within(span));
        meaningful_tokens(self.program.sources.text(span)).collect()
    }

    pub(super) fn describe_grader(&self, grader: &Grader, named: &mut Vec<ItemId>) -> Json {
        match grader {
            Grader::Judge { model, rubric, always } => {
                let rubric =
                    rubric.clone().map(|rubric| self.describe(&Value::Closure(rubric), named));
                json!({ "judge": self.describe_model(model), "with": rubric, "always": always })
            }
            Grader::Command { model, .. } => json!({ "command": self.describe_model(model) }),
            Grader::UnitTests { timeout } => json!({ "unit_tests": timeout }),
        }
    }

    /// A constant by its value, since `--set` and sweeps change that; anything else by its tokens.
    pub(super) fn describe_declaration(
        &self,
        id: ItemId,
        cell: &Cell,
        named: &mut Vec<ItemId>,
    ) -> Json {
        let item = self.program.item(id);
        let written = meaningful_tokens(self.program.sources.text(item.span));
        let used = item.uses.iter().map(|(used, _)| *used);
        match &item.body {
            Body::Constant { value, replacement, .. } if cell.fit_bounds.contains_key(&id) => {
                self.describe_code(id, replacement.as_ref().unwrap_or(value).span, named)
            }
            Body::Constant { .. } | Body::Panel(_) => {
                self.describe(&cell.globals.get(id).unwrap_or_default(), named)
            }
            Body::Fit(fit) => {
                let plan = cell.fits.iter().find(|plan| plan.item == id);
                let given = plan.map(|plan| {
                    (with_rows(Key::new("fit"), &plan.cell.tasks).hex(), &plan.cell.arms[0].deal)
                });
                // Its name keys its draws.
                json!([item.name.text, given, self.describe_code(id, fit.body.span, named)])
            }
            // Its indentation is layout too.
            Body::Prompt(prompt) => {
                named.extend(used);
                let head: Vec<_> =
                    written.take_while(|token| !token.starts_with("\"\"\"")).collect();
                json!([head, prompt.template.value])
            }
            _ => {
                named.extend(used);
                written.collect()
            }
        }
    }

    /// A value in full. The declarations that it names are added to `named`.
    pub(super) fn describe(&self, value: &Value, named: &mut Vec<ItemId>) -> Json {
        match value {
            Value::Model(model) => self.describe_model(model),
            _ if let Some(setting) = value.as_recorded() => {
                let path = setting.get("path").as_text();
                let recording = self.recordings().find(|recording| Some(&*recording.path) == path);
                json!({ "recorded": recording.map(|recording| &recording.digest) })
            }
            Value::Agent(agent) => {
                // Its index is its place in the list that holds it.
                let Agent {
                    name,
                    role,
                    temperature,
                    weight,
                    tags,
                    model,
                    tools,
                    max_steps,
                    index: _,
                } = &**agent;
                let tools: Vec<_> = tools.iter().map(|tool| self.describe_tool(tool)).collect();
                json!({
                    "name": name,
                    "role": role,
                    "temperature": temperature,
                    "weight": weight,
                    "tags": tags,
                    "model": self.describe_model(model),
                    "tools": tools,
                    "max_steps": max_steps,
                })
            }
            Value::Closure(closure) => {
                named.push(closure.item);
                let mut arguments = Vec::with_capacity(closure.arguments.len());
                for argument in &closure.arguments {
                    // A list of one value, or an empty one if the argument was left out.
                    arguments
                        .push(argument.iter().map(|value| self.describe(value, named)).collect());
                }
                for exposure in &closure.through {
                    let name = exposure.as_closure().map(|exposure| &exposure.name);
                    arguments.push(json!({ "through": [name, self.describe(exposure, named)] }));
                }
                Json::Array(arguments)
            }
            Value::Record(fields) => fields
                .iter()
                .map(|(name, value)| json!([name, self.describe(value, named)]))
                .collect(),
            _ if let Some(items) = value.as_list() => {
                items.iter().map(|item| self.describe(item, named)).collect()
            }
            _ => value.to_json(),
        }
    }

    fn describe_tool(&self, tool: &Tool) -> Json {
        tool.program().map_or_else(|| json!(tool), |program| json!(self.fingerprints.of(program)))
    }

    /// Every setting is named here, so that a new one does not compile until it is placed.
    fn describe_model(&self, model: &Model) -> Json {
        let Model { name, behaviour, temperature, max_tokens, tags, repair, replies, price: _ } =
            model;
        let behaviour = match behaviour {
            Behaviour::Remote(endpoint) => describe_endpoint(endpoint),
            Behaviour::Scripted { path } => {
                json!(self.scripts.get(path).map(|script| &script.digest))
            }
            Behaviour::Command(program) => json!(self.fingerprints.of(program)),
            local => json!(local),
        };
        json!({
            "name": name,
            "behaviour": behaviour,
            "temperature": temperature,
            "max_tokens": max_tokens,
            "tags": tags,
            "replies": replies,
            "repair": repair,
        })
    }
}

/// Without comments and layout.
fn meaningful_tokens(source: &str) -> impl Iterator<Item = &str> {
    let kept = tokens(source).filter(|token| {
        !matches!(token.kind, TokenKind::Comment | TokenKind::Newline | TokenKind::Mark(','))
    });
    kept.map(|token| &source[token.range])
}

fn describe_endpoint(endpoint: &Endpoint) -> Json {
    let Endpoint {
        provider,
        url,
        id,
        api,
        context,
        reasoning,
        extra,
        omit,
        // Described through `keyed_headers`.
        headers: _,
        // How a call gets through has no part in what it asks.
        tier: _,
        prompt_cache: _,
        key_env: _,
        header_envs: _,
        concurrency: _,
        rpm: _,
        tpm: _,
        timeout: _,
        retries: _,
        patience: _,
    } = endpoint;
    json!({
        "provider": provider,
        "url": id.as_ref().or(url.as_ref()),
        "api": api,
        "headers": endpoint.keyed_headers().collect::<Vec<_>>(),
        "context": context,
        "reasoning": reasoning,
        "extra": extra,
        "omit": omit,
    })
}

//! Errors and warnings about what a row would send.

use std::sync::Arc;

use crate::diagnostic::{Code, Diagnostic};
use crate::language::compile::{Body, Program};
use crate::language::plan::{Arm, WorstCase};
use crate::language::value::{Agent, ItemId};

pub fn on(case: &WorstCase, row: &Arm, program: &Program) -> Vec<Diagnostic> {
    let mut advice = Vec::new();
    for ask in &case.cold_asks {
        let message = format!("`{}` repeats one prompt to one model at temperature 0", row.name);
        let warning = Diagnostic::new(Code::ColdSampling, row.span, message)
            .label("its samples will be near copies")
            .related(*ask, "asked here")
            .help("raise the `temperature`, or give the agents different roles");
        advice.push(warning);
    }
    advice.extend(case.prompts.iter().filter_map(|sent| shadowed_prompt(*sent, row, program)));
    advice.extend(unused_tools(case, row));
    advice.extend(shared_program(case));
    advice.extend(case.findings.iter().cloned());
    advice
}

/// Each `--set` of a `param` that the experiment never reads.
pub fn unused_overrides(program: &Program, experiment: ItemId) -> Vec<Diagnostic> {
    let used = program.reachable([experiment]);
    let error_for = |id| {
        let item = program.item(id);
        let Body::Constant { replacement: Some(set), .. } = &item.body else { return None };
        let name = &item.name.text;
        let experiment = &program.item(experiment).name.text;
        let error = Diagnostic::new(
            Code::UnusedSweep,
            set.span,
            format!("experiment `{experiment}` never uses `{name}`"),
        );
        Some(
            error
                .label("this changes nothing")
                .help("use the `param` in the experiment, or leave this `--set` out"),
        )
    };
    program.ids().filter(|id| !used.contains(id)).filter_map(error_for).collect()
}

fn unused_tools(case: &WorstCase, row: &Arm) -> Option<Diagnostic> {
    let without =
        case.equipped.iter().filter(|agent| agent.usable_tools().len() < agent.tools.len());
    let agent = without.max_by_key(|agent| agent.model.is_real())?;
    let message = format!("agent `{}` has tools, but its model cannot call any", agent.name);
    let help = "tools go through a provider's function calling; a simulated, scripted or `command` model \
         is offered none";
    Some(
        Diagnostic::new(Code::UnusedTools, row.span, message)
            .label("it answers without them")
            .help(help)
            // A stand-in only rehearses the experiment.
            .warning_if(!agent.model.is_real()),
    )
}

fn shared_program(case: &WorstCase) -> Option<Diagnostic> {
    let assertion = case.independence_asserted?;
    let mut users = case
        .equipped
        .iter()
        .flat_map(|agent| agent.programs().map(move |program| (agent, program)));
    let (one, other, program) = users.find_map(|(one, program)| {
        let shares = |other: &&Arc<Agent>| {
            other.name != one.name && other.programs().any(|own| own.words == program.words)
        };
        Some((one, case.equipped.iter().find(shares)?, program))
    })?;
    let message = format!("`{}` and `{}` share the program `{program}`", one.name, other.name);
    Some(
        Diagnostic::new(Code::SharedProgram, assertion, message)
            .label("this is true only if the program passes nothing between them")
            .help("make sure that it keeps nothing from one request to the next"),
    )
}

/// The user's own prompt that has the name of a standard one which the row sends.
fn shadowed_prompt(sent: ItemId, row: &Arm, program: &Program) -> Option<Diagnostic> {
    let is_standard = |id: &ItemId| program.sources.get(program.item(*id).span.file).is_standard;
    if !is_standard(&sent) {
        return None;
    }
    let name = &program.item(sent).name.text;
    let is_namesake = |id: &ItemId| {
        let item = program.item(*id);
        !is_standard(id) && item.name.text == *name && matches!(item.body, Body::Prompt(_))
    };
    let own = program.ids().find(is_namesake)?;
    // If nothing names it, it was written for this method.
    let is_used = program.items.iter().any(|item| item.uses.iter().any(|(used, _)| *used == own));
    let message = format!("`{}` sends the standard prompt `{name}`, not yours", row.name);
    let finding = Diagnostic::new(Code::StandardPrompt, row.span, message)
        .related(program.item(own).name.span, "a standard method cannot see this")
        .help(format!("pass it, as `opening: {name}` for a first answer or `wording: {name}` for a revision; or rename it"));
    Some(finding.warning_if(is_used))
}

//! Which of a file's experiments is meant.

use crate::diagnostic::{ErrorMessage, one_of, quoted_list};
use crate::language::compile::{ENTRY, Program};
use crate::language::value::ItemId;

/// The one with this name; without one, the only experiment, or `main`.
pub fn choose(program: &Program, name: Option<&str>) -> Result<ItemId, ErrorMessage> {
    let ids: Vec<_> = program.experiments().map(|(id, _)| id).collect();
    let names = || ids.iter().map(|id| &*program.item(*id).name.text);
    let named =
        |wanted: &str| names().position(|name| name == wanted).map(|position| ids[position]);
    let file = &program.sources.get(ENTRY).name;
    match (name, &ids[..]) {
        (_, []) => Err(ErrorMessage::new(format!("{file} has no experiment"))
            .help("add `experiment main { data: ..., agents: ..., methods: [...] }`")),
        (Some(name), _) => named(name).ok_or_else(|| {
            ErrorMessage::new(format!("{file} has no experiment `{name}`"))
                .help(one_of(name, names()))
        }),
        (None, [only]) => Ok(*only),
        (None, _) => named("main").ok_or_else(|| {
            let names = quoted_list(names(), "or");
            ErrorMessage::new(format!("{file} has several experiments"))
                .help(format!("give `--experiment` with {names}, or name one `main`"))
        }),
    }
}

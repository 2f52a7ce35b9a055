//! `cider doc`: the reference for a built-in, a standard declaration, a type, a keyword or a
//! diagnostic.

use super::terminal;
use crate::diagnostic::{Error, did_you_mean};
use crate::integrations::reference;

const WIDTH: usize = 100;

#[derive(clap::Args)]
pub struct DocArguments {
    /// A name such as `take`, `cider_full`, `std.rules`, `Message`, `ask` or `gold-leak`
    /// [default: list all]
    name: Option<String>,
    /// Print the reference of the whole library, as Markdown
    #[arg(long, conflicts_with = "name")]
    library: bool,
}

pub fn run(arguments: DocArguments) -> Result<(), Error> {
    let Some(name) = arguments.name else {
        return terminal::print(&if arguments.library { reference::library() } else { index() });
    };
    let entries = reference::look_up(&name);
    if entries.is_empty() {
        let known = reference::index().into_iter().flat_map(|(group, names)| [vec![group], names]);
        let help = did_you_mean(&name, known.flatten());
        return Err(Error::wrong(format!("nothing is named `{name}`"))
            .help(help.unwrap_or_else(|| "`cider doc` lists every name".into())));
    }
    terminal::print(&entries.join("\n"))
}

fn index() -> String {
    let mut groups = Vec::new();
    for (title, names) in reference::index() {
        let mut lines = vec![title.to_owned(), " ".into()];
        for name in names {
            match lines.last_mut().filter(|line| line.len() + name.len() < WIDTH) {
                Some(line) => *line += &format!(" {name}"),
                None => lines.push(format!("  {name}")),
            }
        }
        groups.push(lines.join("\n") + "\n");
    }
    groups.join("\n")
}

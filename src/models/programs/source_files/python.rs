//! Follows Python's imports from a script, or from a module under `-m`.

use std::sync::LazyLock;

use regex::Regex;

use super::{Search, shebang};
use crate::diagnostic::{beside, file_name};

/// All but those that load or start other code, such as `importlib` and `subprocess`.
const STANDARD_MODULES: &str = include_str!("python_standard_modules.txt");

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static INTERPRETER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(python|pypy)[0-9.]*$"));
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)(?:^|[;:])[ \t]*import[ \t]+([\w.]+(?:[ \t]+as[ \t]+\w+)?(?:[ \t]*,[^\n#;]*)?)")
});
static FROM_IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)(?:^|[;:])[ \t]*from[ \t]*(\.*)[ \t]*([\w.]*)[ \t]+import\b[ \t]*(\((?:#[^\n]*|[^)])*\)|[^\n#;]+)",
    )
});
static RUNS_OTHER_CODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\bexec\(|__import__|\bos\.(system|popen|exec|spawn|posix_spawn)|\bsys\.path\b|create_subprocess|\b(subprocess|runpy|importlib)\.",
    )
});
static IMPORT_BY_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:import_module|__import__|run_module)\(\s*["']([\w.]+)["']"#));
static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r#""([^"]*)"|'([^']*)'"#));

pub fn is_python_file(path: &str, text: &str) -> bool {
    let first_line = text.lines().next().unwrap_or_default();
    path.ends_with(".py") || first_line.starts_with("#!") && first_line.contains("python")
}

impl Search<'_> {
    /// Gives whether the program is Python, started directly, and its entry was found.
    pub(super) fn follow_python_command(&mut self, words: &[String]) -> bool {
        let interpreter = words.iter().position(|word| INTERPRETER.is_match(file_name(word)));
        let Some(interpreter) = interpreter else {
            // As in `./agent.py`, or `uv run agent.py`.
            let scripts = words.iter().map(|word| self.path_of(word));
            let script = scripts.enumerate().find(|(_, path)| {
                path.ends_with(".py") || shebang(path).is_some_and(|line| line.contains("python"))
            });
            return script
                .is_some_and(|(position, path)| self.start_at_script(path) && position == 0);
        };
        self.follow_interpreter_arguments(&words[interpreter + 1..]) && interpreter == 0
    }

    fn follow_interpreter_arguments(&mut self, arguments: &[String]) -> bool {
        let mut arguments = arguments.iter();
        while let Some(argument) = arguments.next() {
            let Some(letters) = argument.strip_prefix('-') else {
                return self.start_at_script(self.path_of(argument));
            };
            // Options may be joined, as in `-um agent` and `-magent`.
            let Some(position) = letters.find(['m', 'c', 'W', 'X']) else { continue };
            let (option, joined) = letters[position..].split_at(1);
            let value =
                if joined.is_empty() { arguments.next().map_or("", |next| next) } else { joined };
            if option == "m" || option == "c" {
                let source = self.source;
                self.set_import_roots(source);
                if option == "c" {
                    self.follow_imports(source, value);
                    return true;
                }
                return self.import(&format!("{value}.__main__"));
            }
        }
        false
    }

    fn start_at_script(&mut self, path: String) -> bool {
        self.set_import_roots(&path);
        self.add(path)
    }

    /// Python looks beside its entry, and then in `PYTHONPATH`.
    fn set_import_roots(&mut self, entry: &str) {
        self.import_roots = vec![folder_of(entry)];
        let variable = std::env::var_os("PYTHONPATH").unwrap_or_default();
        let here = std::env::current_dir().unwrap_or_default();
        for folder in std::env::split_paths(&variable).filter(|_| !variable.is_empty()) {
            let is_installed =
                folder.ends_with("site-packages") || folder.ends_with("dist-packages");
            let root = match folder.strip_prefix(&here) {
                Ok(within) => within.to_string_lossy().into_owned(),
                Err(_) => self.path_of(&folder.to_string_lossy()),
            };
            if !is_installed {
                self.import_roots.push(as_folder(&root));
            }
        }
    }

    pub(super) fn follow_imports(&mut self, path: &str, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n").replace("\\\n", " ");
        if RUNS_OTHER_CODE.is_match(&text) {
            self.follow_file_names(path, &text);
            self.guess_added_roots(path, &text);
            for found in IMPORT_BY_NAME.captures_iter(&text) {
                self.import(&found[1]);
            }
        }
        // `from package import *` imports each module that the package lists.
        if file_name(path) == "__init__.py" && text.contains("__all__") {
            for found in QUOTED.captures_iter(&text) {
                self.import_from(&folder_of(path), found.extract::<1>().1[0]);
            }
        }
        for found in IMPORT.captures_iter(&text) {
            for module in found[1].split(',').filter_map(|item| item.split_whitespace().next()) {
                self.are_all &= self.import(module);
            }
        }
        for found in FROM_IMPORT.captures_iter(&text) {
            let (_, [dots, package, names]) = found.extract();
            // Each name may be a module of the package.
            let names = names.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
            let members =
                names.filter(|name| !name.is_empty()).map(|name| format!("{package}.{name}"));
            let mut is_found = false;
            for module in members.chain([package.to_owned()]) {
                is_found |= if dots.is_empty() {
                    self.import(&module)
                } else {
                    let climb = "../".repeat(dots.len() - 1);
                    let root = folder_of(&beside(path, &format!("{climb}_")));
                    self.add(format!("{root}__init__.py"));
                    self.import_from(&root, &module) || package.is_empty()
                };
            }
            self.are_all &= is_found;
        }
    }

    /// The folders that a change of `sys.path` probably adds: the file's own, its parent, and any
    /// that is named beside `sys.path` or `__file__`.
    fn guess_added_roots(&mut self, path: &str, text: &str) {
        for line in
            text.lines().filter(|line| line.contains("sys.path") || line.contains("__file__"))
        {
            let quoted = QUOTED.captures_iter(line).map(|found| found.extract::<1>().1[0]);
            let named = quoted.collect::<Vec<_>>().join("/");
            for folder in [&*named, "."] {
                let from_file = [beside(path, folder), beside(path, &format!("../{folder}"))];
                for root in from_file.into_iter().chain([self.path_of(folder)]) {
                    if !self.import_roots.contains(&as_folder(&root)) {
                        self.import_roots.push(as_folder(&root));
                    }
                }
            }
        }
    }

    /// Gives whether the module is one of the user's files, or of the standard library.
    fn import(&mut self, module: &str) -> bool {
        if self.import_roots.clone().iter().any(|root| self.import_from(root, module)) {
            return true;
        }
        let package = module.split('.').next().unwrap_or(module);
        if STANDARD_MODULES.split_whitespace().any(|name| name == package) {
            return true;
        }
        // It is installed somewhere. If it is the project's own, installed as editable, its files
        // are probably here.
        for folder in [".", "src"] {
            self.import_from(&as_folder(&self.path_of(folder)), module);
        }
        false
    }

    /// Takes the module's file, and that of each package on the way to it.
    fn import_from(&mut self, root: &str, module: &str) -> bool {
        let mut is_found = false;
        let mut folder = root.to_owned();
        for part in module.split('.').filter(|part| !part.is_empty()) {
            is_found |= self.add(format!("{folder}{part}/__init__.py"))
                || self.add(format!("{folder}{part}.py"));
            folder = format!("{folder}{part}/");
        }
        is_found
    }
}

fn folder_of(file: &str) -> String {
    file.strip_suffix(file_name(file)).unwrap_or_default().into()
}

fn as_folder(path: &str) -> String {
    if path.is_empty() || path.ends_with('/') { path.into() } else { format!("{path}/") }
}

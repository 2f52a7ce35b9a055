//! Loads a file and all that it imports, and builds each file's top-level scope.

use std::collections::{BTreeMap, HashMap};

use super::{NameTarget, STANDARD};
use crate::diagnostic::{
    Code, Diagnostic, FileId, Loader, SourceFile, Sources, Span, beside, decode, did_you_mean,
    one_of,
};
use crate::language::syntax;
use crate::language::syntax::ast;
use crate::language::value::{ItemId, Name};

/// The version of the language, which a file may name in its first line.
const VERSION: f64 = 2.0;
const MAX_FILES: usize = 200;
/// Holds the default metrics, so every experiment needs it.
pub const METRICS: &str = "std.metrics";
/// A module that declares `let NAME_defaults` comes with any file that names the built-in `NAME`.
const DEFAULTS: &str = "_defaults";

pub struct FileDeclaration {
    pub file: FileId,
    pub declaration: ast::Declaration,
}

#[derive(Default)]
pub struct FileScope {
    /// `None` stands for a name whose declaration or import failed.
    pub names: BTreeMap<Name, Option<ItemId>>,
    spans: HashMap<Name, Span>,
    /// Part of the file could not be parsed, so a missing name proves nothing.
    pub is_partial: bool,
}

#[derive(Default)]
pub struct Modules {
    pub sources: Sources,
    /// Indexed by [`ItemId`].
    pub declared: Vec<FileDeclaration>,
    pub scopes: HashMap<FileId, FileScope>,
    pub references: Vec<(Span, NameTarget)>,
    /// The `NAME_defaults` of each built-in that the program names, if the library has them.
    pub defaults: Vec<(Name, ItemId)>,
    files: HashMap<String, FileId>,
}

struct ModuleLoader<'a> {
    modules: Modules,
    loader: &'a dyn Loader,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// The chain of imports that led to the current file.
    open: Vec<String>,
}

impl Modules {
    pub fn load(path: &str, loader: &dyn Loader, diagnostics: &mut Vec<Diagnostic>) -> Self {
        let mut module_loader =
            ModuleLoader { modules: Self::default(), loader, diagnostics, open: Vec::new() };
        let text = module_loader.read(path, None).unwrap_or_default();
        module_loader
            .add(SourceFile { name: path.into(), text, is_standard: false }, beside("", path));
        let is_experiment =
            |declared: &FileDeclaration| declared.keyword() == ast::Keyword::Experiment;
        if let Some(experiment) =
            module_loader.modules.declared.iter().find(|declared| is_experiment(declared))
        {
            let span = experiment.declaration.name.span;
            module_loader.import(&ast::Word { text: METRICS.into(), span }, false);
            module_loader.import_defaults(span);
        }
        module_loader.modules
    }

    pub fn exported(&self, module: &str, name: &str) -> Option<ItemId> {
        *self.scopes.get(self.files.get(module)?)?.names.get(name)?
    }
}

impl FileDeclaration {
    pub fn keyword(&self) -> ast::Keyword {
        match self.declaration.form {
            ast::DeclarationForm::Constant { keyword, .. }
            | ast::DeclarationForm::Bodied(keyword, _) => keyword,
            ast::DeclarationForm::Panel(_) => ast::Keyword::Agents,
            ast::DeclarationForm::Prompt { .. } => ast::Keyword::Prompt,
            ast::DeclarationForm::Topology(_) => ast::Keyword::Topology,
            ast::DeclarationForm::Fit { .. } => ast::Keyword::Fit,
            _ => ast::Keyword::Fn,
        }
    }
}

/// The standard module that declares `name`, to suggest a missing `use`.
pub fn standard_home(name: &str) -> Option<&'static str> {
    let declares = |line: &str| {
        let mut words = line.split([' ', '(', ':']);
        words.next().and_then(ast::Keyword::named).is_some() && words.next() == Some(name)
    };
    STANDARD.iter().find(|(_, text)| text.lines().any(declares)).map(|(module, _)| *module)
}

impl ModuleLoader<'_> {
    fn import_defaults(&mut self, span: Span) {
        for (module, text) in STANDARD {
            let declared = text.lines().filter_map(|line| line.strip_prefix("let "));
            let names = declared.filter_map(|rest| rest.split_once(' ')?.0.strip_suffix(DEFAULTS));
            for name in names {
                let is_named = |source: &SourceFile| {
                    let mut tokens = syntax::tokens(&source.text);
                    !source.is_standard && tokens.any(|token| source.text[token.range] == *name)
                };
                if self.modules.sources.iter().any(is_named) {
                    self.import(&ast::Word { text: (*module).into(), span }, false);
                    let item = self.modules.exported(module, &format!("{name}{DEFAULTS}"));
                    if let Some(item) = item {
                        self.modules.defaults.push((name.into(), item));
                    }
                }
            }
        }
    }

    fn read(&mut self, path: &str, named_at: Option<Span>) -> Option<String> {
        let error = match self.loader.read(path).map(|bytes| decode(&bytes)) {
            Ok(Ok(text)) => return Some(text),
            Ok(Err(line)) => Diagnostic::in_file(
                Code::Unreadable,
                path,
                Some(line),
                "this line is not UTF-8 text",
            )
            .help("save the file as UTF-8"),
            Err(cause) => {
                let message = format!("cannot read `{path}`: {cause}");
                match named_at {
                    Some(span) => Diagnostic::new(Code::Import, span, message)
                        .help("a path is relative to the file that names it"),
                    None => Diagnostic::in_file(Code::Unreadable, path, None, message)
                        .help("check the path, or start a new experiment with `cider init`"),
                }
            }
        };
        self.diagnostics.push(error);
        None
    }

    fn add(&mut self, source: SourceFile, key: String) -> FileId {
        let file = self.modules.sources.add(source);
        self.modules.files.insert(key.clone(), file);
        self.open.push(key);
        let mut problems = Vec::new();
        let declarations = syntax::parse(file, &self.modules.sources.get(file).text, &mut problems);
        let mut scope = FileScope::default();
        if let Some(error) = other_version(&declarations) {
            // What follows may be in a syntax that this release does not know.
            scope.is_partial = true;
            self.diagnostics.push(error);
        } else {
            self.diagnostics.append(&mut problems);
            for (position, declaration) in declarations.into_iter().enumerate() {
                self.enter(file, position, declaration, &mut scope);
            }
        }
        self.modules.scopes.insert(file, scope);
        self.open.pop();
        file
    }

    fn enter(
        &mut self,
        file: FileId,
        position: usize,
        declaration: ast::Declaration,
        scope: &mut FileScope,
    ) {
        match &declaration.form {
            ast::DeclarationForm::Version(_) if position == 0 => {}
            ast::DeclarationForm::Version(_) => self.diagnostics.push(
                Diagnostic::new(
                    Code::Misplaced,
                    declaration.span,
                    "the version must come before every declaration",
                )
                .help("move it to the first line"),
            ),
            ast::DeclarationForm::Lost => scope.is_partial = true,
            ast::DeclarationForm::Broken(names) => {
                for name in names {
                    scope.names.entry(name.text.clone()).or_default();
                }
            }
            ast::DeclarationForm::Import { is_file, names } => {
                let module = self.import(&declaration.name, *is_file);
                for (name, alias) in names {
                    let item = module.and_then(|module| self.find(module, name));
                    self.declare(scope, alias.as_ref().unwrap_or(name), item);
                }
            }
            _ => {
                let item = ItemId(self.modules.declared.len());
                // Nothing can name an experiment, so it may share its name with a method.
                if matches!(
                    declaration.form,
                    ast::DeclarationForm::Bodied(ast::Keyword::Experiment, _)
                ) {
                    let name = format!("experiment {}", declaration.name.text).into();
                    self.declare(
                        scope,
                        &ast::Word { text: name, ..declaration.name.clone() },
                        Some(item),
                    );
                } else {
                    self.declare(scope, &declaration.name, Some(item));
                }
                self.modules.declared.push(FileDeclaration { file, declaration });
            }
        }
    }

    fn declare(&mut self, scope: &mut FileScope, name: &ast::Word, item: Option<ItemId>) {
        match scope.spans.get(&name.text) {
            Some(_) if item.is_none() || scope.names.get(&name.text) == Some(&item) => {}
            Some(first) => self.diagnostics.push(
                Diagnostic::new(
                    Code::Duplicate,
                    name.span,
                    format!("`{}` is declared twice", name.text),
                )
                .label("again here")
                .related(*first, "first here")
                .help("rename one of them; an import takes a new name with `as`"),
            ),
            None => {
                scope.spans.insert(name.text.clone(), name.span);
                scope.names.insert(name.text.clone(), item);
            }
        }
    }

    fn import(&mut self, module: &ast::Word, is_file: bool) -> Option<FileId> {
        let from = &self.modules.sources.get(module.span.file).name;
        let name = if is_file { beside(from, &module.text) } else { module.text.to_string() };
        let refusal = if let Some(start) = self.open.iter().position(|open| *open == name) {
            let chain = format!("{} → {name}", self.open[start..].join(" → "));
            Diagnostic::new(
                Code::ImportCycle,
                module.span,
                format!("these files import each other: {chain}"),
            )
            .help("move what they share into a file of its own")
        } else if let Some(file) = self.modules.files.get(&name) {
            return Some(*file);
        } else if self.modules.files.len() == MAX_FILES {
            Diagnostic::new(
                Code::Limit,
                module.span,
                format!("a program may have at most {MAX_FILES} files"),
            )
            .help("merge some of them")
        } else if is_file {
            let text = self.read(&name, Some(module.span))?;
            return Some(
                self.add(SourceFile { name: name.clone(), text, is_standard: false }, name),
            );
        } else {
            let built_in = STANDARD.iter().find(|(known, _)| *known == name).map(|(_, text)| *text);
            if let Some(text) = self.loader.standard(&name, built_in) {
                return Some(
                    self.add(SourceFile { name: name.clone(), text, is_standard: true }, name),
                );
            }
            Diagnostic::new(Code::Import, module.span, format!("there is no module `{name}`"))
                .help(one_of(&name, STANDARD.iter().map(|(known, _)| known)))
        };
        self.diagnostics.push(refusal);
        None
    }

    fn find(&mut self, module: FileId, name: &ast::Word) -> Option<ItemId> {
        let scope = self.modules.scopes.get(&module)?;
        if let Some(item) = scope.names.get(&name.text) {
            if let Some(item) = item {
                self.modules.references.push((name.span, NameTarget::Item(*item)));
            }
            return *item;
        }
        if !scope.is_partial {
            let message = format!(
                "`{}` has nothing named `{}`",
                self.modules.sources.get(module).name,
                name.text
            );
            let elsewhere = standard_home(&name.text).map(|home| format!("it is in `{home}`"));
            let help = did_you_mean(&name.text, scope.names.keys()).or(elsewhere);
            let help = help.unwrap_or_else(|| one_of(&name.text, scope.names.keys()));
            self.diagnostics.push(Diagnostic::new(Code::Import, name.span, message).help(help));
        }
        None
    }
}

/// The error for a first line that names a version other than [`VERSION`].
fn other_version(declarations: &[ast::Declaration]) -> Option<Diagnostic> {
    let first = declarations.first()?;
    let ast::DeclarationForm::Version(version) = first.form else { return None };
    if version == VERSION {
        return None;
    }
    let help = if version == 1.0 {
        "delete this line. Models are then asked for prose, so cached replies would be paid for \
         again: to keep using them, give each model `replies: \"answer_first\"`. See CHANGELOG.md"
    } else {
        "upgrade `cider`, or delete this line"
    };
    let message =
        format!("this file is written in cider {version}, and this release reads cider {VERSION}");
    Some(Diagnostic::new(Code::Version, first.name.span, message).help(help))
}

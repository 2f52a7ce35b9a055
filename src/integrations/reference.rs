//! What `cider doc`, hover and `docs/reference/library.md` say of built-ins, the standard library, the
//! language and diagnostics. All of it comes from the definitions themselves and the manual.

mod language;

use std::sync::LazyLock;

pub use language::{keywords, look_up as manual_on};

use crate::diagnostic::{Code, FileId};
use crate::language::builtin::Builtin;
use crate::language::compile::STANDARD;
use crate::language::syntax::ast::{BodyEntryKind, Declaration, DeclarationForm, ParsedExprKind};
use crate::language::syntax::{TokenKind, tokens};
use crate::language::value::{Name, Type};
use crate::language::{builtin, syntax};
use crate::measure::analysis::all_builtins;

const DIAGNOSTICS: &str = include_str!("../../docs/reference/diagnostics.md");

/// A declaration of the standard library.
pub struct StandardDeclaration {
    pub module: &'static str,
    pub name: String,
    pub doc: String,
    pub source: &'static str,
    pub parameters: Vec<Name>,
    /// A method's `fidelity`, `source` and `deviations`.
    provenance: Vec<(String, String)>,
}

pub fn standard() -> &'static [StandardDeclaration] {
    static ENTRIES: LazyLock<Vec<StandardDeclaration>> = LazyLock::new(|| {
        let mut entries = Vec::new();
        for &(module, text) in STANDARD {
            for declaration in syntax::parse(FileId(0), text, &mut Vec::new()) {
                if matches!(
                    declaration.form,
                    DeclarationForm::Version(_) | DeclarationForm::Import { .. }
                ) {
                    continue;
                }
                let parameters = declaration.parameters.iter();
                entries.push(StandardDeclaration {
                    module,
                    name: declaration.name.text.to_string(),
                    source: &text[declaration.span.range()],
                    parameters: parameters.map(|parameter| parameter.name.text.clone()).collect(),
                    provenance: provenance(&declaration),
                    doc: declaration.doc,
                });
            }
        }
        entries
    });
    &ENTRIES
}

fn provenance(declaration: &Declaration) -> Vec<(String, String)> {
    let DeclarationForm::Bodied(syntax::ast::Keyword::Method, entries) = &declaration.form else {
        return Vec::new();
    };
    let field = |kind: &BodyEntryKind| {
        let BodyEntryKind::Field(name, value) = kind else { return None };
        let value = match &value.kind {
            ParsedExprKind::Name(word) => &word.text,
            ParsedExprKind::Text(text) => &text.value,
            _ => return None,
        };
        Some((name.text.to_string(), value.to_string()))
    };
    entries.iter().filter_map(|entry| field(&entry.kind)).collect()
}

/// A declaration's text up to its body. For a constant, that is all of it.
pub fn signature(source: &str) -> &str {
    let keyword = source.split_whitespace().next().unwrap_or_default();
    if matches!(keyword, "let" | "param" | "model" | "dataset" | "agents") {
        return source;
    }
    let mut depth = 0;
    for token in tokens(source) {
        match token.kind {
            TokenKind::String | TokenKind::Mark('=' | '{')
                if depth == 0 && (keyword == "prompt") == (token.kind == TokenKind::String) =>
            {
                return source[..token.range.start].trim_end();
            }
            TokenKind::Mark('(') => depth += 1,
            TokenKind::Mark(')') => depth -= 1,
            _ => {}
        }
    }
    source
}

/// Markdown: code, then what it does.
pub fn describe(code: &str, doc: &str) -> String {
    format!("```cider\n{code}\n```\n\n{doc}").trim_end().to_owned() + "\n"
}

pub fn describe_builtin(builtin: &Builtin) -> String {
    describe(builtin.signature, &format!("{}\n\nExample: `{}`", builtin.doc, builtin.example))
}

/// All that goes by `name`: a diagnostic, a type, a keyword, a module, a built-in or a standard
/// declaration.
pub fn look_up(name: &str) -> Vec<String> {
    let mut pages = Vec::new();
    pages.extend(diagnostic(name));
    pages.extend(language::look_up(name));
    if STANDARD.iter().any(|(module, _)| *module == name) {
        pages.push(module_section(name));
    }
    pages.extend(builtin::named(all_builtins(), name).map(describe_builtin));
    for entry in standard() {
        if entry.name == name || format!("{}.{}", entry.module, entry.name) == name {
            let import = format!("use {} {{ {} }}", entry.module, entry.name);
            pages.push(format!("{}\n\n```cider\n{import}\n\n{}\n```\n", entry.doc, entry.source));
        }
    }
    pages
}

/// Every name that [`look_up`] knows, by group.
pub fn index() -> Vec<(&'static str, Vec<&'static str>)> {
    let declared = |module: &str| {
        standard().iter().filter(|entry| entry.module == module).map(|entry| &*entry.name).collect()
    };
    let mut groups =
        vec![("built-ins", all_builtins().iter().map(|builtin| builtin.name).collect())];
    groups.extend(STANDARD.iter().map(|(module, _)| (*module, declared(module))));
    groups.push(("types", Type::names().collect()));
    groups.push(("keywords", keywords().collect()));
    groups.push(("diagnostics", Code::ALL.iter().map(|code| code.name()).collect()));
    groups
}

fn diagnostic(code: &str) -> Option<String> {
    let mut sections = DIAGNOSTICS.split("\n## ").skip(1);
    let section = sections.find(|section| section.lines().next() == Some(code))?;
    Some(format!("## {}\n", section.trim_end()))
}

fn module_section(module: &str) -> String {
    let mut page = format!("## {module}\n");
    for entry in standard().iter().filter(|entry| entry.module == module) {
        page +=
            &format!("\n### {}\n\n{}", entry.name, describe(signature(entry.source), &entry.doc));
        if !entry.provenance.is_empty() {
            page.push('\n');
        }
        for (field, value) in &entry.provenance {
            page += &format!("- {field}: {value}\n");
        }
    }
    page
}

/// The whole of `docs/reference/library.md`.
pub fn library() -> String {
    let mut page = String::from(
        "# The library\n\nThis page lists every built-in function and everything in the standard \
         library. Built-ins are always available. Everything else must be imported with \
         `use`.\nTo print one entry with its source, run `cider doc NAME`. The command `cider \
         doc --library` writes this page.\n\nIn a built-in's signature, `name?` may be left out, \
         `T` is any type, `Count` a whole number from 0, `Positive` a number above 0, \
         `Probability` a number from 0 to 1, `Pattern` a regular expression, `Path` a path \
         relative to the calling file, and `Key` a function written `x => value`.\n\n## \
         Built-ins\n",
    );
    for builtin in all_builtins() {
        page += &format!("\n### {}\n\n{}", builtin.name, describe_builtin(builtin));
    }
    for (module, _) in STANDARD {
        page.push('\n');
        page += &module_section(module);
    }
    page
}

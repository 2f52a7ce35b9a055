//! Sets the Markdown, code and maths of a text. Links, images and HTML stay as they were written, and
//! no letter or digit is lost.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use serde_json::{Map, Value as Json};

use super::formulas::{Formula, formula_at_start};
use super::mathml::typeset;
use super::node::{Attributes, MAX_DEPTH, Node};
use crate::data::plain_text;

/// A longer text is shown as it was written.
const MAX_TEXT_BYTES: usize = 100_000;
/// The parser never sees what would open a link, a tag or an entity, since it would drop parts of
/// those. The stand-ins are code points that Unicode sets aside for such use.
const STAND_INS: [(char, char); 3] = [('[', '\u{fdd0}'), ('<', '\u{fdd1}'), ('&', '\u{fdd2}')];
/// Nor does it see a formula, whose `_`, `*` and `\` it would take for its own.
const FORMULA: char = '\u{fdd3}';

/// `None` if the text is best shown as it is.
pub fn format_text(text: &str) -> Option<Node> {
    let is_stand_in = |letter| letter == FORMULA || STAND_INS.iter().any(|pair| pair.1 == letter);
    if text.len() > MAX_TEXT_BYTES || text.contains(is_stand_in) {
        return None;
    }
    let (prose, formulas) = split_off_formulas(text);
    let source = hidden(&prose);
    let mut builder = TreeBuilder::new(&source, formulas);
    for (event, range) in parser(&source).into_offset_iter() {
        builder.add(event, range)?;
    }
    builder.finish()
}

/// The same, but a JSON object is shown field by field.
pub fn format_reply(text: &str) -> Option<Node> {
    let object = json_object(text);
    let Some(fields) = object.filter(|fields| !fields.is_empty()) else { return format_text(text) };
    let mut parts = Vec::new();
    for (name, value) in &fields {
        let shown =
            value.as_str().and_then(format_text).unwrap_or_else(|| Node::Text(plain_text(value)));
        parts.extend([Node::with_text("dt", name), Node::element("dd", vec![shown])]);
    }
    Some(Node::element("dl", parts))
}

/// `None` unless the whole text is one, perhaps in a fence.
fn json_object(text: &str) -> Option<Map<String, Json>> {
    // JSON would read the `\f` of `\frac` as a control character.
    const TEX_LIKE_ESCAPES: [&str; 6] = [r"\f", r"\b", r"\times", r"\text", r"\right", r"\neq"];
    let text = text.trim();
    let fenced = text.strip_prefix("```json").and_then(|rest| rest.strip_suffix("```"));
    let object = serde_json::from_str(fenced.unwrap_or(text)).ok()?;
    let without_pairs = text.replace(r"\\", "");
    TEX_LIKE_ESCAPES.iter().all(|escape| !without_pairs.contains(escape)).then_some(object)
}

fn is_number_sign(heading: &str) -> bool {
    heading.strip_prefix("# ").is_some_and(|rest| rest.starts_with(char::is_lowercase))
}

fn parser(source: &str) -> Parser<'_> {
    Parser::new_ext(source, Options::ENABLE_TABLES)
}

fn hidden(text: &str) -> String {
    let hide =
        |letter| STAND_INS.iter().find(|pair| pair.0 == letter).map_or(letter, |pair| pair.1);
    text.chars().map(hide).collect()
}

fn revealed(text: &str) -> String {
    let reveal =
        |letter| STAND_INS.iter().find(|pair| pair.1 == letter).map_or(letter, |pair| pair.0);
    text.chars().map(reveal).collect()
}

/// The text with [`FORMULA`] for each formula outside its code, and those formulas.
fn split_off_formulas(text: &str) -> (String, Vec<Formula<'_>>) {
    if !text.contains(['$', '\\']) {
        return (text.into(), Vec::new());
    }
    // A letter of the same length keeps the places, and keeps HTML from swallowing a fence.
    let without_tags = text.replace(['<', '['], "x");
    let is_code = |event: &Event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    let events = parser(&without_tags).into_offset_iter();
    let code = events.filter(|(event, _)| is_code(event)).map(|(_, range)| range);

    let mut prose = String::new();
    let mut formulas = Vec::new();
    let mut start = 0;
    for code in code.chain(std::iter::once(text.len()..text.len())) {
        let mut rest = &text[start..code.start];
        while let Some(place) = rest.find(['$', '\\']) {
            prose += &rest[..place];
            rest = &rest[place..];
            if let Some(formula) = formula_at_start(rest) {
                prose.push(FORMULA);
                rest = &rest[formula.written.len()..];
                formulas.push(formula);
            } else {
                let is_pair = [r"\$", r"\\", "$$"].iter().any(|pair| rest.starts_with(pair));
                let (skipped, after) = rest.split_at(if is_pair { 2 } else { 1 });
                prose += skipped;
                rest = after;
            }
        }
        prose += rest;
        prose += &text[code.clone()];
        start = code.end;
    }
    (prose, formulas)
}

fn letters_in(text: &str) -> usize {
    text.chars().filter(|letter| letter.is_alphanumeric()).count()
}

struct TreeBuilder<'a> {
    source: &'a str,
    formulas: std::vec::IntoIter<Formula<'a>>,
    /// The outermost first.
    open: Vec<OpenElement<'a>>,
    letters: usize,
    has_markup: bool,
}

#[derive(Default)]
struct OpenElement<'a> {
    tag: &'static str,
    attributes: Attributes,
    children: Vec<Node>,
    /// What stands at its end, if it was taken for emphasis by mistake.
    literal_mark: &'a str,
}

impl<'a> TreeBuilder<'a> {
    fn new(source: &'a str, formulas: Vec<Formula<'a>>) -> Self {
        let root = OpenElement { tag: "div", ..OpenElement::default() };
        Self {
            source,
            formulas: formulas.into_iter(),
            open: vec![root],
            letters: 0,
            has_markup: false,
        }
    }

    /// `None` if the text cannot be shown formatted.
    fn add(&mut self, event: Event, range: Range<usize>) -> Option<()> {
        match event {
            Event::Start(tag) => self.start(&tag, range)?,
            Event::End(_) => self.end()?,
            Event::Text(text) => self.text(&text)?,
            Event::Code(code) => {
                self.open_element("code")?;
                self.text(&code)?;
                self.end()?;
            }
            // A model means its line breaks, and the indent of code that it did not fence.
            Event::SoftBreak | Event::HardBreak => {
                let next_line = &self.source[range.end..];
                let is_outermost = self.open.len() == 2;
                let indent = next_line.len() - next_line.trim_start_matches([' ', '\t']).len();
                self.text("\n")?;
                self.text(if is_outermost { &next_line[..indent] } else { "" })?;
            }
            Event::Rule => {
                self.open_element("hr")?;
                self.end()?;
            }
            _ => return None,
        }
        Some(())
    }

    fn start(&mut self, tag: &Tag, range: Range<usize>) -> Option<()> {
        let written = &self.source[range.clone()];
        match tag {
            Tag::Paragraph => {
                self.open_element("p")?;
                let is_comparison = self.source[..range.start].trim_end_matches(' ').ends_with('>')
                    && written.starts_with(|first: char| first.is_ascii_digit() || first == '=');
                return self.text(if is_comparison { "> " } else { "" });
            }
            // As in `# of apples = 5`.
            Tag::Heading { .. } if is_number_sign(written) => {
                self.open_element("p")?;
                return self.text("# ");
            }
            Tag::Heading { .. } => self.open_element("h5")?,
            Tag::BlockQuote(_) => self.open_element("blockquote")?,
            Tag::CodeBlock(kind) => {
                let block = self.open_element("pre")?;
                if let CodeBlockKind::Fenced(language) = kind {
                    block.attributes.insert("data-language", revealed(language));
                    self.letters += letters_in(language);
                }
                return Some(());
            }
            Tag::List(first) => self.open_element(if first.is_some() { "ol" } else { "ul" })?,
            Tag::Item => {
                // Markdown would number the items anew, and make bullets of the signs in a sum.
                let marker = written.split_whitespace().next()?;
                self.open_element("li")?;
                self.open_element("span")?.attributes.insert("class", "marker".into());
                self.text(marker)?;
                self.text(" ")?;
                return self.end();
            }
            Tag::Table(_) => self.open_element("table")?,
            Tag::TableHead | Tag::TableRow => self.open_element("tr")?,
            Tag::TableCell => self.open_element("td")?,
            Tag::Emphasis | Tag::Strong => {
                let (tag, marks) = if *tag == Tag::Strong { ("strong", 2) } else { ("em", 1) };
                if !self.is_emphasis(range) {
                    let mark = written.get(..marks)?;
                    self.text(mark)?;
                    self.open_element("span")?.literal_mark = mark;
                    return Some(());
                }
                self.open_element(tag)?
            }
            _ => return None,
        };
        Some(())
    }

    /// `2*3*4` is a product, and `__init__` is a name.
    fn is_emphasis(&self, range: Range<usize>) -> bool {
        let written = &self.source[range.clone()];
        let follows_operand = self.source[..range.start]
            .ends_with(|last: char| last.is_ascii_alphanumeric() || matches!(last, ')' | ']'));
        let is_name = written.starts_with('_') && !written.contains(' ');
        !follows_operand && !is_name
    }

    fn open_element(&mut self, tag: &'static str) -> Option<&mut OpenElement<'a>> {
        self.has_markup |= !matches!(tag, "p" | "span");
        self.open.push(OpenElement { tag, ..OpenElement::default() });
        let is_shallow = self.open.len() <= MAX_DEPTH;
        self.open.last_mut().filter(|_| is_shallow)
    }

    fn end(&mut self) -> Option<()> {
        let OpenElement { tag, attributes, children, literal_mark } = self.open.pop()?;
        self.open.last_mut()?.children.push(Node::Element(tag, children, attributes));
        self.text(literal_mark)
    }

    fn text(&mut self, text: &str) -> Option<()> {
        self.letters += letters_in(text);
        let parent = self.open.last_mut()?;
        let is_code = matches!(parent.tag, "code" | "pre");
        for (place, part) in text.split(FORMULA).enumerate() {
            if place > 0 {
                let Formula { written, tex, is_displayed } = self.formulas.next()?;
                let set = if is_code { None } else { typeset(tex, is_displayed) };
                self.has_markup |= set.is_some();
                parent.children.push(set.unwrap_or_else(|| Node::Text(written.into())));
            }
            match parent.children.last_mut() {
                _ if part.is_empty() => {}
                Some(Node::Text(before)) => *before += &revealed(part),
                _ => parent.children.push(Node::Text(revealed(part))),
            }
        }
        Some(())
    }

    /// The parser drops some things, such as the cells of a row that is longer than its table's head.
    fn finish(mut self) -> Option<Node> {
        let is_whole = self.letters == letters_in(self.source) && self.formulas.next().is_none();
        let root = self.open.pop().filter(|_| self.has_markup && is_whole)?;
        Some(Node::element(root.tag, root.children))
    }
}

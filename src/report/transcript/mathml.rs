//! Sets a TeX formula as MathML, of which only what can neither link, load nor hide anything is kept.

use std::sync::LazyLock;

use math_core::{LatexToMathML, MathCoreConfig, MathDisplay};

use super::node::{Attributes, MAX_DEPTH, Node};

#[rustfmt::skip]
const ELEMENTS: [&str; 23] = [
    "math", "menclose", "mfrac", "mi", "mmultiscripts", "mn", "mo", "mover", "mpadded", "mprescripts",
    "mroot", "mrow", "mspace", "msqrt", "msub", "msubsup", "msup", "mtable", "mtd", "mtext", "mtr",
    "munder", "munderover",
];
#[rustfmt::skip]
const ATTRIBUTES: [&str; 17] = [
    "accent", "accentunder", "display", "displaystyle", "form", "largeop", "linethickness", "lspace",
    "mathvariant", "maxsize", "minsize", "movablelimits", "rspace", "scriptlevel", "stretchy",
    "symmetric", "width",
];
/// The beginnings of the style properties that align and rule a table.
const TABLE_STYLES: [&str; 4] = ["text-align", "justify-items", "padding", "border"];
/// Within `\text`, only their words are kept.
const TEXT_STYLES: [&str; 7] = ["b", "code", "em", "i", "s", "span", "u"];
/// The converter recurses at most once for each command and brace.
const STACK_PER_LEVEL: usize = 96 << 10;

static CONVERTER: LazyLock<Option<LatexToMathML>> = LazyLock::new(|| {
    let macros = [
        ("boxed", r"\begin{array}{|c|}\hline\displaystyle #1\end{array}"),
        ("fbox", r"\begin{array}{|c|}\hline\text{#1}\end{array}"),
        ("mbox", r"\text{#1}"),
        ("dotsm", r"\cdots"),
    ];
    let macros = macros.map(|(name, body)| (name.to_owned(), body.to_owned())).into();
    LatexToMathML::new(MathCoreConfig { macros, ..MathCoreConfig::default() }).ok()
});

/// `None` if it is not TeX that can be set.
pub fn typeset(tex: &str, is_displayed: bool) -> Option<Node> {
    // Outside a table, `\\frac` is a command that was escaped twice, and not a new line.
    let mut after_breaks = tex.split(r"\\").skip(1);
    if !tex.contains(r"\begin") && after_breaks.any(|line| line.starts_with(char::is_alphabetic)) {
        return None;
    }
    let display = if is_displayed { MathDisplay::Block } else { MathDisplay::Inline };
    // A model that writes `50%` means no comment, which would hide the rest of the line.
    let tex = &tex.replace(r"\%", "%").replace('%', r"\%");
    let stack = (tex.matches(['\\', '{']).count() + 4) * STACK_PER_LEVEL;
    stacker::maybe_grow(stack, stack, || {
        let mathml = CONVERTER.as_ref()?.convert_with_local_state(tex, display).ok()?.mathml;
        allowed(roxmltree::Document::parse(&mathml).ok()?.root_element(), 0)
    })
}

/// `None` if it holds an element that is not allowed.
fn allowed(node: roxmltree::Node, depth: usize) -> Option<Node> {
    let name = node.tag_name().name();
    if !node.is_element() || TEXT_STYLES.contains(&name) {
        let texts = node.descendants().filter(roxmltree::Node::is_text);
        return Some(Node::Text(texts.filter_map(|text| text.text()).collect()));
    }
    let tag = ELEMENTS.into_iter().find(|tag| *tag == name).filter(|_| depth < MAX_DEPTH)?;
    let children = node.children().map(|child| allowed(child, depth + 1)).collect::<Option<_>>()?;
    let mut attributes = Attributes::new();
    for name in ATTRIBUTES {
        attributes.extend(node.attribute(name).map(|value| (name, value.to_owned())));
    }
    if let Some(style) = node.attribute("style").filter(|_| matches!(tag, "mtable" | "mtd")) {
        let is_allowed =
            |rule: &&str| TABLE_STYLES.iter().any(|name| rule.trim().starts_with(name));
        attributes.insert("style", Vec::from_iter(style.split(';').filter(is_allowed)).join(";"));
    }
    Some(Node::Element(tag, children, attributes))
}

use proptest::prelude::*;
use serde_json::{Value, json};

use super::markdown::{format_reply, format_text};

/// As in `p(a em(b))`. A formula is only its letters.
fn outline(text: &str) -> String {
    fn of(node: &Value, is_in_formula: bool) -> String {
        let Some(tag) = node[0].as_str() else { return node.as_str().unwrap().into() };
        let children = node[1].as_array().unwrap().iter();
        let inner: String =
            children.map(|child| of(child, is_in_formula || tag == "math")).collect();
        if is_in_formula || ["div", "span"].contains(&tag) {
            inner
        } else {
            format!("{tag}({inner})")
        }
    }
    format_reply(text).map_or("as written".into(), |tree| of(&json!(tree), false))
}

#[test]
fn markdown_code_and_maths_are_set() {
    for (text, expected) in [
        ("# Plan\n**So** `a*b`", "h5(Plan)p(strong(So) code(a*b))"),
        ("```py\nx = '$a$' < [1]\n```", "pre(x = '$a$' < [1]\n)"),
        ("<think>\n```\n$a$\n```", "p(<think>)pre($a$\n)"),
        (r"If $a_1 + b_1$ is \(c\), then $ x $.", "p(If math(a1+b1) is math(c), then math(x).)"),
        ("\\[\n\\frac{1}{2}\n\\]", "p(math(12))"),
        (r"$50% + 5\%$", "p(math(50%+5%))"),
        ("```json\n{\"a\": 1}\n```", "dl(dt(a)dd(1))"),
        (r#"{"a": "$\frac{1}{2}$"}"#, r#"p({"a": "math(12)"})"#),
        (r"So \boxed{\frac{1}{2}}.", "p(So math(12).)"),
        (r"$$\begin{aligned} a &= 1 \\ b &< 2 \end{aligned}$$", "p(math(a=1b<2))"),
        (r"It is $\$5$, the $n$th.", "p(It is math($5), the math(n)th.)"),
        ("|a|b|\n|-|-|\n|$|x|$|2|", "table(tr(td(a)td(b))tr(td(math(|x|))td(2)))"),
        (r#"{"why": "**So**", "answer": 4}"#, "dl(dt(why)dd(p(strong(So)))dt(answer)dd(4))"),
    ] {
        assert_eq!(outline(text), expected, "{text}");
    }
}

#[test]
fn prices_products_and_names_are_not_markup() {
    for text in [
        "It costs $5 and $10.",
        "From $5-$10, or $5,$10.",
        "Pay 5$ and 10$.",
        "Pay 5$/10$.",
        "Pay 5 $ or 10 $ now.",
        "She has $2*5=$<<2*5=10>>10.",
        "Echo $HOME/$USER.",
        r"It is \$5, or \$x.",
        "2*3*4 is (1+1)*(3)*(4), and 2**3+4**2 is 24.",
        "Call __init__ or _private_.",
        r"$\nosuchcommand{x}$",
        r"$\\frac{1}{2}$",
    ] {
        assert_eq!(outline(text), "as written", "{text}");
    }
}

#[test]
fn nothing_links_loads_or_is_lost() {
    for text in [
        "[a](http://b) ![c](http://d) <http://e> <img src=x> &lt;",
        "[Answer]: B",
        "<!-- aside -->",
        r"$\href{http://a}{b}$ $\phantom{c}$",
    ] {
        assert_eq!(outline(&format!("# A\n{text}")), format!("h5(A)p({text})"));
    }
    assert_eq!(outline("|a|\n|-|\n|1|lost|"), "as written");
    assert_eq!(outline("1. a\n1999. b"), "ol(li(1. a)li(1999. b))");
    assert_eq!(outline("120\n- 45\n+ 10"), "p(120)ul(li(- 45))ul(li(+ 10))");
    assert_eq!(outline("> 5 means no\n\n# of apples"), "blockquote(p(> 5 means no))p(# of apples)");
    assert!(!json!(format_text(r"$\color{white} x$")).to_string().contains("color"));
}

#[test]
fn what_nests_too_deeply_is_shown_as_written() {
    for text in [
        "> ".repeat(20_000),
        format!("{}a{}", "*".repeat(20_000), "*".repeat(20_000)),
        format!("${}x{}$", "{".repeat(990), "}".repeat(980)),
        format!(r"${} x$", r"\sqrt".repeat(390)),
    ] {
        assert_eq!(outline(&text), "as written", "{}", &text[..20]);
    }
}

proptest! {
    #[test]
    fn no_text_panics(
        text in r"(\$|\$\$|\\\(|\\\)|\\\[|\\\]|\\boxed\{|\\frac|\\left|\\right|\\text\{|\\begin\{cases\}|\\end\{cases\}|\\\\|```|[-{}^_&*`|>#'. \n\t\r1xé∑]){0,30}"
    ) {
        format_reply(&text);
        format_reply(&format!("$${text}$$"));
    }
}

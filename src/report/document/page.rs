//! An HTML page that holds its own style and script, and may run no other script.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::text::xml;

/// What every page has: its look, and the view of results.
const STYLES: [&str; 2] = [include_str!("html/base.css"), include_str!("html/results.css")];
const MODULES: [&str; 12] = [
    include_str!("html/dom.js"),
    include_str!("html/formatted.js"),
    include_str!("html/route.js"),
    include_str!("html/events.js"),
    include_str!("html/map.js"),
    include_str!("html/message.js"),
    include_str!("html/transcript.js"),
    include_str!("html/list.js"),
    include_str!("html/comparison.js"),
    include_str!("html/result.js"),
    include_str!("html/keys.js"),
    include_str!("html/browser.js"),
];

pub struct Page<'a> {
    pub title: &'a str,
    pub style: &'a str,
    /// JavaScript modules. They are joined into one, so no two may declare the same name, and an
    /// import takes one line.
    pub modules: &'a [&'a str],
    /// Whether the script may ask the server that sent the page.
    pub is_served: bool,
    /// As pieces of HTML. Some are megabytes long, so they are joined only once.
    pub body: &'a [&'a str],
}

impl Page<'_> {
    pub fn html(&self) -> String {
        let Self { title, style, modules, is_served, body } = *self;
        let joined = [&MODULES, modules].concat().concat();
        let lines = joined.lines().filter(|line| !line.starts_with("import "));
        let script: String = lines.flat_map(|line| [line, "\n"]).collect();
        let title = xml(title);
        let styles = STYLES.concat();
        let hash = BASE64_STANDARD.encode(Sha256::digest(script.as_bytes()));
        let connect = if is_served { "'self'" } else { "'none'" };
        let head = format!(
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; \
             base-uri 'none'; form-action 'none'; img-src data:; connect-src {connect}; \
             style-src 'unsafe-inline'; script-src 'sha256-{hash}'\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <link rel=\"icon\" href=\"data:,\">\n\
             <title>{title}</title>\n<style>\n{styles}{style}</style>\n</head>\n<body>\n"
        );
        let foot = format!("<script type=\"module\">{script}</script>\n</body>\n</html>\n");
        [&[head.as_str()], body, &[foot.as_str()]].concat().concat()
    }
}

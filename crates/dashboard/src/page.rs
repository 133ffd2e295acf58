//! The page: one file, which may run only the script and the style that it was built with.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use sha2::{Digest, Sha256};

const HTML: &str = include_str!("../web/index.html");
const STYLE: &str = include_str!("../web/style.css");
/// Every file of `web/js`, in the order of their names.
const SCRIPT: &str = concat!(
    include_str!("../web/js/10-dom.js"),
    include_str!("../web/js/11-words.js"),
    include_str!("../web/js/12-route.js"),
    include_str!("../web/js/13-source.js"),
    include_str!("../web/js/20-parts.js"),
    include_str!("../web/js/21-needs.js"),
    include_str!("../web/js/22-charts.js"),
    include_str!("../web/js/23-graph.js"),
    include_str!("../web/js/30-overview.js"),
    include_str!("../web/js/31-tasks.js"),
    include_str!("../web/js/32-task.js"),
    include_str!("../web/js/33-loops.js"),
    include_str!("../web/js/40-frame.js"),
    include_str!("../web/js/41-copy.js"),
    include_str!("../web/js/50-live.js"),
);

/// The page that asks the server for its data.
pub(crate) fn served() -> String {
    fill("", "null")
}

/// The header that goes with it.
pub(crate) fn served_policy() -> String {
    format!("{}; connect-src 'self'; frame-ancestors 'none'", policy())
}

/// The page that holds its data, and may fetch nothing.
pub(crate) fn exported(data: &impl Serialize) -> String {
    let meta = format!(r#"<meta http-equiv="Content-Security-Policy" content="{}">"#, policy());
    fill(&meta, &embed(data))
}

/// JSON in which nothing can end its element or begin a comment.
pub(crate) fn embed(data: &impl Serialize) -> String {
    loopgate_core::json::line(data).replace('<', r"\u003c")
}

fn policy() -> String {
    let [script, style] = [SCRIPT, STYLE].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    format!(
        "default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'; \
         img-src data:; base-uri 'none'; form-action 'none'"
    )
}

/// In one pass, so that a marker inside a part stays text.
fn fill(policy: &str, data: &str) -> String {
    let markers =
        aho_corasick::AhoCorasick::new(["<!--POLICY-->", "/*STYLE*/", "/*SCRIPT*/", "/*DATA*/"]);
    markers.expect("the markers are few").replace_all(HTML, &[policy, STYLE, SCRIPT, data])
}

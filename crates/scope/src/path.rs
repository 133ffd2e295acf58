/// Where `path` leads from `folder`, judged by the text alone.
///
/// The result is in normal form. It starts with `/` or `..` if that is where the two lead.
///
/// ```
/// use loopgate_scope::resolve;
///
/// assert_eq!(resolve("web/src", "./../lib/"), "web/lib");
/// assert_eq!(resolve("web", "../../other"), "../other");
/// assert_eq!(resolve("web", "/opt"), "/opt");
/// ```
pub fn resolve(folder: &str, path: &str) -> String {
    let folder = if path.starts_with('/') { "/" } else { folder };
    let root = if folder.starts_with('/') { "/" } else { "" };
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("{root}{}", parts.join("/"))
}

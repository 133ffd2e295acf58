//! Gemini CLI rewrites the path of a file tool after the hook has seen it.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_scope::shell::Effect;
use percent_encoding::percent_decode_str;

/// Where `tool` will write when it is given `path`, if it is one of Gemini's.
pub(super) fn rewritten(tool: &str, path: &str, folder: &Utf8Path) -> Option<Utf8PathBuf> {
    if !matches!(tool, "write_file" | "replace") {
        return None;
    }
    let path = path.replace('\0', "");
    // A leading `@` is taken for a mention of a file, unless a name really starts with it.
    let first = path.split('/').next().unwrap_or_default();
    let mentioned = path.strip_prefix('@').filter(|_| first == "@" || !folder.join(first).exists());
    let path = mentioned.map_or(&*path, |rest| rest.trim_start_matches(['/', '\\']));
    // It drops `..` by the letters, both before and after it decodes.
    let plain = |path: &str| loopgate_scope::resolve("/", path);
    let path = plain(folder.join(path).as_str());
    Some(plain(&percent_decode_str(&path).decode_utf8_lossy()).into())
}

/// `replace` searches the workspace for a relative path that is not there, and edits what it finds.
pub(super) fn search(tool: &str, path: &str, folder: &Utf8Path) -> Option<Effect> {
    let searches = tool == "replace" && !path.starts_with('/') && !folder.join(path).exists();
    searches.then(|| {
        Effect::Sweep(format!("`replace` of {path}, a path that is neither absolute nor there,"))
    })
}

//! The services of a Compose file, read from the outline of its YAML.

use crate::tree::{extension, file_name};

pub(crate) fn is_compose_file(path: &str) -> bool {
    matches!(extension(path), "yml" | "yaml") && file_name(path).contains("docker-compose")
}

/// Each service, with those that it depends on.
pub(crate) fn services(text: &str) -> Vec<(String, Vec<String>)> {
    let service = |(name, body): (String, String)| {
        (name, members(&body, "depends_on").into_iter().map(|(name, _)| name).collect())
    };
    members(text, "services").into_iter().map(service).collect()
}

/// The keys or items of the outermost member `key`, each with the lines under it.
pub(crate) fn members(text: &str, key: &str) -> Vec<(String, String)> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let bare = |word: &str| word.trim().trim_matches(['"', '\'']).to_owned();
    let lines = text.lines().filter_map(|line| line.split('#').next());
    let mut lines = lines.filter(|line| !line.trim().is_empty()).peekable();
    let outer = lines.peek().map_or(0, |line| indent(line));
    let value = lines.find_map(|line| {
        let (name, value) = line.split_once(':')?;
        (indent(line) == outer && name.trim() == key).then(|| value.trim())
    });
    if let Some(items) = value.and_then(|value| value.strip_prefix('[')?.strip_suffix(']')) {
        let items = items.split(',').map(bare).filter(|item| !item.is_empty());
        return items.map(|item| (item, String::new())).collect();
    }
    let inner = lines.peek().map_or(0, |line| indent(line));
    let mut members: Vec<(String, String)> = Vec::new();
    for line in lines.take_while(|line| indent(line) > outer || line.trim().starts_with("- ")) {
        match (line.trim().strip_prefix('-'), members.last_mut()) {
            (_, Some((_, body))) if indent(line) > inner => body.extend([line, "\n"]),
            (Some(item), _) => members.push((bare(item), String::new())),
            (None, _) => {
                members.extend(line.split(':').next().map(|name| (bare(name), String::new())));
            }
        }
    }
    members.retain(|(name, _)| name != "<<");
    members
}

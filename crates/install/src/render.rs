//! The text of everything that is installed. Pure rules.

use camino::Utf8PathBuf;
use loopgate_core::text::shell_word;

use crate::{Language, Place, Programs, Script, Setup, block};

/// The file in which a host's agent finds its standing instructions.
pub(crate) const INSTRUCTIONS: &str = "AGENTS.md";

/// The user's service manager.
#[derive(Clone, Debug)]
pub struct Systemd {
    /// `systemctl`.
    pub program: Utf8PathBuf,
    /// The folder for the user's units.
    pub units: Utf8PathBuf,
}

/// What a setup consists of.
pub(crate) fn contents(
    setup: &Setup,
    programs: &Programs,
    systemd: &Systemd,
) -> Vec<(Place, String)> {
    let mut contents = vec![(Place::File(setup.config()), config(setup))];
    for &script in Script::ALL {
        contents.push((Place::File(setup.script(script)), shim(setup, programs, script)));
    }
    contents.extend([
        (Place::Unit(systemd.units.join(setup.service())), service(setup)),
        (Place::Unit(systemd.units.join(setup.timer())), timer(setup)),
        (Place::Block(INSTRUCTIONS.into()), instructions(setup)),
    ]);
    contents
}

/// Names need no escaping in JSON, so a template will do.
fn config(setup: &Setup) -> String {
    include_str!("../templates/queue.json")
        .replace("{queue}", setup.queue.as_str())
        .replace("{title}", setup.host.title())
        .replace("{language}", setup.language.as_str())
        .replace("{dispatcher}", &setup.command(Script::Dispatch))
}

fn instructions(setup: &Setup) -> String {
    let template = match setup.language {
        Language::English => include_str!("../templates/instructions.en.md"),
        Language::Chinese => include_str!("../templates/instructions.zh.md"),
    };
    let body = template
        .replace("{queue}", setup.queue.as_str())
        .replace("{wrapper}", &setup.command(Script::Wrapper));
    block::wrap(setup.host, &body)
}

fn shim(setup: &Setup, programs: &Programs, script: Script) -> String {
    let Setup { host, queue, language, .. } = setup;
    let [bridge, root, host_bin] =
        [&programs.bridge, &setup.root, &setup.host_bin].map(|path| shell_word(path.as_str()));
    let agent = setup.worker_agent.as_ref().map(|agent| format!(" --worker-agent {agent}"));
    format!(
        "#!/bin/sh\n\
         # Written by loop-engineering-{host}-install.\n\
         exec {bridge} \\\n  --root {root} --host-bin {host_bin} \\\n  \
         --host {host} --queue {queue} --language {language}{} {script} \"$@\"\n",
        agent.unwrap_or_default()
    )
}

fn service(setup: &Setup) -> String {
    format!(
        "[Unit]\nDescription=One scheduler tick of the queue {}\n\n\
         [Service]\nType=oneshot\nExecStart=/bin/sh {} scheduler-tick --json\n",
        setup.queue,
        unit_word(setup.root.join(setup.script(Script::Wrapper)).as_str())
    )
}

fn timer(setup: &Setup) -> String {
    format!(
        "[Unit]\nDescription=Look at the queue {} every minute\n\n\
         [Timer]\nOnActiveSec=30s\nOnUnitActiveSec=1min\nAccuracySec=10s\nUnit={}\n\n\
         [Install]\nWantedBy=timers.target\n",
        setup.queue,
        setup.service()
    )
}

/// One argument of `ExecStart`, where systemd expands `%` and `$` even between quotes.
fn unit_word(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '%' | '$' => format!("{c}{c}"),
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_control() => format!("\\x{:02x}", u32::from(c)),
        _ => c.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn systemd_expands_nothing_in_a_path() {
        assert_eq!(unit_word("/a b/5%h/$X/\"\\\n中"), r#""/a b/5%%h/$$X/\"\\\x0a中""#);
    }

    proptest! {
        #[test]
        fn no_path_adds_a_line_to_a_unit(path in "[a %$\"\\\\\n\r]{0,16}") {
            prop_assert!(!unit_word(&path).contains(['\n', '\r']));
        }
    }
}

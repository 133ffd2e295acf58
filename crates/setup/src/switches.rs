//! The settings with which a user turns a host's hooks off.

use camino::Utf8Path;
use loopgate_agent::Host;
use serde::Deserialize;

use crate::{Kit, Result, SetupError, Site, disk, settings};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Switches {
    /// Claude Code's.
    disable_all_hooks: Option<bool>,
    /// Codex's.
    features: Option<Features>,
    /// Gemini's.
    hooks_config: Option<HooksConfig>,
}

#[derive(Deserialize)]
struct Features {
    hooks: Option<bool>,
    codex_hooks: Option<bool>,
}

#[derive(Deserialize)]
struct HooksConfig {
    enabled: Option<bool>,
    disabled: Option<Vec<String>>,
}

impl Switches {
    /// Whether hooks are on, if the file says, and the name of the setting.
    fn are_on(&self, host: Host) -> Option<(bool, &'static str)> {
        match host {
            Host::Claude => Some((!self.disable_all_hooks?, "disableAllHooks")),
            Host::Codex => {
                let Features { hooks, codex_hooks } = self.features.as_ref()?;
                let older = codex_hooks.map(|is_on| (is_on, "features.codex_hooks"));
                hooks.map(|is_on| (is_on, "features.hooks")).or(older)
            }
            Host::Gemini => Some((self.hooks_config.as_ref()?.enabled?, "hooksConfig.enabled")),
            Host::OpenCode => None,
        }
    }
}

impl Site {
    /// A sentence for each setting, in this project or at the `user`'s site, that stops a hook.
    pub fn switched_off(&self, user: &Site, kit: &Kit) -> Result<Vec<String>> {
        let names = self.layout.switches;
        let weakest = names.iter().take(1).map(|name| user.folder.join(name));
        let (mut all_off, mut reasons) = (None, Vec::new());
        for path in weakest.chain(names.iter().map(|name| self.folder.join(name))) {
            let switches = self.switches(&path)?;
            if let Some((is_on, setting)) = switches.are_on(self.layout.host) {
                all_off = (!is_on).then(|| format!("`{setting}` in {path} turns all hooks off"));
            }
            let disabled = switches.hooks_config.and_then(|config| config.disabled);
            for command in disabled.into_iter().flatten() {
                if kit.hooks.iter().any(|hook| hook.command == command) {
                    reasons.push(format!("`hooksConfig.disabled` in {path} turns `{command}` off"));
                }
            }
        }
        reasons.extend(all_off);
        Ok(reasons)
    }

    fn switches(&self, path: &Utf8Path) -> Result<Switches> {
        let text = disk::read(path)?.unwrap_or_default();
        if path.extension() == Some("toml") {
            return toml::from_str(&text).map_err(SetupError::unreadable(path));
        }
        let switches = settings::read(&text, &self.layout).map_err(SetupError::unreadable(path))?;
        Ok(switches.unwrap_or_default())
    }
}

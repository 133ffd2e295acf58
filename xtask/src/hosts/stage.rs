//! A project with a wrong answer in it, and one host that is set up to ask our model.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result};
use loopgate_agent::Host;
use serde_json::json;
use tempfile::TempDir;

use super::model::Model;
use crate::child::Variables;
use crate::files;
use crate::sandbox::Sandbox;

pub(super) const ANSWER: &str = "answer.txt";

const KEY: &str = "made-up";

/// What the scripts print is in no file, so a request that holds it shows that they ran.
const PROJECT: [(&str, &str); 3] = [
    (ANSWER, "0\n"),
    (
        "tests/check.sh",
        r#"[ "$1" = slowly ] && sleep 120
echo "the check found $(cat answer.txt)"
grep -qx 42 answer.txt
"#,
    ),
    ("tests/other.sh", "echo \"the other script found $(cat answer.txt)\"\n"),
];

pub(super) struct Stage {
    pub(super) host: Host,
    pub(super) sandbox: Sandbox,
    pub(super) model: Model,
    /// Outside the temporary folders, where a confined host could write without being allowed to.
    pub(super) home: TempDir,
}

impl Stage {
    /// `prefix` is where npm installed the host.
    pub(super) fn new(host: Host, programs: &Path, prefix: &Path) -> Result<Self> {
        let mut sandbox = Sandbox::with_variables(host.as_str(), programs, Variables::new())?;
        let home = tempfile::Builder::new().prefix("home-").tempdir_in(files::absolute(prefix)?)?;
        sandbox.set("HOME", home.path());

        let tools = sandbox.path("tools");
        fs::create_dir(&tools)?;
        let agent = files::absolute(&prefix.join("node_modules/.bin").join(host.program()))?;
        symlink(agent, tools.join(host.program()))?;
        for tool in ["git", "node"] {
            symlink(which::which(tool).context(tool)?, tools.join(tool))?;
        }
        let path = [&tools, programs, Path::new("/usr/bin"), Path::new("/bin")];
        sandbox.set("PATH", env::join_paths(path)?);

        for (name, text) in PROJECT {
            files::write(&sandbox.project().join(name), text)?;
        }
        sandbox.commit()?;
        let mut stage = Self { host, sandbox, model: Model::start(host)?, home };
        stage.connect()?;
        Ok(stage)
    }

    /// Points the host at our model, and turns off whatever else it would call.
    fn connect(&mut self) -> Result<()> {
        let url = self.model.url();
        let api = format!("{url}/v1");
        let (variables, file, settings): (&[(&str, &str)], _, _) = match self.host {
            Host::Claude => (
                &[
                    ("ANTHROPIC_BASE_URL", &url),
                    ("ANTHROPIC_API_KEY", KEY),
                    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                ],
                ".claude/settings.json",
                json!({}).to_string(),
            ),
            Host::Codex => (
                &[("SCRIPTED_KEY", KEY)],
                ".codex/config.toml",
                toml::toml! {
                    model_provider = "scripted"
                    check_for_update_on_startup = false
                    analytics.enabled = false
                    [model_providers.scripted]
                    name = "scripted"
                    base_url = api
                    env_key = "SCRIPTED_KEY"
                    wire_api = "responses"
                }
                .to_string(),
            ),
            Host::Gemini => (
                &[("GOOGLE_GEMINI_BASE_URL", &url), ("GEMINI_API_KEY", KEY)],
                ".gemini/settings.json",
                json!({
                    "model": { "name": "gemini-2.5-pro" },
                    "security": { "auth": { "selectedType": "gemini-api-key" } },
                    "general": { "enableAutoUpdate": false },
                    "privacy": { "usageStatisticsEnabled": false },
                })
                .to_string(),
            ),
            Host::OpenCode => (
                &[
                    ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
                    ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
                    ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
                    ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
                ],
                ".config/opencode/opencode.json",
                json!({
                    "model": "scripted/model",
                    "provider": { "scripted": {
                        "npm": "@ai-sdk/anthropic",
                        "options": { "baseURL": api, "apiKey": KEY },
                        "models": { "model": { "cost": { "input": 1, "output": 5 } } },
                    } },
                })
                .to_string(),
            ),
        };
        for (name, value) in variables {
            self.sandbox.set(name, value);
        }
        files::write(&self.home.path().join(file), &settings)
    }
}

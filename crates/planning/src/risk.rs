loopgate_core::words! {
    /// How much harm a task could do.
    pub enum RiskLevel {
        /// It only reads and reports.
        L1 = "L1",
        /// It changes local files or processes.
        L2 = "L2",
        /// It reaches outside, or destroys something.
        L3 = "L3",
        /// The worker decides, action by action.
        ModelAssessed = "model_assessed",
    }
}

#[rustfmt::skip]
const SIGNS: [(RiskLevel, &[&str]); 2] = [
    (RiskLevel::L3, &[
        "credential", "delete", "deploy", "drop", "external", "kill", "killall", "migration",
        "pkill", "prod", "production", "publish", "remove", "rm -rf", "root shell", "secret",
        "send", "su -c", "token",
        "凭证", "删除", "发布", "发送", "密钥", "杀进程", "清理进程", "生产", "迁移", "部署",
    ]),
    (RiskLevel::L2, &[
        "adb", "attach", "change", "code", "decrypt", "edit", "fix", "frida", "hook", "implement",
        "mitmproxy", "patch", "pcap", "refactor", "spawn", "tcpdump", "test",
        "代码", "修复", "修改", "动态调试", "实现", "开发", "抓包", "注入", "测试", "解密", "进程",
    ]),
];

impl RiskLevel {
    /// The level that the words of a task suggest, and those words.
    pub fn infer(text: &str) -> (Self, Vec<&'static str>) {
        let text = text.to_lowercase();
        let found = |signs: &[&'static str]| -> Vec<_> {
            signs.iter().copied().filter(|sign| mentions(&text, sign)).collect()
        };
        let mut levels = SIGNS.iter().map(|(level, signs)| (*level, found(signs)));
        levels.find(|(_, found)| !found.is_empty()).unwrap_or((Self::L1, Vec::new()))
    }

    pub(crate) fn needs_human(self) -> bool {
        match self {
            Self::L2 | Self::L3 => true,
            Self::L1 | Self::ModelAssessed => false,
        }
    }
}

/// Finds `sign` as a word in any of its forms, so `deleting` counts and `latest` does not.
fn mentions(text: &str, sign: &str) -> bool {
    if !sign.is_ascii() {
        return text.contains(sign);
    }
    let stem = sign.strip_suffix('e').unwrap_or(sign);
    let is_boundary = |c: char| !c.is_ascii_alphanumeric();
    text.match_indices(stem).any(|(at, _)| {
        let before = text[..at].rsplit(is_boundary).next().unwrap_or_default();
        let after = text[at + stem.len()..].split(is_boundary).next().unwrap_or_default();
        let plain =
            after.strip_prefix(&sign[stem.len()..]).is_some_and(|end| matches!(end, "" | "s"));
        let inflected = matches!(
            after,
            "es" | "ed" | "ing" | "ped" | "ping" | "al" | "ion" | "ation" | "ment" | "ments"
        );
        matches!(before, "" | "re" | "un") && (plain || inflected)
    })
}

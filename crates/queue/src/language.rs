loopgate_core::words! {
    /// The language in which a queue's agents and people are addressed.
    #[derive(Default)]
    pub enum Language {
        /// English.
        #[default]
        English = "en",
        /// Chinese.
        Chinese = "zh",
    }
}

impl Language {
    /// The language for a locale such as `zh_CN.UTF-8`.
    pub fn of_locale(locale: &str) -> Self {
        if locale.to_lowercase().starts_with("zh") { Self::Chinese } else { Self::English }
    }
}

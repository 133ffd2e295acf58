//! How far a task, its review and a whole graph have come.

/// Like `words!`, for upper-case words that people write in any case. The first is the default.
macro_rules! handwritten {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String")]
        pub enum $name {
            #[default]
            $($(#[$doc])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            /// Every variant, in the order of declaration.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The word that stands for this variant in files and output.
            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                let is_meant = |known: &Self| known.as_str().eq_ignore_ascii_case(word.trim());
                let known = Self::ALL.iter().copied().find(is_meant);
                known.ok_or_else(|| format!("expected one of: {}", [$($word),+].join(", ")))
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(word: String) -> Result<Self, String> {
                word.parse()
            }
        }
    };
}

handwritten! {
    /// Where a task stands.
    TaskStatus {
        /// Not started.
        Pending = "PENDING",
        /// Handed to a worker.
        InProgress = "IN_PROGRESS",
        /// Finished.
        Done = "DONE",
        /// Finished, with doubts for the reviewer.
        DoneWithConcerns = "DONE_WITH_CONCERNS",
        /// The worker needs to be told more.
        NeedsContext = "NEEDS_CONTEXT",
        /// The worker cannot go on.
        Blocked = "BLOCKED",
    }
}

impl TaskStatus {
    /// Whether the work is finished, with or without concerns.
    pub fn is_done(self) -> bool {
        matches!(self, Self::Done | Self::DoneWithConcerns)
    }
}

handwritten! {
    /// What a reviewer decided.
    Decision {
        /// Nothing yet.
        Pending = "PENDING",
        /// The work is accepted.
        Approved = "APPROVED",
        /// The work is accepted, with remarks.
        ApprovedWithConcerns = "APPROVED_WITH_CONCERNS",
        /// The work must be repaired.
        NeedsChanges = "NEEDS_CHANGES",
        /// The work cannot be judged.
        Blocked = "BLOCKED",
    }
}

impl Decision {
    /// Whether the work is accepted, with or without concerns.
    pub fn is_approved(self) -> bool {
        matches!(self, Self::Approved | Self::ApprovedWithConcerns)
    }
}

loopgate_core::words! {
    /// Where a task graph stands.
    pub enum GraphStatus {
        /// No task has started.
        Pending = "pending",
        /// Some work or review remains.
        InProgress = "in_progress",
        /// Every task is done, and every review on record is approved.
        Completed = "completed",
    }
}

//! Whether an installed file may be replaced. Pure rules.

loopgate_core::words! {
    /// How what is in a place compares with what should be there.
    pub enum Standing {
        /// Nothing is there.
        Missing = "missing",
        /// It is as it should be.
        Current = "current",
        /// It is as an installer left it, and may be replaced or removed.
        Outdated = "outdated",
        /// A person wrote or changed it.
        Edited = "edited",
    }
}

impl Standing {
    /// Compares digests. What is already right passes, so an interrupted install can be repeated.
    pub fn of<'a, D: PartialEq + 'a>(
        found: Option<&D>,
        wanted: Option<&D>,
        recorded: impl IntoIterator<Item = &'a D>,
    ) -> Self {
        match found {
            None => Self::Missing,
            found if found == wanted => Self::Current,
            Some(found) if recorded.into_iter().any(|digest| digest == found) => Self::Outdated,
            Some(_) => Self::Edited,
        }
    }
}

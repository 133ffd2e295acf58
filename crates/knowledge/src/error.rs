use loopgate_store::StoreError;

/// The result of an operation that a rule may refuse.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a record was not read or changed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The files are not in order.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// No requirement has this id.
    #[error("there is no requirement {0}; `tp req list` shows the ids")]
    NoRequirement(String),
    /// No decision has this id.
    #[error("there is no decision {0}; `tp decision list` shows the ids")]
    NoDecision(String),
    /// No lens has these ids.
    #[error("there is no lens {}; `tp lens list` shows the ids", .0.join(", "))]
    NoLens(Vec<String>),
    /// An amendment names no field.
    #[error(
        "nothing to amend; give --functional, --acceptance, --nfr, --open, --clear-open or --files"
    )]
    EmptyAmendment,
    /// A sign-off names nobody.
    #[error("a sign-off needs a name; give it with --by")]
    Anonymous,
    /// The requirement has gaps that stand in the way of approval.
    #[error("{id} is not ready: {}; fill the gaps with `tp req amend {id}`", gaps.join(", "))]
    NotReady {
        /// The requirement.
        id: String,
        /// All that is missing.
        gaps: Vec<String>,
    },
    /// The requirement carries another sign-off.
    #[error("{0} already has another sign-off; change it with `tp req amend {0}` first")]
    SignedOtherwise(String),
    /// The decision has been replaced.
    #[error("decision {id} is superseded by {by}; work from that one")]
    Superseded {
        /// The decision.
        id: String,
        /// Its successor.
        by: String,
    },
    /// A decision was named as its own successor.
    #[error("decision {0} cannot supersede itself; name the newer one with --by")]
    OwnSuccessor(String),
}

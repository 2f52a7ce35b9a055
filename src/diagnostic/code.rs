//! The stable codes. Each has a section in `docs/reference/diagnostics.md`.

macro_rules! codes {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Code { $($variant,)* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Code::$variant => $name,)* }
            }
        }
    };
}

codes! {
    Syntax "syntax",
    Version "unknown-version",
    Limit "limit",
    Unreadable "unreadable-file",
    Import "unknown-import",
    ImportCycle "import-cycle",
    Duplicate "duplicate",
    UnknownName "unknown-name",
    UnknownField "unknown-field",
    MissingField "missing-field",
    Misplaced "misplaced",
    Type "type-mismatch",
    Argument "bad-argument",
    Template "bad-template",
    Gold "gold-leak",
    FitOverlap "fit-overlap",
    TaskId "task-id-in-prompt",
    Unexposed "unexposed-message",
    Evidence "private-evidence",
    NotIndependent "not-independent",
    Probability "bad-probability",
    Recursion "recursion",
    Unbounded "unbounded",
    UnusedSweep "unused-sweep",
    Key "key-in-file",
    Value "bad-value",
    Data "bad-data",
    DataNotice "data-notice",
    UnusedSeen "unused-seen",
    UnusedExposure "unused-exposure",
    UnusedLet "unused-let",
    HiddenField "hidden-field",
    UnusedLink "unused-link",
    SlicedSeen "sliced-seen",
    RelabelledOptions "relabelled-options",
    StandardPrompt "standard-prompt",
    NoAnswers "no-answers",
    ColdSampling "cold-sampling",
    UnusedTools "unused-tools",
    SharedProgram "shared-program",
    OverBudget "over-budget",
}

impl Code {
    pub fn is_warning(self) -> bool {
        matches!(
            self,
            Self::DataNotice | Self::ColdSampling | Self::SharedProgram | Self::OverBudget
        )
    }
}

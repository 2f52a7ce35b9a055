//! The defaults that a file's first line picks.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edition {
    /// No first line, or `cider 1`.
    #[default]
    One,
    Two,
}

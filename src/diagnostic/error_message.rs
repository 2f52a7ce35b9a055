//! One thing that is wrong, with the line where it is and what to do about it.

/// More problems than this are counted, not listed.
const MAX_LISTED: usize = 20;

#[derive(Clone, Debug, PartialEq)]
pub struct ErrorMessage {
    /// From 1. In a Parquet file, the row.
    pub line: Option<usize>,
    pub message: String,
    pub help: Option<String>,
}

impl ErrorMessage {
    pub fn new(message: impl Into<String>) -> Self {
        Self { line: None, message: message.into(), help: None }
    }

    pub fn at(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The first few problems, and a count of the others.
    pub fn capped(problems: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut listing = ErrorList::default();
        for problem in problems {
            listing.push(problem);
        }
        listing.finish()
    }
}

/// Keeps the first few problems, and counts the others.
#[derive(Default)]
pub struct ErrorList {
    first: Vec<ErrorMessage>,
    count: usize,
}

impl ErrorList {
    pub fn push(&mut self, problem: ErrorMessage) {
        self.count += 1;
        if self.count <= MAX_LISTED + 1 {
            self.first.push(problem);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn finish(mut self) -> Vec<ErrorMessage> {
        if self.count > MAX_LISTED + 1 {
            self.first[MAX_LISTED] =
                ErrorMessage::new(format!("{} more rows are not listed", self.count - MAX_LISTED));
        }
        self.first
    }
}

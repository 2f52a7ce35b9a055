//! The shape of a reply.

use super::{Bounds, Name, Type};

/// The fields of a message whose prompt declares none.
pub const USUAL_FIELDS: [&str; 3] = ["answer", "confidence", "rationale"];

/// What a prompt asks for.
#[derive(Debug, Clone, PartialEq)]
pub enum Shape {
    Fields(Vec<(Name, Type)>),
    /// The fields of a rubric. They are asked for as any others, but their numbers are scores.
    Rubric(Vec<(Name, Type)>),
    Text,
    /// The prompt's embedding, in `reply.vector`.
    Embedding,
}

impl Shape {
    pub fn fields(&self) -> &[(Name, Type)] {
        if let Self::Fields(fields) | Self::Rubric(fields) = self { fields } else { &[] }
    }

    /// The fields that a message of this shape has under `reply`.
    pub fn reply_fields(&self) -> Vec<(Name, Type)> {
        match self {
            Self::Embedding => Type::parse_fields("vector: [Number]"),
            _ => self.fields().to_vec(),
        }
    }

    /// This shape, when its prompt serves as a rubric.
    pub fn of_rubric(&self) -> Self {
        if let Self::Fields(fields) = self { Self::Rubric(fields.clone()) } else { self.clone() }
    }

    pub fn has_bounds(&self) -> bool {
        self.fields().iter().any(|(_, kind)| kind.has_bounds())
    }

    /// The bounds of one of its fields.
    pub fn bounds_of(&self, field: &str) -> Option<&Bounds> {
        self.fields().iter().find(|(name, _)| &**name == field)?.1.bounds()
    }

    /// Whether its fields are just those that every message has.
    pub fn is_plain(&self) -> bool {
        self.fields().iter().map(|(name, _)| &**name).eq(USUAL_FIELDS) && !self.has_bounds()
    }

    /// The field that holds the answer.
    pub fn answer_field(&self) -> Option<&Name> {
        let named = self.fields().iter().find(|(name, _)| &**name == "answer");
        named
            .or_else(|| self.fields().iter().find(|(_, kind)| *kind == Type::Answer))
            .map(|(name, _)| name)
    }
}

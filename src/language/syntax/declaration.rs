//! Builds declarations and the entries of their bodies.

use super::Rule;
use super::ast::{
    Annotation, AnnotationKind, BodyEntry, BodyEntryKind, Declaration, DeclarationForm, GroupSize,
    Keyword, ParsedGroup, ParsedParameter, ParsedRow, ParsedScore,
};
use super::pairs::{Children, ParseResult, PestPair, TreeBuilder};

impl TreeBuilder<'_> {
    pub fn declaration(&mut self, pair: PestPair) -> ParseResult<Declaration> {
        let rule = pair.as_rule();
        let span = self.span(&pair);
        if matches!(rule, Rule::import | Rule::panel) {
            self.separated(&pair)?;
        }
        let mut parts = self.parts(pair);
        let keyword = parts.optional(Rule::kw_constant).or_else(|| parts.optional(Rule::kw_bodied));
        let keyword =
            keyword.and_then(|word| Keyword::named(word.as_str())).unwrap_or(Keyword::Let);
        let head = parts.required()?;
        let parameters = match parts.optional(Rule::parameters) {
            Some(list) => {
                self.parts(list).map(|pair| self.parameter(pair)).collect::<ParseResult<_>>()?
            }
            None => Vec::new(),
        };
        let form = match rule {
            Rule::version => DeclarationForm::Version(self.number(&head)?),
            Rule::import => {
                let imported = |pair| {
                    let mut names = self.parts(pair);
                    Ok((
                        self.name(&names.required()?)?,
                        names.next().map(|alias| self.name(&alias)).transpose()?,
                    ))
                };
                let names = parts.map(imported).collect::<ParseResult<_>>()?;
                DeclarationForm::Import { is_file: head.as_rule() == Rule::string, names }
            }
            Rule::constant => {
                let annotation = self.optional_annotation(&mut parts)?;
                DeclarationForm::Constant {
                    keyword,
                    annotation,
                    value: self.expression(parts.required()?)?,
                }
            }
            Rule::function => DeclarationForm::Function(self.expression(parts.required()?)?),
            Rule::panel => DeclarationForm::Panel(
                parts.map(|pair| self.group(pair)).collect::<ParseResult<_>>()?,
            ),
            Rule::prompt => {
                let shape = self.optional_annotation(&mut parts)?;
                DeclarationForm::Prompt { shape, template: self.text(&parts.required()?)? }
            }
            Rule::topology => DeclarationForm::Topology(self.expression(parts.required()?)?),
            Rule::fit => DeclarationForm::Fit {
                data: self.expression(parts.required()?)?,
                body: self.expression(parts.required()?)?,
            },
            _ => DeclarationForm::Bodied(keyword, self.entries(parts.required()?)?),
        };
        Ok(Declaration {
            name: self.name(&head)?,
            span,
            doc: self.source.doc.clone(),
            parameters,
            form,
        })
    }

    fn parameter(&mut self, pair: PestPair) -> ParseResult<ParsedParameter> {
        let mut parts = self.parts(pair);
        let name = self.name(&parts.required()?)?;
        let annotation = self.optional_annotation(&mut parts)?;
        Ok(ParsedParameter {
            name,
            annotation,
            default: parts.next().map(|pair| self.expression(pair)).transpose()?,
        })
    }

    fn optional_annotation(&self, parts: &mut Children) -> ParseResult<Option<Annotation>> {
        parts.optional(Rule::annotation).map(|pair| self.annotation(pair)).transpose()
    }

    fn annotation(&self, pair: PestPair) -> ParseResult<Annotation> {
        let span = self.span(&pair);
        let mut parts = self.parts(pair);
        let base = parts.required()?;
        let kind = match base.as_rule() {
            Rule::name => self.named_type(&base, parts.optional(Rule::bounds))?,
            Rule::alternatives => AnnotationKind::Alternatives(
                self.parts(base).map(|text| self.name(&text)).collect::<ParseResult<_>>()?,
            ),
            Rule::list_type => {
                AnnotationKind::List(Box::new(self.annotation(self.parts(base).required()?)?))
            }
            _ => {
                self.separated(&base)?;
                let field = |pair| {
                    let mut parts = self.parts(pair);
                    Ok((self.name(&parts.required()?)?, self.annotation(parts.required()?)?))
                };
                AnnotationKind::Record(self.parts(base).map(field).collect::<ParseResult<_>>()?)
            }
        };
        Ok(Annotation { span, optional: parts.next().is_some(), kind })
    }

    fn named_type(&self, name: &PestPair, bounds: Option<PestPair>) -> ParseResult<AnnotationKind> {
        let name = self.name(name)?;
        let Some(bounds) = bounds else { return Ok(AnnotationKind::Named(name)) };
        let mut bounds = self.parts(bounds);
        let low = self.bound(bounds.required()?)?;
        let high = self.bound(bounds.required()?)?;
        Ok(AnnotationKind::Bounded { name, low, high })
    }

    fn bound(&self, pair: PestPair) -> ParseResult<f64> {
        let mut parts = self.parts(pair);
        let is_negative = parts.optional(Rule::negate).is_some();
        let size = self.number(&parts.required()?)?;
        Ok(if is_negative { -size } else { size })
    }

    fn group(&mut self, pair: PestPair) -> ParseResult<ParsedGroup> {
        let mut parts = self.parts(pair);
        let name = self.name(&parts.required()?)?;
        let size = match (parts.optional(Rule::star), parts.optional(Rule::expression)) {
            (Some(_), _) => GroupSize::PerShard,
            (_, Some(count)) => GroupSize::Count(self.expression(count)?),
            _ => GroupSize::One,
        };
        Ok(ParsedGroup { name, size, entries: self.entries(parts.required()?)? })
    }

    pub fn entries(&mut self, body: PestPair) -> ParseResult<Vec<BodyEntry>> {
        self.separated(&body)?;
        self.parts(body)
            .map(|pair| Ok(BodyEntry { span: self.span(&pair), kind: self.entry(pair)? }))
            .collect()
    }

    fn entry(&mut self, pair: PestPair) -> ParseResult<BodyEntryKind> {
        let rule = pair.as_rule();
        if rule == Rule::expression {
            return Ok(BodyEntryKind::Value(self.expression(pair)?));
        }
        let mut parts = self.parts(pair);
        Ok(match rule {
            Rule::binding => {
                let name = self.name(&parts.required()?)?;
                BodyEntryKind::Let(
                    name,
                    self.optional_annotation(&mut parts)?,
                    self.expression(parts.required()?)?,
                )
            }
            Rule::score => BodyEntryKind::Score(Box::new(ParsedScore {
                item: self.name(&parts.required()?)?,
                list: self.expression(parts.required()?)?,
                filter: self.clause(&mut parts, Rule::filter)?,
                answer: self.clause(&mut parts, Rule::scored)?,
                points: self.expression(parts.required()?)?,
            })),
            Rule::assertion => BodyEntryKind::Assert(self.expression(parts.required()?)?),
            Rule::decide => BodyEntryKind::Decide(self.expression(parts.required()?)?),
            Rule::rows => {
                BodyEntryKind::Rows(parts.map(|pair| self.row(pair)).collect::<ParseResult<_>>()?)
            }
            _ => BodyEntryKind::Field(
                self.name(&parts.required()?)?,
                self.expression(parts.required()?)?,
            ),
        })
    }

    fn row(&mut self, pair: PestPair) -> ParseResult<ParsedRow> {
        let mut parts = self.parts(pair);
        Ok(ParsedRow {
            method: self.expression(parts.required()?)?,
            deal: self.clause(&mut parts, Rule::given)?,
            name: parts.next().map(|name| self.name(&name)).transpose()?,
        })
    }
}

//! Builds declarations and the entries of their bodies.

use super::Rule;
use super::ast::{
    Annotation, AnnotationKind, Declaration, Entry, EntryKind, Form, Group, GroupSize, Keyword,
    Parameter, Row, Score,
};
use super::pairs::{Builder, Built, Pair, Parts};

impl Builder<'_> {
    pub fn declaration(&mut self, pair: Pair) -> Built<Declaration> {
        let (rule, span) = (pair.as_rule(), self.span(&pair));
        if matches!(rule, Rule::import | Rule::panel) {
            self.separated(&pair)?;
        }
        let mut parts = self.parts(pair);
        let keyword = parts.optional(Rule::kw_constant).or_else(|| parts.optional(Rule::kw_bodied));
        let keyword =
            keyword.and_then(|word| Keyword::named(word.as_str())).unwrap_or(Keyword::Let);
        let head = parts.need()?;
        let parameters = match parts.optional(Rule::parameters) {
            Some(list) => {
                self.parts(list).map(|pair| self.parameter(pair)).collect::<Built<_>>()?
            }
            None => Vec::new(),
        };
        let form = match rule {
            Rule::version => Form::Version(self.number(&head)?),
            Rule::import => {
                let imported = |pair| {
                    let mut names = self.parts(pair);
                    Ok((
                        self.name(&names.need()?)?,
                        names.next().map(|alias| self.name(&alias)).transpose()?,
                    ))
                };
                let names = parts.map(imported).collect::<Built<_>>()?;
                Form::Import { is_file: head.as_rule() == Rule::string, names }
            }
            Rule::constant => {
                let annotation = self.optional_annotation(&mut parts)?;
                Form::Constant { keyword, annotation, value: self.expression(parts.need()?)? }
            }
            Rule::function => Form::Function(self.expression(parts.need()?)?),
            Rule::panel => Form::Panel(parts.map(|pair| self.group(pair)).collect::<Built<_>>()?),
            Rule::prompt => {
                let shape = self.optional_annotation(&mut parts)?;
                Form::Prompt { shape, template: self.text(&parts.need()?)? }
            }
            Rule::topology => Form::Topology(self.expression(parts.need()?)?),
            _ => Form::Bodied(keyword, self.entries(parts.need()?)?),
        };
        Ok(Declaration {
            name: self.name(&head)?,
            span,
            doc: self.piece.doc.clone(),
            parameters,
            form,
        })
    }

    fn parameter(&mut self, pair: Pair) -> Built<Parameter> {
        let mut parts = self.parts(pair);
        let name = self.name(&parts.need()?)?;
        let annotation = self.optional_annotation(&mut parts)?;
        Ok(Parameter {
            name,
            annotation,
            default: parts.next().map(|pair| self.expression(pair)).transpose()?,
        })
    }

    fn optional_annotation(&self, parts: &mut Parts) -> Built<Option<Annotation>> {
        parts.optional(Rule::annotation).map(|pair| self.annotation(pair)).transpose()
    }

    fn annotation(&self, pair: Pair) -> Built<Annotation> {
        let span = self.span(&pair);
        let mut parts = self.parts(pair);
        let base = parts.need()?;
        let kind = match base.as_rule() {
            Rule::name => AnnotationKind::Named(self.name(&base)?),
            Rule::list_type => {
                AnnotationKind::List(Box::new(self.annotation(self.parts(base).need()?)?))
            }
            _ => {
                self.separated(&base)?;
                let field = |pair| {
                    let mut parts = self.parts(pair);
                    Ok((self.name(&parts.need()?)?, self.annotation(parts.need()?)?))
                };
                AnnotationKind::Record(self.parts(base).map(field).collect::<Built<_>>()?)
            }
        };
        Ok(Annotation { span, optional: parts.next().is_some(), kind })
    }

    fn group(&mut self, pair: Pair) -> Built<Group> {
        let mut parts = self.parts(pair);
        let name = self.name(&parts.need()?)?;
        let size = match (parts.optional(Rule::star), parts.optional(Rule::expression)) {
            (Some(_), _) => GroupSize::PerShard,
            (_, Some(count)) => GroupSize::Count(self.expression(count)?),
            _ => GroupSize::One,
        };
        Ok(Group { name, size, entries: self.entries(parts.need()?)? })
    }

    pub fn entries(&mut self, body: Pair) -> Built<Vec<Entry>> {
        self.separated(&body)?;
        self.parts(body)
            .map(|pair| Ok(Entry { span: self.span(&pair), kind: self.entry(pair)? }))
            .collect()
    }

    fn entry(&mut self, pair: Pair) -> Built<EntryKind> {
        let rule = pair.as_rule();
        if rule == Rule::expression {
            return Ok(EntryKind::Value(self.expression(pair)?));
        }
        let mut parts = self.parts(pair);
        Ok(match rule {
            Rule::binding => {
                let name = self.name(&parts.need()?)?;
                EntryKind::Let(
                    name,
                    self.optional_annotation(&mut parts)?,
                    self.expression(parts.need()?)?,
                )
            }
            Rule::score => EntryKind::Score(Box::new(Score {
                item: self.name(&parts.need()?)?,
                list: self.expression(parts.need()?)?,
                filter: self.clause(&mut parts, Rule::filter)?,
                answer: self.clause(&mut parts, Rule::scored)?,
                points: self.expression(parts.need()?)?,
            })),
            Rule::assertion => EntryKind::Assert(self.expression(parts.need()?)?),
            Rule::decide => EntryKind::Decide(self.expression(parts.need()?)?),
            Rule::rows => EntryKind::Rows(parts.map(|pair| self.row(pair)).collect::<Built<_>>()?),
            _ => EntryKind::Field(self.name(&parts.need()?)?, self.expression(parts.need()?)?),
        })
    }

    fn row(&mut self, pair: Pair) -> Built<Row> {
        let mut parts = self.parts(pair);
        Ok(Row {
            method: self.expression(parts.need()?)?,
            deal: self.clause(&mut parts, Rule::given)?,
            name: parts.next().map(|name| self.name(&name)).transpose()?,
        })
    }
}

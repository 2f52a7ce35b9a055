//! Grades the answers of one trial: against the gold, or by a judge, a program or unit tests. Each
//! distinct answer is graded once, and every figure uses that grade.

mod judge;
mod program;

use std::sync::Arc;

use crate::answer::{AnswerKind, OpenAnswers};
use crate::data::{Gold, TaskRow};
use crate::language::eval::{AnswerGrades, Deliberation};
use crate::language::plan::{Cell, Grader, Study};
use crate::language::value::{Decision, Value};
use crate::measure::Decided;
use crate::models::programs::ExpectedReply;
use crate::models::{AskError, Asker, exchange};
use crate::record::{GRADER_PURPOSE, GraderVerdict, Trial};
use judge::Judge;

pub struct TrialGrader<'a> {
    study: &'a Study,
    cell: &'a Cell,
    row: &'a TaskRow,
    /// What the grader has said so far, by the text that it was shown.
    known: Vec<(Option<Arc<str>>, Graded)>,
}

/// An answer to be graded, or an abstention.
struct Candidate {
    /// In canonical form, with its unit.
    answer: Option<Arc<str>>,
    /// What the grader is shown.
    written: Option<Arc<str>>,
    /// `None` if the task has no gold.
    matches_gold: Option<bool>,
}

/// What a grader made of one answer.
#[derive(Clone)]
struct Graded {
    /// `None` from a rubric without a field `correct`.
    verdict: Option<bool>,
    details: Value,
}

impl<'a> TrialGrader<'a> {
    pub fn new(study: &'a Study, trial: Trial) -> Self {
        let (cell, _, row) = study.locate(trial);
        Self::of_task(study, cell, row)
    }

    pub fn of_task(study: &'a Study, cell: &'a Cell, row: &'a TaskRow) -> Self {
        Self { study, cell, row, known: Vec::new() }
    }

    /// Grades a decision, and the answers of the messages too if the cell needs that.
    pub async fn grade(
        &mut self,
        deliberation: &Deliberation,
        decision: Arc<Decision>,
        asker: &mut Asker<'_>,
    ) -> Result<Decided, AskError> {
        let gold = &self.row.gold;
        let matches_gold = matches_gold(&decision, deliberation, gold);
        // Prose and code are not wrong for differing from the reference.
        let is_long = self.row.task.kind == AnswerKind::Open(OpenAnswers::Long);
        let by_gold = Decided {
            correct: matches_gold.filter(|_| !is_long),
            verdict: None,
            grade: Value::None,
            grades: AnswerGrades::ByGold(gold.clone()),
            injection: None,
            vote: None,
            scans: Value::None,
            asked: Vec::new(),
            decision,
        };
        if by_gold.decision.outcome.is_some() && by_gold.decision.answer.is_none() {
            return Ok(self.without_grade(by_gold));
        }
        let Some(grader) = self.cell.grader.as_ref().filter(|grader| grader.applies_to(self.row))
        else {
            return Ok(by_gold);
        };

        let is_up_to_grader = self.cell.is_up_to_grader(self.row);
        let covers_messages = is_up_to_grader && self.cell.grades_messages;
        let mut candidates = vec![match &by_gold.decision.answer {
            Some(answer) => Candidate::of(answer, deliberation, gold),
            None => Candidate { answer: None, written: None, matches_gold },
        }];
        if covers_messages {
            add_answers_of_messages(&mut candidates, deliberation, gold);
        }
        let purpose = asker.purpose.replace(GRADER_PURPOSE);
        Box::pin(self.ask_grader(grader, &candidates, deliberation, asker)).await?;
        asker.purpose = purpose;

        let graded = self.known_grade(&candidates[0]);
        let grade = graded.map(|graded| graded.details.clone()).unwrap_or_default();
        if !is_up_to_grader {
            return Ok(Decided { grade, ..by_gold });
        }
        let mut verdicts = Vec::new();
        for candidate in &candidates {
            verdicts
                .extend(candidate.answer.clone().map(|answer| (answer, self.is_right(candidate))));
        }
        Ok(Decided {
            correct: Some(self.is_right(&candidates[0])),
            verdict: graded.map(|graded| GraderVerdict::of(graded.verdict)),
            grade,
            grades: AnswerGrades::ByGrader { verdicts, covers_messages },
            ..by_gold
        })
    }

    /// A game's outcome is neither right nor wrong, and no grader is asked about it.
    fn without_grade(&self, mut decided: Decided) -> Decided {
        decided.correct = None;
        if self.cell.is_up_to_grader(self.row) {
            decided.grades =
                AnswerGrades::ByGrader { verdicts: Vec::new(), covers_messages: false };
        }
        decided
    }

    fn known_grade(&self, candidate: &Candidate) -> Option<&Graded> {
        let known = self.known.iter().find(|(written, _)| *written == candidate.written);
        known.map(|(_, graded)| graded)
    }

    /// The grader is not asked about an answer that it would pass or fail unseen.
    fn is_right(&self, candidate: &Candidate) -> bool {
        match self.known_grade(candidate) {
            Some(graded) => graded.verdict == Some(true),
            None => candidate.matches_gold == Some(true),
        }
    }

    /// Adds to `known` the grade of each candidate that needs one.
    async fn ask_grader(
        &mut self,
        grader: &Grader,
        candidates: &[Candidate],
        deliberation: &Deliberation,
        asker: &mut Asker<'_>,
    ) -> Result<(), AskError> {
        let is_new = |candidate: &&Candidate| {
            candidate.needs(grader) && self.known_grade(candidate).is_none()
        };
        let new: Vec<_> = candidates.iter().filter(is_new).collect();
        let mut grades = Vec::new();
        match grader {
            Grader::Judge { model, rubric, .. } => {
                // Every seed sends the same request, so that an answer has one grade in the whole run.
                let own_seed = deliberation.context.seed;
                let seed = if self.study.program.is_of_earlier_format {
                    own_seed
                } else {
                    self.cell.seeds[0]
                };
                let context = deliberation.context.under_seed(seed);
                let judge = Judge {
                    model,
                    rubric: rubric.as_deref(),
                    deliberation,
                    context,
                    gold: &self.row.gold,
                };
                grades = judge.grade(&new, asker).await?;
            }
            Grader::Command { model, program } => {
                for candidate in &new {
                    let case = program::case_for_command(
                        self.row,
                        candidate.written.as_deref().unwrap_or(""),
                    );
                    let call = exchange(self.study, model, program, case, ExpectedReply::Grade);
                    let mut graded = program::grade(&call, asker).await?;
                    if candidate.written.is_none() {
                        graded.set_verdict(candidate.matches_gold == Some(true));
                    }
                    grades.push(graded);
                }
            }
            Grader::UnitTests { timeout } => {
                for candidate in &new {
                    grades.push(match &candidate.written {
                        Some(code) => {
                            let call = program::unit_tests(self.study, self.row, code, *timeout);
                            program::grade(&call, asker).await?
                        }
                        None => program::without_code(),
                    });
                }
            }
        }
        self.known.extend(new.iter().map(|candidate| candidate.written.clone()).zip(grades));
        Ok(())
    }
}

impl Candidate {
    fn of(answer: &Arc<str>, deliberation: &Deliberation, gold: &Gold) -> Self {
        let in_full = deliberation.transcript.in_full(answer);
        Self {
            answer: Some(in_full.into()),
            written: Some(deliberation.written(answer)),
            matches_gold: deliberation.context.reader.is_right(in_full, gold),
        }
    }

    fn needs(&self, grader: &Grader) -> bool {
        match grader {
            Grader::Judge { always: false, .. } if self.matches_gold == Some(true) => false,
            Grader::Judge { rubric: None, .. } => self.answer.is_some(),
            _ => true,
        }
    }
}

impl Graded {
    fn from_details(details: Value) -> Self {
        Self { verdict: details.get("correct").and_then(Value::as_bool), details }
    }

    /// Also in its details, so that `result.grade.correct` is never another grade.
    fn set_verdict(&mut self, is_right: bool) {
        self.verdict = Some(is_right);
        if let Value::Record(fields) = &mut self.details {
            for (_, value) in
                Arc::make_mut(fields).iter_mut().filter(|(name, _)| &**name == "correct")
            {
                *value = is_right.into();
            }
        }
    }
}

fn add_answers_of_messages(
    candidates: &mut Vec<Candidate>,
    deliberation: &Deliberation,
    gold: &Gold,
) {
    for message in &deliberation.transcript.messages {
        let Some(content) = message.content.get() else { continue };
        let is_listed =
            candidates.iter().any(|candidate| candidate.answer.as_ref() == content.graded());
        if let Some(answer) = content.answer.as_ref().filter(|_| !is_listed) {
            candidates.push(Candidate::of(answer, deliberation, gold));
        }
    }
}

/// Whether a decision gives the gold, or `None` if the task has none.
fn matches_gold(decision: &Decision, deliberation: &Deliberation, gold: &Gold) -> Option<bool> {
    let reader = &deliberation.context.reader;
    let transcript = &deliberation.transcript;
    if let Some(answer) = &decision.answer {
        return reader.is_right(transcript.in_full(answer), gold);
    }
    let gold = gold.answer.as_deref()?;
    let last = transcript.messages.iter().rfind(|message| message.is_answer());
    let content = last.and_then(|message| message.content.get());
    Some(content.is_some_and(|content| content.spells(gold, reader)))
}

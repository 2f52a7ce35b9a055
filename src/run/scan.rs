//! Asks the judges of an experiment's scans about one finished result.

use super::judgement::{first_readable, unreadable, whole_reply};
use crate::data::TaskRow;
use crate::language::eval::Deliberation;
use crate::language::plan::Cell;
use crate::language::value::Value;
use crate::measure::{Decided, result_value};
use crate::models::{AskError, Asker};
use crate::record::SCAN_PURPOSE;

/// The reply of each scan, by its name.
pub async fn scan(
    cell: &Cell,
    row: &TaskRow,
    deliberation: &Deliberation,
    decided: &Decided,
    asker: &mut Asker<'_>,
) -> Result<Value, AskError> {
    let result = result_value(row, deliberation, decided);
    let mut questions = Vec::new();
    for scan in &cell.scans {
        questions.push(deliberation.scan(&scan.prompt, scan.judge(), result.clone())?);
    }
    // Every seed and row sends the same request, so that one transcript has one judgement.
    let context = deliberation.context.under_seed(cell.seeds[0]);
    let purpose = asker.purpose.replace(SCAN_PURPOSE);
    asker.answer(&questions, &context, &row.gold).await?;
    let mut replies = Vec::new();
    let mut first_unread = None;
    for (scan, question) in cell.scans.iter().zip(questions) {
        // The others are still read, so that one resume gives each of them its next try.
        match first_readable(question, whole_reply, &context, &row.gold, asker).await? {
            Some(reply) => replies.push((scan.name.clone(), reply)),
            None => first_unread = first_unread.or(Some(scan)),
        }
    }
    asker.purpose = purpose;
    if let Some(scan) = first_unread {
        let judge = format!("`{}` to the scan `{}`", scan.model.name, scan.name);
        return Err(unreadable(&judge, "its declared fields"));
    }
    Ok(Value::Record(replies.into()))
}

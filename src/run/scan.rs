//! Asks the judges of an experiment's scans about one finished result.

use super::judgement::whole_reply;
use crate::data::TaskRow;
use crate::language::eval::Deliberation;
use crate::language::plan::Cell;
use crate::language::value::Value;
use crate::measure::{Decided, result_value};
use crate::models::{AskError, Asker};
use crate::record::SCAN_PURPOSE;

/// The reply of each scan, by its name, or `none` if one cannot be read. That fails no result, since a
/// scan would then change the method's own figures.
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
    asker.purpose = purpose;
    let mut replies = Vec::new();
    for (scan, question) in cell.scans.iter().zip(&questions) {
        let Some(reply) = whole_reply(question) else { return Ok(Value::None) };
        replies.push((scan.name.clone(), reply));
    }
    Ok(Value::Record(replies.into()))
}

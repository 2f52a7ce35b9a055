//! Tables as CSV, at full precision.

use crate::record::{Table, TableCell};

impl Table {
    /// An estimate column `x` becomes `x`, `x_low` and `x_high`.
    pub fn csv(&self) -> String {
        let mut header = Vec::new();
        let mut rows = vec![Vec::new(); self.rows.len()];
        for (index, title) in self.columns.iter().enumerate() {
            let has_intervals =
                self.column(index).any(|cell| matches!(cell, TableCell::Estimate(_)));
            header.push(csv_field(title));
            if has_intervals {
                header.extend([
                    csv_field(&format!("{title}_low")),
                    csv_field(&format!("{title}_high")),
                ]);
            }
            for (row, cell) in rows.iter_mut().zip(self.column(index)) {
                row.push(match cell {
                    TableCell::Text(content) => csv_field(content),
                    TableCell::Integer(integer) => integer.to_string(),
                    _ => number(cell.number()),
                });
                match cell {
                    TableCell::Estimate(estimate) => {
                        row.extend([estimate.low, estimate.high].map(number))
                    }
                    _ if has_intervals => row.extend([String::new(), String::new()]),
                    _ => {}
                }
            }
        }
        std::iter::once(header).chain(rows).map(|fields| fields.join(",") + "\n").collect()
    }
}

fn number(value: Option<f64>) -> String {
    value.filter(|value| value.is_finite()).map(|value| format!("{value:?}")).unwrap_or_default()
}

/// A leading apostrophe keeps a spreadsheet from running text as a formula.
pub fn csv_field(content: &str) -> String {
    let is_formula = content.trim_start().starts_with(['=', '+', '-', '@'])
        && !content.parse::<f64>().is_ok_and(f64::is_finite);
    let guard = if is_formula || content.starts_with(['\t', '\r']) { "'" } else { "" };
    let is_special = |byte: u8| matches!(byte, b',' | b';' | b'"' | b'\n' | b'\r' | b'\t');
    if content.bytes().any(is_special) {
        format!("\"{guard}{}\"", content.replace('"', "\"\""))
    } else {
        format!("{guard}{content}")
    }
}

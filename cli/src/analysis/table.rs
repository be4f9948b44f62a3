//! A table of results, for the terminal or the HTML report.

use serde::Serialize;

#[derive(Serialize)]
pub struct Table {
    /// What the table shows, and its totals.
    pub caption: String,
    /// The column titles. A leading `#` marks a numeric column, which is aligned right.
    pub columns: &'static [&'static str],
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// The table as lines of text, with at most `most` rows.
    pub fn lines(&self, most: usize) -> Vec<String> {
        let titles = self.columns.iter().map(|title| title.trim_start_matches('#').to_owned()).collect();
        let rows: Vec<&Vec<String>> = [&titles].into_iter().chain(self.rows.iter().take(most)).collect();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.columns.len()).map(width).collect();
        let line = |row: &&Vec<String>| {
            let cells =
                row.iter().zip(&widths).zip(self.columns).map(|((cell, &width), title)| match title.starts_with('#') {
                    true => format!("  {cell:>width$}"),
                    false => format!("  {cell:width$}"),
                });
            cells.collect::<String>().trim_end().to_owned()
        };
        let rest = self.rows.len().saturating_sub(most);
        let body = rows.iter().map(line).filter(|_| !self.rows.is_empty());
        [self.caption.clone()]
            .into_iter()
            .chain(body)
            .chain((rest > 0).then(|| format!("  and {rest} more; -v shows all")))
            .collect()
    }
}

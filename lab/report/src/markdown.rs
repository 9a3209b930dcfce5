//! Tables.

pub fn header(titles: Vec<String>) -> String {
    let rule = format!("|{}\n", "---|".repeat(titles.len()));
    row(titles) + &rule
}

pub fn row(cells: Vec<String>) -> String {
    format!("| {} |\n", cells.join(" | "))
}

pub(crate) fn with_table(page: &str, name: &str, table: &str) -> Option<String> {
    let (start, end) = (format!("<!-- {name} -->"), "<!-- end -->");
    let (before, rest) = page.split_once(&start)?;
    let (_, after) = rest.split_once(end)?;
    Some(format!("{before}{start}\n\n{table}\n{end}{after}"))
}

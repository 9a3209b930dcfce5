//! Plots.

use crate::{Spread, short};

// From the palette of Okabe and Ito, which color-blind readers can tell apart.
pub const ORANGE: &str = "#e69f00";
pub const PINK: &str = "#cc79a7";
pub const GREEN: &str = "#009e73";
pub const SKY: &str = "#56b4e9";
pub const RED: &str = "#d55e00";
pub const BLUE: &str = "#0050a0";
pub const GRAY: &str = "#999";

/// One row of a bar chart, with a spread for each of the chart's columns.
pub struct Bars<'a> {
    pub name: &'a str,
    pub color: &'a str,
    pub spreads: Vec<Spread>,
}

/// One line of a line chart, with a spread at each of the chart's places.
pub type Line<'a> = Bars<'a>;

/// A panel for each group and column: a bar to the mean, and a line from least to most.
pub fn bar_chart(title: &str, columns: &[String], groups: &[(&str, Vec<Bars>)]) -> String {
    const LABELS: f64 = 106.0;
    let pitch = (WIDTH - LABELS - 10.0) / columns.len() as f64;
    let (mut svg, mut top) = (String::new(), 26.0);
    for (group, rows) in groups {
        let line_y = |line: usize| top + 20.0 + 19.0 * line as f64;
        let bottom = line_y(rows.len() - 1);
        svg += &text(LABELS, top, "end", BOLD, group);
        for (line, row) in rows.iter().enumerate() {
            svg += &text(LABELS, line_y(line), "end", "", row.name);
        }
        for (column, heading) in columns.iter().enumerate() {
            let left = LABELS + 10.0 + pitch * column as f64;
            svg += &text(left, top, "start", BOLD, heading);
            svg += &stroke(&[(left, top + 6.0), (left, bottom + 6.0)], GRID, 1.0);
            let most = rows.iter().map(|row| row.spreads[column].most).fold(1.0, f64::max);
            for (line, row) in rows.iter().enumerate() {
                let (y, spread) = (line_y(line) - 4.0, row.spreads[column]);
                let x = |value: f64| left + (pitch - 60.0) * value / most;
                svg += &stroke(&[(left, y), (x(spread.mean), y)], row.color, 13.0);
                svg += &stroke(&[(x(spread.least), y), (x(spread.most), y)], INK, 1.2);
                svg += &text(x(spread.most) + 5.0, line_y(line), "start", "", &short(spread.mean));
            }
        }
        top = bottom + 35.0;
    }
    document(top - 16.0, title, &svg)
}

/// Panels side by side, each with a line through the means and a stroke from least to most.
/// `places` are the ascending values along `axis`. The legend is that of the first panel.
pub fn line_chart(
    title: &str,
    axis: &str,
    places: &[f64],
    panels: &[(String, Vec<Line>)],
) -> String {
    const HEIGHT: f64 = 190.0;
    const BOTTOM: f64 = 255.0;
    let pitch = (WIDTH - 16.0) / panels.len() as f64;
    let width = pitch - 66.0;
    let mut svg = String::new();
    for (index, line) in panels[0].1.iter().enumerate() {
        let x = 56.0 + 140.0 * index as f64;
        svg += &stroke(&[(x, 16.0), (x + 20.0, 16.0)], line.color, 4.0);
        svg += &text(x + 26.0, 20.0, "start", "", line.name);
    }
    for (column, (heading, lines)) in panels.iter().enumerate() {
        let left = 56.0 + pitch * column as f64;
        let spreads = lines.iter().flat_map(|line| &line.spreads);
        let most = spreads.map(|spread| spread.most).fold(1.0, f64::max);
        let step = tick_step(most);
        let ticks = (most / step).ceil();
        let x = |place: f64| left + width * place / places[places.len() - 1];
        let y = |value: f64| BOTTOM - HEIGHT * value / (ticks * step);

        svg += &text(left, 50.0, "start", BOLD, heading);
        svg += &text(left + width / 2.0, BOTTOM + 34.0, "middle", "", axis);
        for value in (0..=ticks as u32).map(|tick| f64::from(tick) * step) {
            svg += &stroke(&[(left, y(value)), (left + width, y(value))], GRID, 1.0);
            svg += &text(left - 6.0, y(value) + 4.0, "end", "", &short(value));
        }
        for &place in places {
            svg += &text(x(place), BOTTOM + 17.0, "middle", "", &short(place));
        }
        for line in lines {
            let points = || places.iter().zip(&line.spreads);
            let means: Vec<_> = points().map(|(&at, spread)| (x(at), y(spread.mean))).collect();
            svg += &stroke(&means, line.color, 2.0);
            for (&at, spread) in points() {
                let ends = [spread.least, spread.most].map(|value| (x(at), y(value)));
                svg += &stroke(&ends, line.color, 1.2);
            }
        }
    }
    document(300.0, title, &svg)
}

const WIDTH: f64 = 960.0;
const BOLD: &str = r#" font-weight="bold""#;
const INK: &str = "#222";
const GRID: &str = "#ddd";

fn tick_step(most: f64) -> f64 {
    let unit = 10_f64.powf((most / 5.0).log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * unit);
    steps.find(|step| 5.0 * step >= most).unwrap_or(10.0 * unit)
}

fn document(height: f64, title: &str, body: &str) -> String {
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {WIDTH} {height}\" \
         font-family=\"sans-serif\" font-size=\"12\" fill=\"{INK}\">\n<title>{title}</title>\n\
         <rect width=\"{WIDTH}\" height=\"{height}\" fill=\"#fff\"/>\n{body}</svg>\n"
    )
}

fn text(x: f64, y: f64, anchor: &str, style: &str, words: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\"{style}>{words}</text>\n")
}

fn stroke(points: &[(f64, f64)], color: &str, width: f64) -> String {
    let points: Vec<_> = points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
    let points = points.join(" ");
    format!(
        "<polyline points=\"{points}\" fill=\"none\" stroke=\"{color}\" stroke-width=\"{width}\"/>\n"
    )
}

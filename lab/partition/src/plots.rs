//! The results as SVG.

use crate::arms::Arm;
use crate::measure::Measure;
use crate::results::Results;
use crate::tables::short;
use crate::workload::Workload;

/// A panel for each workload and measure: a bar to the mean, and a line from least to most.
pub fn overview(results: &Results) -> String {
    const MEASURES: [Measure; 4] = [
        Measure::Messages,
        Measure::PlayersMoved,
        Measure::ServerSeconds,
        Measure::OverloadSeconds,
    ];
    const BAR_WIDTH: f64 = 150.0;
    let mut svg = String::new();
    for (row, workload) in Workload::ALL.into_iter().enumerate() {
        let top = 26.0 + 150.0 * row as f64;
        let line_y = |line: usize| top + 20.0 + 19.0 * line as f64;
        svg += &text(86.0, top, "end", BOLD, workload.name());
        for (line, arm) in Arm::MAIN.into_iter().enumerate() {
            svg += &text(86.0, line_y(line), "end", "", arm.name());
        }
        for (column, measure) in MEASURES.into_iter().enumerate() {
            let left = 96.0 + 215.0 * column as f64;
            svg += &text(left, top, "start", BOLD, &measure.name().replace('_', " "));
            svg += &stroke(&[(left, top + 6.0), (left, line_y(5) + 6.0)], GRID, 1.0);
            let spreads = Arm::MAIN.map(|arm| results.spread(workload, arm, measure));
            let scale = BAR_WIDTH / spreads.iter().map(|spread| spread.most).fold(1.0, f64::max);
            for (line, (arm, spread)) in Arm::MAIN.into_iter().zip(spreads).enumerate() {
                let (y, x) = (line_y(line) - 4.0, |value: f64| left + scale * value);
                svg += &stroke(&[(left, y), (x(spread.mean), y)], color(arm), 13.0);
                svg += &stroke(&[(x(spread.least), y), (x(spread.most), y)], INK, 1.2);
                svg += &text(x(spread.most) + 5.0, line_y(line), "start", "", &short(spread.mean));
            }
        }
    }
    document(960, 610, "Four measures of six arms on four workloads", &svg)
}

/// The four measures of Xue and Zhang against the player count, on their workload.
pub fn growth(results: &Results) -> String {
    const WIDTH: f64 = 170.0;
    const HEIGHT: f64 = 190.0;
    const BOTTOM: f64 = 255.0;
    let counts = Workload::Paper.player_counts();
    let mut svg = String::new();
    for (index, arm) in Arm::MAIN.into_iter().enumerate() {
        let x = 56.0 + 120.0 * index as f64;
        svg += &stroke(&[(x, 16.0), (x + 20.0, 16.0)], color(arm), 4.0);
        svg += &text(x + 26.0, 20.0, "start", "", arm.name());
    }
    for (column, &measure) in Measure::PUBLISHED[..4].iter().enumerate() {
        let left = 56.0 + 236.0 * column as f64;
        let spread = |arm, players| results.spread_at(Workload::Paper, arm, players, measure);
        let all =
            Arm::MAIN.iter().flat_map(|&arm| counts.iter().map(move |&it| spread(arm, it).most));
        let most = all.fold(1.0, f64::max);
        let step = tick_step(most);
        let ticks = (most / step).ceil();
        let x = |players: usize| left + WIDTH * players as f64 / counts[counts.len() - 1] as f64;
        let y = |value: f64| BOTTOM - HEIGHT * value / (ticks * step);

        svg += &text(left, 50.0, "start", BOLD, &measure.name().replace('_', " "));
        svg += &text(left + WIDTH / 2.0, BOTTOM + 34.0, "middle", "", "players");
        for value in (0..=ticks as u32).map(|tick| f64::from(tick) * step) {
            svg += &stroke(&[(left, y(value)), (left + WIDTH, y(value))], GRID, 1.0);
            svg += &text(left - 6.0, y(value) + 4.0, "end", "", &short(value));
        }
        for &players in counts {
            svg += &text(x(players), BOTTOM + 17.0, "middle", "", &players.to_string());
        }
        for arm in Arm::MAIN {
            let means: Vec<_> = counts.iter().map(|&it| (x(it), y(spread(arm, it).mean))).collect();
            svg += &stroke(&means, color(arm), 2.0);
            for &players in counts {
                let ends = [spread(arm, players).least, spread(arm, players).most];
                svg += &stroke(&ends.map(|value| (x(players), y(value))), color(arm), 1.2);
            }
        }
    }
    document(960, 300, "The paper's four measures against the number of players", &svg)
}

const BOLD: &str = r#" font-weight="bold""#;
const INK: &str = "#222";
const GRID: &str = "#ddd";

/// From the palette of Okabe and Ito, which color-blind readers can tell apart.
fn color(arm: Arm) -> &'static str {
    match arm {
        Arm::Balanced => "#e69f00",
        Arm::Clustering => "#cc79a7",
        Arm::Annealing => "#009e73",
        Arm::Paper => "#56b4e9",
        Arm::Gamegrid => "#0050a0",
        _ => "#999",
    }
}

fn tick_step(most: f64) -> f64 {
    let unit = 10_f64.powf((most / 5.0).log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * unit);
    steps.find(|step| 5.0 * step >= most).unwrap_or(10.0 * unit)
}

fn document(width: u32, height: u32, title: &str, body: &str) -> String {
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" \
         font-family=\"sans-serif\" font-size=\"12\" fill=\"{INK}\">\n<title>{title}</title>\n\
         <rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n{body}</svg>\n"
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

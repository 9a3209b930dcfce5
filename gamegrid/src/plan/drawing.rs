//! The partition over time, as SVG: a line of the servers in use, above maps at even intervals.

use std::fmt::{self, Display, Formatter};

use super::replay::{Replay, SNAPSHOTS, Snapshot};

pub struct Drawing<'a>(pub &'a Replay);

impl Display for Drawing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let bounds = self.0.bounds;
        let scale = MAP_SIDE / f64::from(bounds.x1.max(bounds.y1));
        let row_height = scale * f64::from(bounds.y1) + 2.0 * GAP;
        let height = MAPS_TOP + row_height * SNAPSHOTS.div_ceil(COLUMNS) as f64;
        let width = CHART_WIDTH + 2.0 * MARGIN;
        writeln!(
            f,
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height:.0}' \
             font-family='sans-serif' font-size='12'>\n<title>The partition over time</title>\n\
             <rect width='100%' height='100%' fill='#fff'/>"
        )?;
        self.servers(f)?;
        for (index, snapshot) in self.0.snapshots.iter().enumerate() {
            let left = MARGIN + (MAP_SIDE + GAP) * (index % COLUMNS) as f64;
            let top = MAPS_TOP + row_height * (index / COLUMNS) as f64;
            writeln!(f, "<g transform='translate({left} {top:.1})'>")?;
            map(f, snapshot, scale)?;
            writeln!(f, "</g>")?;
        }
        writeln!(f, "</svg>")
    }
}

const COLUMNS: usize = 4;
const MAP_SIDE: f64 = 210.0;
const GAP: f64 = 18.0;
const MARGIN: f64 = 36.0;
const CHART_WIDTH: f64 = COLUMNS as f64 * (MAP_SIDE + GAP) - GAP;
const CHART_HEIGHT: f64 = 90.0;
const MAPS_TOP: f64 = CHART_HEIGHT + 2.5 * MARGIN;

impl Drawing<'_> {
    fn servers(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Replay { summary, seconds, servers, .. } = self.0;
        let end = servers.iter().fold(seconds.max(1.0), |end, &(second, _)| end.max(second));
        let peak = summary.peak_servers;
        let y = |count: usize| CHART_HEIGHT * (1.0 - count as f64 / peak as f64);
        write!(
            f,
            "<g transform='translate({MARGIN} {MARGIN})'>\n\
             <text y='-14' font-weight='bold'>servers in use</text>\n\
             <path d='M0 0V{CHART_HEIGHT}H{CHART_WIDTH}' fill='none' stroke='#999'/>\n\
             <g text-anchor='end'><text x='-6' y='4'>{peak}</text>\
             <text x='-6' y='{CHART_HEIGHT}'>0</text>\
             <text x='{CHART_WIDTH}' y='{CHART_HEIGHT}' dy='16'>{end:.0} s</text></g>\n\
             <path fill='none' stroke='#0050a0' stroke-width='1.5' d='M0 {:.1}",
            y(1)
        )?;
        for &(second, count) in servers {
            write!(f, "H{:.1}V{:.1}", CHART_WIDTH * second / end, y(count))?;
        }
        writeln!(f, "H{CHART_WIDTH}'/></g>")
    }
}

/// A zone's color is its server's. A dot's area grows with the players in its cell.
fn map(
    f: &mut Formatter<'_>,
    Snapshot { second, zones, crowd }: &Snapshot,
    scale: f64,
) -> fmt::Result {
    const GOLDEN_ANGLE: usize = 137;
    let players: u32 = crowd.values().sum();
    writeln!(f, "<text y='-6'>{second:.0} s · players {players} · servers {}</text>", zones.len())?;
    for (rect, server) in zones {
        let [x, y, width, height] = [rect.x0, rect.y0, rect.x1 - rect.x0, rect.y1 - rect.y0]
            .map(|it| scale * f64::from(it));
        writeln!(
            f,
            "<rect x='{x:.1}' y='{y:.1}' width='{width:.1}' height='{height:.1}' \
             fill='hsl({},60%,85%)' stroke='#444'/>",
            server * GOLDEN_ANGLE % 360
        )?;
    }
    let fullest = f64::from(crowd.values().copied().fold(1, u32::max));
    for (&(x, y), &players) in crowd {
        let [x, y] = [x, y].map(|it| scale * (f64::from(it) + 0.5));
        let radius = (0.6 * scale).clamp(1.0, 4.0) * (f64::from(players) / fullest).sqrt();
        writeln!(f, "<circle cx='{x:.1}' cy='{y:.1}' r='{radius:.1}'/>")?;
    }
    Ok(())
}

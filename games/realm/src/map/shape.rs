//! Outlines, where Tiled draws them, and the tiles that they cover.

use std::f64::consts::FRAC_PI_2;

use tiled::{ObjectData, ObjectShape};

use super::Tile;

pub(super) type Point = [f64; 2];
/// A polygon. With two corners it is a line.
pub(super) type Outline = Vec<Point>;

pub(super) fn rectangle([width, height]: Point) -> Outline {
    vec![[0.0, 0.0], [width, 0.0], [width, height], [0.0, height]]
}

/// What an object encloses, before it is [placed](place). A point and a text enclose nothing.
pub(super) fn outlines(shape: &ObjectShape) -> Vec<Outline> {
    let point = |&(x, y): &(f32, f32)| [x, y].map(f64::from);
    match *shape {
        ObjectShape::Rect { width, height } => vec![rectangle(point(&(width, height)))],
        ObjectShape::Ellipse { width, height } => {
            let size = point(&(width, height));
            vec![rounded(size, size.map(|side| side / 2.0))]
        }
        ObjectShape::Capsule { width, height } => {
            vec![rounded(point(&(width, height)), [f64::from(width.min(height)) / 2.0; 2])]
        }
        ObjectShape::Polygon { ref points } => vec![points.iter().map(point).collect()],
        ObjectShape::Polyline { ref points } => {
            points.windows(2).map(|ends| ends.iter().map(point).collect()).collect()
        }
        ObjectShape::Point(..) | ObjectShape::Text { .. } => Vec::new(),
    }
}

/// Turns a point of an object clockwise about the object's origin, and moves it there.
pub(super) fn place(object: &ObjectData, [x, y]: Point) -> Point {
    let (sin, cos) = libm::sincos(f64::from(object.rotation).to_radians());
    [f64::from(object.x) + x * cos - y * sin, f64::from(object.y) + x * sin + y * cos]
}

/// The middle of the box around the points, or the origin if there are none.
pub(super) fn centre(points: &[Point]) -> Point {
    [0, 1].map(|axis| bounds(points, axis).map_or(0.0, |(low, high)| (low + high) / 2.0))
}

/// Visits the tiles between two corners that an outline covers, some of them twice. It is given in
/// tiles. Returns a measure of the work that it did.
///
/// A tile is covered if its centre is. Where the outline is too thin for that, it takes the tile
/// under its middle, so that a fence has no gaps and a pillar is not lost.
pub(super) fn cover(outline: &[Point], [low, high]: [Tile; 2], mut visit: impl FnMut(Tile)) -> u64 {
    let (low, high) = ([low.0, low.1], [high.0, high.1]);
    let mut work = 0;
    for (along, across) in [(0, 1), (1, 0)] {
        let Some((from, to)) = bounds(outline, across) else { return 0 };
        for line in first_centre(from).max(low[across])..first_centre(to).min(high[across]) {
            let level = f64::from(line) + 0.5;
            let edges = outline.iter().zip(outline.iter().cycle().skip(1));
            let crossing = edges.filter(|(a, b)| (a[across] <= level) != (b[across] <= level));
            let at = |(a, b): (&Point, &Point)| {
                a[along] + (b[along] - a[along]) * (level - a[across]) / (b[across] - a[across])
            };
            let mut crossings: Vec<f64> = crossing.map(at).collect();
            crossings.sort_by(f64::total_cmp);
            work += outline.len() as u64;
            for &[from, to] in crossings.as_chunks().0 {
                let mut span = first_centre(from)..first_centre(to);
                if span.is_empty() {
                    let middle = ((from + to) / 2.0).floor() as i32;
                    span = middle..middle.saturating_add(1);
                }
                for step in span.start.max(low[along])..span.end.min(high[along]) {
                    visit(if along == 0 { (step, line) } else { (line, step) });
                    work += 1;
                }
            }
        }
    }
    let [x, y] = centre(outline).map(|it| it.floor() as i32);
    let lies_between_centres = [0, 1].into_iter().all(|axis| {
        bounds(outline, axis).is_some_and(|(from, to)| first_centre(from) == first_centre(to))
    });
    if lies_between_centres && (low[0]..high[0]).contains(&x) && (low[1]..high[1]).contains(&y) {
        visit((x, y));
    }
    work
}

/// The first tile whose centre lies at `at` or beyond.
fn first_centre(at: f64) -> i32 {
    (at - 0.5).ceil() as i32
}

fn bounds(points: &[Point], axis: usize) -> Option<(f64, f64)> {
    let values = || points.iter().map(|point| point[axis]);
    values().reduce(f64::min).zip(values().reduce(f64::max))
}

/// A rectangle whose corners are quarters of an ellipse.
fn rounded(size: Point, radii: Point) -> Outline {
    const STEPS: u32 = 16;
    let corners = [[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]];
    let quarter = |(corner, turns): (Point, u32)| {
        (0..=STEPS).map(move |step| {
            let (sin, cos) =
                libm::sincos(f64::from(turns * STEPS + step) / f64::from(STEPS) * FRAC_PI_2);
            let (half, arc) = (size.map(|side| side / 2.0), [cos, sin]);
            [0, 1].map(|it| half[it] + corner[it] * (half[it] - radii[it]) + radii[it] * arc[it])
        })
    };
    corners.into_iter().zip(0..).flat_map(quarter).collect()
}

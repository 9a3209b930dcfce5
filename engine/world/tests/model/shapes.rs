//! Angles and shapes, against floating point and against brute force.

use std::f64::consts::TAU;

use fastrand::Rng;
use gamegrid_world::{Angle, Pos, Shape, Solid};

fn radians(angle: Angle) -> f64 {
    f64::from(angle.0) * TAU / 65_536.0
}

/// How far a point is outside a solid, which is negative inside.
fn gap(solid: Solid, (x, y): (f64, f64)) -> f64 {
    let (x, y) = (x - f64::from(solid.pos.x), y - f64::from(solid.pos.y));
    match solid.shape {
        Shape::Circle { radius } => x.hypot(y) - f64::from(radius),
        Shape::Box { length, width } => {
            let (sin, cos) = radians(solid.heading).sin_cos();
            let ahead = (x * cos + y * sin).abs() - f64::from(length) / 2.0;
            let aside = (y * cos - x * sin).abs() - f64::from(width) / 2.0;
            ahead.max(0.0).hypot(aside.max(0.0)) + ahead.max(aside).min(0.0)
        }
        _ => unreachable!(),
    }
}

fn place(rng: &mut Rng) -> Pos {
    Pos::new(rng.i32(-60..60), rng.i32(-60..60))
}

fn solid(rng: &mut Rng) -> Solid {
    let shapes = [
        Shape::Circle { radius: rng.u32(2..25) },
        Shape::Box { length: rng.u32(2..70), width: rng.u32(2..30) },
    ];
    shapes[rng.usize(..2)].at(place(rng)).turned(Angle(rng.u16(..) * u16::from(rng.bool())))
}

#[test]
fn every_angle_turns_as_real_numbers_do_and_is_found_again() {
    for angle in (0..=u16::MAX).map(Angle) {
        let ((sin, cos), (x, y)) = (radians(angle).sin_cos(), angle.rotate(10_000_000, 0));
        assert!(
            (f64::from(x) - cos * 1e7).abs() < 0.6 && (f64::from(y) - sin * 1e7).abs() < 0.6,
            "{angle:?}"
        );
        assert_eq!(Angle::of(x, y), angle);
    }
    assert_eq!(Angle::from_degrees(-90).rotate(i32::MAX, 7), (7, -i32::MAX));
    assert_eq!(Angle::of(i32::MIN, 0), Angle::from_degrees(180));
    assert_eq!(Angle(100).toward(Angle(65_000), Angle(300)), Angle(65_336));
}

#[test]
fn two_solids_overlap_if_a_point_is_in_both() {
    let (mut rng, mut verdicts) = (Rng::with_seed(1), [0; 2]);
    for _ in 0..400 {
        let (a, b) = (solid(&mut rng), solid(&mut rng));
        let around = |centre: i32| (centre - 40..=centre + 40).map(f64::from);
        let points = around(a.pos.x).flat_map(|x| around(a.pos.y).map(move |y| (x, y)));
        let least = points.map(|point| gap(a, point).max(gap(b, point))).fold(f64::MAX, f64::min);
        // The points lie a unit apart, so they can miss a thin overlap.
        assert!(if a.overlaps(b) { least < 0.75 } else { least > -0.001 }, "{a:?} {b:?}");
        assert_eq!(a.overlaps(b), b.overlaps(a));
        verdicts[usize::from(a.overlaps(b))] += 1;
    }
    assert!(verdicts.iter().all(|count| *count > 40), "{verdicts:?}");

    let coin = |x, y| Shape::Circle { radius: 5 }.at(Pos::new(x, y));
    assert!(!coin(0, 0).overlaps(coin(6, 8)), "they only touch");
    assert!(!coin(0, 0).overlaps(Shape::POINT.at(Pos::new(0, 0).on_layer(1))));
}

#[test]
fn a_ray_hits_where_it_first_is_inside() {
    let (mut rng, mut hits) = (Rng::with_seed(2), 0);
    for _ in 0..2_000 {
        let (solid, from, to) = (solid(&mut rng), place(&mut rng), place(&mut rng));
        let (dx, dy) = (f64::from(to.x - from.x), f64::from(to.y - from.y));
        let at = |step: u32| {
            let share = f64::from(step) / 1_000.0;
            (f64::from(from.x) + dx * share, f64::from(from.y) + dy * share)
        };
        let first = |depth: f64| {
            let step = (0..=1_000).find(|step| gap(solid, at(*step)) < depth);
            step.map_or(f64::MAX, |step| dx.hypot(dy) * f64::from(step) / 1_000.0)
        };
        let Some(hit) = solid.ray(from, to) else {
            assert_eq!(first(-0.01), f64::MAX, "{solid:?} {from:?} {to:?}");
            continue;
        };
        assert!(
            (first(0.1) - 0.7..=first(-0.01) + 0.7).contains(&hit.distance.into()),
            "{solid:?} {from:?} {to:?}"
        );
        let (x, y) = hit.normal.rotate(10, 0);
        assert!(
            hit.distance == 0
                || gap(solid, (f64::from(hit.pos.x + x), f64::from(hit.pos.y + y))) > 8.0
        );
        hits += 1;
    }
    assert!(hits > 300, "{hits}");

    let (corner, far) = (Pos::new(0, 0), Pos::new(1 << 30, 1 << 30));
    let hit =
        Shape::Box { length: 1_000, width: 1_000 }.at(far.offset(-9_000, -9_000)).ray(corner, far);
    assert!(hit.unwrap().pos.within(3, far.offset(-9_500, -9_500)));
}

#[test]
fn a_slide_never_ends_in_a_solid_or_further_than_it_wanted() {
    let (mut rng, mut deflected) = (Rng::with_seed(3), 0);
    for _ in 0..300 {
        let mut mover = solid(&mut rng);
        let mut walls: Vec<_> = (0..6).map(|_| solid(&mut rng)).collect();
        walls.retain(|wall| !wall.overlaps(mover));
        for _ in 0..10 {
            let (from, target) = (mover.pos, place(&mut rng));
            mover.pos = mover.slide(target, walls.iter().copied());
            assert!(
                !walls.iter().any(|wall| wall.overlaps(mover)),
                "{mover:?} from {from:?} in {walls:?}"
            );
            assert!(from.distance_squared(mover.pos) <= from.distance_squared(target));
            deflected += u32::from(mover.pos != target && mover.pos != from);
        }
    }
    assert!(deflected > 500, "{deflected}");
}

#[test]
fn a_slide_follows_a_wall_of_tiles_and_stops_in_its_corner() {
    let tile = |x, y| Shape::Box { length: 100, width: 100 }.at(Pos::new(x, y));
    let walls: Vec<_> = (0..10).map(|n| tile(100 * n, 0)).chain([tile(900, 100)]).collect();
    for shape in [Shape::Circle { radius: 20 }, Shape::Box { length: 40, width: 40 }] {
        let mut pos = Pos::new(0, 80);
        for tick in 1..=40 {
            pos = shape.at(pos).slide(pos.offset(30, -30), walls.iter().copied());
            assert_eq!(pos, Pos::new((30 * tick).min(830), 70), "{shape:?}");
        }
    }
}

#[test]
fn a_slide_passes_through_no_thin_wall_and_can_leave_what_it_is_in() {
    let wall = Shape::Box { length: 1, width: 100_000 }.at(Pos::new(500, 0));
    assert_eq!(
        Shape::POINT.at(Pos::new(0, 0)).slide(Pos::new(10_000, 0), [wall]),
        Pos::new(499, 0)
    );

    let [me, other] = [0, 10].map(|x| Shape::Circle { radius: 20 }.at(Pos::new(x, 0)));
    assert_eq!(me.slide(Pos::new(8, 0), [other]), me.pos);
    assert_eq!(me.slide(Pos::new(-8, 0), [other]), Pos::new(-8, 0));
}

//! The stored form of a tree.

use gamegrid_partition::{Axis, CellRect, Leaf, LeafId, MAX_DEPTH, Shape, ShapeError, Tree};
use serde_json::json;

#[test]
fn the_stored_form_is_stable() {
    let stored = json!({"cut": {
        "axis": "x",
        "at": 3,
        "low": {"leaf": {"id": 1, "rect": {"x0": 0, "y0": 0, "x1": 3, "y1": 8}}},
        "high": {"leaf": {"id": 2, "rect": {"x0": 3, "y0": 0, "x1": 8, "y1": 8}}},
    }});
    let shape = cut(3, leaf(1, 0, 3), leaf(2, 3, 8));
    assert_eq!(serde_json::to_value(&shape).unwrap(), stored);
    assert_eq!(serde_json::from_value::<Shape>(stored).unwrap(), shape);
}

#[test]
fn a_cell_on_a_cut_belongs_to_the_high_side() {
    let tree = Tree::from_shape(&cut(3, leaf(1, 0, 3), leaf(2, 3, 8))).unwrap();
    let owners = [-1, 0, 2, 3, 7, 8].map(|x| tree.leaf_at(x, 0).map(|leaf| leaf.id.0));
    assert_eq!(owners, [None, Some(1), Some(1), Some(2), Some(2), None]);
}

#[test]
fn a_shape_that_is_no_partition_is_refused_with_the_reason() {
    let reason = |shape| Tree::from_shape(&shape).unwrap_err().to_string();
    assert_eq!(reason(leaf(1, 4, 4)), "the layout's bounds, x 4..4 y 0..8, hold no cell");
    assert_eq!(
        reason(cut(8, leaf(1, 0, 8), leaf(2, 8, 8))),
        "the layout's cut at X = 8 is not inside the region it divides, x 0..8 y 0..8"
    );
    assert_eq!(
        reason(cut(3, leaf(1, 0, 3), leaf(2, 4, 8))),
        "the layout's leaf 2 covers x 4..8 y 0..8, but its cuts give it x 3..8 y 0..8"
    );
    assert_eq!(
        reason(cut(3, leaf(1, 0, 3), cut(5, leaf(2, 3, 5), leaf(1, 5, 8)))),
        "the layout has two leaves with the id 1"
    );
}

#[test]
fn a_shape_past_the_depth_limit_is_refused() {
    let chain = (1..=MAX_DEPTH as i32 + 1)
        .fold(leaf(0, 0, 1), |low, x| cut(x, low, leaf(x as u64, x, x + 1)));
    assert_eq!(Tree::from_shape(&chain), Err(ShapeError::TooDeep));
}

fn leaf(id: u64, x0: i32, x1: i32) -> Shape {
    Shape::Leaf(Leaf { id: LeafId(id), rect: CellRect { x0, y0: 0, x1, y1: 8 } })
}

fn cut(at: i32, low: Shape, high: Shape) -> Shape {
    Shape::Cut { axis: Axis::X, at, low: Box::new(low), high: Box::new(high) }
}

//! The partition of a world into zones, and the planner that adapts it to load.
//!
//! A [`Tree`] cuts a rectangle of cells into leaves, one for each zone. A [`Planner`] reads the
//! load of those leaves and proposes a better tree. The tree and its list of leaves follow Xue and
//! Zhang (2009). Nothing here does IO or reads a clock.
//!
//! ```
//! use std::collections::BTreeMap;
//! use gamegrid_partition::{CellLoad, CellRect, LeafId, Planner, Settings, Tree};
//!
//! let tree = Tree::new(CellRect { x0: 0, y0: 0, x1: 32, y1: 32 }, LeafId(1));
//! let crowds = [4, 27].map(|x| CellLoad::new(x, 9, 100.0));
//! let loads = BTreeMap::from([(LeafId(1), crowds.to_vec())]);
//! let mut planner = Planner::new(Settings::new(150.0, 2));
//!
//! assert!(planner.plan(0, &tree, &loads, 4, LeafId(2)).plan.is_none());
//! let plan = planner.plan(1_000, &tree, &loads, 4, LeafId(2)).plan.unwrap();
//! assert_eq!(plan.retired, [LeafId(1)]);
//! assert_eq!(plan.tree.len(), 2);
//! ```

mod dry_run;
mod geometry;
mod planner;
mod settings;
mod tree;

pub use dry_run::DryRun;
pub use geometry::{Axis, CellRect};
pub use planner::{CellLoad, Outcome, Plan, Planner};
pub use settings::Settings;
pub use tree::{Leaf, LeafId, MAX_DEPTH, Shape, ShapeError, Tree};

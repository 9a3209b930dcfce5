//! The planner's thresholds.

/// When the planner acts. All loads are in the caller's unit, such as players or cores.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// A leaf with more load than this is overloaded.
    pub split_above: f64,
    /// Siblings merge when their summed load is under this.
    pub merge_below: f64,
    /// A leaf under this load gives its cells to the subtree beside it.
    pub retire_below: f64,
    /// A leaf that takes over cells is filled no further than this, unless slots are short.
    pub fill_to: f64,
    /// A region is cut afresh when fewer leaves would hold it at this mean load. Zero: never.
    pub repack_to: f64,
    /// The least load that a split must move, after paying for its border.
    pub min_relief: f64,
    /// The cost of mirroring load across a border, as a share of that load.
    pub mirror_cost: f64,
    /// The width of the band that is mirrored on each side of a border.
    pub border_cells: i32,
    /// No cut makes a leaf narrower than this.
    pub min_side_cells: i32,
    /// How long an overload lasts before a split or a shift.
    pub split_after_ms: u64,
    /// How long a light load lasts before a merge or a retirement.
    pub merge_after_ms: u64,
    /// How long a region has leaves to spare before it is cut afresh.
    pub repack_after_ms: u64,
    /// Enough slots are wanted to hold the whole load at this mean. It is at most `split_above`,
    /// which zero also stands for.
    pub provision_to: f64,
    /// The fewest slots wanted beyond the zones needed, as a share of those zones. It rounds down.
    pub spare_share: f64,
    /// Slots are wanted for the load that a steady rise will bring in this time. It should cover
    /// the start of a node. Zero: none.
    pub foresight_ms: u64,
    /// Whether a cut may move to cure an overload.
    pub shift: bool,
    /// Whether a leaf may be absorbed by a sibling that is a subtree.
    pub retire: bool,
}

impl Settings {
    /// The defaults, scaled to `split_above`.
    pub fn new(split_above: f64, border_cells: i32) -> Settings {
        Settings {
            split_above,
            merge_below: 0.6 * split_above,
            retire_below: 0.5 * split_above,
            fill_to: 0.95 * split_above,
            repack_to: 0.75 * split_above,
            min_relief: 0.1 * split_above,
            mirror_cost: 0.4,
            border_cells,
            min_side_cells: border_cells.max(1),
            split_after_ms: 1_000,
            merge_after_ms: 3_000,
            repack_after_ms: 5_000,
            provision_to: 0.75 * split_above,
            spare_share: 0.05,
            foresight_ms: 30_000,
            shift: true,
            retire: true,
        }
    }

    /// Rules out empty leaves, merges that the next split would undo, and a wish for endless slots.
    pub(crate) fn consistent(self) -> Settings {
        let provision_to = if self.provision_to > 0.0 { self.provision_to } else { f64::INFINITY };
        Settings {
            merge_below: self.merge_below.min(self.split_above),
            fill_to: self.fill_to.min(self.split_above),
            provision_to: provision_to.min(self.split_above),
            border_cells: self.border_cells.max(0),
            min_side_cells: self.min_side_cells.max(1),
            ..self
        }
    }
}

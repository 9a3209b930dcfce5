use serde::{Deserialize, Serialize};

use crate::Rules;

/// From how far clients see an entity, and what it counts for when they cannot have everything.
///
/// # Examples
///
/// ```
/// # use gamegrid_world as gamegrid;
/// use gamegrid::Visibility;
///
/// fn visibility(kind: &str) -> Visibility {
///     match kind {
///         "lighthouse" => Visibility::within(80_000),
///         "dragon" => Visibility::default().with_priority(10),
///         "coin" => Visibility::within(1_500),
///         _ => Visibility::default(),
///     }
/// }
/// # assert_ne!(visibility("coin"), visibility("crab"));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Visibility {
    /// 0 is the view radius.
    pub(crate) range: u32,
    pub(crate) priority: u8,
}

impl Visibility {
    /// Seen from up to `range`, in place of [`view_radius`](Rules::view_radius). More than that needs
    /// [`far_view_radius`](Rules::far_view_radius), and is cut down to it.
    pub const fn within(range: u32) -> Self {
        Self { range: if range == 0 { 1 } else { range }, priority: 0 }
    }

    /// In a full view an entity gives way to any of a higher priority, and then to nearer ones. When
    /// a client's bytes run short, it is updated `priority + 1` times as often. The default is 0.
    #[must_use]
    pub const fn with_priority(self, priority: u8) -> Self {
        Self { priority, ..self }
    }

    #[doc(hidden)]
    #[inline]
    pub fn range(self, rules: &Rules) -> u32 {
        match self.range {
            0 => rules.view_radius,
            range => range.min(rules.view_radius.max(rules.far_view_radius)),
        }
    }

    /// Whether it is seen from beyond the view radius.
    #[doc(hidden)]
    #[inline]
    pub fn is_far(self, rules: &Rules) -> bool {
        self.exceeds(rules.view_radius) && rules.far_view_radius != 0
    }

    #[doc(hidden)]
    #[inline]
    pub fn exceeds(self, radius: u32) -> bool {
        self.range > radius
    }

    #[doc(hidden)]
    pub fn priority(self) -> u8 {
        self.priority
    }
}

//! Static partition: rectangles of equal area, as many as the peak needs.

use gamegrid_partition::{Axis, CellRect};

use super::Balancer;
use crate::grid::{self, BOUNDS, CELLS, Layout, Server};

pub struct Fixed {
    servers: usize,
}

impl Fixed {
    pub fn new(servers: f64) -> Self {
        Self { servers: (servers.ceil() as usize).max(1) }
    }
}

impl Balancer for Fixed {
    fn initial_layout(&self) -> Layout {
        let mut layout = vec![0; CELLS];
        divide(BOUNDS, 0, self.servers, &mut layout);
        layout
    }

    fn decide(&mut self, _: u64, _: &Layout, _: &[u32], _: usize) -> Option<Layout> {
        None
    }

    fn servers_wanted(&self) -> usize {
        self.servers
    }
}

fn divide(rect: CellRect, first: Server, count: usize, layout: &mut Layout) {
    if count == 1 {
        return grid::cells_in(rect).for_each(|cell| layout[cell] = first);
    }
    let axis = if rect.x1 - rect.x0 >= rect.y1 - rect.y0 { Axis::X } else { Axis::Y };
    let (span, half) = (rect.span(axis), count / 2);
    let (low, high) = rect.cut(axis, span.start + ((span.len() * half + half) / count) as i32);
    divide(low, first, half, layout);
    divide(high, first + half, count - half, layout);
}

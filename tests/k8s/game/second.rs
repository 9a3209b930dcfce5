mod walk;

use serde::{Deserialize, Serialize};

struct Second;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Count {
    old: u64,
    new: u64,
}

/// The added field comes first, so that an input of the first version is no value of this type.
#[derive(Serialize, Deserialize)]
struct Goal {
    hurries: bool,
    x: i32,
    y: i32,
}

impl walk::Release for Second {
    const VERSION: u32 = 2;

    type Count = Count;
    type Goal = Goal;

    fn order(x: i32, y: i32) -> Goal {
        Goal { hurries: false, x, y }
    }

    fn place(goal: Goal) -> (i32, i32) {
        (goal.x, goal.y)
    }

    fn add(count: &mut Count) {
        count.new += 1;
    }

    fn total(count: &Count) -> u64 {
        count.old + count.new
    }

    fn from_first_version(old: u64) -> Count {
        Count { old, new: 0 }
    }
}

fn main() -> std::process::ExitCode {
    walk::main::<Second>()
}

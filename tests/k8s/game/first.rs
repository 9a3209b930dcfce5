mod walk;

use serde::{Deserialize, Serialize};

struct First;

#[derive(Serialize, Deserialize)]
struct Goal {
    x: i32,
    y: i32,
}

impl walk::Release for First {
    const VERSION: u32 = 1;

    type Count = u64;
    type Goal = Goal;

    fn order(x: i32, y: i32) -> Goal {
        Goal { x, y }
    }

    fn place(goal: Goal) -> (i32, i32) {
        (goal.x, goal.y)
    }

    fn add(count: &mut u64) {
        *count += 1;
    }

    fn total(count: &u64) -> u64 {
        *count
    }

    fn from_first_version(count: u64) -> u64 {
        count
    }
}

fn main() -> std::process::ExitCode {
    walk::main::<First>()
}

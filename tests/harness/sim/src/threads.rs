//! Real threads for a zone's steps. The seed does not decide which takes which, and must not need to.

use std::thread;

use gamegrid_timewarp::StepThreads;

/// The zone's own thread starts last, so that the others are sure to take part.
pub struct Threads(pub usize);

impl StepThreads for Threads {
    fn count(&self) -> usize {
        self.0
    }

    fn run(&self, job: &(dyn Fn(usize) + Sync)) {
        thread::scope(|scope| {
            (1..self.0).for_each(|number| drop(scope.spawn(move || job(number))))
        });
        job(0);
    }
}

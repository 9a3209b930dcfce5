/// Threads that a driver lends to a zone, which shares out the steps of a pass among them.
pub trait StepThreads: Send + Sync {
    /// How many threads run a job now, the caller's included. At most [`MAX_STEP_THREADS`].
    fn count(&self) -> usize;

    /// Calls `job(0)` on this thread and `job(1)`, `job(2)`… on others, and waits for all.
    fn run(&self, job: &(dyn Fn(usize) + Sync));
}

pub const MAX_STEP_THREADS: usize = 16;

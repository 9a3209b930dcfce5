mod walk;

impl walk::Letters for u64 {
    const VERSION: u32 = 1;

    fn count(&mut self) {
        *self += 1;
    }

    fn from_first_version(count: u64) -> Self {
        count
    }
}

fn main() -> std::process::ExitCode {
    walk::main::<u64>()
}

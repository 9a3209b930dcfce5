mod walk;

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct Letters {
    old: u64,
    new: u64,
}

impl walk::Letters for Letters {
    const VERSION: u32 = 2;

    fn count(&mut self) {
        self.new += 1;
    }

    fn from_first_version(old: u64) -> Self {
        Self { old, new: 0 }
    }
}

fn main() -> std::process::ExitCode {
    walk::main::<Letters>()
}

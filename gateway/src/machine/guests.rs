//! A guest's secret, which brings it back to its character.
//!
//! The key is a hash of the secret. So every gateway finds the same one, in any run and with
//! nothing stored, while nobody can choose a key or find the secret of one that they see.
//!
//! ```text
//! secret: 32 random hexadecimal digits, and 8 that check them
//! ```

use gamegrid_world::Key;
use sha2::{Digest, Sha256};

const RANDOM_DIGITS: usize = 32;

pub fn new_secret(random: [u8; 16]) -> String {
    let digits = format!("{:032x}", u128::from_be_bytes(random));
    let (_, check) = hash(&digits);
    digits + &check
}

/// `None` if the secret is damaged or made up, which must not pass for a new guest.
pub fn key_of(secret: &str) -> Option<Key> {
    let (digits, check) = secret.split_at_checked(RANDOM_DIGITS)?;
    let (name, expected) = hash(digits);
    (check == expected).then(|| Key::new(format!("guest:{name}")).expect("it is short and plain"))
}

/// The digits of the key, and those of the check.
fn hash(digits: &str) -> (String, String) {
    let hash = Sha256::new_with_prefix("gamegrid guest").chain_update(digits).finalize();
    let half = |start: usize| u128::from_be_bytes(std::array::from_fn(|at| hash[start + at]));
    (format!("{:032x}", half(0)), format!("{:08x}", half(16) as u32))
}

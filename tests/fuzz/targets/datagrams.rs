#![no_main]

#[path = "../../../clients/rust/tests/hearsay/mod.rs"]
mod hearsay;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    hearsay::play(data);
});

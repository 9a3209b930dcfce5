#![no_main]
#![allow(dead_code, reason = "the gateway's tests use the rest of the rig")]

#[path = "../../../gateway/tests/gateway/rig.rs"]
mod rig;
#[path = "../../../gateway/tests/gateway/script.rs"]
mod script;
#[path = "../../../gateway/tests/gateway/strangers.rs"]
mod strangers;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    strangers::play(data);
});

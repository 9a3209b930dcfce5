#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    gamegrid_store::fuzzing::read_value(data);
});

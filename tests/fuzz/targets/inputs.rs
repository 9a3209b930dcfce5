#![no_main]

#[path = "../../../engine/schema/tests/schema/hostile.rs"]
mod hostile;
#[path = "../../../engine/schema/tests/schema/zoo.rs"]
mod zoo;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    hostile::send_input(data);
    hostile::send_schema(data);
});

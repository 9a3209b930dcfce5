#![no_main]

libfuzzer_sys::fuzz_target!(|url: &str| {
    gamegrid_store::check_url(&format!("postgres://{url}")).ok();
});

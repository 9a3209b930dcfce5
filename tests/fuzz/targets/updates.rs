#![no_main]

use gamegrid_proto::client::nudges::Reader;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut nudges = Reader::new(data);
    while let Ok(Some(_)) = nudges.read() {}

    let Some((&cut, rest)) = data.split_first() else { return };
    let (old, new) = rest.split_at(usize::from(cut) * rest.len() / 256);
    gamegrid_patch::apply(old, new, &mut Vec::new());

    let (mut patch, mut patched) = (Vec::new(), Vec::new());
    gamegrid_patch::write(old, new, &mut patch);
    gamegrid_patch::apply(old, &patch, &mut patched).expect("its own patch fits");
    assert_eq!(patched, new);
});

use std::{fs, path::Path};

#[test]
fn the_code_in_the_pages_of_patterns_is_tested_code() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let read = |path: &str| fs::read_to_string(root.join(path)).unwrap();
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let page = ["docs/patterns.md", "docs/bodies.md", "docs/live-games.md"].map(read).concat();
    let excerpts: Vec<_> = page.split("<!-- ").skip(1).collect();
    assert_eq!(excerpts.len(), page.matches("```rust").count());
    for excerpt in excerpts {
        let (path, rest) = excerpt.split_once(" -->\n\n```rust").unwrap();
        let (code, _) = rest.split_once("```").unwrap();
        assert!(words(&read(path)).contains(&words(code)), "{path} no longer has:{code}");
    }
}

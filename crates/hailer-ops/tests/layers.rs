//! Holds the shape of the source: each layer uses only those below it, and none names a client.

use std::path::{Path, PathBuf};

use hailer_host::registry::ADAPTERS;

/// Lowest first. `wiring.rs` has every call that goes the other way.
const LAYERS: [&str; 15] = [
    "base", "agents", "remote", "mail", "human", "team", "watch", "sessions", "needs", "workers",
    "link", "upkeep", "views", "daemon", "actions",
];

fn source(folder: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)
}

fn files(folder: &Path) -> Vec<(PathBuf, String)> {
    let read = |path: PathBuf| match path.is_dir() {
        true => files(&path),
        false => vec![(path.clone(), std::fs::read_to_string(path).unwrap())],
    };
    folder.read_dir().unwrap().flat_map(|entry| read(entry.unwrap().path())).collect()
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// The modules at the top of the crate that the text names.
fn layers_in(text: &str) -> Vec<&str> {
    let paths = text.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split(';').next().unwrap().split(',').map(str::trim).collect(),
        None => vec![rest],
    });
    paths.map(first_word).collect()
}

/// The methods that the text gives `Hailer`.
fn operations_in(text: &str) -> impl Iterator<Item = &str> {
    let blocks =
        text.split("\nimpl Hailer {").skip(1).map(|rest| rest.split("\n}").next().unwrap());
    blocks.flat_map(|block| block.split(" fn ").skip(1).map(first_word))
}

#[test]
fn a_layer_uses_only_those_below_it() {
    assert_eq!(
        source("src").read_dir().unwrap().count(),
        LAYERS.len() + 2,
        "a layer is not listed"
    );
    let layers = LAYERS.map(|layer| files(&source("src").join(layer)));
    let mut faults = Vec::new();
    for (place, own) in layers.iter().enumerate() {
        let above = layers[place + 1..].iter().flatten();
        let operations: Vec<_> = above.flat_map(|(_, text)| operations_in(text)).collect();
        for (path, text) in own {
            let text = text.split("#[cfg(test)]").next().unwrap();
            let mut used = layers_in(text);
            used.retain(|layer| LAYERS[place + 1..].contains(layer) || *layer == "wiring");
            let blocks =
                text.split("\nimpl Hailer {").skip(1).map(|it| it.split("\n}").next().unwrap());
            let calls = text
                .split("hailer.")
                .skip(1)
                .chain(blocks.flat_map(|it| it.split("self.").skip(1)));
            let calls = calls.filter(|rest| rest[first_word(rest).len()..].starts_with('('));
            used.extend(calls.map(first_word).filter(|name| operations.contains(name)));
            faults.extend(used.iter().map(|name| format!("{} uses {name}", path.display())));
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn the_rules_the_store_and_the_operations_name_no_client() {
    for folder in ["src", "../hailer-core/src", "../hailer-store/src"] {
        for (path, text) in files(&source(folder)) {
            for client in ADAPTERS.iter().map(|adapter| adapter.client()) {
                let text = text.to_lowercase();
                let mut words = text.split(|c: char| !c.is_alphanumeric());
                assert!(
                    !words.any(|word| word == client.as_str()),
                    "{} names {client}",
                    path.display()
                );
            }
        }
    }
}

//! Gives a world the copy of Codex that its shared server runs from, without copying 400 MB.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::programs;

/// Returns the native program, which needs no Node.js on the world's `PATH`. With its copy in place
/// beforehand, Codex also starts no updater.
pub(super) fn into(folder: &Path) -> Option<PathBuf> {
    let launcher = programs::client("codex")?;
    let scope = launcher.parent()?.with_file_name("@openai");
    let children = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let mut targets = children(scope.clone()).flat_map(|it| children(it.path().join("vendor")));
    let target = targets.next().expect("Codex's package for this platform");
    let manifest = fs::read(scope.join("codex/package.json")).expect("read Codex's manifest");
    let manifest: Value = serde_json::from_slice(&manifest).expect("parse Codex's manifest");
    let version = manifest["version"].as_str().expect("Codex's version");

    let packages = folder.join("packages/app-server-daemon");
    let release = packages.join(format!("releases/{version}-{}", target.file_name().display()));
    if !release.exists() {
        link_tree(&target.path(), &release);
        symlink(&release, packages.join("current")).expect("select the release");
    }
    Some(target.path().join("bin/codex"))
}

/// Hard links where the file system allows them, and copies elsewhere.
fn link_tree(from: &Path, to: &Path) {
    if !from.is_dir() {
        let linked = fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop));
        return linked.expect("link a file of Codex's");
    }
    fs::create_dir_all(to).expect("make a folder for Codex");
    for entry in fs::read_dir(from).expect("list Codex's package").flatten() {
        link_tree(&entry.path(), &to.join(entry.file_name()));
    }
}

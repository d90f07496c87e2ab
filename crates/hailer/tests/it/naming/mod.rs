//! How agents get their names, and whom a name means.

mod made_up;
mod projects;
mod renames;
mod sessions;

use std::path::PathBuf;

use hailer_testkit::Sealed;

/// The registered agents, as the project's folder sees them.
fn names(world: &Sealed) -> Vec<String> {
    let who = world.hailer(["who"]).json();
    who["agents"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().into()).collect()
}

/// A repository of that name, on the branch `trunk`.
fn repository(world: &Sealed, name: &str) -> PathBuf {
    let folder = world.folder(world.home().join(name));
    world.program("git").args(["init", "-qb", "trunk"]).cwd(&folder).ok();
    folder
}

//! Headless Chromium, driven by a script that can import Playwright and axe.

use std::path::PathBuf;

use crate::programs::{installed, on_path};
use crate::{Run, Sealed};

pub struct Browser {
    chromium: PathBuf,
    node: PathBuf,
    packages: Vec<PathBuf>,
}

impl Browser {
    /// `HAILER_TEST_CHROMIUM`, or else `chromium` on the `PATH`. Without it or the packages, a loud skip.
    pub fn find() -> Option<Self> {
        let package = |(folder, name)| {
            Some(installed(folder, &format!("{name}/package.json"))?.parent()?.to_owned())
        };
        let packages = [("playwright", "playwright-core"), ("axe", "axe-core")].map(package);
        let chosen = std::env::var_os("HAILER_TEST_CHROMIUM").map(PathBuf::from);
        Some(Self {
            chromium: chosen.or_else(|| on_path("chromium"))?,
            node: on_path("node")?,
            packages: packages.into_iter().collect::<Option<_>>()?,
        })
    }

    /// Node, about to run the script with the browser's path as its first argument.
    pub fn script(&self, world: &Sealed, source: &str) -> Run {
        let modules = world.folder("browser/node_modules");
        for package in &self.packages {
            let link = modules.join(package.file_name().expect("a package has a name"));
            std::os::unix::fs::symlink(package, link).expect("link a package");
        }
        world.program(&self.node).arg(world.write("browser/script.mjs", source)).arg(&self.chromium)
    }
}

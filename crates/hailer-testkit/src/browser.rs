//! A headless browser, driven by a script that can import Playwright and axe.

use std::path::PathBuf;

use crate::programs::{installed, on_path};
use crate::{Run, Sealed};

pub struct Browser {
    program: PathBuf,
    node: PathBuf,
    packages: Vec<PathBuf>,
}

impl Browser {
    /// `HAILER_TEST_FIREFOX`, `HAILER_TEST_CHROMIUM`, or else `chromium` on the `PATH`. Without it or the packages, a loud skip.
    pub fn find() -> Option<Self> {
        let package = |(folder, name)| {
            Some(installed(folder, &format!("{name}/package.json"))?.parent()?.to_owned())
        };
        let packages = [("playwright", "playwright-core"), ("axe", "axe-core")].map(package);
        let chosen = ["HAILER_TEST_FIREFOX", "HAILER_TEST_CHROMIUM"]
            .into_iter()
            .find_map(std::env::var_os)
            .map(PathBuf::from);
        let on_a_mac =
            PathBuf::from("/Applications/Google Chrome.app/Contents/MacOS/Google Chrome");
        let chosen = chosen.or_else(|| on_a_mac.is_file().then_some(on_a_mac));
        Some(Self {
            program: chosen.or_else(|| on_path("chromium"))?,
            node: on_path("node")?,
            packages: packages.into_iter().collect::<Option<_>>()?,
        })
    }

    /// Node, about to run the module `main` of these, with the browser's path as its first argument.
    pub fn script(&self, world: &Sealed, sources: &[(&str, &str)]) -> Run {
        let modules = world.folder("browser/node_modules");
        for package in &self.packages {
            let link = modules.join(package.file_name().expect("a package has a name"));
            std::os::unix::fs::symlink(package, link).expect("link a package");
        }
        for (name, source) in sources {
            world.write(format!("browser/{name}.mjs"), source);
        }
        world.program(&self.node).arg(modules.with_file_name("main.mjs")).arg(&self.program)
    }
}

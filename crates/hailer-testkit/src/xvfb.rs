//! A real X server with no screen, which takes a cookie as a login's does.

use std::path::{Path, PathBuf};

use rustix::process::Signal;

use crate::wait::{PATIENCE, poll};
use crate::{Run, Running, Sealed, programs, until};

pub struct Xvfb {
    display: String,
    authority: PathBuf,
    xdotool: Run,
    server: Running,
}

impl Xvfb {
    /// Without Xvfb and xdotool, a loud skip.
    pub fn start(world: &Sealed) -> Option<Self> {
        if cfg!(target_os = "macos") {
            programs::say_skipped("hailer reads no X server on macOS");
            return None;
        }
        let (program, xdotool) = (programs::on_path("Xvfb")?, programs::on_path("xdotool")?);
        let is_free = |number: &u32| !Path::new(&format!("/tmp/.X11-unix/X{number}")).exists();
        let number =
            std::iter::repeat_with(|| fastrand::u32(20_000..50_000)).find(is_free)?.to_string();
        let (mut entry, cookie) = (vec![0xff, 0xff], fastrand::u128(..).to_be_bytes());
        for field in [&b""[..], number.as_bytes(), b"MIT-MAGIC-COOKIE-1", &cookie] {
            entry.extend([0, field.len() as u8].iter().chain(field));
        }
        let (display, authority) = (format!(":{number}"), world.write("kit/xauthority", entry));
        let options = "-noreset -nolisten tcp -screen 0 64x64x8 -displayfd 1 -auth".split(' ');
        let server = world.program(program).arg(&display).args(options).arg(&authority).spawn();
        until("Xvfb to listen", || {
            assert!(server.is_running(), "Xvfb has ended: {}", server.stderr());
            server.stdout().contains(&number)
        });
        Some(Self { display, authority, xdotool: world.program(xdotool), server })
    }

    /// The command, as if it were started on this desktop.
    pub fn on_it(&self, command: Run) -> Run {
        command.env("DISPLAY", &self.display).env("XAUTHORITY", &self.authority)
    }

    pub fn press_key(&self) {
        self.on_it(self.xdotool.clone()).args(["key", "shift"]).ok();
    }
}

impl Drop for Xvfb {
    /// Unlike a kill, this lets it remove its socket.
    fn drop(&mut self) {
        self.server.signal(Signal::TERM);
        poll(PATIENCE, || (!self.server.is_running()).then_some(()));
    }
}

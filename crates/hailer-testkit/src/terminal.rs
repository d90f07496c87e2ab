//! A pty whose output is copied to a file.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::thread::{self, JoinHandle};

use rustix::pty::{grantpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::until;

pub(crate) struct Terminal {
    keyboard: File,
    copier: JoinHandle<()>,
}

impl Terminal {
    /// The terminal, and the device to give to the program on it.
    pub fn open(output: &Path) -> (Self, File) {
        let mut options = File::options();
        options.read(true).write(true).custom_flags(libc::O_NOCTTY);
        let keyboard = options.open("/dev/ptmx").expect("open a pty");
        grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).expect("unlock the pty");
        let name = ptsname(&keyboard, Vec::new()).expect("name the pty");
        let device = options.open(OsStr::from_bytes(name.as_bytes())).expect("open the pty");
        let size = Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 };
        tcsetwinsize(&device, size).expect("size the pty");

        let mut screen = keyboard.try_clone().expect("share the pty");
        let mut output = File::create(output).expect("make the pty's log");
        let copier = thread::spawn(move || {
            let mut buffer = [0; 4096];
            // Linux reports the end of a pty as an error.
            while let Ok(length @ 1..) = screen.read(&mut buffer) {
                output.write_all(&buffer[..length]).expect("log the pty");
            }
        });
        (Self { keyboard, copier }, device)
    }

    pub fn press(&self, keys: &[u8]) {
        (&self.keyboard).write_all(keys).expect("type on the pty");
    }

    #[track_caller]
    pub fn wait_until_drained(&self) {
        until("the command's children to let go of its terminal", || self.copier.is_finished());
    }
}

/// Terminal output without its carriage returns and `ESC [` sequences.
pub(crate) fn plain_text(output: &str) -> String {
    let mut pieces = output.split("\x1b[");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    text.extend(pieces.filter_map(|piece| Some(piece.split_once(|c| ('@'..='~').contains(&c))?.1)));
    text.replace('\r', "")
}

//! The idle time of an X server, by its MIT-SCREEN-SAVER extension.

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use x11rb::connection::Connection;
use x11rb::protocol::screensaver::ConnectionExt;
use x11rb::reexports::x11rb_protocol::parse_display::{ConnectAddress, parse_display};
use x11rb::rust_connection::{DefaultStream, RustConnection};

use super::{Desk, PATIENCE};

const COOKIE: &[u8] = b"MIT-MAGIC-COOKIE-1";

/// `None` if there is no server. The error says why one that is there cannot be read.
pub fn idle(desk: &Desk) -> Result<Option<Duration>, &'static str> {
    let Some(display) = desk.get("DISPLAY").map(str::to_owned) else {
        return Ok(None);
    };
    let usual = || crate::home::user_home().ok().map(|home| home.join(".Xauthority"));
    let authority = desk.get("XAUTHORITY").map(PathBuf::from).or_else(usual);
    let (sender, receiver) = mpsc::channel();
    let asking = std::thread::Builder::new().spawn(move || sender.send(ask(&display, authority)));
    asking.ok().and_then(|_| receiver.recv_timeout(PATIENCE).ok()).unwrap_or(Err("which is frozen"))
}

fn ask(display: &str, authority: Option<PathBuf>) -> Result<Option<Duration>, &'static str> {
    let Ok(display) = parse_display(Some(display)) else {
        return Ok(None);
    };
    let file = authority.and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
    let cookies = cookies(&file, &display.display.to_string());
    for (name, data) in cookies.into_iter().map(|data| (COOKIE, data)).chain([(&[][..], &[][..])]) {
        let mut sockets =
            display.connect_instruction().filter(|it| matches!(it, ConnectAddress::Socket(_)));
        let Some((stream, _)) = sockets.find_map(|address| DefaultStream::connect(&address).ok())
        else {
            return Ok(None);
        };
        let connected =
            RustConnection::connect_to_stream_with_auth_info(stream, 0, name.into(), data.into());
        if let Ok(server) = connected {
            let root = server.setup().roots.first().map_or(0, |screen| screen.root);
            let info =
                server.screensaver_query_info(root).ok().and_then(|asked| asked.reply().ok());
            let idle = info.ok_or("which tells no idle time")?.ms_since_user_input;
            return Ok(Some(Duration::from_millis(idle.into())));
        }
    }
    Err("which refuses the connection")
}

/// The display's cookies in an authority file. x11rb reads only the file that this process's own
/// environment names, and the daemon's names none.
fn cookies<'a>(mut file: &'a [u8], display: &str) -> Vec<&'a [u8]> {
    let mut entry = || {
        file = file.get(2..)?;
        let mut field = || {
            let (length, rest) = file.split_first_chunk()?;
            let (field, rest) = rest.split_at_checked(u16::from_be_bytes(*length).into())?;
            file = rest;
            Some(field)
        };
        Some([field()?, field()?, field()?, field()?])
    };
    let fits = |number: &[u8]| number.is_empty() || number == display.as_bytes();
    let own =
        |[_, number, name, data]: [&'a [u8]; 4]| (fits(number) && name == COOKIE).then_some(data);
    std::iter::from_fn(&mut entry).filter_map(own).collect()
}

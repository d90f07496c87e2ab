//! One call to a D-Bus service over a Unix socket. A program such as `gdbus` takes the arguments on its
//! command line, where every user can read them.

use std::io::{self, Read, Write};
use std::os::unix::net::{SocketAddr, UnixStream};
use std::time::Duration;

const RETURN: u8 = 2;
const ERROR: u8 = 3;

/// Values in D-Bus's little-endian encoding.
#[derive(Default)]
pub struct Values(Vec<u8>);

impl Values {
    fn align(mut self, to: usize) -> Self {
        self.0.resize(self.0.len().next_multiple_of(to), 0);
        self
    }

    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend(bytes);
        self
    }

    pub fn number(self, number: u32) -> Self {
        self.align(4).bytes(&number.to_le_bytes())
    }

    pub fn text(self, text: &str) -> Self {
        let text = text.replace('\0', " ");
        self.number(text.len() as u32).bytes(text.as_bytes()).bytes(&[0])
    }

    pub fn signature(self, types: &str) -> Self {
        self.bytes(&[types.len() as u8]).bytes(types.as_bytes()).bytes(&[0])
    }

    /// An array of structures or of a dictionary's entries.
    pub fn entries(self, entries: &Self) -> Self {
        self.number(entries.0.len() as u32).align(8).bytes(&entries.0)
    }
}

/// A call to a service whose name is also that of its object and interface.
pub struct Call<'a> {
    pub service: &'a str,
    pub method: &'a str,
    pub types: &'a str,
    pub arguments: Values,
}

impl Call<'_> {
    fn message(&self, serial: u32) -> Vec<u8> {
        let path = format!("/{}", self.service.replace('.', "/"));
        let named = [
            (1, "o", &*path),
            (2, "s", self.service),
            (3, "s", self.method),
            (6, "s", self.service),
        ];
        let fields = named.into_iter().fold(Values::default(), |fields, (code, kind, value)| {
            fields.bytes(&[code]).signature(kind).text(value).align(8)
        });
        let fields = fields.bytes(&[8]).signature("g").signature(self.types);
        let start = Values::default().bytes(&[b'l', 1, 0, 1]).number(self.arguments.0.len() as u32);
        start.number(serial).entries(&fields).align(8).bytes(&self.arguments.0).0
    }
}

pub struct Bus(UnixStream);

impl Bus {
    /// `None` unless one of the addresses is a Unix socket that takes a connection.
    pub fn connect(addresses: &str) -> Option<Self> {
        let parts = addresses.split(';').filter_map(|address| address.strip_prefix("unix:"));
        let mut sockets = parts.flat_map(|it| it.split(',')).filter_map(socket);
        sockets.find_map(|socket| UnixStream::connect_addr(&socket).ok()).map(Self)
    }

    /// True if the service answered, and with no error.
    pub fn call(mut self, call: &Call, patience: Duration) -> io::Result<bool> {
        self.0.set_read_timeout(Some(patience))?;
        self.0.set_write_timeout(Some(patience))?;
        // The bus takes the user from the socket.
        self.0.write_all(b"\0AUTH EXTERNAL\r\nDATA\r\nBEGIN\r\n")?;
        if self.line()? != b"DATA\r\n" || !self.line()?.starts_with(b"OK ") {
            return Ok(false);
        }
        let (service, arguments) = ("org.freedesktop.DBus", Values::default());
        let hello = Call { service, method: "Hello", types: "", arguments };
        Ok(self.exchange(&hello.message(1))? && self.exchange(&call.message(2))?)
    }

    fn line(&mut self) -> io::Result<Vec<u8>> {
        let (mut line, mut byte) = (Vec::new(), [0]);
        while byte != *b"\n" && line.len() < 200 {
            self.0.read_exact(&mut byte)?;
            line.extend(byte);
        }
        Ok(line)
    }

    /// Signals that come before the answer are passed over.
    fn exchange(&mut self, message: &[u8]) -> io::Result<bool> {
        self.0.write_all(message)?;
        loop {
            let mut head = [0; 16];
            self.0.read_exact(&mut head)?;
            let read = if head[0] == b'l' { u32::from_le_bytes } else { u32::from_be_bytes };
            let length = |at: usize| u64::from(read(std::array::from_fn(|n| head[at + n])));
            let rest = length(12).next_multiple_of(8) + length(4);
            io::copy(&mut (&self.0).take(rest), &mut io::sink())?;
            if matches!(head[1], RETURN | ERROR) {
                return Ok(head[1] == RETURN);
            }
        }
    }
}

/// The socket that one `key=value` part of an address names.
fn socket(part: &str) -> Option<SocketAddr> {
    match part.split_once('=')? {
        ("path", path) => SocketAddr::from_pathname(path).ok(),
        #[cfg(target_os = "linux")]
        ("abstract", name) => {
            use std::os::linux::net::SocketAddrExt;
            SocketAddr::from_abstract_name(name).ok()
        }
        _ => None,
    }
}

//! Connecting to another program's Unix socket.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use socket2::{Domain, SockAddr, Socket, Type};

/// A frozen program must not freeze hailer, so even the connection has the time limit.
pub fn connect(path: &Path, limit: Duration) -> io::Result<Socket> {
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    socket.set_write_timeout(Some(limit))?;
    socket.set_read_timeout(Some(limit))?;
    socket.connect(&SockAddr::unix(path)?)?;
    Ok(socket)
}

/// Sends one line of JSON, and reads one. A program that has been silent before is not asked again.
pub fn ask(path: &Path, limit: Duration, request: &Value) -> io::Result<Value> {
    let exchange = |limit| {
        let mut socket = connect(path, limit)?;
        socket.write_all(format!("{request}\n").as_bytes())?;
        let mut line = String::new();
        BufReader::new(socket).read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    };
    super::patience::ask(&path.to_string_lossy(), limit, exchange)
        .unwrap_or_else(|| Err(io::ErrorKind::TimedOut.into()))
}

//! As much HTTP/1.1 as a model client needs: one request with a known length per connection.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

pub(crate) struct Incoming {
    /// Without its query. For a proxy request, the host or whole address.
    pub path: String,
    pub query: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Incoming {
    pub fn read(stream: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines();
        let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let path = first.split([' ', '?']).nth(1).ok_or(io::ErrorKind::InvalidData)?.to_owned();
        let query = first.split(' ').nth(1).and_then(|target| target.split_once('?'));
        let query = query.map(|(_, query)| query.to_owned()).unwrap_or_default();
        let mut headers = HashMap::new();
        for line in lines {
            let line = line?;
            let Some((name, value)) = line.split_once(':') else { break };
            headers.insert(name.to_ascii_lowercase(), value.trim().to_owned());
        }
        let length = headers.get("content-length").and_then(|length| length.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body)?;
        Ok(Self { path, query, headers, body })
    }
}

pub(crate) struct Response {
    status: u16,
    content_type: &'static str,
    body: String,
}

impl Response {
    pub fn empty(status: u16) -> Self {
        Self { status, content_type: "text/plain", body: String::new() }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self { status, content_type: "application/json", body: body.to_string() }
    }

    /// Server-sent events, each named by its `type`.
    pub fn events(events: &[Value]) -> Self {
        let frame = |event: &Value| {
            format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or("message"))
        };
        let body = events.iter().map(frame).collect();
        Self { status: 200, content_type: "text/event-stream", body }
    }

    /// One server-sent event with no name.
    pub fn data(event: &Value) -> Self {
        Self { status: 200, content_type: "text/event-stream", body: format!("data: {event}\n\n") }
    }

    pub fn write(&self, mut stream: &TcpStream) -> io::Result<()> {
        let Self { status, content_type, body } = self;
        let length = body.len();
        let head = format!("content-type: {content_type}\r\ncontent-length: {length}");
        let whole =
            format!("HTTP/1.1 {status} Scripted\r\n{head}\r\nconnection: close\r\n\r\n{body}");
        stream.write_all(whole.as_bytes())
    }
}

//! A running `hailer web`, and just enough HTTP to send it any headers at all.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use hailer_testkit::{PATIENCE, Run, Running};

pub struct Served {
    pub process: Running,
    /// With the secret.
    pub url: String,
    pub address: String,
    /// What every path starts with. It holds the secret.
    pub base: String,
}

pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: String,
}

pub struct Stream(pub BufReader<TcpStream>);

impl Served {
    /// Starts the command, and follows the link that it prints.
    pub fn start(command: Run) -> Self {
        let process = command.arg("--json").spawn();
        process.wait_for("}\n");
        let printed: serde_json::Value = serde_json::from_str(&process.stdout()).unwrap();
        let url = printed["url"].as_str().unwrap().to_owned();
        let (address, query) = url["http://".len()..].split_once('/').unwrap();
        let (line, host) = (format!("GET /{query}"), format!("Host: {address}"));
        let mut served = Self { process, address: address.into(), url, base: String::new() };
        let head = served.ask(&line, &[&host], "").head;
        let location = head.split_once("location: ").unwrap().1.lines().next().unwrap();
        served.base = location.trim_end_matches('/').into();
        served
    }

    /// HTTP/1.0, so that no answer is chunked.
    fn open(&self, line: &str, headers: &[&str], body: &str) -> TcpStream {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        let form = "Content-Type: application/x-www-form-urlencoded";
        let (headers, length) = (headers.join("\r\n"), body.len());
        let request = format!(
            "{line} HTTP/1.0\r\n{headers}\r\n{form}\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(request.as_bytes()).unwrap();
        socket
    }

    pub fn ask(&self, line: &str, headers: &[&str], body: &str) -> Answer {
        let mut text = String::new();
        self.open(line, headers, body).read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Answer { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    fn as_the_page(&self) -> String {
        format!("Host: {0}\r\nOrigin: http://{0}", self.address)
    }

    pub fn get(&self, path: &str) -> Answer {
        self.ask(&format!("GET {}{path}", self.base), &[&self.as_the_page()], "")
    }

    pub fn post(&self, action: &str, fields: &str) -> Answer {
        self.ask(&format!("POST {}/do/{action}", self.base), &[&self.as_the_page()], fields)
    }

    /// Sends a form as a browser with no scripts does, and does not wait for the answer.
    pub fn submit(&self, action: &str, fields: &str) -> TcpStream {
        let headers = [&self.as_the_page(), "Accept: text/html"];
        self.open(&format!("POST {}/do/{action}", self.base), &headers, fields)
    }

    /// Submits the form of the first button with that label on a page.
    #[track_caller]
    pub fn press(&self, path: &str, label: &str) -> Answer {
        let page = self.get(path).body;
        let (before, _) = page.split_once(&format!(">{label}</button>")).expect("the button");
        let last = |start| before.rsplit(start).next().unwrap().split('"').next().unwrap();
        self.post(last("action=\"do/"), &format!("subject={}", last("value=\"")))
    }

    pub fn stream(&self, path: &str) -> Stream {
        let headers = [&self.as_the_page(), "Accept: text/event-stream"];
        Stream(BufReader::new(self.open(&format!("GET {}{path}", self.base), &headers, "")))
    }
}

impl Stream {
    /// Reads up to the next update that holds the text.
    #[track_caller]
    pub fn until(&mut self, text: &str) {
        let mut lines = (&mut self.0).lines().map_while(Result::ok);
        assert!(lines.any(|line| line.contains(text)), "no update held {text:?}");
    }
}

//! A bare MCP client, for tests that must decide when a call is cancelled or a pipe is closed.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};

use hailer_testkit::{PATIENCE, Run, Sealed, eventually};
use serde_json::{Value, json};

pub struct Client {
    pub server: Child,
    replies: Receiver<Value>,
    last_id: u64,
}

impl Client {
    /// Starts the server. The client stops reading, and closes its end, after `most` replies.
    pub fn start_reading(command: Run, most: usize) -> Self {
        let mut server =
            command.command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (tell, replies)) =
            (BufReader::new(server.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            for line in output.by_ref().lines().take(most).map_while(Result::ok) {
                tell.send(serde_json::from_str(&line).unwrap()).ok();
            }
            drop(output);
            tell.send(Value::Null).ok();
        });
        let mut client = Self { server, replies, last_id: 0 };
        let me = json!({"name": "test", "version": "1"});
        client.request(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": me}),
        );
        assert_eq!(client.reply()["result"]["serverInfo"]["name"], "hailer");
        client.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    pub fn start(command: Run) -> Self {
        Self::start_reading(command, usize::MAX)
    }

    /// With every toolset, and a name.
    pub fn named(world: &Sealed, name: &str) -> Self {
        Self::start(world.hailer(["--as", name, "mcp", "--tools", "all"]))
    }

    fn write(&mut self, message: Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    pub fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        self.last_id
    }

    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub fn cancel(&mut self, id: u64) {
        let params = json!({"requestId": id});
        self.write(
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}),
        );
    }

    /// The next reply, or null once no more are read.
    #[track_caller]
    pub fn reply(&self) -> Value {
        self.replies.recv_timeout(PATIENCE).expect("a reply")
    }

    /// The text of the next reply, which must be an error or a success as given.
    #[track_caller]
    pub fn text(&self, is_error: bool) -> String {
        let reply = self.reply();
        assert_eq!(reply["result"]["isError"], is_error, "{reply}");
        reply["result"]["content"][0]["text"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.begin(tool, arguments);
        self.text(false)
    }

    #[track_caller]
    pub fn json(&mut self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.call(tool, arguments)).unwrap()
    }

    #[track_caller]
    pub fn refused(&mut self, tool: &str, arguments: Value) -> String {
        self.begin(tool, arguments);
        self.text(true)
    }

    /// Closes stdin, and requires that the server then exits cleanly.
    #[track_caller]
    pub fn leave(&mut self) {
        drop(self.server.stdin.take());
        assert!(eventually("the server to exit", || self.server.try_wait().unwrap()).success());
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}

//! `hailer web`.

use std::net::IpAddr;

use hailer_core::refusal;
use hailer_host::home::Home;
use hailer_ops::Result;
use serde_json::json;

use crate::access::Access;
use crate::context::{Context, warn};
use crate::render::{BOLD, DIM};
use crate::web::{Keys, Server};

#[derive(clap::Args)]
pub struct Args {
    /// The port, or 0 for any that is free
    #[arg(default_value_t = 8787)]
    port: u16,
    /// The address to listen on. The page is not encrypted, so prefer an SSH tunnel to changing this
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    bind: IpAddr,
    /// Also answer to this host name, as behind a proxy. May be repeated
    #[arg(long, value_name = "NAME")]
    host: Vec<String>,
    /// Show everything, and change nothing. Always so inside an agent's session
    #[arg(long)]
    read_only: bool,
    /// End the links of all earlier starts, and so their tabs and bookmarks
    #[arg(long)]
    new_key: bool,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let access = Access::of(context.caller()?, args.read_only);
    let server = Server::bind((args.bind, args.port).into(), args.host)?;
    context.open_with_daemon()?;
    if !args.bind.is_loopback() {
        let why = "other machines can reach the page, and its secret travels unencrypted";
        warn(&refusal!(NotLoopback, "{why}").hint("use it only on a network that you trust"));
    }
    serve(context, server, &context.home, access, args.new_key)
}

/// Prints the link, and serves until it is interrupted.
pub fn serve(
    context: &Context,
    server: Server,
    home: &Home,
    access: Access,
    new_key: bool,
) -> Result<()> {
    let keys = Keys::issue(home, access.clone(), new_key)?;
    let url = server.url(&keys);
    context.print(&json!({ "url": url, "read_only": access.limit().is_some() }), |_| {
        let power = match access.limit() {
            None => "Whoever has this link acts as you".to_owned(),
            Some(why) => format!("The page is read-only: {why}"),
        };
        format!("Open {BOLD}{url}{BOLD:#}\n{DIM}{power}. Ctrl-C stops it.{DIM:#}")
    })?;
    server.serve(home, access, keys)
}

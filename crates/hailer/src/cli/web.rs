//! `hailer web`.

use std::net::IpAddr;

use hailer_core::refusal;
use hailer_host::world::{Machine, World};
use hailer_ops::Result;
use serde_json::json;

use crate::context::{Context, warn};
use crate::render::{BOLD, DIM};
use crate::web::{Access, Server};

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
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let caller = context.caller()?;
    let access = if caller.is_in_client() || caller.acting_as.is_some() || Machine.in_sandbox() {
        Access::ReadOnly("it was started inside an agent's session")
    } else if args.read_only {
        Access::ReadOnly("it was started with --read-only")
    } else {
        Access::Human
    };
    let server = Server::bind((args.bind, args.port).into(), args.host)?;
    context.open_with_daemon()?;
    if !args.bind.is_loopback() {
        let why = "other machines can reach the page, and its secret travels unencrypted";
        warn(&refusal!(NotLoopback, "{why}").hint("use it only on a network that you trust"));
    }
    announce(context, &server, access)?;
    server.serve(&context.home, access)
}

pub fn announce(context: &Context, server: &Server, access: Access) -> Result<()> {
    let url = server.url();
    context.print(&json!({ "url": url, "read_only": access != Access::Human }), |_| {
        let power = match access {
            Access::Human => "Whoever has this link acts as you".to_owned(),
            Access::ReadOnly(why) => format!("The page is read-only: {why}"),
        };
        format!("Open {BOLD}{url}{BOLD:#}\n{DIM}{power}. Ctrl-C stops it.{DIM:#}")
    })
}

//! The ssh agent that a tunnel logs in with. Each login has a socket of its own, and a pairing outlasts that.

use std::os::unix::net::UnixStream;

use hailer_core::link::Tunnel;
use hailer_host::home::Home;
use hailer_host::identity::Caller;
use hailer_host::world::{Machine, World};
use hailer_ops::Result;
use tracing::warn;

pub const VARIABLE: &str = "SSH_AUTH_SOCK";
/// Holds the socket of a later login. It is apart from the link config, whose change would restart a tunnel that works.
const RENEWED: &str = "ssh-agent";

pub fn own() -> Option<String> {
    std::env::var(VARIABLE).ok().filter(|socket| !socket.is_empty())
}

fn answers(socket: &str) -> bool {
    UnixStream::connect(socket).is_ok()
}

/// The socket that the tunnel was paired with, or if that is gone a later one.
pub fn of(home: &Home, tunnel: &Tunnel) -> Option<String> {
    let paired = tunnel.agent.clone()?;
    let renewed = home.read_link_file(RENEWED).ok().flatten();
    Some(renewed.filter(|_| !answers(&paired)).unwrap_or(paired))
}

pub fn is_gone(home: &Home, tunnel: &Tunnel) -> bool {
    of(home, tunnel).is_some_and(|socket| !answers(&socket))
}

/// Hands this command's agent to the tunnels that have lost theirs, if it is the human's command.
pub fn renew(home: &Home, caller: impl FnOnce() -> Result<Caller>) {
    let Some((own, link_config)) = own().and_then(|own| Some((own, home.link_config().ok()?)))
    else {
        return;
    };
    let mut tunnels = link_config.on_hand().filter_map(|it| it.tunnel.as_ref());
    if tunnels.any(|it| is_gone(home, it))
        && caller().is_ok_and(|it| it.is_person && it.acting_as.is_none())
        && !Machine.in_sandbox()
        && answers(&own)
        && let Err(fault) = home.write_link_file(RENEWED, &own)
    {
        warn!(target: "link", "{fault}");
    }
}

//! The steps of pairing that need keys or the network: starting a broker, making a code, and showing one.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};
use std::time::Duration;

use hailer_core::link::wire::{Content, Packet};
use hailer_core::link::{Broker, Level, LinkConfig, Pairing, Served};
use hailer_core::text::list;
use hailer_core::time::between;
use hailer_core::{MachineName, Refusal, Timestamp, refusal};
use hailer_host::identity::Caller;
use hailer_link::code::Code;
use hailer_link::dial;
use hailer_link::keys::Public;
use hailer_link::server::{self, Identity};
use hailer_ops::link::pairing::refuse_agent;
use hailer_ops::{Hailer, Result};
use serde::{Deserialize, Serialize};

use super::programs::last_words;
use super::sealer;

const USUAL_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::UNSPECIFIED), 4222);

#[derive(Serialize, Deserialize)]
pub struct Offer {
    pub code: String,
    pub machine: MachineName,
    pub allows: Level,
    pub expires_at: Timestamp,
    /// Where the inviting machine itself reaches the broker.
    pub broker: Vec<String>,
    /// Why the code cannot be used yet, if it cannot.
    #[serde(skip)]
    pub not_ready: Option<Refusal>,
}

#[derive(Serialize)]
pub struct Joined {
    pub name: MachineName,
    pub machine: MachineName,
    pub may_here: Level,
    pub may_there: Level,
    /// Why the link is not up yet, if it is not.
    pub down: Option<String>,
}

fn host_name() -> String {
    let output = std::process::Command::new("uname").arg("-n").output();
    output.map(|it| String::from_utf8_lossy(&it.stdout).trim().to_owned()).unwrap_or_default()
}

/// The name that was `chosen`, else the one that this machine has, else its host name.
pub fn own_name(hailer: &Hailer, chosen: Option<MachineName>) -> Result<MachineName> {
    let by_host = || {
        let name = host_name().split('.').next().unwrap_or_default().parse::<MachineName>();
        name.map_err(|refusal| refusal.hint("give this machine a name with --name"))
    };
    chosen.or(hailer.home().link_config()?.name).map_or_else(by_host, Ok)
}

/// The address by which this machine leaves for other networks. Connecting a UDP socket sends nothing.
fn outward_address() -> Option<IpAddr> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).ok()?;
    socket.connect((Ipv4Addr::new(192, 0, 2, 1), 9)).ok()?;
    Some(socket.local_addr().ok()?.ip())
}

/// The address with its port, which the system chooses if that is 0.
pub fn free(address: SocketAddr) -> Result<SocketAddr> {
    let bound = TcpListener::bind(address).and_then(|listener| listener.local_addr());
    bound.map_err(|error| cannot_listen(address, &error))
}

fn cannot_listen(address: SocketAddr, error: &std::io::Error) -> Refusal {
    refusal!(AddressTaken, "cannot listen on {address}: {error}").hint(
        "choose another with --listen; for a NATS server that runs already, use `hailer link broker URL`",
    )
}

/// The same for a broker that takes over from the one at `running`, whose own hold on the port is no obstacle.
fn free_after(address: SocketAddr, running: Option<SocketAddr>) -> Result<SocketAddr> {
    if !running.is_some_and(|it| covers(it, address) || covers(address, it)) {
        return free(address);
    }
    let bound = TcpListener::bind((address.ip(), 0));
    bound.map(|_| address).map_err(|error| cannot_listen(address, &error))
}

/// True if a server at `wide` answers whoever called one at `narrow`.
fn covers(wide: SocketAddr, narrow: SocketAddr) -> bool {
    wide.port() == narrow.port() && (wide.ip() == narrow.ip() || wide.ip().is_unspecified())
}

/// Where to listen if nobody says: where linked machines look, and not on loopback alone.
pub fn usual_address(link_config: &LinkConfig) -> SocketAddr {
    match link_config.last_served() {
        Some(it) if it.ip().is_loopback() => SocketAddr::new(USUAL_ADDRESS.ip(), it.port()),
        earlier => earlier.unwrap_or(USUAL_ADDRESS),
    }
}

/// Who can reach a broker that listens there, and how to narrow that if it is every network.
pub fn exposure(listen: SocketAddr) -> String {
    let port = listen.port();
    match listen.ip().is_unspecified() {
        true => format!(
            "It listens on every interface ({listen}), so any network that this machine is on can reach it.\n\
             To narrow that: hailer link serve --listen ADDRESS:{port}"
        ),
        false => format!("It listens on {listen} only."),
    }
}

/// A warning if machines of the link config, as it was `before` the broker was served, may no longer find that.
pub fn cut_off(before: &LinkConfig, broker: &Broker) -> Option<Refusal> {
    let (earlier, listen) = (before.last_served()?, broker.served.as_ref()?.listen);
    let there = before.paired().filter(|it| it.broker == broker.id());
    let machines: Vec<_> = there.map(|it| &it.machine).collect();
    (!machines.is_empty() && !covers(listen, earlier)).then(|| {
        let text =
            format!("the broker has moved from {earlier}, which may cut off {}", list(machines));
        refusal!(BrokerMoved, "{text}")
            .hint(format!("pair again, or move it back: hailer link serve --listen {earlier}"))
    })
}

/// Has the daemon run a broker, which others reach by the `hosts`, and waits until it answers.
pub fn serve(
    hailer: &mut Hailer,
    caller: &Caller,
    name: &MachineName,
    listen: SocketAddr,
    hosts: &[String],
    first: bool,
) -> Result<Broker> {
    refuse_agent(caller)?;
    let (program, home) = (server::find()?, hailer.home().clone());
    let mut link_config = home.link_config()?;
    link_config.christen(name)?;
    let listen = free_after(listen, link_config.serves())?;
    let identity: Identity = serde_json::from_str(&home.link_secret("broker", Identity::generate)?)
        .map_err(|_| refusal!(LinksDamaged, "{} is damaged", home.link_file("broker").display()))?;
    home.write_link_file("cert.pem", &identity.certificate)?;
    home.write_link_file("key.pem", &identity.key)?;

    let at = |ip: IpAddr| format!("tls://{}", SocketAddr::new(ip, listen.port()));
    let url = |host: &String| match host.parse() {
        Ok(ip) => at(ip),
        Err(_) if host.contains(':') => format!("tls://{host}"),
        Err(_) => format!("tls://{host}:{}", listen.port()),
    };
    let (here, usual) = match listen.ip() {
        ip if !ip.is_unspecified() => (ip, vec![at(ip)]),
        ip => (
            if ip.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() },
            outward_address().map(at).into_iter().chain([url(&host_name())]).collect(),
        ),
    };
    let urls = if hosts.is_empty() { usual } else { hosts.iter().map(url).collect() };
    let broker = Broker {
        urls: vec![at(here)],
        token: link_config
            .brokers
            .iter()
            .find(|it| it.served.is_some())
            .and_then(|it| it.token.clone()),
        pin: Some(identity.pin),
        served: Some(Served { program, listen, urls }),
        ..Broker::default()
    };
    hailer.use_broker(caller, name, broker.clone(), first)?;
    dial::probe(&broker, &sealer(&home)?.login(), hailer.config().link_call).map_err(
        |refusal| match hailer_host::daemon::is_running(&home) {
            true => refusal.hint(format!("nats-server says: {}", last_words(&home, &broker))),
            false => refusal.hint("the daemon runs it; start that with `hailer daemon run`"),
        },
    )?;
    Ok(broker)
}

pub fn invite(
    hailer: &mut Hailer,
    caller: &Caller,
    allows: Level,
    lasts: Option<Duration>,
    through: Option<&str>,
) -> Result<Offer> {
    let invited = hailer.invite(caller, allows, lasts, through)?;
    let mut broker = invited.broker;
    // At this machine's own broker, an invitation ends the shared token.
    broker.token.take_if(|_| broker.served.is_some());
    let Broker { urls, token, pin, replicas, served, .. } = broker.clone();
    let code = Code {
        machine: invited.name.clone(),
        key: sealer(hailer.home())?.public().to_string(),
        id: invited.invitation.id,
        secret: invited.secret,
        urls: served.map_or(urls.clone(), |served| served.urls),
        token,
        pin,
        replicas,
    };
    let expires_at = invited.invitation.expires_at;
    let patience = hailer.config().link_call.min(between(hailer.now(), expires_at));
    let admitted =
        broker.pin.is_some().then(|| dial::await_login(&broker, &code.login(), patience));
    let not_ready = admitted.and_then(Result::err).map(|why| {
        refusal!(CodeNotReady, "the broker has not taken the code yet")
            .hint(format!("it works once `hailer link list` shows no fault here; for now {why}"))
    });
    Ok(Offer {
        code: code.to_string(),
        machine: invited.name,
        allows,
        expires_at,
        broker: urls,
        not_ready,
    })
}

/// The code's broker. One that this machine knows keeps its own way there, and its credentials.
pub fn broker_of(hailer: &Hailer, code: &Code) -> Result<Broker> {
    let Code { urls, token, pin, replicas, .. } = code.clone();
    let broker = Broker { urls, token, pin, replicas, ..Broker::default() };
    let known =
        hailer.home().link_config()?.on_hand().find(|known| known.id() == broker.id()).cloned();
    Ok(match known {
        Some(known) if known.served.is_some() || known.tunnel.is_some() => known,
        Some(known) => Broker { creds: known.creds, ca: known.ca, ..broker },
        None => broker,
    })
}

/// Shows the code to the machine that made it, and records the pairing. `met` is called in between.
pub fn join(
    hailer: &mut Hailer,
    caller: &Caller,
    (code, broker): (&Code, Broker),
    name: MachineName,
    allows: Level,
    met: impl FnOnce(),
) -> Result<Joined> {
    refuse_agent(caller)?;
    let (mut sealer, to) = (sealer(hailer.home())?, code.key.parse::<Public>()?);
    if to == sealer.public() {
        return Err(refusal!(OwnCode, "that code is this machine's own")
            .hint("run `hailer link join` with it on the other machine"));
    }
    let mut link_config = hailer.home().link_config()?;
    link_config.christen(&name)?;
    link_config.vet(&code.machine, &code.key)?;
    let content = Content::Join { secret: code.secret.clone(), name: name.clone(), allows };
    let frame = sealer.seal(to, &Packet { pairing: code.id.clone(), content })?;
    let (own, patience) = (sealer.login(), hailer.config().link_call);
    let answer = dial::show_code(&broker, (code, &own), &to.address(), &frame, patience)?;
    let answer = answer.and_then(|frame| sealer.open(&frame).ok());
    let may_there = match answer
        .filter(|(from, it)| *from == to && it.pairing == code.id)
        .map(|it| it.1.content)
    {
        Some(Content::Welcome { allows }) => allows,
        Some(Content::Refused(denial)) => return Err(denial.into()),
        _ => {
            return Err(refusal!(TimedOut, "{} does not answer at the broker", code.machine).hint(
                "run `hailer link invite` there again: its daemon is stopped, or the code is old",
            ));
        }
    };
    met();
    let (id, key, machine) = (code.id.clone(), code.key.clone(), code.machine.clone());
    let pairing = Pairing {
        id,
        machine: machine.clone(),
        key,
        allows,
        broker: broker.id(),
        removed_at: None,
    };
    hailer.joined(caller, &name, broker, pairing, may_there)?;
    Ok(Joined { down: hailer.await_link(&machine)?, name, machine, may_here: allows, may_there })
}

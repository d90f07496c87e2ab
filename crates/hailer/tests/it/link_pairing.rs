//! Codes, removal, frames that are refused, a broker of one's own, and pairing over SSH.

use std::os::unix::net::UnixListener;
use std::time::Duration;

use hailer_core::link::wire::{Content, Packet, Piece, VERSION};
use hailer_host::home::Home;
use hailer_link::dial;
use hailer_link::frame::{LIMIT, Sealer};
use hailer_link::keys::{Keys, Public};
use hailer_testkit::{Host, Signal, Sshd, StandIn, nats_server, until};
use serde_json::Value;

mod logins;

use crate::link_rig::*;
use crate::scene::{mail, script_name, wait_for_notice};
use crate::terminal::refused;

#[test]
fn a_code_works_once_and_a_removed_machine_is_refused() {
    let Some(hub) = hub("127.0.0.1", "approve.subscribe = true") else { return };
    let (other, third) = (machine(""), machine(""));
    let join = |world, code: &str, name| say(world, "link join").args([code, "--name", name]);
    refused(say(&other, "link invite"), "no broker");
    refused(join(&other, "hailer2-cut", "box"), "not a whole code");
    refused(join(&other, "hailer99-x", "box"), "update hailer on this machine");
    let expired = say(&hub, "link invite --expires 1ms").ok().stdout;
    refused(join(&other, &expired, "box"), "has expired");
    let code = code(bare(&hub), "prompt");
    refused(join(&hub, &code, "hub"), "this machine's own");
    refused(join(&other, &code, "hub"), "both machines are named");
    let api = StandIn::named(&other, "api");
    refused(api.hailer(["link", "join", &code]), "only the human");
    join(&other, &code, "box").ok();
    refused(join(&third, &code, "third"), "used already");
    refused(api.hailer(["link", "allow", "hub", "full"]), "only the human");
    let joined = link(bare(&other), "hub");
    assert_eq!((&joined["may_here"], &joined["may_there"]), (&"read".into(), &"prompt".into()));

    script_name(&hub, "lead");
    say(&hub, "--as lead subscribe api@box").ok();
    assert_eq!(say(&other, "subscriptions").json()["subscriptions"][0]["watcher"], "lead@hub");
    // It is stopped, so that it writes before it hears of its removal.
    let stopped = daemon(bare(&other));
    say(&other, "daemon stop").ok();
    other.config("daemon.autostart = false");
    api.hailer(["send", "too late", "--to", "lead@hub"]).ok();
    say(&hub, "link remove box").ok();
    assert!(wait_for_notice(&hub, "lead").contains("the link to box was removed"));
    assert_eq!(say(&hub, "subscriptions").json()["subscriptions"], Value::Array(vec![]));
    refused(say(&hub, "send hi --to api@box"), "no linked machine");

    other.config("");
    assert_ne!(daemon(bare(&other)), stopped);
    until("the other end to go", || link(bare(&other), "hub").is_null());

    assert_eq!(say(&other, "subscriptions").json()["subscriptions"], Value::Array(vec![]));
    assert!(api.answer_ring().text().contains("the link to hub was removed"));
    assert_eq!(mail(&hub, "lead"), [""; 0]);
    pair(bare(&hub), bare(&other), "box", "prompt");
    api.hailer(["send", "again", "--to", "lead@hub"]).ok();
    assert!(say(&hub, "--as lead wait").ok().stdout.contains("> again"));
}

#[test]
fn bad_frames_are_refused_and_logged_and_the_link_goes_on() {
    let Some((hub, other)) = two("prompt", "") else { return };
    script_name(&hub, "lead");
    let passes = |text: &str| {
        other.hailer(["send", text, "--to", "lead@hub"]).ok();
        let given = say(&hub, "--as lead wait --json").ok().json();
        assert_eq!(crate::scene::texts(&given), [text]);
    };
    passes("before");
    let home = Home::at(&other.hailer_home());
    let (link_config, keys) =
        (home.link_config().unwrap(), home.read_link_file("keys").unwrap().unwrap());
    let (pairing, to) = (
        link_config.pairings[0].id.clone(),
        link_config.pairings[0].key.parse::<Public>().unwrap(),
    );
    let mut sealer = Sealer::new(keys.parse().unwrap());
    let mut stranger = Sealer::new(Keys::generate().unwrap().parse().unwrap());
    let piece = Piece {
        n: 1,
        at: 0,
        last: true,
        waited: Duration::ZERO,
        text: "{}".to_owned(),
        marks: Default::default(),
    };
    let first = Packet { pairing, content: Content::Pieces(vec![piece]) };
    let mut forged = sealer.seal(to, &first).unwrap();
    forged[170] ^= 1;
    let publish = |frame: Vec<u8>| {
        dial::block_on(async {
            let client = log_in(&hub).await.unwrap();
            client.publish(format!("hailer.live.{}", to.address()), frame.into()).await.unwrap();
            // Its refusal proves that the broker has had all that came before.
            assert!(client.request("nobody", "".into()).await.is_err());
            Ok(())
        })
        .unwrap();
    };
    for (frame, logged) in [
        (b"noise".to_vec(), "refused a frame: it is malformed"),
        (vec![0; LIMIT + 1], "it is oversized"),
        (forged, "its signature is wrong"),
        (stranger.seal(to, &first).unwrap(), "a machine that is not paired"),
        (sealer.seal(to, &first).unwrap(), "refused a frame from box: it is replayed"),
        (sealer.seal_bytes(to, VERSION + 1, b"").unwrap(), "update hailer on this machine"),
        (sealer.seal_bytes(to, VERSION - 1, b"").unwrap(), "update hailer on box"),
    ] {
        publish(frame);
        until_logged(&hub, logged);
    }
    passes("after");
    assert!(mail(&hub, "human").iter().any(|text| text.contains("update hailer on box")));
    say(&hub, "link remove box").ok();
    until("the other end to go", || link(bare(&other), "hub").is_null());
    publish(sealer.seal(to, &first).unwrap());
    until_logged(&hub, "refused a frame from box: it was removed");
}

#[test]
fn a_broker_that_is_served_again_stays_where_its_machines_look() {
    let Some((hub, _other)) = two("read", "") else { return };
    if !hub.network_is_isolated() {
        return;
    }
    let serves = || say(&hub, "link list").json()["serves"].as_str().unwrap().to_owned();
    let first = serves();
    let elsewhere = first.replace("127.0.0.1", "192.0.2.7");
    refused(say(&hub, "link serve --listen").arg(&elsewhere), "cannot listen on 192.0.2.7");
    assert_eq!(serves(), first);

    say(&hub, "link serve --stop").ok();
    until("its port", || std::net::TcpListener::bind(&first).is_ok());
    assert_eq!(say(&hub, "link serve").ok().stderr, "");
    assert_eq!(serves(), first.replace("127.0.0.1", "0.0.0.0"));
    let moved = say(&hub, "link serve --listen 127.0.0.1:0").ok().stderr;
    assert!(moved.contains("may cut off box"), "{moved}");
}

#[test]
fn a_server_of_ones_own_works_by_url_and_credentials_file() {
    let (one, other) = (machine(""), machine(""));
    let Some(server) = nats_server(&one) else { return };
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
        .to_string();
    let server = one.program(server).args([
        "-js",
        "-a",
        "127.0.0.1",
        "-p",
        &port,
        "--user",
        "me",
        "--pass",
        "made-up",
    ]);
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let (ca, key) = (
        one.write("ca.pem", made.cert.pem()),
        one.write("key.pem", made.signing_key.serialize_pem()),
    );
    let server = server.arg("--tls").arg("--tlscert").arg(&ca).arg("--tlskey").arg(key);
    let server = server.arg("-sd").arg(one.folder("nats")).spawn();
    server.wait_for("Server is ready");
    let (url, creds) = (format!("tls://127.0.0.1:{port}"), one.write("creds", "me:made-up\n"));
    let untrusting = || one.hailer(["link", "broker", &url, "--name", "one"]);
    refused(untrusting(), "certificate");
    let meet = || untrusting().arg("--ca").arg(&ca);
    refused(meet(), "authorization");
    meet().arg("--creds").arg(&creds).ok();
    let join =
        say(&other, "link join - --name two --ca").arg(&ca).stdin(code(bare(&one), "prompt"));
    refused(join.clone(), "--creds");
    join.arg("--creds").arg(&creds).ok();
    script_name(&one, "lead");
    say(&other, "send hello --to lead@one").ok();
    assert!(say(&one, "--as lead wait").ok().stdout.contains("> hello"));
}

#[test]
fn ssh_pairs_both_ends_and_its_tunnel_comes_back() {
    let Some(far) = Host::new(machine("link.beat = '1s'")) else { return };
    let laptop = machine("link.beat = '1s'");
    let (Some(sshd), Some(_)) = (Sshd::on(&far), nats_server(&far.world)) else { return };
    // With no cable, the only way there is ssh's.
    far.connect(false);
    // The login needs a file of its folder, and an agent's socket.
    let sockets = ["first", "an-agents", "third"].map(|name| laptop.root().join(name));
    let [first, _second, _third] = sockets.clone().map(|it| UnixListener::bind(it).unwrap());
    let config = std::fs::read_to_string(&sshd.config).unwrap();
    let check = r#"test -S "$SSH_AUTH_SOCK" || { echo no key >&2; exit 1; }; exec "$@""#;
    std::fs::write(laptop.project().join("check"), check).unwrap();
    let config = config.replace("ProxyCommand", "ProxyCommand sh check");
    std::fs::write(laptop.project().join("config"), config).unwrap();
    let ssh = |more: &str| {
        say(&laptop, &format!("link ssh box --name laptop --json {more} -- -Fconfig"))
            .env("SSH_AUTH_SOCK", &sockets[0])
    };
    refused(ssh("--hailer /no/such/program"), "--hailer");
    assert_eq!(ssh("--allow prompt --hailer hailer").ok().json()["down"], Value::Null);
    assert!(
        far.hailer(["link", "list"]).json()["serves"].as_str().unwrap().starts_with("127.0.0.1:")
    );

    far.hailer(["register", "api"]).ok();
    let passes = |text| {
        laptop.hailer(["send", text, "--to", "api@box"]).ok();
        assert!(far.hailer(["--as", "api", "wait"]).ok().stdout.contains(text));
    };
    passes("first");
    drop(first);
    std::fs::remove_file(&sockets[0]).unwrap();
    signal(child(child(daemon(bare(&laptop)))), Signal::KILL);
    until("the reason", || {
        let down = link(bare(&laptop), "box")["down"].to_string();
        down.contains("ssh ended: ") && down.contains("its ssh agent is gone")
    });
    let list = |socket| say(&laptop, "link list").env("SSH_AUTH_SOCK", socket);
    script_name(&laptop, "lead");
    list(&sockets[1]).ok();
    list(&sockets[1]).args(["--as", "lead"]).on_terminal().ok();
    list(&sockets[2]).on_terminal().ok();
    let renewed = std::fs::read_to_string(laptop.hailer_home().join("link/ssh-agent")).unwrap();
    assert_eq!(renewed, sockets[2].to_str().unwrap());
    passes("second");

    say(&laptop, "link remove box").ok();
    refused(say(&laptop, "link invite"), "no broker");
}

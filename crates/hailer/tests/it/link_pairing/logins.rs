//! Who gets into the broker that `link serve` runs, and what they may do there.

use std::time::Duration;

use hailer_core::link::Broker;
use hailer_host::home::Home;
use hailer_link::code::Code;
use hailer_link::dial;
use hailer_link::keys::Keys;
use hailer_link::login::Login;
use hailer_testkit::{PATIENCE, Sealed, nats_server, until};

use crate::link_rig::*;
use crate::scene::mail;

fn keys(world: &Sealed) -> Keys {
    Home::at(&world.hailer_home()).read_link_file("keys").unwrap().unwrap().parse().unwrap()
}

fn broker(world: &Sealed) -> Broker {
    Home::at(&world.hailer_home()).link_config().unwrap().brokers.remove(0)
}

/// True if the broker lets the login in and answers it on that subject.
fn may(broker: &Broker, login: &Login, subject: &str) -> bool {
    let asked = dial::block_on(async {
        let Ok((client, _)) = dial::connect(broker, login, PATIENCE).await else {
            return Ok(false);
        };
        // A request that is not allowed gets no answer.
        let request = async_nats::Request::new().timeout(Some(Duration::from_secs(1)));
        Ok(client.send_request(subject.to_owned(), request).await.is_ok())
    });
    asked.unwrap()
}

fn passes(from: &Sealed, to: &Sealed, name: &str, text: &str) {
    say(from, &format!("send {text} --to human@{name}")).ok();
    until(text, || mail(to, "human").iter().any(|it| it == text));
}

#[test]
fn a_removed_machine_and_a_spent_code_can_no_longer_reach_the_others() {
    let Some((hub, other)) = two("prompt", "link.beat = '500ms'") else { return };
    let third = machine("link.beat = '500ms'");
    let used = code(bare(&hub), "prompt");
    say(&third, "link join --name third --allow prompt").arg(&used).ok();
    let (known, login) = (broker(&other), keys(&other).login());
    let mailbox = |world| format!("hailer.mail.{}", keys(world).public().address());
    let purge = |world| format!("$JS.API.STREAM.PURGE.hailer-{}", keys(world).public().address());
    until("a paired machine to write", || may(&known, &login, &mailbox(&hub)));

    say(&hub, "link remove box").ok();
    until("the other end to go", || link(bare(&other), "hub").is_null());
    until("its rights to end", || !may(&known, &login, &mailbox(&hub)));
    assert!(!may(&known, &login, &purge(&hub)));
    assert!(!may(&known, &keys(&third).login(), &purge(&hub)), "nor may one that is paired");

    let expiring = say(&hub, "link invite --expires 2s").ok().stdout;
    for code in [used, expiring].map(|code| code.parse::<Code>().unwrap()) {
        let broker = Broker { token: code.token.clone(), ..known.clone() };
        until("the code's login to end", || {
            dial::await_login(&broker, &code.login(), Duration::ZERO).is_err()
        });
    }
    passes(&third, &hub, "hub", "up");
    passes(&hub, &third, "third", "down");
}

#[test]
fn a_machine_invites_a_third_to_a_broker_that_is_not_its_own_and_removes_it() {
    let Some((hub, other)) = two("prompt", "link.beat = '500ms'") else { return };
    let guest = machine("link.beat = '500ms'");
    pair(bare(&other), bare(&guest), "guest", "prompt");
    passes(&guest, &other, "box", "hello");
    passes(&other, &guest, "guest", "welcome");
    let (known, login) = (broker(&guest), keys(&guest).login());
    let mailbox = |world| format!("hailer.mail.{}", keys(world).public().address());
    assert!(!may(&known, &login, &mailbox(&hub)));
    say(&other, "link remove guest").ok();
    until("the other end to go", || link(bare(&guest), "box").is_null());
    until("its rights to end", || !may(&known, &login, &mailbox(&other)));
}

#[test]
fn machines_that_share_a_token_stay_linked_and_the_token_ends() {
    let Some((hub, other)) = two("prompt", "link.beat = '500ms'") else { return };
    for world in [&other, &hub] {
        say(world, "daemon stop").ok();
        let home = Home::at(&world.hailer_home());
        home.change_link_config(|link_config| {
            Ok(link_config.brokers[0].token.replace("shared".into()))
        })
        .unwrap();
    }
    std::fs::remove_file(hub.hailer_home().join("link/peers.json")).unwrap();
    let (known, stranger) =
        (broker(&other), Keys::generate().unwrap().parse::<Keys>().unwrap().login());
    daemon(bare(&hub));
    dial::await_login(&known, &stranger, PATIENCE)
        .expect("the token lasts while a machine needs it");
    daemon(bare(&other));
    until("the token to end", || broker(&hub).token.is_none());
    passes(&other, &hub, "hub", "up");
    passes(&hub, &other, "box", "down");
    until("the token to be refused", || {
        dial::await_login(&known, &stranger, Duration::ZERO).is_err()
    });
}

#[test]
fn a_broker_on_every_interface_says_so_and_how_to_narrow_it() {
    let hub = machine("");
    if nats_server(&hub).is_none() || !hub.network_is_isolated() {
        return;
    }
    let told = say(&hub, "link serve --name hub").ok().stdout;
    assert!(told.contains("every interface") && told.contains("--listen ADDRESS:4222"), "{told}");
    let told = say(&hub, "link serve --listen 127.0.0.1:4222").ok().stdout;
    assert!(told.contains("on 127.0.0.1:4222 only"), "{told}");
}

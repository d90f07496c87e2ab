//! A client's server that takes connections and never answers.

use std::io::Read;
use std::net::{TcpListener, TcpStream};

use hailer_testkit::{Running, Sealed, eventually};

use crate::scene::{said, script_name, send, wait_for_cause};

/// Registers the names as sessions of an OpenCode service, which then freezes.
fn frozen_service(world: &Sealed, names: &[&str]) -> (TcpListener, Running) {
    let file = world.write("home/.local/state/opencode/service.json", "");
    // Nothing listens there yet, so registering waits for nothing.
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let script = format!(
        r#"echo '{{"url":"http://{address}","password":"made-up","pid":'$$'}}' >{0}; chmod 600 {0}
        for name in {1}; do OPENCODE_SESSION_ID=ses_$name hailer register $name; done
        echo ready; sleep 600; exit"#,
        file.display(),
        names.join(" "),
    );
    let service =
        world.program(world.link_program("opencode", "/bin/bash")).args(["-c", &script]).spawn();
    service.wait_for("ready\n");
    let listener = TcpListener::bind(address).unwrap();
    listener.set_nonblocking(true).unwrap();
    (listener, service)
}

fn calls(listener: &TcpListener) -> Vec<TcpStream> {
    listener.incoming().map_while(Result::ok).collect()
}

#[test]
fn a_command_waits_once_for_a_frozen_server_however_many_sessions_it_has() {
    let world = crate::world();
    world.config("daemon.autostart = false");
    let (listener, _service) = frozen_service(&world, &["one", "two", "three"]);
    let sent = said(world.hailer(["send", "hello @one @two @three"]));
    assert_eq!(calls(&listener).len(), 1, "{sent}");
    for command in [&["who"][..], &["status"], &[]] {
        assert!(said(world.hailer(command)).contains("three"));
        assert_eq!(calls(&listener).len(), 1, "{command:?}");
    }
}

#[test]
fn a_deadline_is_kept_while_the_daemon_waits_for_a_frozen_server() {
    let world = crate::world();
    world.config("daemon.autostart = false");
    script_name(&world, "gone");
    let (listener, _service) = frozen_service(&world, &["one"]);
    let _daemon = world.hailer(["daemon", "run"]).spawn();
    // Under load one call may run out by itself, so any one that outlasts a deadline is proof.
    eventually("a call that outlasts a deadline", || {
        let mut call = calls(&listener).pop()?;
        let id = send(world.hailer(["send", "--to", "gone", "hello", "--deadline", "1ms"]));
        wait_for_cause(&world, &id);
        call.set_nonblocking(true).unwrap();
        call.read_to_end(&mut Vec::new()).is_err().then_some(())
    });
}

//! OpenCode's service at its worst, played by a stand-in, and the plugin's set-up.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use hailer_testkit::{Running, Sealed, StandIn, until};
use serde_json::{Value, json};

use crate::human_scene::wait_for_page;
use crate::opencode::view;
use crate::scene::{mail, receipt, said, script_name, send, wait_for_notice};

const PASSWORD: &str = "made-up-password";
const SERVICE_FILE: &str = "home/.local/state/opencode/service.json";

/// A service that is idle for ever: it answers each injection with `status`, and runs nothing.
struct Deaf {
    injections: Arc<Mutex<Vec<Value>>>,
    url: String,
}

impl Deaf {
    fn start(status: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let injections = Arc::new(Mutex::new(Vec::new()));
        let log = injections.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut reader = BufReader::new(&stream);
                let lines = reader.by_ref().lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
                let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
                let (Some(first), Ok(())) = (head.first(), reader.read_exact(&mut body)) else {
                    continue;
                };
                let path = first.split([' ', '?']).nth(1).unwrap();
                let (status, data) = match path.rsplit('/').next().unwrap() {
                    "synthetic" => {
                        log.lock().unwrap().push(serde_json::from_slice(&body).unwrap());
                        (status, Value::Null)
                    }
                    "inbox" | "message" => (200, json!([])),
                    last if last.starts_with("msg_") => (404, Value::Null),
                    _ => (200, json!({})),
                };
                let body =
                    if status == 200 { json!({"data": data}).to_string() } else { String::new() };
                let head = format!("connection: close\r\ncontent-length: {}", body.len());
                write!(stream, "HTTP/1.1 {status} Scripted\r\n{head}\r\n\r\n{body}").ok();
            }
        });
        Self { injections, url }
    }

    /// Starts a process named `opencode` that registers `api`. Its pid is the service's, unless one is given.
    fn register(&self, world: &Sealed, pid: Option<u32>) -> Running {
        script_name(world, "lead");
        world.config("[wake]\nconfirm = \"300ms\"\n");
        let file = world.write(SERVICE_FILE, "");
        let pid = pid.map_or("$$".to_owned(), |pid| pid.to_string());
        let script = format!(
            r#"echo '{{"url":"{}","password":"{PASSWORD}","pid":'{pid}'}}' >{}; chmod 600 {1}
            OPENCODE_SESSION_ID=ses_1 hailer register api; sleep 600; exit"#,
            self.url,
            file.display(),
        );
        let running = world
            .program(world.link_program("opencode", "/bin/bash"))
            .args(["-c", &script])
            .spawn();
        running.wait_for("You are agent 'api'");
        running
    }

    fn wakes(&self) -> Vec<Value> {
        self.injections
            .lock()
            .unwrap()
            .iter()
            .filter(|injection| injection["resume"] == true)
            .cloned()
            .collect()
    }
}

fn lead_writes(world: &Sealed) -> String {
    send(world.hailer(["--as", "lead", "send", "hello", "--to", "api", "--deadline", "4s"]))
}

#[test]
fn a_204_that_runs_nothing_is_rung_again_under_the_same_id_and_then_reported() {
    let world = crate::world();
    let service = Deaf::start(204);
    let _api = service.register(&world, None);
    let id = lead_writes(&world);

    assert!(wait_for_notice(&world, "lead").contains("2 attempts by api"));
    assert_eq!(receipt(&world, &id)["state"], "rung");
    let wakes = service.wakes();
    assert_eq!((wakes.len(), &wakes[0]["id"]), (2, &wakes[1]["id"]));
    assert_eq!(mail(&world, "api"), ["hello"]);
}

#[test]
fn a_post_and_word_of_a_lost_name_are_handed_over_without_a_wake() {
    let world = crate::world();
    let service = Deaf::start(204);
    let _api = service.register(&world, None);
    let handed = |text: &str| {
        let injections = service.injections.lock().unwrap();
        injections.iter().any(|injection| injection["text"].as_str().unwrap().contains(text))
    };
    world.hailer(["--as", "lead", "send", "lunch is at noon"]).ok();
    until("the daemon to carry the post", || handed("> lunch is at noon"));
    world.hailer(["register", "api", "--takeover"]).ok();
    assert!(handed("taken over the name 'api'"));
    assert_eq!(service.wakes().len(), 0);
    assert_eq!(mail(&world, "api"), ["lunch is at noon"]);
}

#[test]
fn word_of_a_lost_name_is_handed_over_when_the_human_answers_the_card() {
    let world = crate::world();
    let service = Deaf::start(204);
    let _api = service.register(&world, None);
    let web = StandIn::named(&world, "web");
    web.hailer(["unregister", "api"]).run().exits(1);
    let card = wait_for_page(&world, "wants to unregister api");
    world.hailer(["answer", &card, "Approve"]).on_terminal().ok();
    let injections = json!(*service.injections.lock().unwrap()).to_string();
    assert!(injections.contains("The name 'api' was unregistered"), "{injections}");
}

#[test]
fn a_refusal_is_reported_and_the_password_is_kept_nowhere() {
    let world = crate::world();
    let _api = Deaf::start(401).register(&world, None);
    let id = lead_writes(&world);

    assert!(wait_for_notice(&world, "lead").contains("answered 401"));
    assert_eq!(receipt(&world, &id)["state"], "queued");
    world.write(SERVICE_FILE, json!({"url": "", "pid": PASSWORD}).to_string());
    let shown = said(world.hailer(["doctor"])) + &said(world.hailer(["who", "--json"]));
    assert!(
        shown.contains("not in a form that hailer knows") && !shown.contains(PASSWORD),
        "{shown}"
    );
    // The second is part of the password as a request's header encodes it.
    let search = format!("grep -r -D skip -e {PASSWORD} -e bWFkZS11cC1wYXNz $HAILER_HOME");
    world.shell(&search).run().exits(1);
}

#[test]
fn the_service_is_never_handed_mail_for_a_session_that_another_process_runs() {
    let world = crate::world();
    let service = Deaf::start(204);
    let program = world.link_program("opencode", "/bin/bash");
    let real = world.program(program).args(["-c", "echo up; sleep 600; exit"]).spawn();
    real.wait_for("up");
    let _api = service.register(&world, Some(real.pid()));
    lead_writes(&world);

    let notice = wait_for_notice(&world, "lead");
    assert!(notice.contains("run `hailer setup`"), "{notice}");
    assert_eq!(service.injections.lock().unwrap().len(), 0);
}

#[test]
fn a_service_file_that_outlives_its_process_is_not_used() {
    let world = crate::world();
    let service = Deaf::start(204);
    let _api = service.register(&world, None);
    let stale = json!({"url": service.url, "password": PASSWORD, "pid": std::process::id()});
    world.write(SERVICE_FILE, stale.to_string());
    until("the route to close", || view(&world, "api")["routes"][0]["closed"].is_string());
    lead_writes(&world);

    assert!(wait_for_notice(&world, "lead").contains("OpenCode's service is not running"));
    assert_eq!(service.wakes().len(), 0);
}

#[test]
fn setup_installs_one_plugin_that_doctor_checks_and_remove_takes_out() {
    let world = crate::world();
    let config = world.folder("home/.config/opencode");
    let plugin = config.join("plugins/hailer.js");
    let doctor = || said(world.hailer(["doctor"]));
    assert!(doctor().contains("OpenCode has no plugin"));

    world.hailer(["setup"]).ok();
    assert!(doctor().contains("OpenCode's plugin is"));
    let text = std::fs::read_to_string(&plugin).unwrap();
    world.write(&plugin, format!("{text}// older\n"));
    assert!(doctor().contains("is not this version's plugin"));
    world.write(&plugin, text.replace("/bin/hailer", "/bin/moved"));
    assert!(doctor().contains("calls a hailer that is no longer there"));

    world.hailer(["setup"]).ok();
    world.hailer(["setup", "--remove"]).ok();
    assert!(!config.join("plugins").exists());
}

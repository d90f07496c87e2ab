//! Setting calls up, SIP messages, and what happens when a part is missing or dies.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};

use hailer_testkit::{Sealed, eventually, until, whisper_tiny};

use crate::call_rig::{NO_WHISPER, Phone, SLOW, plain};
use crate::human_scene::{QUICK, leave, to_human, wait_for_step};
use crate::scene::{mail, said, script_name};

const PASSWORD: &str = "correct; horse=battery";

/// A registrar that asks for credentials, and takes them from every account but `stranger`.
/// Returns its address, and each request.
fn registrar() -> (String, Receiver<String>) {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let (address, (sender, requests)) = (socket.local_addr().unwrap().to_string(), mpsc::channel());
    socket.set_read_timeout(Some(SLOW * 3)).unwrap();
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok((size, from)) = socket.recv_from(&mut buffer) {
            let request = String::from_utf8_lossy(&buffer[..size]).into_owned();
            let status = match (request.contains("Authorization:"), request.contains("stranger")) {
                (false, _) => {
                    "401 Unauthorized\r\nWWW-Authenticate: Digest realm=\"test\", nonce=\"1\""
                }
                (_, true) => "403 Forbidden",
                _ => "200 OK",
            };
            let names = ["Via:", "From:", "To:", "Call-ID:", "CSeq:", "Contact:"];
            let kept = request.lines().filter(|line| names.iter().any(|it| line.starts_with(it)));
            let head: String = kept.flat_map(|line| [line, "\r\n"]).collect();
            let reply = format!("SIP/2.0 {status}\r\n{head}Content-Length: 0\r\n\r\n");
            socket.send_to(reply.as_bytes(), from).unwrap();
            sender.send(request).ok();
        }
    });
    (address, requests)
}

/// Serves the folder as Hugging Face serves `openai/whisper-tiny`.
fn hub(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let name = head[0].strip_prefix("GET /openai/whisper-tiny/resolve/main/");
            let body = name.and_then(|it| std::fs::read(folder.join(it.split(' ').next()?)).ok());
            let (status, body) = body.map_or(("404 Not Found", Vec::new()), |it| ("200 OK", it));
            let head = format!(
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                body.len()
            );
            stream.write_all(head.as_bytes()).and_then(|()| stream.write_all(&body)).ok();
        }
    });
    url
}

/// The pid and arguments of each process whose arguments name the world, but for the phone.
fn processes(world: &Sealed, phone: &Phone) -> Vec<(u32, String)> {
    let all = world.program("ps").args(["-A", "-ww", "-o", "pid=,args="]).ok().stdout;
    let all = all.lines().filter_map(|line| line.trim().split_once(' '));
    let ours = all.filter(|(_, arguments)| arguments.contains(world.root().to_str().unwrap()));
    let ours = ours.map(|(pid, arguments)| (pid.parse().unwrap(), arguments.to_owned()));
    ours.filter(|(pid, it)| *pid != phone.pid() && (it.contains("baresip") || it.contains("guard")))
        .collect()
}

#[test]
fn set_up_registers_fetches_the_model_and_keeps_the_password_to_itself() {
    let world = crate::world();
    let Some(_phone) = Phone::start(&world, "g711") else { return };
    let Some(model) = whisper_tiny() else { return };
    let (server, requests) = registrar();
    world.set_env("HF_ENDPOINT", hub(model));
    world.config("[sip]\ninterface = '127.0.0.1'\ntimeout = '2m'\n[speech]\ntimeout = '2m'\n");
    let set_up = |user: &str, model: &str| {
        let command =
            world.hailer(["notify", "setup", "sip", "--transport", "udp", "--ring", "+1 555"]);
        let account = format!("{user}@{server}");
        command.args(["--account", &account, "--model", model, "--messages"]).stdin(PASSWORD)
    };
    let config = || std::fs::read_to_string(world.hailer_home().join("config.toml")).unwrap();

    let mut shown = said(set_up("stranger", "openai/whisper-tiny"));
    assert!(shown.contains("was not registered: 403 Forbidden; nothing was saved"), "{shown}");
    shown += &said(set_up("bot", "openai/whisper-tinny"));
    assert!(shown.contains("'openai/whisper-tinny' cannot be had: config.json"), "{shown}");
    script_name(&world, "api");
    assert!(said(set_up("bot", "x").args(["--as", "api"])).contains("only the human"));
    assert!(!config().contains("account"));

    let ready = set_up("bot", "openai/whisper-tiny")
        .arg("--json")
        .spawn()
        .wait_within(SLOW * 2)
        .ok()
        .json();
    assert!(plain(ready["sample"][1].as_str().unwrap()).contains("tell me when"), "{ready}");
    assert_eq!(
        (&ready["registered"], &ready["listens_with"]),
        (&true.into(), &"whisper.cpp".into())
    );

    shown += &world.hailer(["notify", "test"]).ok().stdout;
    let message = requests.try_iter().filter(|it| it.starts_with("MESSAGE sip:+1555@")).last();
    assert!(message.unwrap().ends_with("hailer can reach you: This is a test."));

    shown +=
        &[said(world.hailer(["config"])), said(world.hailer(["doctor"])), config(), world.logs()]
            .concat();
    assert!(
        shown.contains("calls go by SIP, with keys or speech") && !shown.contains("horse"),
        "{shown}"
    );
    let file = world.hailer_home().join("sip-password.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_push_goes_as_a_sip_message_and_stands_when_no_call_can_be_made() {
    let world = crate::world();
    let Some(phone) = Phone::start(&world, "g711") else { return };
    let sip = "\n[[notify]]\nkind = 'sip'\n";
    phone.configure(&format!("{QUICK}speech.speak = 'echo no voice here >&2; exit 3'{sip}"));
    script_name(&world, "api");
    leave(&world);
    let id = to_human(world.hailer(["--as", "api"]), "Größe 🚨\n/quit", "critical");
    let steps = wait_for_step(&world, &id, "speech.speak failed (exit status: 3)");
    assert!(steps.concat().contains("a SIP message"), "{steps:?}");
    assert!(phone.log().contains("api has written to you: Größe 🚨 /quit"));
    let told = mail(&world, "api").concat();
    assert!(told.contains("speech.speak failed") && !told.contains("no voice here"), "{told}");

    let test = || {
        said(world.hailer(["notify", "test"])) + &said(world.hailer(["notify", "test", "--call"]))
    };
    phone.configure(&format!("sip.ring = 'not{}'{sip}", phone.address));
    assert_eq!(test().matches("404").count(), 3, "{}", test());
    phone.configure(&format!("sip.program = 'no-such-baresip'{sip}"));
    assert_eq!(test().matches("no-such-baresip is not installed").count(), 2);
    assert_eq!((phone.times_rung(), processes(&world, &phone)), (0, Vec::new()));
}

#[test]
fn a_call_that_drops_in_mid_sentence_keeps_what_was_heard() {
    let world = crate::world();
    let Some(mut phone) = Phone::start(&world, "g711") else { return };
    phone.configure("speech.listen = 'echo out of memory >&2; false'\ncall.dropped = '4s'");
    let test = world.hailer(["notify", "test", "--call"]).spawn();
    phone.pick_up();
    phone.wait_until_said("summary");
    phone.drone();
    phone.die();

    let outcome = test.wait_within(SLOW).exits(1);
    assert!(outcome.stdout.contains(".wav] [broken off]"), "{}", outcome.stdout);
    assert!(outcome.stdout.contains("the call dropped: no sound arrived"), "{}", outcome.stdout);
    assert!(outcome.stderr.contains("could not be transcribed (speech.listen failed"));
    assert!(world.hailer_home().join("calls/1.1.wav").metadata().unwrap().len() > 10_000);
    assert_eq!(processes(&world, &phone), []);
}

#[test]
fn a_killed_call_leaves_no_process_and_its_words_still_arrive() {
    let world = crate::world();
    let Some(mut phone) = Phone::start(&world, "g711") else { return };
    phone.configure(&format!("{NO_WHISPER}call.reply = '1ms'"));
    world.write("hailer/sip-password.json", format!("{PASSWORD:?}"));
    script_name(&world, "api");
    leave(&world);
    world.hailer(["--as", "api", "call", "start", "Ship?"]).ok();
    phone.pick_up();
    phone.wait_until_said("summary");
    phone.say("Not today.");
    phone.wait_for("the answer", |entry| entry["event"] == "heard");

    let running = processes(&world, &phone);
    assert!(running.len() == 2 && !format!("{running:?}").contains("horse"), "{running:?}");
    let calls = world.hailer_home().join("calls");
    assert_eq!(world.program("grep").args(["-rqs", "horse"]).arg(&calls).run().code, 1);
    let parent =
        world.program("ps").args(["-o", "ppid=", "-p", &running[0].0.to_string()]).ok().stdout;
    world.shell(&format!("kill -9 {parent}")).ok();

    let missed = eventually("the words", || mail(&world, "api").pop());
    assert!(missed.ends_with("Not today."), "{missed}");
    until("a BYE", || phone.log().contains("session closed"));
    until("baresip to go", || processes(&world, &phone).is_empty());
    assert_eq!(phone.call()["how_it_ended"], "the call dropped: its process has died");
    until("the note that it was passed on", || calls.join("1.json").exists());
    assert_eq!(
        std::fs::read_dir(calls).unwrap().count(),
        3,
        "besides, the transcript and the lock"
    );
}

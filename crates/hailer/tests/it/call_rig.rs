//! The human's phone: a second baresip on loopback, which answers with synthesised speech.

use std::fs::{self, File};
use std::io::Write;
use std::net::{TcpListener, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::Duration;

use hailer_core::Config;
use hailer_reach::speech::{Audio, Scribe, Voice, find_program, model};
use hailer_testkit::{
    Sealed, eventually, eventually_within, skip, until, whisper_cli, whisper_tiny,
};
use serde_json::Value;

/// Speech is slow on a busy machine.
pub const SLOW: Duration = Duration::from_secs(120);
/// Spares Whisper's time where it is not the subject: whatever is heard, the words are those last said.
pub const NO_WHISPER: &str = "speech.listen = 'cat ~/words'\n";
/// Longer than any test, as baresip hangs up at the end of a file.
const TAIL: Duration = Duration::from_secs(600);

/// The smallest Whisper model, converted once for all tests.
fn tiny_model() -> Option<PathBuf> {
    let (source, cache) = (whisper_tiny()?, Path::new(env!("CARGO_TARGET_TMPDIR")));
    let lock = File::create(cache.join("whisper.lock")).unwrap();
    lock.lock().unwrap();
    Some(model::fetch(source.to_str().unwrap(), cache).unwrap())
}

/// SIP takes it for UDP and TCP, and the next for TLS.
fn free_port() -> u16 {
    eventually("two free ports", || {
        let port = UdpSocket::bind("127.0.0.1:0").ok()?.local_addr().ok()?.port();
        let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
        (is_free(port) && is_free(port.checked_add(1)?)).then_some(port)
    })
}

pub struct Phone<'world> {
    world: &'world Sealed,
    pub address: String,
    baresip: Child,
    folder: PathBuf,
    speech: Config,
    /// The calls that it has dealt with.
    rung: usize,
}

impl<'world> Phone<'world> {
    /// `codec` is baresip's module: `g711` sounds like a landline, and `g722` like a softphone.
    pub fn start(world: &'world Sealed, codec: &str) -> Option<Self> {
        let programs = ["baresip", "espeak-ng", "flite"].map(find_program);
        let [Some(program), Some(espeak), Some(_)] = programs else {
            skip("baresip, espeak-ng or flite is missing: run scripts/install-speech");
            return None;
        };
        let whisper = world.link_program("whisper-cli", whisper_cli()?);
        let speech = Config {
            speech_whisper: whisper.display().to_string(),
            speech_model: tiny_model()?.display().to_string(),
            speech_speak: r#"flite -voice rms -t "$(cat)" -o "$1""#.to_owned(),
            speech_hint: String::new(),
            speech_timeout: SLOW,
            ..Config::default()
        };
        world.link_program("espeak-ng", espeak);
        let program = world.link_program("baresip", program).canonicalize().unwrap();
        let modules = program.ancestors().nth(2).unwrap().join("lib/baresip/modules");
        let (folder, port) = (world.folder("phone"), free_port());
        let mut config = format!(
            "sip_listen 127.0.0.1:{port}\nnet_interface 127.0.0.1\naudio_path .\nsnd_path .\n\
             audio_source aufile,quiet.wav\nausrc_srate 16000\nausrc_channels 1\nstatmode_default off\n\
             audio_player aufile,heard-dec.wav\nmenu_bell no\nmodule_path {}\n",
            modules.display()
        );
        for name in ["stdio", codec, "g711", "auconv", "auresamp", "aufile", "sndfile", "srtp"] {
            let line = format!("module {name}.so\n");
            if modules.join(format!("{name}.so")).exists() && !config.contains(&line) {
                config += &line;
            }
        }
        world.write("phone/config", config + "module_app account.so\nmodule_app menu.so\n");
        world.write("phone/accounts", "<sip:me@127.0.0.1>;regint=0;mediaenc=srtp\n");
        Audio::default().write(&folder.join("quiet.wav"), TAIL).unwrap();
        let log = File::create(folder.join("log")).unwrap();
        let mut command = world.program(program).args(["-f", "."]).cwd(&folder).command();
        command.stdin(Stdio::piped()).stdout(log.try_clone().unwrap()).stderr(log);
        let (address, baresip) = (format!("me@127.0.0.1:{port}"), command.spawn().unwrap());
        let phone = Self { world, address, baresip, folder, speech, rung: 0 };
        until("the phone to start", || phone.log().contains("baresip is ready"));
        Some(phone)
    }

    /// Has hailer ring this phone, with patience for a busy machine. `more` holds dotted keys, then tables.
    pub fn configure(&self, more: &str) {
        let usual = format!(
            "sip.account = 'bot@127.0.0.1'\nsip.ring = '{}'\nsip.register = false\n\
             sip.transport = 'udp'\nsip.srtp = 'require'\nsip.interface = '127.0.0.1'\nsip.timeout = '2m'\n\
             speech.model = '{}'\nspeech.timeout = '2m'\ncall.ring = '3m'\ncall.listen = '3m'\ncall.more = '1s'",
            self.address, self.speech.speech_model,
        );
        let is_kept =
            |line: &&str| !more.contains(&format!("{} =", line.split(' ').next().unwrap()));
        let lines: Vec<_> = usual.lines().filter(is_kept).chain([more]).collect();
        self.world.config(&lines.join("\n"));
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.join("log")).unwrap()).into_owned()
    }

    pub fn press(&mut self, keys: &str) {
        self.baresip.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    pub fn pid(&self) -> u32 {
        self.baresip.id()
    }

    pub fn times_rung(&self) -> usize {
        self.log().matches("Incoming call from").count()
    }

    pub fn wait_for_ring(&mut self) {
        eventually_within(SLOW, "the phone to ring", || {
            (self.times_rung() > self.rung).then_some(())
        });
        self.rung += 1;
    }

    pub fn pick_up(&mut self) {
        self.wait_for_ring();
        self.press("/ausrc aufile,quiet.wav\n/accept\n");
        self.wait_for("the answer", |entry| entry["event"] == "answered");
    }

    /// While it rings, this answers "busy".
    pub fn hang_up(&mut self) {
        self.press("/hangup\n");
    }

    /// As when its battery dies.
    pub fn die(&mut self) {
        self.baresip.kill().unwrap();
    }

    /// Begins to say it.
    pub fn say(&mut self, text: &str) {
        self.world.write("home/words", text);
        let voice = Voice::find(&self.speech, &self.folder).unwrap();
        self.play(&voice.speak(text, &self.folder).unwrap());
    }

    /// Begins a word that has no end, and returns once a second of it has gone out.
    pub fn drone(&mut self) {
        let sent = |phone: &Self| phone.newest("-enc.wav").metadata().unwrap().len();
        // A sawtooth has a voice's overtones.
        self.play(&Audio((0..16_000 * 60).map(|at| (at % 120 - 60) as i16 * 100).collect()));
        until("the sound to start", || self.log().contains("loaded 21120000 bytes"));
        let before = sent(self);
        until("a second of sound", || sent(self) > before + 16_000);
    }

    fn newest(&self, ending: &str) -> PathBuf {
        let files = fs::read_dir(&self.folder).unwrap().map(|entry| entry.unwrap().path());
        files.filter(|it| it.to_string_lossy().ends_with(ending)).max().unwrap()
    }

    fn play(&mut self, audio: &Audio) {
        let name = format!("{}.wav", fs::read_dir(&self.folder).unwrap().count());
        audio.write(&self.folder.join(&name), TAIL).unwrap();
        self.press(&format!("/ausrc aufile,{name}\n"));
    }

    /// The latest call's transcript.
    pub fn call(&self) -> Value {
        self.world.hailer(["call", "transcript"]).json()
    }

    /// The first such entry in the latest call's transcript.
    #[track_caller]
    pub fn wait_for(&self, what: &str, fits: impl Fn(&Value) -> bool) -> Value {
        let folder = self.world.hailer_home().join("calls");
        eventually_within(SLOW, what, || {
            let files = (1..).map(|number| folder.join(format!("{number}.jsonl")));
            let text = fs::read_to_string(files.take_while(|file| file.exists()).last()?).ok()?;
            let found = text.lines().filter_map(|line| serde_json::from_str(line).ok()).find(&fits);
            assert!(
                found.is_some() || !text.contains(r#""event":"ended""#),
                "no {what} in:\n{text}"
            );
            found
        })
    }

    #[track_caller]
    pub fn wait_until_said(&self, part: &str) {
        self.wait_for(part, |entry| entry["part"] == part);
    }

    #[track_caller]
    pub fn wait_for_end(&self) -> Value {
        self.wait_for("the end", |entry| entry["event"] == "ended")
    }

    /// What Whisper makes of the first seconds of sound that reached this phone in its latest call.
    pub fn heard(&self) -> String {
        // Its head is not filled in until it is closed.
        let bytes = fs::read(self.newest("-dec.wav")).unwrap();
        let rate = u32::from_le_bytes(bytes[24..28].try_into().unwrap());
        let samples: Vec<_> =
            bytes[44..].as_chunks().0.iter().map(|&it| i16::from_le_bytes(it)).collect();
        let first =
            samples.iter().position(|sample| sample.unsigned_abs() > 500).expect("some sound");
        let sound = samples[first.saturating_sub(2000)..].chunks(8 * rate as usize).next().unwrap();
        let scribe = Scribe::find(&self.speech, &self.folder).unwrap();
        plain(&scribe.transcribe(&Audio::resampled(sound, rate), &self.folder).unwrap())
    }
}

impl Drop for Phone<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}\n{}", self.log(), self.world.hailer(["call", "transcript"]).run().stdout);
        }
        self.baresip.kill().ok();
        self.baresip.wait().ok();
    }
}

/// In lower case and with no punctuation, in which transcripts differ.
pub fn plain(text: &str) -> String {
    let text = text.to_lowercase().replace("it's", "it is");
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

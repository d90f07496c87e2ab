//! Setting calls up, and proving that they work.

use hailer_core::config::Change;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hailer_core::config::NotifierConfig;
use hailer_core::human::call::{Opening, Outcome, Purpose};
use hailer_core::time::rough;
use hailer_core::{Config, Refusal, refusal};
use hailer_host::home::Home;
use hailer_host::identity::Caller;
use hailer_reach::sip;
use hailer_reach::sip::Account;
use hailer_reach::speech::{Scribe, Voice, find_program, model};
use serde::Serialize;

use super::talk::CallView;
use super::{call_numbered, place, refuse, talk};
use crate::agents::identity::{Me, refuse_agents};
use crate::{Hailer, Result};

const SAMPLE: &str = "Tell me when it is ready.";
/// A person who waits longer than this for a reaction hangs up.
const SLOW: Duration = Duration::from_secs(6);
const TEST: &str = "This is a test call. If you can hear me, calls work.";

/// What is `None` stays as it is.
#[derive(Default)]
pub struct SipSettings {
    pub account: Option<String>,
    pub password: Option<String>,
    pub ring: Option<String>,
    pub login: Option<String>,
    pub proxy: Option<String>,
    pub transport: Option<String>,
    pub srtp: Option<String>,
    pub stun: Option<String>,
    pub register: Option<bool>,
    pub model: Option<String>,
    /// Add a notifier that sends pushes as SIP messages.
    pub messages: bool,
}

#[derive(Debug, Serialize)]
pub struct SipReady {
    pub account: String,
    pub ring: String,
    pub registered: bool,
    pub speaks_with: &'static str,
    pub listens_with: Option<&'static str>,
    /// A sentence that it said to itself, and what it heard.
    pub sample: Option<(&'static str, String)>,
    pub warning: Option<Refusal>,
}

#[derive(Debug, Serialize)]
pub struct TestCall {
    #[serde(flatten)]
    pub outcome: Outcome,
    #[serde(flatten)]
    pub call: CallView,
}

impl SipSettings {
    /// Changes the config, and returns the keys that changed with their values.
    fn apply(&self, config: &mut Config) -> Vec<(&'static str, String)> {
        let text = |path: PathBuf| path.display().to_string();
        // The daemon has another PATH and another folder.
        let program = |set: &str, usual: &str| find_program(set).or(find_program(usual)).map(text);
        let model =
            self.model.as_ref().map(|it| Path::new(it).canonicalize().map_or(it.clone(), text));
        let usual = Config::default();
        let baresip = program(&config.sip_program, &usual.sip_program);
        let whisper = program(&config.speech_whisper, &usual.speech_whisper);
        config.sip_register = self.register.unwrap_or(config.sip_register);
        let all = [
            ("sip.account", &self.account, &mut config.sip_account),
            ("sip.ring", &self.ring, &mut config.sip_ring),
            ("sip.login", &self.login, &mut config.sip_login),
            ("sip.proxy", &self.proxy, &mut config.sip_proxy),
            ("sip.transport", &self.transport, &mut config.sip_transport),
            ("sip.srtp", &self.srtp, &mut config.sip_srtp),
            ("sip.stun", &self.stun, &mut config.sip_stun),
            ("sip.program", &baresip, &mut config.sip_program),
            ("speech.model", &model, &mut config.speech_model),
            ("speech.whisper", &whisper, &mut config.speech_whisper),
        ];
        let mut changed = Vec::new();
        for (key, value, field) in all {
            if let Some(value) = value {
                field.clone_from(value);
                changed.push((key, value.clone()));
            }
        }
        changed
    }
}

impl Hailer {
    /// Saves nothing unless the account works, a voice speaks, and a model that is needed can be had.
    pub fn set_up_sip(&mut self, caller: &Caller, settings: &SipSettings) -> Result<SipReady> {
        refuse_agents(caller, "set up calls")?;
        let mut config = self.config.clone();
        let changed = settings.apply(&mut config);
        let tried = try_sip(&self.home, &config, settings.password.as_deref());
        let ready = tried.map_err(|refusal| refusal.so("nothing was saved"))?;
        if let Some(password) = &settings.password {
            self.home.write_note(Account::PASSWORD, password)?;
        }
        let register = settings.register.map(|it| ("sip.register", it.to_string()));
        let changes =
            changed.into_iter().chain(register).map(|(key, value)| Change::new(key, Some(&value)));
        self.home.change_config(&changes.collect::<Result<Vec<_>>>()?)?;
        if settings.messages && config.notifiers.iter().all(|it| it.kind != "sip") {
            self.home.add_notifier(&NotifierConfig::new("sip"))?;
        }
        self.reload_config();
        Ok(ready)
    }

    /// Rings whatever the presence, and returns when the call is over.
    pub fn test_call(&mut self, caller: &Caller, ringing: impl FnOnce(&str)) -> Result<TestCall> {
        refuse_agents(caller, "make a test call")?;
        self.reach.can_call(&self.home, &self.config)?;
        let by = Me::of(&self.store.read()?, caller)?.name;
        let placed = place(self, Opening { by, purpose: Purpose::Test, text: TEST.to_owned() })?;
        let mut call = call_numbered(&self.home, placed.map_err(|wait| refuse(wait, self.now()))?)?;
        ringing(&self.config.sip_ring);
        talk::wait(&mut call, None, None, |_| false)?;
        Ok(TestCall { outcome: call.transcript.outcome(), call: CallView::of(self, &call, 0) })
    }
}

fn try_sip(home: &Home, config: &Config, password: Option<&str>) -> Result<SipReady> {
    let account = match password {
        Some(password) => Account::new(config, password),
        None => Account::of(home, config),
    }?;
    let (scratch, models) = (home.calls_dir()?, home.models_dir());
    sip::log_in(&account, &scratch)?;
    let voice = Voice::find(config, &models)?;
    let sound = voice.speak(SAMPLE, &scratch)?;
    if config.speech_listen.is_empty() && Scribe::find_whisper(config).is_ok() {
        model::fetch(&config.speech_model, &models)?;
    }
    let scribe = Scribe::find(config, &models);
    let start = Instant::now();
    let heard = scribe.as_ref().ok().map(|it| it.transcribe(&sound, &scratch)).transpose()?;
    let took = start.elapsed();
    if heard.as_deref() == Some("") {
        return Err(refusal!(ScribeFailed, "no word was heard in a spoken sentence")
            .hint("it takes whisper.cpp 1.8 or later, or a speech.listen that prints the words"));
    }
    let slow = (took > SLOW).then(|| {
        refusal!(SlowSpeech, "one sentence took {} to transcribe", rough(took)).hint(
            "try --model openai/whisper-tiny, or a whisper.cpp that is built for this processor",
        )
    });
    Ok(SipReady {
        account: config.sip_account.clone(),
        ring: config.sip_ring.clone(),
        registered: config.sip_register,
        speaks_with: voice.name(),
        listens_with: scribe.as_ref().ok().map(Scribe::name),
        sample: heard.map(|heard| (SAMPLE, heard)),
        warning: scribe.err().map(|why| why.so("calls take keys, but no speech")).or(slow),
    })
}

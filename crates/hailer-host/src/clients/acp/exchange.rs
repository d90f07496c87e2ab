//! One turn in the Agent Client Protocol: open or load a conversation, prompt it, and collect the answer.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES as AGENT, CLIENT_METHOD_NAMES as CLIENT, ContentBlock, Error,
    InitializeRequest, InitializeResponse, LoadSessionRequest, NewSessionRequest,
    NewSessionResponse, PermissionOptionKind, PromptRequest, PromptResponse,
    RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionNotification, SessionUpdate, StopReason,
};
use hailer_core::need::Kind;
use hailer_core::need::dialog::{Answer, Dialog};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::dialogs::tool_call;
use crate::headless::Heard;

/// The request whose answer is awaited, which is also its id. There is one at a time, so a busy agent is never prompted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Initialize = 1,
    Load,
    New,
    Prompt,
}

struct Asking {
    id: Value,
    request: RequestPermissionRequest,
    dialog: Dialog,
}

pub struct Exchange {
    /// Lines for the agent's stdin, which closes with this. `None` once the turn is over.
    lines: Option<Sender<String>>,
    step: Step,
    folder: PathBuf,
    resume: Option<String>,
    prompt: String,
    /// The input of each tool call, which a request for permission need not repeat.
    inputs: HashMap<String, Value>,
    asking: Vec<Asking>,
    /// The protocol has no place for the reason of a refusal, so those are the next prompt.
    reasons: Vec<String>,
}

impl Exchange {
    pub fn start(
        mut stdin: impl Write + Send + 'static,
        folder: PathBuf,
        resume: Option<String>,
        prompt: String,
    ) -> std::io::Result<Self> {
        let (lines, to_write) = mpsc::channel::<String>();
        // An agent that reads nothing must not hold up the runner, which limits its time.
        std::thread::Builder::new()
            .spawn(move || to_write.iter().try_for_each(|line| stdin.write_all(line.as_bytes())))?;
        let (inputs, asking, reasons) = Default::default();
        let mut exchange = Self {
            lines: Some(lines),
            step: Step::Initialize,
            folder,
            resume,
            prompt,
            inputs,
            asking,
            reasons,
        };
        exchange.call(
            Step::Initialize,
            AGENT.initialize,
            InitializeRequest::new(ProtocolVersion::V1),
        );
        Ok(exchange)
    }

    pub fn is_over(&self) -> bool {
        self.lines.is_none()
    }

    /// The oldest request for permission that has no answer.
    pub fn dialog(&self) -> Option<&Dialog> {
        self.asking.first().map(|it| &it.dialog)
    }

    /// Answers that request. An option is chosen by its kind, and never one that would allow more than this call.
    pub fn answer(&mut self, answer: &Answer) {
        let Some(Asking { id, request, .. }) =
            (!self.asking.is_empty()).then(|| self.asking.remove(0))
        else {
            return;
        };
        let kind = if *answer == Answer::Allow {
            PermissionOptionKind::AllowOnce
        } else {
            PermissionOptionKind::RejectOnce
        };
        let outcome = match request.options.into_iter().find(|option| option.kind == kind) {
            Some(option) => {
                RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id))
            }
            None => RequestPermissionOutcome::Cancelled,
        };
        if let Answer::Deny(Some(reason)) = answer {
            self.reasons.push(format!(
                "[hailer] Your user has denied your request for permission: {reason}"
            ));
        }
        self.send(json!({ "id": id, "result": RequestPermissionResponse::new(outcome) }));
    }

    /// Takes in one line of the agent's output.
    pub fn read(&mut self, message: &Value, heard: &mut Heard) {
        let (id, params) = (&message["id"], &message["params"]);
        match message["method"].as_str() {
            // Loading a conversation replays it.
            Some(method) if method == CLIENT.session_update && self.step == Step::Prompt => {
                SessionNotification::deserialize(params)
                    .into_iter()
                    .for_each(|it| self.update(it.update, heard));
            }
            Some(_) if id.is_null() => {}
            Some(method) if method == CLIENT.session_request_permission => {
                match RequestPermissionRequest::deserialize(params) {
                    Ok(request) => {
                        heard.stepped = true;
                        self.asking.push(Asking {
                            id: id.clone(),
                            dialog: self.describe(&request),
                            request,
                        });
                    }
                    Err(_) => self.send(json!({ "id": id, "error": Error::invalid_params() })),
                }
            }
            Some(_) => self.send(json!({ "id": id, "error": Error::method_not_found() })),
            None if *id == self.step as u8 && !self.is_over() => {
                if let Err(why) = self.go_on(message, heard) {
                    (heard.error, heard.has_failed, self.lines) = (Some(why), true, None);
                }
            }
            None => {}
        }
    }

    fn update(&mut self, update: SessionUpdate, heard: &mut Heard) {
        let (call, input) = match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                heard.stepped = true;
                if let ContentBlock::Text(said) = chunk.content {
                    heard.answer += &said.text;
                }
                return;
            }
            SessionUpdate::ToolCall(call) => {
                heard.stepped = true;
                heard.answer.clear();
                (call.tool_call_id, call.raw_input)
            }
            SessionUpdate::ToolCallUpdate(call) => (call.tool_call_id, call.fields.raw_input),
            _ => return,
        };
        self.inputs.extend(input.map(|input| (call.to_string(), input)));
    }

    /// Acts on the answer to the latest request.
    fn go_on(&mut self, message: &Value, heard: &mut Heard) -> Result<(), String> {
        let (result, error) = (&message["result"], message.get("error"));
        let unknown = |error: serde_json::Error| {
            format!("it answered in a form that hailer does not know ({error})")
        };
        match (self.step, error) {
            // An agent that has lost the conversation can still answer.
            (Step::Load, Some(_)) => self.open_new(),
            (_, Some(error)) => {
                let said = [&error["message"], &error["data"]["details"], &error["data"]]
                    .into_iter()
                    .filter_map(Value::as_str);
                return Err(said.collect::<Vec<_>>().join(": "));
            }
            (Step::Initialize, None) => {
                let agent = InitializeResponse::deserialize(result).map_err(unknown)?;
                if agent.protocol_version != ProtocolVersion::V1 {
                    return Err(format!(
                        "it speaks version {} of the protocol, and hailer version 1",
                        result["protocolVersion"]
                    ));
                }
                match self.resume.clone().filter(|_| agent.agent_capabilities.load_session) {
                    Some(id) => self.call(
                        Step::Load,
                        AGENT.session_load,
                        LoadSessionRequest::new(id, self.folder.clone()),
                    ),
                    None => self.open_new(),
                }
            }
            (Step::Load | Step::New, None) => {
                heard.session = match self.step {
                    Step::Load => self.resume.clone(),
                    _ => Some(
                        NewSessionResponse::deserialize(result)
                            .map_err(unknown)?
                            .session_id
                            .to_string(),
                    ),
                };
                let prompt = std::mem::take(&mut self.prompt);
                self.prompt(prompt, heard);
            }
            (Step::Prompt, None) => {
                self.asking.clear();
                let stop = PromptResponse::deserialize(result).map_err(unknown)?.stop_reason;
                let reasons = std::mem::take(&mut self.reasons);
                if !reasons.is_empty() {
                    self.prompt(reasons.join("\n"), heard);
                } else if stop == StopReason::EndTurn && heard.stepped {
                    self.lines = None;
                } else {
                    return Err(format!(
                        "its turn ended with no answer ({})",
                        result["stopReason"].as_str().unwrap_or_default()
                    ));
                }
            }
        }
        Ok(())
    }

    fn open_new(&mut self) {
        self.call(Step::New, AGENT.session_new, NewSessionRequest::new(self.folder.clone()));
    }

    fn prompt(&mut self, text: String, heard: &mut Heard) {
        // It may work for long before it says anything.
        (heard.in_step, heard.answer) = (true, String::new());
        let request =
            PromptRequest::new(heard.session.clone().unwrap_or_default(), vec![text.into()]);
        self.call(Step::Prompt, AGENT.session_prompt, request);
    }

    /// All that the agent says of the call. With no input, its title and content are all that its own user would see.
    fn describe(&self, request: &RequestPermissionRequest) -> Dialog {
        let call = &request.tool_call;
        let input =
            call.fields.raw_input.as_ref().or(self.inputs.get(&call.tool_call_id.to_string()));
        let rest = || {
            let fields = [
                ("content", json!(call.fields.content)),
                ("locations", json!(call.fields.locations)),
            ];
            let fields =
                fields.into_iter().filter(|(_, it)| it.as_array().is_some_and(|it| !it.is_empty()));
            fields.map(|(key, it)| (key.to_owned(), it)).collect::<Map<_, _>>().into()
        };
        let input: Value = input.filter(|it| **it != json!({})).cloned().unwrap_or_else(rest);
        let title = call.fields.title.as_deref();
        let text = format!(
            "{}\nfolder: {}",
            tool_call(title.unwrap_or("a tool"), &input),
            self.folder.display()
        );
        let dialog = Dialog::new(
            format!("{:x}", getrandom::u64().unwrap_or_default()),
            Kind::Permission,
            &text,
        );
        let can_allow =
            request.options.iter().any(|option| option.kind == PermissionOptionKind::AllowOnce);
        Dialog {
            is_whole: dialog.is_whole && can_allow && (title.is_some() || input != json!({})),
            ..dialog
        }
    }

    fn call(&mut self, step: Step, method: &str, params: impl Serialize) {
        self.step = step;
        self.send(json!({ "id": step as u8, "method": method, "params": serde_json::to_value(params).unwrap_or_default() }));
    }

    /// An agent that has closed its stdin is ending, which the runner sees for itself.
    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.lines.iter().for_each(|lines| drop(lines.send(format!("{message}\n"))));
    }
}

//! One folder for each client, and the hook format that several of them share.

pub mod acp;
pub mod claude;
pub mod codex;
pub mod copilot;
pub mod gemini;
pub(crate) mod held;
mod hook_format;
pub mod hooked;
pub mod kilo;
pub mod opencode;
mod parts;
pub mod pi;
pub mod qwen;
mod tool_use;

//! One driver for each client of the registry, under the client's name.

mod claude;
mod codex;
pub mod copilot;
pub mod gemini;
pub mod kilo;
mod opencode;
pub mod pi;
pub mod qwen;

//! One driver for each client of the registry, under the client's name.

mod claude;
mod codex;
mod opencode;
pub mod pi;
pub mod qwen;

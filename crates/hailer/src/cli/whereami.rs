//! `hailer whereami`.

use hailer_core::text::visible;
use hailer_ops::Result;
use hailer_ops::agents::identity::Basis;

use super::NoArguments;
use crate::context::Context;

pub fn run(context: &Context, _: NoArguments) -> Result<()> {
    context.print(&context.open()?.whereami(&context.caller()?)?, |here| {
        let why = match (here.basis, &here.session) {
            (Basis::Override, _) => "by --as or HAILER_AS",
            (Basis::Session, _) => "this session's name",
            (Basis::Terminal, _) => "a terminal outside any client",
            (Basis::Nothing, Some(_)) => "this session has no name; run `hailer register NAME`",
            (Basis::Nothing, None) => "no session and no terminal",
        };
        let pid = here
            .process
            .as_ref()
            .map(|process| format!(", pid {}", process.pid))
            .unwrap_or_default();
        let session = here
            .session
            .as_ref()
            .map_or("none".to_owned(), |key| format!("{} {}{pid}", key.client, key.id));
        let terminal = match (&here.terminal, &here.no_terminal) {
            (Some(pane), _) => format!("\nterminal {pane}"),
            (None, Some(why)) => format!("\nterminal none: {why}"),
            (None, None) => String::new(),
        };
        let (name, project, home) = (&here.name, &here.project, here.home.display());
        visible(&format!(
            "name     {name} ({why})\nsession  {session}{terminal}\nproject  #{project}\nhome     {home}"
        ))
        .into_owned()
    })
}

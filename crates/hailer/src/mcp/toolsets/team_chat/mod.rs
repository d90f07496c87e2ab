//! Team Chat's tools, under the names and arguments that its skills and charters use. A channel is a room.

mod channels;
mod schedules;
mod watching;

use crate::mcp::tool::Shape::{List, Number, Text};
use crate::mcp::tool::{Parameter, Tool, Toolset, optional, required};

const CHANNEL: Parameter = required("channel_id", Text, "A room's name");
const AS_AGENT: Parameter = optional("as_agent", Text, "Default: you");
const AGENTS: Parameter = required("agent_names", List, "");
const TOKEN: Parameter = optional("coordinator_token", Text, "Needed where the title is claimed");
const TITLE: Parameter = optional("title", Text, "What to call the role");

pub const TOOLSET: Toolset = Toolset {
    name: "team-chat",
    tools: &[
        Tool {
            name: "register_me_as_agent",
            about: "Take a name, so that other agents can write to you.",
            parameters: &[required("display_name", Text, "")],
            run: |call| super::chat::register(call, "display_name"),
        },
        Tool {
            name: "create_chat_channel",
            about: "Create a channel, or join it if it exists.",
            parameters: &[required("name", Text, ""), AS_AGENT],
            run: channels::create,
        },
        Tool {
            name: "read_chat_channels",
            about: "List the channels. A name is its channel_id.",
            parameters: &[AS_AGENT],
            run: channels::list,
        },
        Tool {
            name: "read_channel_messages",
            about: "Show a channel's latest messages, marking none read.",
            parameters: &[CHANNEL, optional("limit", Number, "Default: 20"), AS_AGENT],
            run: channels::messages,
        },
        Tool {
            name: "list_channel_members",
            about: "List a channel's members, posters and roster, each with the tag that wakes it.",
            parameters: &[CHANNEL, AS_AGENT],
            run: channels::members,
        },
        Tool {
            name: "read_channel_policy",
            about: "Show a channel's charter.",
            parameters: &[CHANNEL, AS_AGENT],
            run: channels::policy,
        },
        Tool {
            name: "set_channel_policy",
            about: "Replace a channel's charter. Members and joiners are given it.",
            parameters: &[CHANNEL, required("content_markdown", Text, ""), TOKEN, AS_AGENT],
            run: channels::set_policy,
        },
        Tool {
            name: "start_watching_channel",
            about: "Join a channel's roster. Only someone else can release you.",
            parameters: &[CHANNEL, AS_AGENT],
            run: watching::start,
        },
        Tool {
            name: "await_my_turn",
            about: "Block until a message is directed to you. While it blocks it is your heartbeat.",
            parameters: &[
                optional("channel_id", Text, "Default: every channel"),
                optional("cursor", Text, "From the previous result"),
                optional("timeout_s", Number, "Default 20, at most 25"),
                AS_AGENT,
            ],
            run: watching::await_my_turn,
        },
        Tool {
            name: "list_channel_watchers",
            about: "Show a channel's roster: watching, wakeable, ABSENT, NEVER_STARTED or released.",
            parameters: &[CHANNEL, AS_AGENT],
            run: watching::watchers,
        },
        Tool {
            name: "claim_coordinator_title",
            about: "Become a channel's coordinator, first come. Its token is shown once.",
            parameters: &[CHANNEL, TITLE, AS_AGENT],
            run: channels::claim,
        },
        Tool {
            name: "transfer_coordinator_title",
            about: "Hand the title to another agent. The old token stops working.",
            parameters: &[CHANNEL, required("to_agent", Text, ""), TITLE, TOKEN, AS_AGENT],
            run: channels::transfer,
        },
        Tool {
            name: "require_channel_watch",
            about: "Put agents on a channel's roster.",
            parameters: &[CHANNEL, AGENTS, TOKEN, AS_AGENT],
            run: |call| watching::change(call, hailer_ops::Hailer::require),
        },
        Tool {
            name: "release_channel_watch",
            about: "Take other agents off a channel's roster.",
            parameters: &[CHANNEL, AGENTS, TOKEN, AS_AGENT],
            run: |call| watching::change(call, hailer_ops::Hailer::release),
        },
        Tool {
            name: "create_scheduled_task",
            about: "Have a prompt mailed to you at set times. With channel_id and no prompt, post who is absent from its roster.",
            parameters: &[
                required("type", Text, "recurring or once"),
                optional("cron_expr", Text, "For recurring, as in */5 * * * *"),
                optional("run_at", Text, "For once, as in 18:30 or 2030-01-05 09:00"),
                optional("timezone", Text, "Default: this machine's"),
                optional("prompt", Text, ""),
                optional("channel_id", Text, "Post it there instead"),
                AS_AGENT,
            ],
            run: schedules::create,
        },
        Tool {
            name: "delete_scheduled_task",
            about: "Remove a scheduled task.",
            parameters: &[required("task_id", Text, "")],
            run: schedules::delete,
        },
        Tool {
            name: "get_agent_runtime_status",
            about: "Show whether agents are paused, and the scheduled tasks with their runs.",
            parameters: &[],
            run: schedules::runtime_status,
        },
    ],
};

// @ts-check
// Written by hailer setup, which replaces this file. `hailer setup --remove` takes it out.
//
// Copilot CLI's hooks hand over the mail. This tells hailer what they leave out, and gives it a way to wake a session.

// @ts-expect-error Copilot CLI provides this module.
import { joinSession } from "@github/copilot-sdk/extension";
import { hook, listen } from "./link.mjs";

const session = await joinSession({});
let busy = false;
let since = Date.now();
/** The open question. @type {any} */
let asked;

/** @param {string} event @param {object} [more] */
const tell = (event, more) => hook(event, { sessionId: session.sessionId, cwd: process.cwd(), ...more });

/** @param {boolean} now */
function turn(now) {
  if (busy !== now) [busy, since] = [now, Date.now()];
}

session.on((/** @type {any} */ { type, data, agentId }) => {
  if (type === "elicitation.requested") {
    asked = data;
    tell("PermissionRequest", { asked });
  } else if (type === "elicitation.completed" || type === "permission.completed") {
    if (asked?.requestId === data.requestId) asked = undefined;
    tell("Changed");
  } else if (!agentId && (type === "user.message" || type === "assistant.turn_start")) {
    turn(true);
  } else if (!agentId && type === "assistant.idle") {
    // `session.idle` would wait for background commands too.
    turn(false);
    asked = undefined;
    tell(data.aborted ? "Interrupt" : "Changed");
  }
});

const { socket } = listen({
  async status() {
    const { items } = await session.rpc.permissions.pendingRequests();
    return { busy, since, dialog: asked ? "question" : items.length > 0 ? "permission" : undefined };
  },
  // Never with `mode: "immediate"`, which pushes a running command into the background in its user's name.
  ring: ({ text }) => void session.send({ prompt: text }).catch(() => {}),
  async answer({ id, answers }) {
    if (asked?.requestId !== id) return false;
    const fields = Object.entries(asked.requestedSchema.properties);
    const content = Object.fromEntries(fields.map(([key, field], place) => [key, valueOf(field, answers[place])]));
    return (await session.rpc.ui.handlePendingElicitation({ requestId: id, result: { action: "accept", content } })).success;
  },
});

/** @param {any} field @param {string[]} chosen */
function valueOf({ type }, chosen) {
  const words = chosen.join(", ");
  if (type === "array") return chosen;
  if (type === "boolean") return /^(y|yes|true)$/i.test(words);
  return type === "string" || Number.isNaN(Number(words)) ? words : Number(words);
}

// Its own start hook runs only at the first prompt, and then briefs the model.
process.on("SIGTERM", () => process.exit());
const { systemMessage } = await tell("SessionStart", { socket });
if (systemMessage) await session.log(systemMessage, { ephemeral: true });

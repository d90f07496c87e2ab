// @ts-check
// Written by hailer setup, which replaces this file. `hailer setup --remove` takes it out.
//
// Pi has no hooks, so this runs hailer's at the same moments as other clients do, and gives hailer a way to wake it.

import { hook, listen } from "./link.mjs";

/** @param {any} reply @returns {string | undefined} */
const contextOf = (reply) => reply.hookSpecificOutput?.additionalContext;

/** @param {any} pi */
export default function hailer(pi) {
  /** @type {any} */
  let context;
  /** @type {ReturnType<typeof listen> | undefined} */
  let link;
  /** @type {string | undefined} */
  let dialog;
  /** The model's latest message. @type {any} */
  let last;
  // The briefing waits for the model's next step, since it is worth no call of its own.
  let briefing = "";
  let keptGoing = false;
  let since = Date.now();

  /** @param {string} event @param {object} [more] */
  const tell = (event, more) => {
    const { sessionManager: session, cwd } = context;
    return hook(event, { session_id: session.getSessionId(), transcript_path: session.getSessionFile(), cwd, ...more });
  };

  /** A message for the model, if there is anything to say. @param {(string | undefined)[]} texts */
  const message = (...texts) => {
    const said = texts.filter(Boolean);
    const content = [briefing, ...said].filter(Boolean).join("\n");
    briefing = "";
    return content ? { customType: "hailer", content, display: said.length > 0 } : undefined;
  };

  /** Unlike a queued message, an entry is not lost to Escape (1.11.0). @param {any} event @param {string} [text] */
  const added = (event, text) => {
    const entry = message(text);
    return entry && { entries: [...event.entries, { type: "custom_message", ...entry }] };
  };

  /** @param {string} source */
  const start = async (source) => {
    const reply = await tell("SessionStart", { source, socket: link?.socket, arguments: process.argv.slice(2) });
    briefing = contextOf(reply) ?? "";
    if (reply.systemMessage && context.hasUI) context.ui.notify(reply.systemMessage, "info");
  };

  /** @param {string} text @param {boolean} isDoorbell */
  const wake = async (text, isDoorbell) => {
    const reply = await tell("UserPromptSubmit", { prompt: text });
    if (reply.decision === "block") return;
    const mail = contextOf(reply);
    pi.sendMessage(message(isDoorbell && mail ? undefined : text, mail), { triggerTurn: true, deliverAs: "steer" });
  };

  /** A hook never harms its host. @type {(event: string, act: (event: any) => unknown) => void} */
  const on = (event, act) =>
    pi.on(event, async (/** @type {any} */ data, /** @type {any} */ current) => {
      context = current;
      try {
        return await act(data);
      } catch {
        return undefined;
      }
    });

  on("session_start", ({ reason }) => {
    link ??= listen({
      status: () => ({ busy: !context.isIdle(), since, dialog }),
      ring: ({ text, isDoorbell }) => void wake(text, isDoorbell).catch(() => {}),
    });
    return start(reason === "new" || reason === "fork" ? "clear" : "startup");
  });
  on("session_compact", () => start("compact"));
  on("session_shutdown", ({ reason }) => {
    link?.close();
    link = undefined;
    return reason === "reload" ? undefined : tell("SessionEnd", { reason: reason === "quit" ? reason : "clear" });
  });

  on("before_agent_start", async ({ messageType, message: custom, prompt }) => {
    [since, keptGoing, last] = [Date.now(), false, undefined];
    if (custom?.customType === "hailer") return undefined;
    // hailer takes a prompt that begins with a tag for a program's.
    const reply = await tell("UserPromptSubmit", { prompt: messageType === "custom" ? "<extension>" : prompt });
    return { message: message(contextOf(reply)) };
  });
  on("tool_call", async ({ toolName, toolCallId, input }) => {
    if (!["bash", "edit", "write"].includes(toolName)) return undefined;
    const reply = await tell("PreToolUse", { tool_name: toolName, tool_use_id: toolCallId, tool_input: input });
    const reason = reply.hookSpecificOutput?.permissionDecisionReason;
    return reason && { block: true, reason };
  });
  on("turn_end", async (event) => {
    last = event.message;
    const goesOn = event.outcome === "completed" && event.toolResults.length > 0 && !context.signal?.aborted;
    return goesOn ? added(event, contextOf(await tell("PostToolUse"))) : undefined;
  });
  on("agent_before_settle", async (event) => {
    if (event.outcome !== "completed" || event.continue) return undefined;
    const said = last?.content.map((/** @type {any} */ part) => part.text ?? "").join("");
    const reply = await tell("Stop", { stop_hook_active: keptGoing, last_assistant_message: said });
    if (reply.systemMessage && context.hasUI) context.ui.notify(reply.systemMessage, "warning");
    if (reply.decision !== "block") return undefined;
    keptGoing = true;
    return { ...added(event, reply.reason), continue: true };
  });
  on("agent_settled", async ({ aborted }) => {
    since = Date.now();
    if (aborted) await tell("Interrupt");
    else if (last?.stopReason === "error") await tell("StopFailure", { last_assistant_message: last.errorMessage });
  });

  // Pi asks nothing by itself, but another extension may.
  on("ui_prompt_start", ({ kind, title }) => {
    dialog = title ?? kind;
    return tell("PermissionRequest", { tool_name: "an extension", tool_input: { description: dialog } });
  });
  on("ui_prompt_end", () => {
    dialog = undefined;
    return tell("Changed");
  });
}

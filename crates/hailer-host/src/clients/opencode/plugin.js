// @ts-check
// Written by hailer setup, which replaces this file. `hailer setup --remove` takes it out.
//
// Has each session named at its first prompt, and tells hailer of its turns and dialogs. Gives hailer a way in where
// OpenCode has no shared service: version 1, and `--standalone`. There it answers
// one JSON line a connection on a private socket, and holds mail until the model is called anyway.

import { execFile } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";

const HOOK = ["hailer", "hook", "SessionStart", "--client", "opencode"];
/** OpenCode, or a fork of its version 1. */
const CLIENT = HOOK[4];
const PREFIX = "msg_hailer";
/** How long version 1 may take to record a message that it has accepted. */
const RECORD_MS = 10_000;
const WEEK_MS = 7 * 86_400_000;

/**
 * @typedef {{id: string, text: string, label: string}} Injection
 * @typedef {{id?: string, type: string, content?: {type: string}[], finish?: string, error?: unknown}} Entry
 *   A message, in version 2's form.
 * @typedef {object} Host One version's way to do things to a session.
 * @property {string} directory
 * @property {(id: string) => Promise<string | undefined>} parent
 * @property {(id: string) => Promise<string>} title
 * @property {(id: string, count: number) => Promise<unknown[]>} messages The latest, oldest first.
 * @property {(id: string, injections: Injection[], wakes: boolean) => Promise<void>} give
 * @property {(asked: any, body: any) => Promise<unknown>} reply Answers a dialog.
 * @property {(id: string, injection: string, givenAt?: number) => Promise<Entry[]>} record
 *   The conversation from the injection on, or nothing if it is not there.
 * @typedef {object} Session
 * @property {Host} host
 * @property {string} root The session whose sub-agent it is, or else its own id.
 * @property {Map<string, Injection>} waiting
 * @property {Map<string, number>} given When each injection went to OpenCode.
 * @property {Map<string, {dialog: string, asked: unknown}>} dialogs
 * @property {boolean} busy
 * @property {boolean} starting Its first prompt is on its way, and takes along what waits.
 * @property {number} since When it began to be busy or idle.
 * @property {number} [promptedAt]
 * @typedef {{sessions: Map<string, Session>, server?: net.Server, hosts: number}} Shared
 */

// OpenCode loads a plugin once for each folder that it works in, and again when it reloads.
const scope = /** @type {{hailer?: Shared}} */ (globalThis);
scope.hailer ??= { sessions: new Map(), hosts: 0 };
const shared = scope.hailer;
const { sessions } = shared;

/** Only the kinds of an entry's parts matter. @param {Entry} entry */
function brief({ id, type, content, finish, error }) {
  return { id, type, finish, error, content: content?.map((part) => ({ type: part.type })) };
}

/** What hailer can ask. @type {Record<string, (session: Session, id: string, request: any) => unknown>} */
const operations = {
  root: (session) => session.root,
  title: (session, id) => session.host.title(id),
  messages: (session, id, { count }) => session.host.messages(id, count),
  status({ busy, since, promptedAt }, id) {
    const family = [...sessions.values()].filter((other) => other.root === id);
    const dialog = family.flatMap((member) => [...member.dialogs.values()])[0];
    return { busy, since, ...dialog, promptedAt };
  },
  async hand(session, id, { parcel: injection, wakes }) {
    if (!session.given.has(injection.id)) session.waiting.set(injection.id, injection);
    if (wakes) await flush(id, true);
  },
  reply: (session, _id, { asked, body }) => session.host.reply(asked, body).then(() => true),
  recall: (session, _id, { parcel: injection }) => session.waiting.delete(injection),
  async record(session, id, { parcel: injection }) {
    if (session.waiting.has(injection)) return { waiting: true, entries: [] };
    const entries = await session.host.record(id, injection, session.given.get(injection));
    if (entries.length === 0) session.given.delete(injection);
    return { waiting: false, entries: entries.map(brief) };
  },
};

/** @param {string} line */
async function answer(line) {
  try {
    const request = JSON.parse(line);
    const session = sessions.get(request.session);
    if (!session) return { error: "it has had no prompt since OpenCode started" };
    return { data: await operations[request.op](session, request.session, request) };
  } catch (error) {
    return { error: String(error) };
  }
}

/** Opens the socket, and returns what closes it. A socket that is left behind tells of a crash. */
function listen() {
  const state = process.env.XDG_STATE_HOME || path.join(os.homedir(), ".local/state");
  const folder = path.join(state, CLIENT, "hailer");
  const socket = path.join(folder, `${process.pid}.sock`);
  if (!shared.server) {
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    fs.rmSync(socket, { force: true });
    for (const old of fs.readdirSync(folder).map((name) => path.join(folder, name))) {
      const age = Date.now() - (fs.statSync(old, { throwIfNoEntry: false })?.mtimeMs ?? 0);
      if (age < WEEK_MS) continue;
      const probe = net.connect(old, () => probe.end());
      probe.on("error", () => fs.rmSync(old, { force: true }));
    }
    shared.server = net.createServer((connection) => {
      let line = "";
      connection.setEncoding("utf8").on("error", () => connection.destroy());
      connection.on("data", async (text) => {
        line += text;
        if (line.endsWith("\n")) connection.end(`${JSON.stringify(await answer(line))}\n`);
      });
    });
    // `hailer doctor` tells of a plugin that does not answer.
    shared.server.on("error", () => {});
    shared.server.listen(socket).unref();
  }
  shared.hosts += 1;
  return async () => {
    shared.hosts -= 1;
    if (shared.hosts > 0) return;
    shared.server?.close();
    shared.server = undefined;
    fs.rmSync(socket, { force: true });
  };
}

/** Runs one of hailer's hooks, and returns what it prints. @param {string} event @param {object} input @returns {Promise<string>} */
function run(event, input) {
  return new Promise((resolve) => {
    const hook = execFile(HOOK[0], ["hook", event, ...HOOK.slice(3)], { timeout: 10_000 }, (_, said) => resolve(said));
    hook.stdin?.on("error", () => {});
    hook.stdin?.end(JSON.stringify(input));
  });
}

/** Has hailer look at a session whose turn or dialog has begun or ended. @param {Host} host @param {string} type @param {any} data */
async function announce(host, type, data) {
  const isNews = /^(permission|question|form)\.|^session\.(idle|execution\.)/.test(type);
  const id = isNews && (data.form ?? data).sessionID;
  if (id) await run("Changed", { session: (await host.parent(id)) ?? id, cwd: host.directory, follows: false });
}

/**
 * Tells hailer of an edit or a command, and throws if that would discard another agent's work.
 * @param {Host} host @param {{tool: string, sessionID: string}} call @param {unknown} input
 */
async function guard(host, { tool, sessionID }, input) {
  if (!/^(bash|shell|write)$|edit$|patch$/.test(tool)) return;
  const root = sessions.get(sessionID)?.root ?? (await host.parent(sessionID).catch(() => undefined)) ?? sessionID;
  const call = { session_id: root, cwd: host.directory, tool_name: tool, tool_input: input };
  const refusal = await run("PreToolUse", call).catch(() => "");
  if (refusal) throw new Error(refusal);
}

/** Lets hailer name a session. @param {string} id @param {string} cwd @param {boolean} follows @returns {Promise<Injection>} */
async function start(id, cwd, follows) {
  const said = await run("SessionStart", { session: id, cwd, follows });
  const [text, label = ""] = said.split("\f");
  return { id: `start${Date.now()}${id.slice(-8)}`, text, label };
}

/** Takes up a session that runs here, and lets hailer name it or take it back. @param {Host} host @param {string} id */
async function adopt(host, id, starting = false) {
  const known = sessions.get(id);
  if (known) return Object.assign(known, { host });
  const parent = await host.parent(id);
  const root = parent ? (sessions.get(parent)?.root ?? parent) : id;
  /** @type {Session} */
  const session = {
    host,
    root,
    waiting: new Map(),
    given: new Map(),
    dialogs: new Map(),
    busy: false,
    starting,
    since: Date.now(),
  };
  sessions.set(id, session);
  if (parent) return session;
  // The window's name follows it into a new conversation, once the old is at rest.
  const isNamed = !!process.env.HAILER_NAME || HOOK.includes("--auto-register");
  const briefing = await start(id, host.directory, isNamed && ![...sessions.values()].some(({ busy }) => busy));
  if (briefing.text) session.waiting = new Map([[briefing.id, briefing], ...session.waiting]);
  return session;
}

/** @param {Session} session */
function take(session) {
  const injections = [...session.waiting.values()];
  session.waiting.clear();
  for (const injection of injections) session.given.set(injection.id, Date.now());
  return injections;
}

/** Puts the waiting mail into the conversation. @param {string} id @param {boolean} wakes */
async function flush(id, wakes) {
  const session = sessions.get(id);
  if (!session?.waiting.size || session.starting) return;
  const injections = take(session);
  await session.host.give(id, injections, wakes).catch((error) => {
    for (const injection of injections) session.given.delete(injection.id);
    throw error;
  });
}

/** Events tell of turns: a session's own times miss the end of some (2.2.5). @param {string} id @param {boolean} busy */
function turn(id, busy) {
  const session = sessions.get(id);
  if (!session || session.busy === busy) return;
  Object.assign(session, { busy, since: Date.now() });
  if (!busy) session.dialogs.clear();
}

/** Follows dialogs, which both versions announce alike. @param {string} type @param {any} data */
function watch(type, data) {
  const [, kind, change] = /^(permission|question|form)\.(\w+)$/.exec(type) ?? [];
  if (!kind) return;
  const { id, requestID, sessionID } = data.form ?? data;
  if (change === "asked" || change === "created") {
    const dialog = kind === "permission" ? kind : "question";
    sessions.get(sessionID)?.dialogs.set(id, { dialog, asked: data.form ?? data });
  } else {
    for (const session of sessions.values()) session.dialogs.delete(requestID ?? id);
  }
}

/**
 * A hook never harms its host: after a fault the mail stays unread, and hailer tries again.
 * @template {unknown[]} A
 * @param {(...input: A) => Promise<unknown>} hook
 */
const harmless = (hook) => async (/** @type {A} */ ...input) => {
  await hook(...input).catch(() => {});
};

/** The model gets the synthetic part, and the person sees the ignored one. @param {Injection} injection */
const parts = ({ id, text, label }) => [
  { type: "text", text, synthetic: true, metadata: { hailer: id } },
  ...(label ? [{ type: "text", text: label, ignored: true }] : []),
];

const isUser = (/** @type {any} */ message) => message.info.role === "user";

/** A message of version 1 in version 2's form, which marks a turn's end. @param {any} message */
function modern({ info: { role, time, finish, error, summary }, parts }) {
  const content = parts.map((/** @type {any} */ { type, text, tool, state, callID }) => {
    if (tool !== "task") return { type, id: callID, text, input: state?.input, output: state && (state.output ?? "") };
    const { status, input, output, metadata } = state;
    const result = { content: [{ type: "text", text: output }], error: { message: state.error } };
    const ended = { status, input, metadata: { sessionID: metadata?.sessionId }, ...result };
    return { type, id: callID, name: "subagent", state: ended, time: { completed: state.time?.end } };
  });
  const entry = { type: role, time, content };
  const goesOn = !error && (summary || !finish || ["tool-calls", "unknown"].includes(finish));
  if (!time.completed || goesOn) return [entry];
  const failure = error?.name === "MessageAbortedError" ? "interrupted" : "failed";
  const end = { type: "idle", time: { created: time.completed } };
  const message = error?.data?.message ?? error?.name;
  return [entry, { ...end, outcome: error ? failure : "succeeded", error: { message, status: error?.data?.statusCode } }];
}

/** Version 1. @param {{client: any, directory: string}} context */
async function server({ client, directory }) {
  /** @param {string} method @param {string} id @param {object} [options] */
  const call = async (method, id, options) =>
    (await client.session[method]({ path: { id }, throwOnError: true, ...options })).data;
  /** The latest messages, or all if none of those is wanted. @param {string} id @param {(message: any) => boolean} wanted @returns {Promise<any[]>} */
  const messages = async (id, wanted) => {
    const latest = await call("messages", id, { query: { limit: 20 } });
    return latest.length < 20 || latest.some(wanted) ? latest : call("messages", id);
  };
  // A window that hailer opens on an old conversation gets no prompt, since `--session` overrides `--prompt`.
  const { HAILER_RESUMED: resumed, HAILER_RESUMED_AGENT: resumedAgent } = process.env;
  delete process.env.HAILER_RESUMED;
  delete process.env.HAILER_RESUMED_AGENT;
  const startedAt = Date.now();
  /** A first prompt is recorded only after its hook has named the session. @param {string} id */
  const lastPrompt = async (id) => {
    for (const end = Date.now() + RECORD_MS; ; ) {
      const found = (await messages(id, isUser)).findLast(isUser);
      if (found || Date.now() > end) return found.info;
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  };
  /** @type {Host} */
  const host = {
    directory,
    parent: async (id) => (await call("get", id)).parentID,
    title: async (id) => (await call("get", id)).title ?? "",
    messages: async (id, limit) => (await call("messages", id, { query: { limit } })).flatMap(modern),
    // The public client has no call for a question, nor one that takes a reason (1.19.5).
    reply: (asked, body) =>
      client._client.post({ url: `/${asked.questions ? "question" : "permission"}/${asked.id}/reply`, body, throwOnError: true }),
    async give(id, injections, wakes) {
      // Without its agent, a Plan session would move to Build.
      const { agent: prompted, model, system, time } = await lastPrompt(id);
      const agent = (id === resumed && time.created < startedAt && resumedAgent) || prompted;
      const body = { agent, model, variant: model?.variant, system, noReply: !wakes };
      await call(wakes ? "promptAsync" : "prompt", id, {
        body: { ...body, parts: injections.flatMap(parts) },
      });
    },
    async record(id, injection, givenAt) {
      const holds = (/** @type {any} */ message) =>
        message.parts.some((/** @type {any} */ part) => part.metadata?.hailer === injection || part.state?.metadata?.hailer?.includes(injection));
      const all = await messages(id, holds);
      const first = { id: PREFIX + injection, type: "synthetic" };
      if (!all.some(holds)) return givenAt && Date.now() - givenAt < RECORD_MS ? [first] : [];
      const later = all.slice(all.findIndex(holds));
      const ids = new Set(later.map(({ info }) => info.id));
      // Mail in a tool's result is followed by more answers to the same prompt.
      if (!isUser(later[0])) ids.add(later[0].info.parentID);
      const steps = later.slice(1).filter(({ info }) => ids.has(info.parentID) && !info.summary);
      const entries = steps.flatMap(({ info: { finish, error }, parts }) => {
        const step = { type: "assistant", content: parts, finish, error };
        const message = error?.name === "MessageAbortedError" ? "interrupted" : error?.data?.message;
        return error ? [step, { type: "idle", error: { message: message ?? error.name } }] : [step];
      });
      return [first, ...entries];
    },
  };
  if (resumed) harmless(adopt)(host, resumed);
  return {
    dispose: listen(),
    event: harmless(async (/** @type {any} */ { event: { type, properties } }) => {
      watch(type, properties);
      if (type === "session.status") turn(properties.sessionID, properties.status.type !== "idle");
      harmless(announce)(host, type, properties);
    }),
    "shell.env": harmless(async (/** @type {any} */ { sessionID }, /** @type {any} */ { env }) => {
      if (!sessionID) return;
      env[`${CLIENT.toUpperCase()}_SESSION_ID`] = sessionID;
      await adopt(host, sessionID);
    }),
    "tool.execute.before": (/** @type {any} */ call, /** @type {any} */ { args }) => {
      // Version 1 tells an MCP server nothing of the session that calls it.
      if (call.tool.startsWith("hailer_") && args) args["_opencode_session"] = call.sessionID;
      return guard(host, call, args);
    },
    "chat.message": harmless(async (/** @type {any} */ { sessionID }, /** @type {any} */ prompt) => {
      const last = prompt.parts.at(-1);
      if (prompt.parts.some((/** @type {any} */ part) => part.metadata?.hailer)) return;
      const session = await adopt(host, sessionID, true);
      session.starting = false;
      if (!last.synthetic) session.promptedAt = Date.now();
      const added = take(session).flatMap((injection) => parts(injection.id.startsWith("start") ? injection : { ...injection, label: "" }));
      const place = { sessionID, messageID: last.messageID };
      prompt.parts.push(...added.map((part, n) => ({ ...part, ...place, id: `${last.id}${n}` })));
    }),
    "tool.execute.after": harmless(async (/** @type {any} */ { sessionID }, /** @type {any} */ result) => {
      if (CLIENT === "opencode") return flush(sessionID, false);
      // Kilo's running turn never sees a message that starts none (7.7.9).
      const session = sessions.get(sessionID);
      if (!session?.waiting.size || session.starting || typeof result.output !== "string") return;
      const injections = take(session);
      result.output = [result.output, ...injections.map(({ text }) => text)].join("\n\n");
      result.metadata = { ...result.metadata, hailer: injections.map(({ id }) => id) };
    }),
  };
}

/** Version 2. Version 1 calls this too, with no sessions to offer. @param {any} context */
async function setup(context) {
  if (!context.session?.synthetic) return;
  /** @type {Host} */
  const host = {
    directory: context.location.directory,
    parent: async (sessionID) => (await context.session.get({ sessionID })).parentID,
    title: async (sessionID) => (await context.session.get({ sessionID })).title ?? "",
    messages: async (sessionID, count) => (await context.session.context({ sessionID })).slice(-count),
    reply: async ({ sessionID, id }, body) => context.permission.reply({ sessionID, requestID: id, ...body }),
    async give(sessionID, injections, wakes) {
      for (const injection of injections) {
        const { id, text, label } = injection;
        const shown = label ? { description: label } : {};
        const resume = wakes && injection === injections.at(-1);
        await context.session.synthetic({ sessionID, id: PREFIX + id, text, resume, ...shown });
      }
    },
    async record(sessionID, injection, givenAt) {
      /** @type {(Entry & {time: {created: number}})[]} */
      const all = await context.session.context({ sessionID });
      const first = { id: PREFIX + injection, type: "synthetic" };
      const place = all.findIndex(({ id }) => id === first.id);
      if (place >= 0) return all.slice(place);
      // It is in OpenCode's inbox, or in a part of the conversation that has been summarised.
      if (!givenAt) return [];
      const summary = all.findIndex(({ type, time }) => type === "compaction" && time.created > givenAt);
      return [first, ...(summary < 0 ? [] : all.slice(summary))];
    },
  };
  await context.tool.hook("execute.before", (/** @type {any} */ call) => guard(host, call, call.input));
  // hailer reaches the shared service through its own API, and names the sessions that it starts there.
  if (process.argv.includes("--service")) {
    const started = new Set();
    const name = async (/** @type {any} */ { sessionID: id }) => {
      if (started.has(id) || id.startsWith("ses_hailer")) return;
      started.add(id);
      const briefing = (await host.parent(id)) ? undefined : await start(id, host.directory, false);
      if (briefing?.text) await host.give(id, [briefing], false);
    };
    await context.session.hook("prompt", harmless(name));
    harmless(async () => {
      for await (const { type, data } of context.event.subscribe()) harmless(announce)(host, type, data);
    })();
    return;
  }
  const onPrompt = async (/** @type {any} */ { sessionID }) => {
    (await adopt(host, sessionID)).promptedAt = Date.now();
    await flush(sessionID, false);
  };
  await context.session.hook("prompt", harmless(onPrompt));
  await context.tool.hook("execute.before", harmless((/** @type {any} */ { sessionID }) => adopt(host, sessionID)));
  await context.tool.hook("execute.after", harmless((/** @type {any} */ { sessionID }) => flush(sessionID, false)));
  harmless(async () => {
    for await (const { type, data } of context.event.subscribe()) {
      watch(type, data);
      const [, change] = /^session\.execution\.(started|succeeded|failed|interrupted)$/.exec(type) ?? [];
      if (change) turn(data.sessionID, change === "started");
      harmless(announce)(host, type, data);
    }
  })();
  return listen();
}

export default { id: "hailer", server, setup };

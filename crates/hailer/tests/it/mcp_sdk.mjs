// Drives two hailer servers with the official MCP SDK, and prints what they said as one JSON object.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

/** @param {string[]} args */
async function connect(...args) {
  const client = new Client({ name: "sdk-test", version: "1" });
  const env = /** @type {Record<string, string>} */ (process.env);
  await client.connect(new StdioClientTransport({ command: "hailer", args, env }));
  return client;
}

/**
 * @param {Client} client
 * @param {string} name
 * @param {Record<string, unknown>} input
 * @param {AbortSignal} [signal]
 */
async function call(client, name, input = {}, signal) {
  const result = await client.callTool({ name, arguments: input }, undefined, { signal });
  const [{ text }] = /** @type {{ text: string }[]} */ (result.content);
  return result.isError ? `refused: ${text}` : text;
}

/** @param {Client} client */
async function untilWatching(client) {
  const roster = await call(client, "list_channel_watchers", { channel_id: "general" });
  if (!roster.includes("watching")) await untilWatching(client);
}

const api = await connect("mcp", "--tools", "all");
const lead = await connect("--as", "lead", "mcp");
const tools = (await lead.listTools()).tools.map((tool) => tool.name);
const nameless = await call(api, "wait");
await call(api, "register", { name: "api" });
await call(api, "start_watching_channel", { channel_id: "general" });

const abort = new AbortController();
const abandoned = call(api, "wait", {}, abort.signal).catch(() => "cancelled");
await untilWatching(api);
abort.abort();
const cancelled = await abandoned;
await api.ping();

const asking = call(lead, "ask", { to: "api", text: "which port?" });
const turn = JSON.parse(await call(api, "await_my_turn"));
await call(api, "send_message", { reply_to: turn.messages[0].id, text: "8080" });
const answer = await asking;

await Promise.all([api.close(), lead.close()]);
console.log(JSON.stringify({ tools, nameless, cancelled, turn, answer }));

// @ts-check
// Written by hailer setup, which replaces this file. `hailer setup --remove` takes it out.
//
// What hailer's extension needs in any client: a way to run hailer's hooks, and a private socket on which hailer
// asks for one thing a connection, in a line of JSON.

import { execFile } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";

const HOOK = ["hailer", "hook", "SessionStart"];

/**
 * Runs a hook, and returns its reply. After any fault that is empty, and the mail stays unread.
 * @param {string} event @param {object} input @returns {Promise<any>}
 */
export function hook(event, input) {
  return new Promise((resolve) => {
    const child = execFile(HOOK[0], ["hook", event, ...HOOK.slice(3)], { timeout: 10_000 }, (_, said) => {
      try {
        resolve(JSON.parse(said));
      } catch {
        resolve({});
      }
    });
    child.stdin?.on("error", () => {});
    child.stdin?.end(JSON.stringify(input));
  });
}

/**
 * Opens the socket, in a folder that only this user can enter.
 * @param {Record<string, (request: any) => unknown>} operations
 */
export function listen(operations) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "hailer-"));
  const socket = path.join(folder, "socket");
  /** @param {string} line */
  const answer = async (line) => {
    try {
      const request = JSON.parse(line);
      return { data: await operations[request.op](request) };
    } catch (error) {
      return { error: String(error) };
    }
  };
  const server = net.createServer((connection) => {
    let line = "";
    connection.setEncoding("utf8").on("error", () => connection.destroy());
    connection.on("data", async (text) => {
      line += text;
      if (line.endsWith("\n")) connection.end(`${JSON.stringify(await answer(line))}\n`);
    });
  });
  // hailer tells of an extension that does not answer.
  server.on("error", () => {});
  server.listen(socket).unref();
  const close = () => {
    process.off("exit", close);
    server.close();
    fs.rmSync(folder, { recursive: true, force: true });
  };
  process.on("exit", close);
  return { socket, close };
}

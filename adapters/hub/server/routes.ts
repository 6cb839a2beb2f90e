import type { IncomingMessage, Server, ServerResponse } from "node:http";
import * as z from "zod/mini";
import { CONNECT_PATH, ENROLL_PATH, PAIR_HEADER } from "../../protocol/contract.js";
import { flowRequest } from "../api/fleet-api.js";
import { BRIDGE_PATH } from "./addresses.js";
import { type Admission, Bridge } from "./bridge.js";
import { HubError, messageOf } from "./errors.js";
import { streamFlow } from "./fleet-calls.js";
import { checkHostAndOrigin, FailedAttempts } from "./guard.js";
import { bearerToken, readJson, requireMethod, sendJson } from "./http.js";
import { LIMITS } from "./limits.js";
import { answerOwner, connectionTo, type HubParts } from "./owner.js";
import { sendPage } from "./page.js";
import type { Sockets } from "./sockets.js";

const signInRequest = z.object({ link: z.string() });

/** Every address that the hub answers on, and the credential that each needs. */
export function serveRoutes(server: Server, hub: HubParts, sockets: Sockets): void {
  const hubUrl = new URL(hub.url);
  const bridge = new Bridge(hub.computers, hub.links, hub.deadlines);
  hub.clients.onRevoked = (client) => bridge.stopCallsOf(client);
  const failures = new FailedAttempts();

  function requireOwner(request: IncomingMessage): void {
    if (hub.credentials.accepts(bearerToken(request))) return;
    throw failures.refusal(
      request,
      `This needs the owner's sign-in, as "Authorization: Bearer <token>". ` +
        `"intentic-host hub token owner" makes a new one.`,
    );
  }

  function admitClient(request: IncomingMessage, name: string): Admission {
    const client = hub.clients.admit(bearerToken(request));
    if (client !== undefined) return { client, computer: hub.clients.open(client, name) };
    throw failures.refusal(
      request,
      `This needs a client's token or the bridge token, as "Authorization: Bearer <token>". ` +
        `"intentic-host hub client add NAME --computer COMPUTER" makes one.`,
    );
  }

  async function session(request: IncomingMessage, response: ServerResponse): Promise<void> {
    requireMethod(request, response, "POST", "DELETE");
    if (request.method === "DELETE") {
      requireOwner(request);
      hub.credentials.signOut(bearerToken(request));
      hub.log("a browser signed out");
      return sendJson(response, 200, {});
    }
    const link = signInRequest.safeParse(await readJson(request, LIMITS.helloBytes)).data?.link ?? "";
    const token = hub.credentials.signIn(link, bearerToken(request));
    if (token === undefined) throw failures.refusal(request, "That sign-in link no longer works.");
    hub.log("a browser signed in");
    sendJson(response, 200, { token });
  }

  function enroll(request: IncomingMessage, response: ServerResponse): void {
    requireMethod(request, response, "POST");
    const enrolled = hub.computers.enroll(String(request.headers[PAIR_HEADER] ?? ""));
    if (!enrolled) throw failures.refusal(request, "The pairing is spent or expired. Get a fresh setup command.");
    hub.log(`${enrolled.id} is paired`);
    void hub.links.dismiss(enrolled.id);
    sendJson(response, 200, enrolled);
  }

  async function route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    checkHostAndOrigin(request, hubUrl);
    const path = pathOf(request);
    if (path === "/") {
      requireMethod(request, response, "GET", "HEAD");
      return sendPage(response);
    }
    if (path === ENROLL_PATH) return enroll(request, response);
    if (path.startsWith(BRIDGE_PATH)) {
      const name = path.slice(BRIDGE_PATH.length).replace(/\/$/, "");
      return bridge.serve(() => admitClient(request, name), request, response);
    }
    if (path === "/owner/session") return session(request, response);
    if (path === "/owner" || path === "/owner/flow") {
      requireOwner(request);
      requireMethod(request, response, "POST");
      const body = await readJson(request, LIMITS.ownerBodyBytes);
      // The sign-in may have ended while the body arrived.
      requireOwner(request);
      if (path === "/owner") return sendJson(response, 200, await answerOwner(hub, body));
      const asked = flowRequest.safeParse(body).data;
      if (!asked) throw new HubError(400, "A flow needs a computer, an op and a slug.");
      return streamFlow(connectionTo(hub, asked.id), asked.flow, response, hub.deadlines);
    }
    throw new HubError(404, `Nothing is here. A computer's MCP address is ${BRIDGE_PATH}<name>.`);
  }

  server.on("request", (request, response) => {
    response.setHeader("cache-control", "no-store");
    response.setHeader("x-content-type-options", "nosniff");
    route(request, response).catch((error: unknown) => {
      const status = error instanceof HubError ? error.status : 500;
      if (status === 500 && !response.destroyed) hub.log(`a request failed: ${messageOf(error)}`);
      if (response.headersSent) return void response.destroy();
      if (status === 401) response.setHeader("www-authenticate", "Bearer");
      if (status === 429) response.setHeader("retry-after", "60").setHeader("connection", "close");
      sendJson(response, status, { error: messageOf(error) });
    });
  });

  server.on("upgrade", (request, stream, head) => {
    stream.on("error", () => {});
    const refuse = (status: string): void =>
      void stream.end(`HTTP/1.1 ${status}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n`, () => stream.destroy());
    try {
      checkHostAndOrigin(request, hubUrl);
    } catch {
      return refuse("403 Forbidden");
    }
    if (pathOf(request) === CONNECT_PATH) sockets.accept(request, stream, head);
    else refuse("404 Not Found");
  });
}

function pathOf(request: IncomingMessage): string {
  return (request.url ?? "").split("?", 1)[0] ?? "";
}

import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { connect, isIP, type LookupFunction, type Socket } from "node:net";
import { checkServerIdentity, connect as connectTls, type SecureContext } from "node:tls";
import { codeOf, Failure, messageOf } from "../../ports/failure.js";
import { FinalNetworkFailure } from "../../ports/transport.js";
import { authority, type Endpoint } from "./endpoint.js";
import type { Proxy } from "./proxy-choice.js";

const IDLE_BEFORE_KEEPALIVE_MS = 60_000;

/** Waits for a socket's event, and destroys the socket if that fails. */
async function reach(socket: Socket, event: string, signal: AbortSignal): Promise<Socket> {
  // An error may come between one hop and the next, which then finds the socket closed.
  socket.on("error", () => undefined);
  try {
    await once(socket, event, { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

const answering =
  (addresses: readonly string[]): LookupFunction =>
  (_name, _options, done) =>
    process.nextTick(
      done,
      null,
      addresses.map((address) => ({ address, family: isIP(address) })),
    );

export async function openTcp({ host, port, addresses }: Endpoint, signal: AbortSignal): Promise<Socket> {
  const pinned = addresses && { lookup: answering(addresses), autoSelectFamily: true };
  const socket = await reach(connect({ host, port, ...pinned }), "connect", signal);
  return socket.setNoDelay(true).setKeepAlive(true, IDLE_BEFORE_KEEPALIVE_MS);
}

/** `rejectUnauthorized` is spelled out, so that NODE_TLS_REJECT_UNAUTHORIZED has no say. */
export function startTls(
  socket: Socket,
  { host }: Endpoint,
  secureContext: SecureContext | undefined,
  signal: AbortSignal,
): Promise<Socket> {
  const secured = connectTls({
    socket,
    host,
    secureContext,
    servername: isIP(host) ? undefined : host.replace(/\.$/, ""),
    rejectUnauthorized: true,
    checkServerIdentity: (_name, certificate) => checkServerIdentity(host, certificate),
  });
  return reach(
    secured.once("close", () => socket.destroy()),
    "secureConnect",
    signal,
  );
}

export const proxyName = (proxy: Proxy): string => `The proxy ${authority(proxy)} (${proxy.setting})`;

/** The proxy works, and what lies beyond it does not. */
export class FarSideFailure extends Failure {}

function refusal(proxy: Proxy, target: Endpoint, { statusCode: status = 0, headers }: IncomingMessage): Failure {
  const name = proxyName(proxy);
  if (status === 407 || status === 401) {
    const offered = headers["proxy-authenticate"] ?? "";
    if (/ntlm|negotiate|digest/i.test(offered) && !/basic/i.test(offered)) {
      return new FinalNetworkFailure(
        `${name} wants NTLM, Kerberos or Digest sign-in, and only Basic is supported. ` +
          `Point ${proxy.setting} at a local relay such as Px or Cntlm.`,
      );
    }
    const fault = proxy.authorization ? "refused the user name or password" : "wants a user name and password";
    return new FinalNetworkFailure(
      `${name} ${fault} (HTTP ${status}). Set ${proxy.setting} to http://user:password@${authority(proxy)}.`,
    );
  }
  if (status >= 500)
    return new FarSideFailure(
      `${name} could not reach ${authority(target)} (HTTP ${status}). Check the URL, and that the sandbox is running.`,
    );
  return new FinalNetworkFailure(
    `${name} does not allow a tunnel to ${authority(target)} (HTTP ${status}). Ask its administrator to allow it, ` +
      `or list the sandbox in NO_PROXY.`,
  );
}

/**
 * Asks a proxy for a tunnel. Node's own client bounds the reply and can be aborted, which https-proxy-agent's does
 * not.
 */
export async function openTunnel(socket: Socket, proxy: Proxy, target: Endpoint, signal: AbortSignal): Promise<Socket> {
  const headers = {
    host: authority(target),
    connection: "keep-alive",
    ...(proxy.authorization && { "proxy-authorization": proxy.authorization }),
  };
  const asking = request({ method: "CONNECT", path: authority(target), headers, createConnection: () => socket });
  try {
    const [response] = (await once(asking.on("error", () => undefined).end(), "connect", { signal })) as [
      IncomingMessage,
    ];
    if (Math.floor((response.statusCode ?? 0) / 100) !== 2) throw refusal(proxy, target, response);
    return socket;
  } catch (error) {
    socket.destroy();
    if (error instanceof Failure || signal.aborted) throw error;
    throw new Failure(
      `${proxyName(proxy)} did not answer as an HTTP proxy does (${codeOf(error) ?? messageOf(error)}). ` +
        `Check its scheme and port.`,
    );
  }
}

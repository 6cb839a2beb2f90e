import { codeOf, Failure, messageOf } from "../../ports/failure.js";

const NOT_TLS = "The server does not speak TLS. Check the URL's scheme and port.";

const PLAIN_WORDS: Readonly<Record<string, string>> = {
  ECONNREFUSED: "Connection refused: nothing is listening there. Check that the sandbox is running.",
  ECONNRESET: "The connection was reset.",
  EPIPE: "The connection was reset.",
  ETIMEDOUT: "The connection timed out. Check the network, and whether it needs a proxy (HTTPS_PROXY).",
  ENOTFOUND: "The name was not found. Check the URL, and whether this network needs a proxy (HTTPS_PROXY).",
  EAI_AGAIN: "The name could not be looked up. Check the network.",
  ENETUNREACH: "The network is unreachable.",
  EHOSTUNREACH: "The host is unreachable.",
  EPROTO: NOT_TLS,
  ERR_SSL_WRONG_VERSION_NUMBER: NOT_TLS,
  ERR_SSL_PACKET_LENGTH_TOO_LONG: NOT_TLS,
  WS_ERR_UNSUPPORTED_MESSAGE_LENGTH: "The sandbox sent a frame over the 32 MiB limit.",
};

export function isCertificateError(error: unknown): boolean {
  return /CERT|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(codeOf(error) ?? "");
}

/** The one kind of certificate error that more CAs could cure. */
export function isUnknownIssuer(error: unknown): boolean {
  return /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)|CERT_UNTRUSTED|CERT_SIGNATURE_FAILURE/.test(codeOf(error) ?? "");
}

function certificateRemedy(error: unknown): string {
  if (isUnknownIssuer(error))
    return (
      "If this network has a CA of its own, add it to the system's trusted CAs, " +
      "or name its file in NODE_EXTRA_CA_CERTS."
    );
  return /EXPIRED|NOT_YET_VALID/.test(codeOf(error) ?? "")
    ? "Check this computer's clock."
    : "Check the URL, and whether this network wants you to sign in.";
}

export function explainNetworkError(error: unknown): string {
  if (error instanceof Failure) return error.message;
  if (isCertificateError(error))
    return `The server's certificate is not trusted (${messageOf(error).trim()}). ${certificateRemedy(error)}`;
  return PLAIN_WORDS[codeOf(error) ?? ""] ?? `${messageOf(error).replace(/\.$/, "")}.`;
}

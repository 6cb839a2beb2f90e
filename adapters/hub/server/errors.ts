export { attempt, codeOf, isDiskFull, messageOf } from "../../../ports/failure.js";

/** A request that the hub turns down. The message is written for whoever sent it. */
export class HubError extends Error {
  readonly status: number;

  constructor(status: number, message: string, options?: ErrorOptions) {
    super(message, options);
    this.status = status;
  }
}

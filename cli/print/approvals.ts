import type { Approvals, OwnerRequest } from "../../ports/asking.js";
import { localTime } from "./output.js";

export function requestLines({ id, sandbox, tool, details, expiresAt }: OwnerRequest): string[] {
  const open = expiresAt === undefined ? "" : `, open until ${localTime(expiresAt)}`;
  return [`${id}  ${tool} from ${sandbox}${open}`, ...details.map((line) => `  ${line}`)];
}

/** For `status`. */
export function approvalLines({ waiting, standing }: Approvals): string[] {
  return [
    ...waiting.map(
      ({ id, sandbox, tool }) => `Waiting for you (\`intentic-host approvals\`): ${id}, ${tool} from ${sandbox}`,
    ),
    ...standing.map(
      ({ sandbox, switch: name, until }) =>
        `Approved until ${localTime(until)} or \`intentic-host pause\`: ${name} for ${sandbox}`,
    ),
  ];
}

import { Failure } from "../../ports/failure.js";
import type { PromptPort } from "../../ports/prompt.js";
import { currentSession } from "../desktop/linux/session.js";
import { installedDialogs } from "./linux-dialogs.js";
import { Notifications } from "./notifications.js";
import { type PromptDeps, promptPort } from "./prompter.js";

const INSTALL = "Install the package zenity.";

/** A notification takes no focus, so it comes first. */
export function createLinuxPrompt(deps: PromptDeps): PromptPort {
  return promptPort(deps, {
    async show(text, signal) {
      const { programs } = await currentSession(deps);
      const notifications = await Notifications.open(programs.env);
      try {
        if (notifications?.canAsk(text)) return await notifications.ask(text, signal);
        const dialog = installedDialogs(programs).find((each) => each.fits(text));
        if (dialog) return await dialog.show(programs, text, signal);
        if (notifications) return await notifications.pointElsewhere(signal);
        throw new Failure(`Nothing on this desktop can show it. ${INSTALL}`);
      } finally {
        notifications?.close();
      }
    },
    async check() {
      const { programs } = await currentSession(deps);
      if (installedDialogs(programs).length > 0) return;
      const notifications = await Notifications.open(programs.env);
      notifications?.close();
      throw new Failure(
        notifications?.canAsk("")
          ? `Only a question short enough for a notification can be answered on this desktop. ${INSTALL}`
          : `This desktop has no dialog program, and no notifications that can ask a question. ${INSTALL}`,
      );
    },
  });
}

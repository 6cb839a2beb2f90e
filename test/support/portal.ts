import { once } from "node:events";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import dbus from "@homebridge/dbus-native";
import { onTestFinished } from "vitest";
import { background } from "./desktops.js";
import { lacks, put, scratch } from "./machine.js";

export const NO_BUS = lacks("dbus-daemon");

/** A private session bus that can start no service. */
export async function startBus() {
  const folder = scratch();
  const policy =
    '<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>';
  const config = put(
    join(folder, "bus.conf"),
    `<busconfig><type>session</type><listen>unix:path=${folder}/bus</listen>${policy}</busconfig>`,
  );
  const daemon = background("dbus-daemon", ["--config-file", config, "--print-address"], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  return { DBUS_SESSION_BUS_ADDRESS: String((await once(daemon.stdout, "data"))[0]).trim() };
}

/** A stand-in for the Screenshot portal, as its specification has it. `response` is 0 to allow, 1 to decline, or undefined to keep silent. */
export async function startPortal(png) {
  const portal = { env: await startBus(), pictures: scratch(), response: 0, requests: 0 };
  const bus = dbus.createClient({ busAddress: portal.env.DBUS_SESSION_BUS_ADDRESS });
  bus.connection.on("error", () => undefined);
  onTestFinished(() => bus.connection.stream.destroy());
  const service = {
    version: 2,
    Screenshot(_parent, options, { sender }) {
      const token = options.find(([name]) => name === "handle_token")[1][1][0];
      const handle = `/org/freedesktop/portal/desktop/request/${sender.slice(1).replaceAll(".", "_")}/${token}`;
      const results =
        portal.response === 0
          ? [["uri", ["s", pathToFileURL(put(join(portal.pictures, "Screenshot é 1.png"), png)).href]]]
          : [];
      portal.requests++;
      // Before the reply, which is the harder order for a client.
      if (portal.response !== undefined)
        bus.sendSignal(handle, "org.freedesktop.portal.Request", "Response", "ua{sv}", [portal.response, results]);
      return handle;
    },
  };
  bus.exportInterface(service, "/org/freedesktop/portal/desktop", {
    name: "org.freedesktop.portal.Screenshot",
    methods: { Screenshot: ["sa{sv}", "o"] },
    properties: { version: "u" },
    signals: {},
  });
  await new Promise((resolve) => bus.requestName("org.freedesktop.portal.Desktop", 0, resolve));
  return portal;
}

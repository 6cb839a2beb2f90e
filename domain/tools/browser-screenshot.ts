import * as z from "zod";
import { Failure } from "../../ports/failure.js";
import type { Content } from "../../ports/session.js";
import { siteOf } from "../browser/address.js";
import { describeShot, framing, MAX_SHOWN } from "../browser/framing.js";
import { createLinkBrowser } from "../browser/link-browser.js";
import { heading } from "../browser/wording.js";
import { defineTool, type Tool } from "../calls/tool.js";
import { toBase64 } from "../common/bytes.js";

const MIN_SIDE = 100;

const side = (max: number): z.ZodOptional<z.ZodInt> =>
  z
    .int()
    .refine((pixels) => pixels >= MIN_SIDE && pixels <= max, `must be from ${MIN_SIDE} to ${max}`)
    .optional();

export const browserScreenshot: Tool = defineTool({
  name: "browser_screenshot",
  title: "See a page",
  description: "A picture of the viewport, the fullPage or a ref. width and height size the viewport for it.",
  effect: "read",
  input: z.strictObject({
    ref: z.string().optional(),
    fullPage: z.boolean().optional(),
    width: side(MAX_SHOWN.width),
    height: side(MAX_SHOWN.height),
    offset: z.int().min(0).optional(),
  }),
  audit: { ref: "text", fullPage: "text", width: "text", height: "text", offset: "text" },
  switches: ["screen"],
  deadlineMs: () => 150_000,
  async run({ ref, fullPage, width, height, offset = 0 }, call) {
    if (ref && fullPage) throw new Failure("Give ref or fullPage, not both.");
    const pictures: Content[] = [];
    const answer = await call.perLink(createLinkBrowser).use(call, async (browser, { refs, passwords }) => {
      if (!browser.screenshot) throw new Failure("This browser can't take pictures. screenshot shows the desktop.");
      const of = ref ? refs.elementFor(ref) : fullPage ? "page" : "viewport";
      const view = await browser.screenshot(
        call.permit,
        { of, size: { width, height }, frame: (scene) => framing(scene, offset) },
        call.signal,
      );
      const sent = await (await call.ports.fitImage())(view.content.png);
      pictures.push({ type: "image", data: toBase64(sent.bytes), mimeType: sent.mimeType });
      const lines = describeShot(typeof of === "string" ? of : "element", view.content, sent);
      return { text: [...heading(view, passwords.hide), ...lines].join("\n"), detail: `At ${siteOf(view.url)}` };
    });
    return { ...answer, content: [...pictures, ...answer.content] };
  },
});

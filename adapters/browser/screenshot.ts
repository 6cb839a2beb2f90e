import type { Page } from "puppeteer-core";
import type { Shot, ShotRequest } from "../../ports/browser-files.js";
import { BROWSER_FAULTS, type BrowserRules, type ListedElement, type PageView } from "../../ports/browser.js";
import { Failure } from "../../ports/failure.js";
import type { Rect } from "../../ports/geometry.js";
import { ignore } from "./deadline.js";
import { type PageFrame, privateWorld, runInPage } from "./frames.js";
import { withElement } from "./input.js";
import { showableFrames } from "./reading.js";

/** Measured from the viewport of the outermost frame in the node's own process. */
async function boxOf({ session }: PageFrame, backendNodeId: number, edge: "border" | "content"): Promise<Rect> {
  const corners = (await session.send("DOM.getBoxModel", { backendNodeId }).catch(ignore))?.model[edge] ?? [];
  const [xs, ys] = [corners.filter((_, at) => at % 2 === 0), corners.filter((_, at) => at % 2 === 1)];
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  const box = { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
  if (box.width >= 1 && box.height >= 1) return box;
  throw new Failure("That element takes up no room on the page. Take the screenshot without ref.");
}

/** Scrolls to an element, and measures it from the tab's viewport. */
async function placeOf(page: Page, rules: BrowserRules, element: ListedElement): Promise<Rect> {
  let place: Rect = { x: 0, y: 0, width: 0, height: 0 };
  const measure: Parameters<typeof withElement>[3] = async (located) => {
    const { frame: home, frames } = located;
    await located.run("reveal");
    await located.run("drawnViewport");
    place = await boxOf(home, Number(element.id.split("/").at(-1)), "border");
    for (let frame = home; frame.parentId !== undefined;) {
      const parent = frames.find(({ id }) => id === frame.parentId);
      if (!parent) throw new Failure(BROWSER_FAULTS.gone);
      if (parent.session !== frame.session) {
        const owner = await parent.session.send("DOM.getFrameOwner", { frameId: frame.id });
        const { x, y } = await boxOf(parent, owner.backendNodeId, "content");
        place = { ...place, x: place.x + x, y: place.y + y };
      }
      frame = parent;
    }
  };
  await withElement(page, rules, element, measure, "even if disabled");
  return place;
}

export async function screenshot(
  page: Page,
  rules: BrowserRules,
  { of, size, frame }: ShotRequest<ListedElement>,
): Promise<PageView<Shot>> {
  const { main } = await showableFrames(page, rules);
  const { session } = main;
  const world = { executionContextId: await privateWorld(main) };
  const resized = size.width !== undefined || size.height !== undefined;
  // A tab in the background is not drawn.
  if ((await page.browser().pages()).length > 1) await page.bringToFront();
  try {
    if (resized) {
      const own = await runInPage(session, world, "drawnViewport");
      const { width = own.width, height = own.height } = size;
      await session.send("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false });
    }
    const { density, ...viewport } = await runInPage(session, world, "drawnViewport");
    const inView = typeof of === "string" ? { x: 0, y: 0, ...viewport } : await placeOf(page, rules, of);
    const { cssContentSize: whole, cssVisualViewport } = await session.send("Page.getLayoutMetrics");
    const { pageX, pageY, zoom = 1 } = cssVisualViewport;
    const subject = of === "page" ? whole : { ...inView, x: inView.x + pageX, y: inView.y + pageY };
    const { area, scale } = frame({ viewport, subject });
    const { x, y, width, height } = area;
    const { data } = await session.send("Page.captureScreenshot", {
      clip: { x: x * zoom, y: y * zoom, width: width * zoom, height: height * zoom, scale: scale / density },
      captureBeyondViewport:
        x < pageX || y < pageY || x + width > pageX + viewport.width || y + height > pageY + viewport.height,
    });
    // The picture must be of the document whose address was checked.
    if ((await showableFrames(page, rules)).main.loaderId !== main.loaderId)
      throw new Failure("The tab went to another page during the screenshot. Take it again.");
    const content = { png: Buffer.from(data, "base64"), viewport, subject, area, scale };
    return { title: await runInPage(session, world, "documentTitle"), url: main.url, content };
  } finally {
    if (resized) await session.send("Emulation.clearDeviceMetricsOverride").catch(ignore);
  }
}

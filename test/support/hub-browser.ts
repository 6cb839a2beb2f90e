import puppeteer from "puppeteer-core";
import { expect, onTestFinished } from "vitest";
import { which } from "./machine.js";

export function launchChromium() {
  const quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"];
  return puppeteer.launch({
    executablePath: which("chromium"),
    args: [...quiet, ...(process.getuid?.() === 0 ? ["--no-sandbox"] : [])],
  });
}

/** Opens the URL in a fresh profile. The test fails if the page throws, breaks its own policy or loads from elsewhere. */
export async function openPage(browser, url, viewport = { width: 1100, height: 900 }) {
  const context = await browser.createBrowserContext();
  const page = await context.newPage();
  const [problems, requested] = [[], []];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on(
    "console",
    (message) => /Content Security Policy|Trusted/.test(message.text()) && problems.push(message.text()),
  );
  page.on("request", (request) => requested.push(request.url().split("#")[0]));
  onTestFinished(async () => {
    await context.close();
    expect(problems).toEqual([]);
    expect(
      requested.filter((address) => !address.startsWith(new URL(url).origin) && !address.startsWith("data:")),
    ).toEqual([]);
  });
  await page.setViewport(viewport);
  await page.goto(url);
  const control = (role, name) => page.locator(`::-p-aria([role="${role}"][name="${name}"])`);
  const text = (selector = "body") => page.$eval(selector, (element) => element.innerText);
  return {
    page,
    context,
    requested,
    control,
    text,
    press: (name) => control("button", name).click(),
    flip: (key) => page.locator(`[role=switch][name=${key}]`).click(),
    answer: (name) => page.locator(`dialog ::-p-aria([role="button"][name="${name}"])`).click(),
    shows: (wanted, selector) => expect.poll(() => text(selector)).toContain(wanted),
  };
}

/** The names of the sandboxes' buttons that are on show and not greyed. */
export const usableButtons = (page) =>
  page.$$eval(".sandboxes button:not([aria-disabled=true])", (buttons) =>
    buttons.filter((button) => button.checkVisibility()).map((button) => button.ariaLabel),
  );

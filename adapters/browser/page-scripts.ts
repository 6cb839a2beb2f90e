/// <reference lib="dom" />
// These run inside pages. The whole file is sent anew with each call, so what must last is kept on `globalThis`.

export * from "./file-scripts.js";

export interface Activity {
  readonly quietMs: number;
  /** The page shows nothing yet, or says that it is loading. */
  readonly waiting: boolean;
}

export function activity(restart: boolean): Activity {
  const world = globalThis as { changedAt?: number };
  if (world.changedAt === undefined) {
    new MutationObserver(() => (world.changedAt = performance.now())).observe(document, {
      subtree: true,
      childList: true,
      characterData: true,
      attributes: true,
    });
  }
  if (restart || world.changedAt === undefined) world.changedAt = performance.now();
  const small = document.getElementsByTagName("*").length < 2000;
  const text = small ? (document.body?.innerText ?? "").trim() : "large";
  const blank =
    text === "" &&
    document.scripts.length > 0 &&
    !document.querySelector("input,button,textarea,select,iframe,canvas,img,svg");
  const waiting =
    document.readyState !== "complete" ||
    blank ||
    /^(loading|please wait)\b.{0,30}(…|\.\.\.)$|^loading$/im.test(text) ||
    document.querySelector('[aria-busy="true"]') !== null;
  return { quietMs: performance.now() - world.changedAt, waiting };
}

export function documentTitle(): string {
  return document.title;
}

export function isConnected(this: Element): boolean {
  return this.isConnected;
}

export type Aim =
  | { readonly x: number; readonly y: number }
  | { readonly fault: "invisible" | "moving" | "list" | "crowded" }
  | { readonly fault: "covered"; readonly by: string };

/**
 * Scrolls the element into view and finds a point of its frame where a click reaches it. Until `disarm`,
 * a press that would land on anything else, because the page moved meanwhile, is swallowed.
 */
export async function aim(this: HTMLElement, hovering = false): Promise<Aim> {
  if (this instanceof HTMLSelectElement && !hovering) return { fault: "list" };
  const hasRoom = (element: Element): boolean =>
    Array.from(element.getClientRects()).some(({ width, height }) => width >= 1 && height >= 1);
  // A link around a floated image, or with `display: contents`, has no box of its own.
  const parts = hasRoom(this) ? [] : Array.from(this.querySelectorAll("*")).filter(hasRoom).slice(0, 3);
  // A styled checkbox is often out of sight, and clicked through its label.
  const targets: Element[] = [this, ...Array.from((this as HTMLInputElement).labels ?? [])];
  const topAt = (x: number, y: number): Element | null => (this.getRootNode() as Document).elementFromPoint(x, y);
  const reaches = (x: number, y: number): boolean => {
    const top = topAt(x, y);
    const slotted = Array.from(this.querySelectorAll("slot")).flatMap((slot) => slot.assignedNodes({ flatten: true }));
    return [...targets, ...slotted].some(
      (target) => target.contains(top) || (target instanceof Text && target.parentNode === top),
    );
  };
  /** Another control inside the element, such as a row's Delete button, that would take a click at this point. */
  const rivalAt = (x: number, y: number): Element | undefined => {
    const control = topAt(x, y)?.closest(
      "a[href],button,input,select,textarea,[onclick],[role=button],[role=link],[role=checkbox],[role=switch]",
    );
    const isOwn = control === (this as HTMLLabelElement).control || targets.some((target) => target === control);
    return control && !isOwn && targets.some((target) => target.contains(control)) ? control : undefined;
  };
  const areaOf = (element: Element | undefined): number =>
    element ? element.getBoundingClientRect().width * element.getBoundingClientRect().height : 0;
  const nextFrame = (): Promise<unknown> =>
    new Promise((resolve) => [requestAnimationFrame(resolve), setTimeout(resolve, 150)]);
  const arm = (through: Element | undefined): void => {
    const watch = { hit: undefined as boolean | undefined, listening: new AbortController() };
    const check = (event: MouseEvent): void => {
      if (!event.isTrusted) return;
      // A row may show its buttons only once the pointer is over it.
      watch.hit ??= reaches(event.clientX, event.clientY) && rivalAt(event.clientX, event.clientY) === through;
      if (watch.hit) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    };
    for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"] as const)
      addEventListener(type, check, { capture: true, signal: watch.listening.signal });
    Object.assign(globalThis, { watch });
  };

  const comesToRest = async (target: Element): Promise<boolean> => {
    for (let still = 0, frames = 0, before = ""; still < 2; frames++) {
      if (frames > 60) return false;
      await nextFrame();
      const { left, top } = target.getBoundingClientRect();
      const place = `${Math.round(left / 2)},${Math.round(top / 2)}`;
      [still, before] = [place === before ? still + 1 : 0, place];
    }
    return true;
  };
  const pointsOf = (target: Element): { x: number; y: number }[] =>
    Array.from(target.getClientRects()).flatMap((box) => {
      const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
      const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
      const shares = width < 1 || height < 1 ? [] : [0.5, 0.15, 0.85, 0.03, 0.97];
      return shares.flatMap((down) => shares.map((across) => ({ x: left + width * across, y: top + height * down })));
    });

  let failure: Aim = { fault: "invisible" };
  // Scrolling would take a button that shows on hover from under the pointer, so it is first tried where it is.
  const own = this.getBoundingClientRect();
  const inPlace =
    document.querySelector(":hover") && own.top >= 0 && own.bottom <= innerHeight ? ["nearest" as const] : [];
  // A banner that is fixed over the middle of the window leaves an edge free.
  for (const block of [...inPlace, "center", "start", "end"] as const) {
    for (const target of [...targets, ...parts].filter(hasRoom)) {
      target.scrollIntoView({ block, inline: block === "nearest" ? block : "center", behavior: "instant" });
      if (!(await comesToRest(target))) return { fault: "moving" };
      const points = pointsOf(target);
      const open = points.filter(({ x, y }) => reaches(x, y));
      if (hovering && open[0]) return open[0];
      // A tab or a menu item that is one link from edge to edge is clicked through that link.
      const point =
        open.find(({ x, y }) => !rivalAt(x, y)) ??
        open.find(({ x, y }) => areaOf(rivalAt(x, y)) >= areaOf(target) * 0.9);
      if (point) {
        arm(rivalAt(point.x, point.y));
        return point;
      }
      const cover = points[0] && topAt(points[0].x, points[0].y);
      if (open.length > 0) failure = { fault: "crowded" };
      else if (cover)
        failure = { fault: "covered", by: `<${cover.localName}> ${cover.textContent?.trim().slice(0, 80)}` };
    }
  }
  return failure;
}

/** Whether the press reached the element. */
export function disarm(): boolean {
  const { watch } = globalThis as { watch?: { hit?: boolean; listening: AbortController } };
  watch?.listening.abort();
  return watch?.hit === true;
}

/** Whether a click at this point of the frame around an `<iframe>` goes into it. */
export function isOnTop(this: Element, x: number, y: number): boolean {
  return (this.getRootNode() as Document).elementFromPoint(x, y) === this;
}

/** Where an `<iframe>`'s content starts in the frame around it, and its scale. */
export function contentOrigin(this: HTMLElement): { x: number; y: number; scale: number } {
  const { left, top, width } = this.getBoundingClientRect();
  const { paddingLeft, paddingTop } = getComputedStyle(this);
  const scale = width / this.offsetWidth || 1;
  return {
    scale,
    x: left + (this.clientLeft + parseFloat(paddingLeft)) * scale,
    y: top + (this.clientTop + parseFloat(paddingTop)) * scale,
  };
}

export type FillStep = "type" | "done" | "not-a-field" | "read-only" | "file" | "no-option" | "bad-format" | "no-focus";

/** Sets a list or a picker outright. A text field is focused with its content selected, ready to be typed over. */
export function beginFill(this: HTMLElement, text: string): FillStep {
  const announce = (): FillStep => {
    for (const type of ["input", "change"])
      this.dispatchEvent(new Event(type, { bubbles: true, composed: type === "input" }));
    return "done";
  };
  if (this instanceof HTMLSelectElement) {
    const plain = (label: string): string => label.replace(/\s+/g, " ").trim().toLowerCase();
    const options = Array.from(this.options).filter((option) => !option.matches(":disabled"));
    const find = (wanted: string): HTMLOptionElement | undefined =>
      options.find(({ label }) => label === wanted) ??
      options.find(({ label }) => plain(label) === plain(wanted)) ??
      options.find(({ value }) => value === wanted);
    const chosen = (this.multiple ? text.split(/\r?\n/) : [text]).map(find);
    if (chosen.includes(undefined)) return "no-option";
    this.focus();
    for (const option of Array.from(this.options)) option.selected = chosen.includes(option);
    return announce();
  }
  if (this instanceof HTMLInputElement || this instanceof HTMLTextAreaElement) {
    if (this.type === "file") return "file";
    if (["checkbox", "radio", "button", "submit", "reset", "image"].includes(this.type)) return "not-a-field";
    if (this.readOnly) return "read-only";
    if (this.type === "number" && Number.isNaN(Number(text))) return "bad-format";
    this.focus();
    if (["date", "time", "datetime-local", "month", "week", "color", "range"].includes(this.type)) {
      const before = this.value;
      this.value = text;
      if (this.value.toLowerCase() === text.toLowerCase()) return announce();
      this.value = before;
      return "bad-format";
    }
    this.select();
  } else if (this.isContentEditable) {
    this.focus();
    getSelection()?.selectAllChildren(this);
  } else {
    return "not-a-field";
  }
  const focused = (this.getRootNode() as Document).activeElement;
  return focused === this || (this.isContentEditable && focused?.contains(this)) ? "type" : "no-focus";
}

export function holds(this: HTMLElement, text: string): boolean {
  if (this.isContentEditable) return this.innerText.replace(/\s/g, "") === text.replace(/\s/g, "");
  return (this as HTMLInputElement).value === text.replace(/\r\n?/g, "\n");
}

/** Sends the form of a field in which Return would not. False if Return is the way. */
export function sendForm(this: HTMLElement): boolean {
  const form = this instanceof HTMLTextAreaElement || this instanceof HTMLSelectElement ? this.form : null;
  if (!form) return false;
  const button = Array.from(form.elements).find((control) => (control as HTMLButtonElement).type === "submit");
  if (button) (button as HTMLElement).click();
  else form.requestSubmit();
  return true;
}

/** Scrolls the nearest list around the element, or else the page or its largest list. True if it moved. */
export function scroll(this: unknown, to: "down" | "up" | "bottom" | "top"): boolean {
  const page = document.scrollingElement ?? document.documentElement;
  const scrolls = (box: Element): boolean =>
    box.scrollHeight > box.clientHeight + 1 && (box === page || /auto|scroll/.test(getComputedStyle(box).overflowY));
  const area = (box: Element): number => box.clientWidth * box.clientHeight;
  let around = this instanceof Element ? this : undefined;
  while (around && !scrolls(around))
    around = around.assignedSlot ?? around.parentElement ?? (around.getRootNode() as ShadowRoot).host;
  const boxes = around ? [around] : Array.from(document.querySelectorAll("*")).filter(scrolls);
  return [
    ...boxes.sort((one, other) => area(other) - area(one)).slice(0, 1),
    ...(around === undefined ? [page] : []),
  ].some((box) => {
    const before = box.scrollTop;
    const far = to === "down" || to === "up" ? box.clientHeight * 0.9 : box.scrollHeight;
    box.scrollBy({ top: to === "up" || to === "top" ? -far : far, behavior: "instant" });
    return box.scrollTop !== before;
  });
}

export function watchKeys(): void {
  const world = globalThis as { lastKey?: KeyboardEvent | null };
  if (world.lastKey === undefined) addEventListener("keydown", (event) => (world.lastKey = event), true);
  world.lastKey = null;
}

/** Whether the page took the last key for itself. */
export function claimedKey(): boolean {
  return (globalThis as { lastKey?: KeyboardEvent | null }).lastKey?.defaultPrevented === true;
}

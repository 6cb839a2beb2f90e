import type { AccessibilityPort, Control } from "../../ports/accessibility.js";

export interface MemoryControl extends Pick<Control, "id" | "role"> {
  name: string;
  value?: string;
  states?: string[];
  onPress?(): void;
}

interface Described {
  readonly id: string;
  readonly app: string;
  readonly title: string;
  readonly controls?: readonly MemoryControl[];
}

const described = ({ id, role, name, value, states = [] }: MemoryControl): Control => ({
  id,
  role,
  name,
  value: role === "password" && value ? "••••" : value,
  states: [...states],
});

/** The last window has the focus. No control says where it is, so all are pressed through the tree. */
export function memoryAccessibility(display: { readonly windows: readonly Described[] }): AccessibilityPort {
  const find = (id: string): MemoryControl | undefined =>
    display.windows.flatMap(({ controls = [] }) => controls).find((control) => control.id === id);
  return {
    windows: async () => ({
      windows: display.windows
        .filter(({ controls }) => controls)
        .map(({ id, app, title }) => ({ id, app, title, pid: undefined, focused: id === display.windows.at(-1)?.id })),
      silent: [],
    }),
    async read(_permit, id) {
      const window = display.windows.find((each) => each.id === id);
      return window?.controls && { title: window.title, controls: window.controls.map(described), cuts: [] };
    },
    async inspect(_permit, id) {
      const control = find(id);
      return control && described(control);
    },
    bounds: async () => undefined,
    async press(_permit, id) {
      const control = find(id);
      control?.onPress?.();
      return control?.onPress !== undefined;
    },
    async setText(_permit, id, text) {
      const control = find(id);
      if (control?.value === undefined) return false;
      control.value = text;
      return true;
    },
  };
}

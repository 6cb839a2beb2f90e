import capture from "./capture.ps1?raw";
import desktopClass from "./desktop.cs?raw";
import desktop from "./desktop.ps1?raw";
import nativeClass from "./native.cs?raw";
import serve from "./serve.ps1?raw";

export interface Script {
  /** Completes "PowerShell, which …". */
  readonly job: string;
  readonly text: string;
  /** The C# that it compiles. */
  readonly source: string;
}

export const NATIVE_CLASS: string = nativeClass;
const source = desktopClass + nativeClass;

export const DESKTOP: Script = { job: "works the desktop", text: desktop + serve, source };
export const CAPTURE: Script = { job: "takes screenshots", text: capture + serve, source };
export const OPENER: Script = { ...DESKTOP, job: "opens things", source: "" };

import desktopClass from "./desktop.cs?raw";
import script from "./desktop.ps1?raw";
import nativeClass from "./native.cs?raw";

export const NATIVE_CLASS: string = nativeClass;
export const DESKTOP_SOURCE: string = desktopClass + nativeClass;
export const DESKTOP_SCRIPT: string = script;

import type { Tool } from "../calls/tool.js";
import { copyFile, makeDir, moveFile } from "./files-arrange.js";
import { editFile, trashFile, writeFile } from "./files-change.js";
import { listDir, readFile, searchFiles } from "./files-read.js";
import { listChanges, undoChangeTool } from "./files-undo.js";

export const fileTools: readonly Tool[] = [
  readFile,
  listDir,
  searchFiles,
  writeFile,
  editFile,
  moveFile,
  copyFile,
  makeDir,
  trashFile,
  listChanges,
  undoChangeTool,
];

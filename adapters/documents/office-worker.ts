// Runs in a thread of its own.
import { readDocx } from "./docx.js";
import { OfficePackage } from "./office-package.js";
import { encrypted, NotReadable } from "./parsing.js";
import { serve } from "./thread.js";
import { readXlsx } from "./xlsx.js";

const OLE_START = "d0cf11e0a1b11ae1";

const otherFormat = (what: string): NotReadable =>
  new NotReadable("in another format", `is ${what}, and must be saved as PDF, docx or xlsx to be read`);

serve((data, tell) => {
  const bytes = Buffer.from(data.buffer);
  // Office wraps an encrypted file in the container of its older formats.
  if (bytes.toString("hex", 0, 8) === OLE_START)
    throw bytes.includes("EncryptedPackage", 0, "utf16le") ? encrypted() : otherFormat("in an old Office format");
  const office = new OfficePackage(bytes);
  const main = office.links("").find(({ type }) => type === "officeDocument")?.part;
  const root = main?.endsWith(".xml") ? office.tree(main) : undefined;
  if (main && root?.name === "document") readDocx(office, main, root, tell);
  else if (main && root?.name === "workbook") readXlsx(office, main, root, tell);
  else throw otherFormat("another kind of zip file");
});

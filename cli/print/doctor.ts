import type { Diagnosis } from "../../domain/owner/doctor.js";
import { say } from "./output.js";

export function printDiagnosis({ sections, failures }: Diagnosis): void {
  for (const [title, findings] of sections)
    say(
      title,
      ...findings.map(({ grade, check, detail }) => `  ${grade.padEnd(4)}  ${check.padEnd(11)}  ${detail}`),
      "",
    );
  say(
    failures === 0
      ? "Everything that the grants need works."
      : `${failures} ${failures === 1 ? "check" : "checks"} failed.`,
  );
}

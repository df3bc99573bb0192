// Why the whole has a worse verdict than the file in view: the files beside it, and what is wrong with each.
import type { VNode } from "preact";
import { counted } from "../../src/lib/counted.ts";
import { type FileResult, type Judged, type Look, lookOf } from "../outcome.ts";
import { Text } from "./text.tsx";
import { Reason } from "./verdict.tsx";

const LISTED = 3;

interface WorseFilesProps {
  judged: Judged;
  overall: Look;
  select(name: string): void;
}

export function WorseFiles({ judged, overall, select }: WorseFilesProps): VNode {
  const files = [...judged.results].filter(([, file]) => lookOf(file, false) === overall);
  return (
    <ul>
      {files.slice(0, LISTED).map(([name, file]) => (
        <li key={name}>
          <Text of={name} />: <Reason of={reasonOf(file) ?? overall.title} />
          <button type="button" class="link accept" onClick={() => select(name)}>
            Show it
          </button>
        </li>
      ))}
      {files.length > LISTED && <li>And {counted(files.length - LISTED, "more file")}.</li>}
    </ul>
  );
}

function reasonOf(file: FileResult): string | undefined {
  if (file.kind === "unreadable") return file.reason;
  if (file.kind === "receipts") return undefined;
  return file.result.errors.find(({ verdict }) => verdict === file.result.verdict)?.message;
}

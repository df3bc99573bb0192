// The peer ranges take any version, so that none blocks an install. Each adapter refuses what it cannot record.
import { UsageError } from "../../lib/errors.ts";

const compare = (a: string, b: string): number => a.localeCompare(b, "en", { numeric: true });

/** `below` is the first major version that is not known. A pre-release comes before the version that it leads to. */
export function requireVersion(framework: string, version: string, from: string, below: number): void {
  const [release = "", preRelease] = version.split("-");
  const isOld = compare(release, from) < (preRelease === undefined ? 0 : 1);
  if (!isOld && Number.parseInt(release, 10) < below) return;
  throw new UsageError(
    `RunProof cannot record ${framework} ${version}: it records versions from ${from} and below ${below}. Upgrade ${isOld ? framework : "runproof"}`,
  );
}

import { UsageError } from "../../lib/errors.ts";

/** An adapter that leans on a method which a framework has dropped would lose events in silence. */
export function requireMethod(framework: string, owner: object, name: string): void {
  if (typeof Reflect.get(owner, name) === "function") return;
  throw new UsageError(
    `RunProof cannot record this version of ${framework}, which has no ${name}. Upgrade runproof, or install a version that its docs/frameworks.md lists`,
  );
}

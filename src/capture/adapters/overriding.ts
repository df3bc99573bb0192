import { UsageError } from "../../lib/errors.ts";

/** A view of an object with some methods replaced. The others run on the object itself, which may have private members. */
export function overriding<Target extends object>(target: Target, methods: Partial<Target>): Target {
  return new Proxy(target, {
    get(_, name) {
      if (Object.hasOwn(methods, name)) return Reflect.get(methods, name);
      const member: unknown = Reflect.get(target, name);
      return typeof member === "function" && name !== "constructor" ? member.bind(target) : member;
    },
  });
}

/** An adapter that leans on a method which a framework has dropped would lose events in silence. */
export function requireMethod(framework: string, owner: object, name: string): void {
  if (typeof Reflect.get(owner, name) === "function") return;
  throw new UsageError(
    `RunProof cannot record this version of ${framework}, which has no ${name}. Upgrade runproof, or install a version that its docs/frameworks.md lists`,
  );
}

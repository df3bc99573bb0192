import { useEffect, useMemo, useState } from "preact/hooks";
import { reasonOf } from "../../src/lib/errors.ts";
import { WorkerClient } from "../client.ts";
import type { Progress } from "../protocol.ts";

/** While `pending` is true, `value` and `error` may be those of an earlier question. */
type AnswerState<T> = [value: T | undefined, error: string | undefined, pending: boolean];

/** Asks again whenever the inputs change, and drops an answer that comes too late. */
export function useAnswer<T>(ask: () => Promise<T>, inputs: unknown[]): AnswerState<T> {
  const question = useMemo(() => ({ ask }), inputs);
  const [answer, setAnswer] = useState<{ to?: object; value?: T; error?: string }>({});
  useEffect(() => {
    let current = true;
    question.ask().then(
      (value) => current && setAnswer({ to: question, value }),
      (error) => current && setAnswer({ to: question, error: reasonOf(error) }),
    );
    return () => {
      current = false;
    };
  }, [question]);
  return [answer.value, answer.error, answer.to !== question];
}

/** A worker for as long as the component lives. */
export function useClient(): [WorkerClient, Progress | undefined] {
  const [progress, onProgress] = useState<Progress>();
  const [client] = useState(() => Object.assign(new WorkerClient(), { onProgress }));
  useEffect(() => () => client.close(), [client]);
  return [client, progress];
}

export function useListener<Name extends keyof WindowEventMap>(
  name: Name,
  listener: (event: WindowEventMap[Name]) => void,
): void {
  useEffect(() => {
    addEventListener(name, listener);
    return () => removeEventListener(name, listener);
  }, [name, listener]);
}

export const isTyping = ({ target }: Event): boolean =>
  target instanceof Element && target.matches("input, select, textarea");

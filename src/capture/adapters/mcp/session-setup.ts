// What a client has set up in its session, kept so that a new session can be given the same.
import { decode } from "../../../lib/json/bytes.ts";
import type { Json } from "../../../lib/json/json.ts";
import type { HttpSession } from "./http-session.ts";
import { ownLine, type RpcLine } from "./messages.ts";

export class SessionSetup {
  #greeting: string | undefined;
  /** The lists whose changes the server promised to announce. */
  #announced: string[] = [];
  /** The requests whose effect lasts, by what each is about. */
  readonly #settings = new Map<string, { method: string; params: string | undefined }>();

  /** Learns from a request that the server has granted. */
  learn(request: Json, result: Json): void {
    const method = request.get("method").string();
    const params = request.get("params");
    const text = (): string | undefined => (params.present ? decode(params.source) : undefined);
    const resource = (): string => `resource ${params.get("uri").string()}`;
    if (method === "logging/setLevel") this.#settings.set("level", { method, params: text() });
    else if (method === "resources/subscribe") this.#settings.set(resource(), { method, params: text() });
    else if (method === "resources/unsubscribe") this.#settings.delete(resource());
    else if (method === "initialize") {
      this.#greeting = text();
      this.#settings.clear();
      const announces = (list: string): boolean => result.get("capabilities").get(list).get("listChanged").is(true);
      this.#announced = ["tools", "prompts", "resources"].filter(announces);
    }
  }

  async shakeHands(session: HttpSession): Promise<void> {
    session.version = (await session.ask("initialize", this.#greeting)).get("protocolVersion").string();
    await session.notify("notifications/initialized");
  }

  /** A setting that is refused, as for a resource that has gone, must not cost the client its calls. */
  async restore(session: HttpSession, warn: (message: string) => void): Promise<void> {
    const settings = [...this.#settings.values()];
    await Promise.all(
      settings.map(({ method, params }) =>
        session.ask(method, params).catch(() => warn(`the server's new session did not accept ${method}`)),
      ),
    );
  }

  /** A client that connects again lists everything again, and finds what a restarted server has changed. */
  listsChanged(): RpcLine[] {
    return this.#announced.map((list) => ownLine(`notifications/${list}/list_changed`));
  }
}

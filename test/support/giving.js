// What a reader does to give the page something, and what the page then has on its screen.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./cli.js";

export const STRANGER = "ed25519:8139770ea87d175f56a35466c34c7ecccb8d8a91b4ee37a25df60f5b8fc9b394";

export const PNG = Buffer.from("89504e470d0a1a0a0000000d4948445200000001000000010806000000", "hex");
export const JPEG = Buffer.from("ffd8ffe000104a46494600010100000100010000ffdb004300", "hex");

export function saved(name, content, folder = scratch()) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

/** Pastes where the focus is, or into a field. What the page leaves to a field goes into it, as a browser would put it. */
export const paste = (page, text, selector) =>
  page.evaluate(
    ([text, selector]) => {
      const target = selector ? document.querySelector(selector) : document.activeElement;
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", text);
      const event = new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true });
      if (!target.dispatchEvent(event)) return;
      target.value += text;
      target.dispatchEvent(new InputEvent("input", { bubbles: true }));
    },
    [text, selector],
  );

/** Presses “Trust file…”, whose chooser the test then stands in for. */
export const askForTrust = (page) =>
  page.evaluate(() => {
    document.querySelector("input[type=file]").addEventListener("click", (e) => e.preventDefault(), { once: true });
    document.querySelector("#key + button").click();
  });

export const remove = (page, name) =>
  page.evaluate((name) => {
    [...document.querySelectorAll(".remove")].find((one) => one.lastChild.textContent.trim() === name).click();
  }, name);

/** Once the page has settled. `names` are of all that has a button to remove it. */
export async function screenOf(page) {
  const read = () => {
    if (!document.querySelector("main[aria-busy=false] > :is(.welcome, .stack[aria-busy=false])")) return false;
    const all = (selector) => [...document.querySelectorAll(selector)];
    const text = (selector) => document.querySelector(selector)?.textContent.trim();
    return {
      overall: document.querySelector("[data-overall]")?.dataset.overall,
      tone: document.querySelector(".overall, .banner")?.className.split(" ").at(-1),
      title: text(".banner h1"),
      file: text(".banner .name"),
      banner: text(".banner"),
      names: [...new Set(all(".remove").map((button) => button.lastChild.textContent.trim()))].sort(),
      rows: Object.fromEntries(
        all(".row .name").map((one) => [one.textContent, one.parentNode.firstChild.textContent.trim()]),
      ),
      refusals: all(".refused p").map((one) => one.textContent),
      keys: document.querySelector("#key")?.value,
      secret: document.querySelector("#secret")?.value,
      options: Object.fromEntries(all(".options input").map(({ name, checked }) => [name, checked])),
    };
  };
  return (await page.waitForFunction(read, undefined, { polling: 5 })).jsonValue();
}

// Where the reader is among the steps, which scroll under a toolbar.

/** A step, and how far below the toolbar it starts. */
export type Place = { seq: number; top: number };

const MARGIN = 8;

/** Where the toolbar ends once it has stuck to the top of the window. */
const ceiling = (): number => document.querySelector(".toolbar")?.getBoundingClientRect().height ?? 0;

export function isInView(element: Element): boolean {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > ceiling() + MARGIN && top < innerHeight;
}

export const placeOf = (step: HTMLElement): Place => ({
  seq: Number(step.dataset.seq),
  top: step.getBoundingClientRect().top - ceiling(),
});

/** The step that the reader is at: of those in view, the one with the focus, the current one, or else the first. */
export function stepInView(): HTMLElement | undefined {
  const steps = [...document.querySelectorAll<HTMLElement>(".conversation .step")].filter(isInView);
  const matching = (selector: string): HTMLElement | undefined => steps.find((step) => step.matches(selector));
  return matching(":focus-within") ?? matching("[aria-current=true]") ?? steps[0];
}

/** Puts a step where it was, or where another was that it stands in for. */
export function restore(step: HTMLElement, top: number): void {
  scrollBy(0, placeOf(step).top - top);
  if (!isInView(step)) reveal(step);
}

/** Scrolls no further than it takes to show all of an element, or else its start. */
export function reveal(element: Element): void {
  const { top, bottom } = element.getBoundingClientRect();
  scrollBy(0, Math.min(top - ceiling() - MARGIN, Math.max(bottom + MARGIN - innerHeight, 0)));
}

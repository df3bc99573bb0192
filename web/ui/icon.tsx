import type { VNode } from "preact";

const PATHS = {
  logo: "M9 3h12v12H9zM3 9h12v12H3z",
  good: "m5 12.5 4.5 4.5L19 7.5",
  bad: "M6.5 6.5l11 11m0-11-11 11",
  warn: "M8.5 8.5a3.5 3.5 0 1 1 5 3.2c-1 .5-1.5 1.2-1.5 2.3M12 18.5v.01",
  skipped: "M7 12h10",
  open: "M12 16V4m-5 5 5-5 5 5M4 15v5h16v-5",
  message: "M4 5h16v11H10l-4 4v-4H4z",
  command: "m5 7 5 5-5 5m8 0h6",
  edit: "M4 20l1-5L16 4l4 4L9 19zM13 7l4 4",
  read: "M6 3h8l4 4v14H6zM9 12h6m-6 4h6",
  agent: "M6 4v8a4 4 0 0 0 4 4h9m-4-4 4 4-4 4",
  call: "M13 3 5 14h6l-1 7 9-11h-6z",
  node: "M12 3l8 4.5v9L12 21l-8-4.5v-9z",
  check: "M11 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13m4.7 11.2L20 20",
  other: "M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8",
};

/** Icons are only decoration: the text beside one always says the same. */
export const Icon = ({ name }: { name: keyof typeof PATHS }): VNode => (
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);

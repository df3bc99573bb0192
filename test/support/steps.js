// The list of a run's steps in the page.

export const step = (page, seq) => page.locator(`.screen-only .step[data-seq="${seq}"]`);

export const focused = (page, seq) => step(page, seq).and(page.locator(":focus")).waitFor();

/** The steps of a short list, once all that the toolbar counts are there. */
export async function seqsIn(page) {
  const settled = () => {
    const seqs = [...document.querySelectorAll(".screen-only .step")].map(({ dataset }) => Number(dataset.seq));
    return seqs.length === Number.parseInt(document.querySelector(".toolbar [role=status]").textContent, 10) && seqs;
  };
  return (await page.waitForFunction(settled, undefined, { polling: 10 })).jsonValue();
}

export async function search(page, text) {
  await page.locator(".toolbar input").fill(text);
  return seqsIn(page);
}

// Turns the pages of the lessons by keyboard, and fetches an experiment's data before opening it.
(() => {
  const explorer = (window.explorer ??= {});
  // A presenter's remote control sends the page keys.
  const TURNS = { ArrowLeft: -1, PageUp: -1, ArrowRight: 1, PageDown: 1 };
  const USES_PAGE_KEYS = "select, textarea, dialog";
  const USES_ARROWS = `${USES_PAGE_KEYS}, .field, .handle`;
  let turning = null;

  // The keys work from the address, so that none is lost while a lesson is still being laid out.
  document.addEventListener("keydown", (event) => {
    const steps = document.querySelector(".lesson-steps");
    const isPlain = !(event.altKey || event.ctrlKey || event.metaKey || event.shiftKey);
    if (!steps || !isPlain || !Object.hasOwn(TURNS, event.key)) return;
    if (event.target.closest(event.key.startsWith("Page") ? USES_PAGE_KEYS : USES_ARROWS)) return;
    event.preventDefault();
    const order = JSON.parse(steps.dataset.order);
    const place = Math.max(order.indexOf(explorer.address.values().lesson), 0);
    const lesson = order[place + TURNS[event.key]];
    if (lesson) explorer.address.set({ lesson });
  });

  document.addEventListener("click", async ({ target }) => {
    const step = target.closest(".lesson-steps a");
    turning = step && { steps: step.parentNode, place: [...step.parentNode.children].indexOf(step) };
    const { fetch: dataset, opens: lesson } = target.dataset;
    if (!dataset || !lesson) return;
    const reply = await explorer.transfer.send(target, `data/examples/${dataset}`, null, { waiting: "Fetching…" });
    if (!reply || !target.isConnected) return;
    if (explorer.address.values().lesson === lesson) location.reload();
    else explorer.address.set({ lesson });
  });

  // Each lesson is laid out anew, so the focus is put back on the link that led to it.
  new MutationObserver(() => {
    const steps = turning && document.querySelector(".lesson-steps");
    if (!steps || steps === turning.steps) return;
    steps.children[turning.place].focus();
    turning = null;
  }).observe(document.documentElement, { childList: true, subtree: true });
})();

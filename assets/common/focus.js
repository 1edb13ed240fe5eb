// A control that is made anew, alone or with its page, gets the keyboard's focus back.
(() => {
  let focused = null;

  function selectorOf(element) {
    const setting = element.closest?.(".field")?.dataset.setting;
    if (!setting) return null;
    const kind = element.matches(".segments button") ? "[aria-pressed=true]" : element.localName;
    return `.field[data-setting="${setting}"] ${kind === "input" ? `input[type=${element.type}]` : kind}`;
  }

  document.addEventListener("focusin", ({ target }) => (focused = { element: target, selector: selectorOf(target) }));
  document.addEventListener("pointerdown", () => (focused = null), true);

  new MutationObserver(() => {
    if (!focused?.selector || focused.element.isConnected || document.activeElement !== document.body) return;
    const twin = document.querySelector(focused.selector);
    const fold = twin?.closest("details");
    if (fold) fold.open = true;
    twin?.focus();
  }).observe(document.documentElement, { childList: true, subtree: true });

  document.addEventListener("explorer:address", () => {
    if (focused && !focused.element.isConnected) focused = null;
  });
})();

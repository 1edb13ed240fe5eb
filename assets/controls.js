// Carries the controls of pages/common/controls.py to the address, and keeps them true to it.
(() => {
  const explorer = (window.explorer ??= {});
  const set = (name, text) => explorer.address.set({ [name]: text }, { source: name });
  const trigger = () => window.dash_clientside.callback_context.triggered_id ?? {};
  const fieldOf = (name) => document.querySelector(`.field[data-setting="${name}"]`);
  // Dash drops an answer when a newer request is out, so each request repeats the unanswered names.
  const stale = new Set();

  function valueAt(position, { low, high, steps, whole }) {
    if (!steps) return Number(position.toPrecision(12));
    const value = low * (high / low) ** (position / steps);
    return Math.min(high, Math.max(low, whole ? Math.round(value) : Number(value.toPrecision(3))));
  }

  function positionOf(value, { low, high, steps }) {
    return steps ? Math.round((steps * Math.log(value / low)) / Math.log(high / low)) : value;
  }

  explorer.controls = {
    choose(value) {
      const { part, setting } = trigger();
      if (part === "menu") set(setting, JSON.stringify(value ?? []));
      if (part === "entry") set(setting, value || null);
      return window.dash_clientside.no_update;
    },

    /** A slider and its number box: whichever the user moved sets the other. */
    slide(position, typed, scale) {
      const keep = window.dash_clientside.no_update;
      const { part, setting: name } = trigger();
      if (part === "slider") {
        const text = String(valueAt(position, scale));
        set(name, text);
        return [keep, text];
      }
      if (part !== "box") return [keep, keep];
      const text = String(typed ?? "").trim();
      if (Number(text) >= scale.low && Number(text) <= scale.high && text) {
        set(name, text);
        return [positionOf(Number(text), scale), keep];
      }
      // Off the track: the server either refuses the value or lengthens the track.
      explorer.address.set({ [name]: text || null });
      return [keep, keep];
    },

    refreshed: () => stale.clear(),
  };

  document.addEventListener("click", ({ target }) => {
    const name = target.closest(".field")?.dataset.setting;
    if (name && target.matches(".switch")) {
      target.ariaChecked = target.ariaChecked !== "true";
      set(name, target.ariaChecked === "true" ? "1" : "0");
    } else if (name && target.matches(".segments button")) {
      for (const button of target.parentNode.children) button.ariaPressed = button === target;
      set(name, target.value);
    }
  });

  document.addEventListener("change", ({ target }) => {
    if (target.matches(".field select")) set(target.closest(".field").dataset.setting, target.value);
  });

  document.addEventListener("explorer:address", ({ detail }) => {
    if (detail.isNewPage) return stale.clear();
    const address = explorer.address.values();
    for (const element of document.querySelectorAll("[data-when]")) {
      const rule = JSON.parse(element.dataset.when);
      element.hidden = !rule.values.includes(address[rule.name] ?? rule.default);
    }
    const names = detail.stale.filter(fieldOf);
    if (!names.length) return;
    names.forEach((name) => stale.add(name));
    window.dash_clientside.set_props("stale-controls", { data: { address, names: [...stale] } });
  });

  // Dash's sliders, boxes and menus take no accessible name, so they borrow their field's.
  new MutationObserver(() => {
    const unnamed = ":is([role=slider], input, select):not([aria-label])";
    for (const element of document.querySelectorAll(`.field ${unnamed}`)) {
      element.setAttribute("aria-label", element.closest(".field").ariaLabel);
      // A menu's keyboard stop is hidden from screen readers, which would then announce nothing.
      element.removeAttribute("aria-hidden");
    }
  }).observe(document.documentElement, { childList: true, subtree: true });
})();

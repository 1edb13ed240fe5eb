// Carries the controls of pages/common/controls.py to the address, and keeps them true to it.
(() => {
  const explorer = (window.explorer ??= {});
  const set = (name, text) => explorer.address.set({ [name]: text }, { source: name });
  const fieldOf = (name) => document.querySelector(`.field[data-setting="${name}"]`);
  // Dash drops an answer when a newer request is out, so each request repeats the unanswered names.
  const stale = new Set();
  const REST_MS = 150;
  let waiting;
  let typing;
  let suggestionTurn = 0;

  function valueAt(position, { low, high, steps, whole }) {
    if (!steps) return Number(position.toPrecision(12));
    const value = low * (high / low) ** (position / steps);
    return Math.min(high, Math.max(low, whole ? Math.round(value) : Number(value.toPrecision(3))));
  }

  function positionOf(value, { low, high, steps }) {
    return steps ? Math.round((steps * Math.log(value / low)) / Math.log(high / low)) : value;
  }

  function partsOf(input) {
    const field = input.closest(".field");
    const slider = field.querySelector("[type=range]");
    const scale = slider && JSON.parse(slider.parentNode.dataset.scale);
    return { name: field.dataset.setting, box: field.querySelector("[type=text]"), slider, scale };
  }

  function complain(box, problem) {
    box.ariaInvalid = Boolean(problem);
    const line = box.closest(".field").querySelector(".field-problem");
    if (line.textContent !== problem) line.textContent = problem;
  }

  function slide(input, isReleased) {
    const { name, box, scale } = partsOf(input);
    box.value = input.ariaValueText = String(valueAt(input.valueAsNumber, scale));
    complain(box, "");
    if (isReleased || !scale.waits) set(name, box.value);
  }

  /** A typo stays in its box with the reason beneath it, and the setting keeps its value. */
  async function enter(box) {
    const { name, slider, scale } = partsOf(box);
    const text = box.value.trim();
    const value = /^[\d.e+-]+$/i.test(text) ? Number(text) : NaN;
    if (slider && value >= scale.low && value <= scale.high && (!scale.whole || Number.isInteger(value))) {
      [slider.value, slider.ariaValueText] = [positionOf(value, scale), text];
      complain(box, "");
      return set(name, text);
    }
    const request = { name, text, address: explorer.address.values() };
    const { problem } = text ? await explorer.post("settings/check", request).catch((error) => ({ problem: error.message })) : {};
    if (!box.isConnected || box.value.trim() !== text) return;
    complain(box, problem ?? "");
    // The control is made anew, with its default or with a longer track.
    if (!problem) explorer.address.set({ [name]: text || null }, { source: text && !slider ? name : undefined });
    if (!problem && !text) refresh([name]);
  }

  async function suggest(box, text) {
    const field = box.closest(".field");
    const request = { name: field.dataset.setting, text, address: explorer.address.values() };
    const turn = ++suggestionTurn;
    const { suggestions } = await explorer.post("settings/suggest", request).catch(() => ({ suggestions: [] }));
    // Replies can overtake one another.
    if (turn === suggestionTurn) box.list?.replaceChildren(...suggestions.map(([value, about]) => new Option(about, value)));
  }

  function refresh(names) {
    names.forEach((name) => stale.add(name));
    // A render by Dash at every step would slow a drag.
    clearTimeout(waiting);
    if (explorer.address.isMoving()) return void (waiting = setTimeout(refresh, REST_MS, [...stale]));
    const data = { address: explorer.address.values(), names: [...stale], at: performance.now() };
    window.dash_clientside.set_props("stale-controls", { data });
  }

  explorer.controls = {
    choose(value) {
      const { setting } = window.dash_clientside.callback_context.triggered_id ?? {};
      if (setting) set(setting, JSON.stringify(value ?? []));
      return window.dash_clientside.no_update;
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

  document.addEventListener("input", ({ target }) => {
    if (target.matches(".field-slider input")) slide(target, false);
    if (!target.matches(".field-entry [list]")) return;
    clearTimeout(typing);
    typing = setTimeout(suggest, REST_MS, target, target.value.trim());
  });

  document.addEventListener("focusin", ({ target }) => {
    if (!target.matches(".field-entry [list]")) return;
    target.select();
    suggest(target, "");
  });

  document.addEventListener("change", ({ target }) => {
    if (target.matches(".field select")) set(target.closest(".field").dataset.setting, target.value);
    else if (target.matches(".field-slider input")) slide(target, true);
    else if (target.matches(":is(.field-box, .field-entry) input")) enter(target);
  });

  document.addEventListener("explorer:address", ({ detail }) => {
    if (detail.isNewPage) return stale.clear();
    const address = explorer.address.values();
    for (const element of document.querySelectorAll("[data-when]")) {
      const rule = JSON.parse(element.dataset.when);
      element.hidden = !rule.values.includes(address[rule.name] ?? rule.default);
    }
    const names = detail.stale.filter(fieldOf);
    if (names.length) refresh(names);
  });

  new MutationObserver(() => {
    // Dash's own inputs render through React at every step of a drag, so these are plain ones.
    for (const holder of document.querySelectorAll("[data-input]:empty")) {
      holder.append(Object.assign(document.createElement("input"), JSON.parse(holder.dataset.input)));
      const list = holder.parentNode.querySelector("datalist");
      if (list) holder.firstChild.setAttribute("list", list.id);
    }
    for (const element of document.querySelectorAll(".field :is(input, select):not([aria-label])")) {
      element.setAttribute("aria-label", element.closest(".field").ariaLabel);
      // A menu's keyboard stop is hidden from screen readers, which would then announce nothing.
      element.removeAttribute("aria-hidden");
    }
  }).observe(document.documentElement, { childList: true, subtree: true });
})();

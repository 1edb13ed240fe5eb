// The gate of pages/common/live.py: one request at a time, and always the newest settings next.
(() => {
  const explorer = (window.explorer ??= {});
  const SLOW_MS = 700;
  const LOST_MS = 20000;
  // By region element: what it shows, what was last asked for, and whether an answer is awaited.
  const gates = new WeakMap();

  function wanted(region) {
    const values = explorer.address.values();
    const names = JSON.parse(region.dataset.watched).filter((name) => name in values);
    return Object.fromEntries(names.map((name) => [name, values[name]]));
  }

  function settle(region, status, failure = "") {
    gates.get(region)?.timers?.forEach(clearTimeout);
    region.dataset.status = status;
    region.querySelector(":scope > .live-failure").textContent = failure;
  }

  function ask(region) {
    // Dash asks for the first frame of a page's region itself, and its answer makes the gate.
    if (!gates.has(region) && region.closest(".bar")) gates.set(region, {});
    const gate = gates.get(region);
    if (!gate || gate.busy) return;
    const address = wanted(region);
    const changed = explorer.address.differences(gate.asked ?? {}, address);
    if (gate.asked && !changed.length) return;
    Object.assign(gate, { busy: true, asked: address });
    region.dataset.status = "busy";
    gate.timers = [
      setTimeout(() => (region.dataset.status = "slow"), SLOW_MS),
      setTimeout(() => {
        Object.assign(gate, { busy: false, drawn: false });
        settle(region, "failed", "The server has not answered yet. Is it still running?");
        ask(region);
      }, LOST_MS),
    ];
    const data = { address, changed: gate.drawn ? changed : null, token: region.dataset.token };
    window.dash_clientside.set_props(`${region.dataset.live}-request`, { data });
  }

  explorer.live = {
    answered(name, { address, failure, token }) {
      const region = document.querySelector(`[data-live="${name}"]`);
      if (!region || region.dataset.token !== token) return;
      settle(region, failure ? "failed" : "ready", failure ?? "");
      gates.set(region, { asked: address, busy: false, drawn: !failure, timers: [] });
      ask(region);
      region.dispatchEvent(new Event("explorer:answered"));
    },
  };

  document.addEventListener("explorer:address", ({ detail }) => {
    // The regions of a page that is being left need no new frame; those of the shell do.
    const scope = detail.isNewPage ? ".bar [data-live]" : "[data-live]";
    document.querySelectorAll(scope).forEach(ask);
  });
})();

// Draws figures in the panels of pages/common/plot.py. Other scripts learn of each new plot from
// the event "explorer:graph".
(() => {
  const explorer = (window.explorer ??= {});
  // In a drag, the whole figure is redrawn this often, when the pointer rests, and on release.
  const WHOLE_EVERY_MS = 600;
  const REST_MS = 200;
  const CONFIG = {
    showSendToCloud: false,
    displaylogo: false,
    showTips: false,
    doubleClick: "reset",
    doubleClickDelay: explorer.plotClicks.DOUBLE_CLICK_MS,
    modeBarButtonsToRemove: ["toImage", "autoScale2d"],
  };
  // By holder: its plot, that plot's axes and figure, and the drawing under way.
  const states = new Map();
  let library;
  let isDragging = false;

  function loadPlotly() {
    library ??= new Promise((resolve, reject) => {
      const src = explorer.url("_dash-component-suites/plotly/package_data/plotly.min.js");
      const onerror = () => {
        library = null;
        reject(new Error("Plotly could not be loaded."));
      };
      document.head.append(Object.assign(document.createElement("script"), { src, onload: resolve, onerror }));
    });
    return library;
  }

  /** Plotly knows a trace by its place unless it has a `uid`, and layers come and go. */
  function identified(traces) {
    const counts = new Map();
    return traces.map((trace) => {
      const name = `${trace.type} ${trace.uid ?? trace.name ?? ""}`;
      counts.set(name, (counts.get(name) ?? 0) + 1);
      // It becomes part of a CSS selector.
      const safe = name.replace(/[^a-z0-9]/gi, (letter) => `_${letter.charCodeAt(0)}_`);
      return { ...trace, uid: `${safe}-${counts.get(name)}` };
    });
  }

  /** Plotly resets a zoom to the ranges that a plot was first given, so new ones need a new plot. */
  function frameOf(layout) {
    const axes = Object.keys(layout).filter((key) => /^[xy]axis\d*$/.test(key));
    return JSON.stringify([layout.uirevision, axes.map((key) => [key, layout[key].range, layout[key].type])]);
  }

  async function paint(holder, state, figure) {
    await loadPlotly();
    if (!holder.isConnected) return;
    const before = state.shown;
    state.shown = figure;
    clearTimeout(state.rest);
    const isHurried = isDragging && before !== figure && performance.now() - state.wholeAt < WHOLE_EVERY_MS;
    if (isHurried && explorer.plotCurves.canMove(before, figure)) {
      await explorer.plotCurves.move(state.graph, before, figure);
      if (!isDragging) return paint(holder, state, figure);
      state.rest = setTimeout(() => draw(holder, state.newest), REST_MS);
    } else {
      state.rest = null;
      await paintWhole(holder, state, figure);
      state.wholeAt = performance.now();
    }
  }

  async function paintWhole(holder, state, figure) {
    // Plotly writes the user's zoom and hidden entries into what it is given, so it gets copies.
    const [data, layout] = [identified(figure.data), { ...structuredClone(figure.layout), autosize: true }];
    const old = state.graph;
    if (old && old.layout.uirevision === layout.uirevision) {
      const hidden = new Map(old.data.map((trace) => [trace.uid, trace.visible]));
      for (const trace of data) if (hidden.get(trace.uid) === "legendonly") trace.visible = "legendonly";
    }
    const frame = frameOf(figure.layout);
    if (frame === state.frame) return Plotly.react(old, data, layout, CONFIG);
    if (old) Plotly.purge(old);
    const graph = document.createElement("div");
    holder.replaceChildren(graph);
    Object.assign(state, { graph, frame });
    await Plotly.newPlot(graph, data, layout, CONFIG);
    if (figure.layout.xaxis?.constrain === "domain" && !figure.layout.xaxis.domain && !figure.layout.xaxis2) {
      graph.on("plotly_afterplot", () => closeGaps(graph));
      closeGaps(graph);
    }
    explorer.plotClicks.watch(graph);
    graph.addEventListener("explorer:click", ({ detail: { points } }) => {
      const data = { points: points.map(({ x, y }) => ({ x, y })), at: performance.now() };
      window.dash_clientside.set_props(`${holder.id}-clicked`, { data });
    });
    document.dispatchEvent(new CustomEvent("explorer:graph", { detail: graph }));
  }

  /** Equal scales can narrow a plot, and plotly leaves its colour bars and legend where they were. */
  function closeGaps(graph) {
    const [area, axis] = [explorer.plotly.area(graph), explorer.plotly.axis(graph, "xaxis")];
    const [left, right] = [axis.offset - area.l, area.l + area.w - axis.offset - axis.length];
    const isBeside = graph.layout.legend?.orientation === "v";
    for (const part of graph.querySelectorAll(".infolayer > :is(.colorbar, .legend)")) {
      const spare = area.width - area.l - part.getBBox().width;
      part.style.translate = `${isBeside || part.matches(".colorbar") ? -right : Math.max(0, Math.min(left, spare))}px`;
    }
  }

  const sizes = new ResizeObserver((entries) => {
    for (const { target, contentRect } of entries) {
      const graph = states.get(target)?.graph;
      if (graph && contentRect.width) Plotly.Plots.resize(graph).catch(() => {});
    }
  });

  /** Draw a figure after any before it. Its traces and layout are left as they are. */
  function draw(holder, figure) {
    if (!states.has(holder)) {
      states.set(holder, {});
      sizes.observe(holder);
    }
    const state = states.get(holder);
    state.newest = figure;
    const next = () => state.newest === figure && paint(holder, state, figure);
    return (state.drawing = Promise.resolve(state.drawing).then(next, next));
  }

  explorer.plots = { draw };

  window.addEventListener("pointerdown", ({ target }) => (isDragging = target.matches("[type=range], .handle")), true);
  for (const type of ["pointerup", "pointercancel"]) {
    const release = () => {
      isDragging = false;
      for (const [holder, state] of states) if (state.rest) draw(holder, state.newest);
    };
    window.addEventListener(type, release, true);
  }

  new MutationObserver(() => {
    for (const [holder, { graph }] of states) {
      if (holder.isConnected) continue;
      if (graph) Plotly.purge(graph);
      sizes.unobserve(holder);
      states.delete(holder);
    }
    for (const holder of document.querySelectorAll(".graph[data-figure]")) {
      if (!states.has(holder)) draw(holder, JSON.parse(holder.dataset.figure));
    }
  }).observe(document.documentElement, { childList: true, subtree: true });
})();

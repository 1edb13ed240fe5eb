// A curve with `layout.meta.picks`: a click puts the nearest σ in the address, and a hover shows
// its density in the panel beside it, where there is one.
(() => {
  let hovered = null;

  function pickAt(graph, { points: [point] = [] }) {
    const picks = graph.layout?.meta?.picks;
    if (!picks || !point) return null;
    const distance = (pick) => Math.abs(Math.log(pick.sigma / point.x));
    return picks.reduce((best, pick) => (distance(pick) < distance(best) ? pick : best));
  }

  function hover(pick) {
    const sigma = pick && Number(pick.sigma);
    if (sigma === hovered) return;
    hovered = sigma;
    if (document.getElementById("likelihood-beside")) window.dash_clientside.set_props("likelihood-hovered", { data: sigma });
  }

  document.addEventListener("explorer:graph", ({ detail: graph }) => {
    graph.on("plotly_hover", (event) => graph.layout.meta?.picks && hover(pickAt(graph, event)));
    // Plotly also unhovers on each redraw, while the pointer is still there.
    graph.addEventListener("pointerleave", () => graph.closest("#likelihood-plot") && hover(null));
    window.explorer.plots.onClick(graph, (event) => {
      const pick = pickAt(graph, event);
      if (pick) window.explorer.address.set(pick);
    });
  });

  document.addEventListener("explorer:address", () => hover(null));
})();

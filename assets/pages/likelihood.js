// Curves with `layout.meta.picks`, the settings of each point of each curve: a click puts the
// nearest point's in the URL, and a hover shows its density in the panel beside, where there is one.
(() => {
  let hovered = null;

  function pickAt(graph, { points: [point] = [] }) {
    const picks = graph.layout?.meta?.picks;
    if (!picks || !point?.customdata) return null;
    const [curve, row] = point.customdata;
    return picks[curve][row];
  }

  function hover(pick) {
    const name = pick && `${pick.metric} ${pick.sigma}`;
    if (name === hovered) return;
    hovered = name;
    const data = pick && [pick.metric, Number(pick.sigma)];
    if (document.getElementById("likelihood-beside")) window.dash_clientside.set_props("likelihood-hovered", { data });
  }

  document.addEventListener("explorer:graph", ({ detail: graph }) => {
    graph.on("plotly_hover", (event) => graph.layout.meta?.picks && hover(pickAt(graph, event)));
    // Plotly also unhovers on each redraw, while the pointer is still there.
    graph.addEventListener("pointerleave", () => graph.closest("#likelihood-plot") && hover(null));
    graph.addEventListener("explorer:click", ({ detail }) => {
      const pick = pickAt(graph, detail);
      if (pick) window.explorer.address.set(pick);
    });
  });

  document.addEventListener("explorer:address", () => hover(null));
})();

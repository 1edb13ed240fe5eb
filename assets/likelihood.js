// A curve with `layout.meta.picks`: a click puts the nearest σ in the address, and a hover shows
// its density in the panel beside it, where there is one.
(() => {
  const RETRY_MS = 30;
  let [wanted, sent, timer] = [null, null, null];

  function pickAt(graph, { points: [point] = [] }) {
    const picks = graph.layout?.meta?.picks;
    if (!picks || !point) return null;
    const distance = (pick) => Math.abs(Math.log(pick.sigma / point.x));
    return picks.reduce((best, pick) => (distance(pick) < distance(best) ? pick : best));
  }

  /** Dash drops a frame once a newer one is asked for, so ask only when the last has come. */
  function send() {
    clearTimeout(timer);
    const beside = document.getElementById("likelihood-beside");
    if (!beside) wanted = sent = null;
    if (wanted === sent) return;
    if (beside.dataset.dashIsLoading) timer = setTimeout(send, RETRY_MS);
    else window.dash_clientside.set_props("likelihood-hovered", { data: (sent = wanted) });
  }

  function hover(pick, delay = 0) {
    wanted = pick && Number(pick.sigma);
    clearTimeout(timer);
    timer = setTimeout(send, delay);
  }

  document.addEventListener("explorer:graph", ({ detail: graph }) => {
    graph.on("plotly_hover", (event) => graph.layout.meta?.picks && hover(pickAt(graph, event)));
    // Plotly also unhovers on each redraw, while the pointer is still there.
    graph.addEventListener("pointerleave", () => graph.closest("#likelihood-plot") && hover(null, RETRY_MS));
    graph.on("plotly_click", (event) => {
      const pick = pickAt(graph, event);
      if (pick) window.explorer.address.set(pick);
    });
  });

  document.addEventListener("explorer:address", () => hover(null));
})();

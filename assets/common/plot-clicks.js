// Tells of clicks and taps on a plot by the event "explorer:click", whose detail is plotly's.
// Plotly's own clicks name the point that it last found under the pointer. It looks only now and
// then, so after a quick move, or for a tap, that is another point.
(() => {
  const explorer = (window.explorer ??= {});
  const DOUBLE_CLICK_MS = 400;
  // A press that moves no further is a click, and a click this near a row is on it.
  const CLICK_PIXELS = 4;

  const announce = (graph, detail) => graph.isConnected && graph.dispatchEvent(new CustomEvent("explorer:click", { detail }));

  /** A click counts once it is known not to be half of the double click that undoes a zoom. */
  function watchFlat(graph) {
    let timer;
    // Plotly looks again as it clicks, unless it did within 50 ms. To unhover ends that pause.
    const lookAgain = (event) => graph.isConnected && !graph.layout.scene && Plotly.Fx.unhover(graph, event);
    graph.addEventListener("pointerdown", () => {
      clearTimeout(timer);
      // During a press plotly covers the page, so the release does not reach the plot.
      window.addEventListener("pointerup", lookAgain, { capture: true, once: true });
    }, true);
    graph.on("plotly_doubleclick", () => clearTimeout(timer));
    graph.on("plotly_click", (click) => {
      clearTimeout(timer);
      if (!graph.layout.scene && !(click.event?.detail > 1)) timer = setTimeout(announce, DOUBLE_CLICK_MS, graph, click);
    });
  }

  /** A line that passes in front of a row hides it from plotly. These are the rows by the pointer, nearest first. */
  function rowsNear(graph, { clientX, clientY }) {
    const { left, top } = graph.getBoundingClientRect();
    const pixelsOf = explorer.plotly.projection(graph);
    const traces = explorer.plotly.traces(graph).filter((trace) => trace.customdata && trace.visible === true);
    const rows = traces.flatMap(({ x, y, z, customdata }) =>
      Array.from(customdata, (row, i) => {
        const [across, down] = pixelsOf([x[i], y[i], z[i]]) ?? [];
        return { x: x[i], y: y[i], z: z[i], customdata: row, gap: Math.hypot(left + across - clientX, top + down - clientY) };
      }),
    );
    return rows.filter(({ gap }) => gap <= CLICK_PIXELS).sort((a, b) => a.gap - b.gap);
  }

  /** In a scene, plotly clicks on the press, and so also when a turn begins. */
  function watchScene(graph) {
    let press, points;
    // Each drawing of a scene reports the point under the pointer by one of these.
    for (const type of ["plotly_hover", "plotly_click"]) graph.on(type, (found) => (points = found.points));
    graph.addEventListener("pointerdown", (event) => (press = event), true);
    graph.addEventListener("pointermove", ({ clientX, clientY }) => {
      if (press && Math.hypot(clientX - press.clientX, clientY - press.clientY) > CLICK_PIXELS) press = null;
    }, true);
    graph.addEventListener("click", (event) => {
      if (!press || !graph.layout.scene || !event.target.matches("canvas")) return;
      points = [];
      explorer.plotly.redrawScene(graph);
      announce(graph, { points: points.length ? points : rowsNear(graph, event).slice(0, 1), event });
    });
  }

  function watch(graph) {
    watchFlat(graph);
    watchScene(graph);
  }

  explorer.plotClicks = { DOUBLE_CLICK_MS, watch };
})();

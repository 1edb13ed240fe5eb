// Links the Embedding page's two plots: hover, selection, picking two points and asking for an image.
(() => {
  const explorer = (window.explorer ??= {});
  const IDS = ["embedding-data", "embedding-latent", "embedding-path-data", "embedding-path-latent"];
  // The parts of the page on which two clicked points make an edge or a path.
  const PICKING_PARTS = ["edges", "path"];
  const plots = () => IDS.map((id) => document.querySelector(`#${id} .js-plotly-plot`)).filter(explorer.plotly.isDrawn);
  const isScene = (plot) => Boolean(plot.layout.scene);
  const marked = { hovered: undefined, picked: undefined };
  let selected = null;

  /** Each drawn row's coordinates. */
  function placesIn(plot) {
    const places = new Map();
    for (const trace of explorer.plotly.traces(plot).filter((each) => each.customdata && each.visible === true)) {
      trace.customdata.forEach((row, i) => places.set(row, [trace.x[i], trace.y[i], trace.z?.[i]]));
    }
    return places;
  }

  // Rings lie over the plots, since redrawing a plot for each move of the pointer would be slow.
  function drawRings() {
    for (const plot of plots()) {
      const layer = plot.querySelector(".linked-points") ?? plot.appendChild(document.createElement("div"));
      layer.className = "linked-points";
      layer.replaceChildren();
      for (const [kind, row] of Object.entries(marked)) {
        const place = row !== undefined && placesIn(plot).get(row);
        const pixels = place && explorer.plotly.pixelsOf(plot, place);
        if (!pixels) continue;
        const ring = Object.assign(document.createElement("div"), { className: kind });
        Object.assign(ring.style, { left: `${pixels[0]}px`, top: `${pixels[1]}px` });
        layer.append(ring);
      }
    }
  }

  /** A scene has no selected points, so there the selection is a trace of its own. */
  function showSelection(plot) {
    if (!isScene(plot)) {
      const within = ({ customdata }) =>
        selected && customdata ? [...customdata.keys()].filter((i) => selected.has(customdata[i])) : null;
      return Plotly.restyle(plot, { selectedpoints: plot.data.map(within) });
    }
    const data = plot.data.filter((trace) => trace.uid !== "selection");
    if (selected) {
      const places = [...placesIn(plot)].filter(([row]) => selected.has(row));
      const [x, y, z] = [0, 1, 2].map((axis) => places.map(([, place]) => place[axis]));
      const marker = { size: 5, color: "#d55e00" };
      data.push({ type: "scatter3d", mode: "markers", uid: "selection", name: "Selected", hoverinfo: "skip", x, y, z, marker });
    }
    return Plotly.react(plot, data, plot.layout);
  }

  function select(source, points) {
    const rows = (points ?? []).map((point) => point.customdata).filter((row) => row !== undefined);
    if (!rows.length && !selected) return;
    selected = rows.length ? new Set(rows) : null;
    plots().filter((plot) => plot !== source).forEach(showSelection);
  }

  /** The first point of a pair is marked, and a second click on it takes the mark away. */
  function pick(row) {
    const first = marked.picked;
    marked.picked = first === undefined ? row : undefined;
    if (first !== undefined && first !== row) {
      window.dash_clientside.set_props("embedding-picked", { data: { rows: [first, row], at: performance.now() } });
    }
    drawRings();
  }

  function click(plot, { points: [point] = [], xvals, yvals }) {
    if (PICKING_PARTS.includes(explorer.address.values().part)) {
      if (point?.customdata !== undefined) pick(point.customdata);
    } else if (plot.layout.clickanywhere) {
      const place = isScene(plot) ? [point?.x, point?.y, point?.z] : [xvals?.[0] ?? point?.x, yvals?.[0] ?? point?.y];
      if (place.every(Number.isFinite)) explorer.address.set({ clicked: place.map((v) => v.toPrecision(4)).join() });
    }
  }

  function hover(row) {
    marked.hovered = row;
    drawRings();
  }

  document.addEventListener("explorer:graph", ({ detail: plot }) => {
    if (!IDS.includes(plot.closest(".graph")?.id)) return;
    plot.on("plotly_hover", ({ points }) => hover(points[0]?.customdata));
    plot.on("plotly_unhover", () => hover(undefined));
    plot.on("plotly_selected", (selection) => selection && select(plot, selection.points));
    plot.on("plotly_deselect", () => select(plot, null));
    plot.on("plotly_relayout", drawRings);
    plot.addEventListener("explorer:click", ({ detail }) => click(plot, detail));
  });

  function forget() {
    marked.picked = marked.hovered = undefined;
    drawRings();
  }
  document.addEventListener("explorer:address", forget);
  document.addEventListener("keydown", ({ key }) => key === "Escape" && forget());
})();

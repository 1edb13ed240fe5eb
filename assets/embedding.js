// Links the Embedding page's two plots: hover, selection, picking an edge and asking for an image.
(() => {
  const explorer = (window.explorer ??= {});
  const IDS = ["embedding-data", "embedding-latent"];
  const plots = () => IDS.map((id) => document.querySelector(`#${id} .js-plotly-plot`)).filter((plot) => plot?._fullData);
  const sceneOf = (plot) => plot._fullLayout.scene?._scene;
  const marked = { hovered: undefined, picked: undefined };
  let selected = null;
  let pairedAt = -Infinity;

  /** Each drawn row's coordinates. */
  function placesIn(plot) {
    const places = new Map();
    for (const trace of plot._fullData.filter((each) => each.customdata && each.visible === true)) {
      trace.customdata.forEach((row, i) => places.set(row, [trace.x[i], trace.y[i], trace.z?.[i]]));
    }
    return places;
  }

  function pixelsOf(plot, place) {
    const { xaxis, yaxis, _size: size } = plot._fullLayout;
    if (!sceneOf(plot)) return [size.l + xaxis.l2p(place[0]), size.t + yaxis.l2p(place[1])];
    const { project, aspect } = window.figureExport.cameraOf(sceneOf(plot));
    const seen = project(place);
    return seen && [size.l + (size.w * (1 + seen.x / aspect)) / 2, size.t + (size.h * (1 - seen.y)) / 2];
  }

  // Rings lie over the plots, since redrawing a plot for each move of the pointer would be slow.
  function drawRings() {
    for (const plot of plots()) {
      const layer = plot.querySelector(".linked-points") ?? plot.appendChild(document.createElement("div"));
      layer.className = "linked-points";
      layer.replaceChildren();
      for (const [kind, row] of Object.entries(marked)) {
        const place = row !== undefined && placesIn(plot).get(row);
        const pixels = place && pixelsOf(plot, place);
        if (!pixels) continue;
        const ring = Object.assign(document.createElement("div"), { className: kind });
        Object.assign(ring.style, { left: `${pixels[0]}px`, top: `${pixels[1]}px` });
        layer.append(ring);
      }
    }
  }

  /** A scene has no selected points, so there the selection is a trace of its own. */
  function showSelection(plot) {
    if (!sceneOf(plot)) {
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

  function click(plot, { points: [point] = [], xvals, yvals }) {
    if (explorer.address.values().part === "edges") {
      const row = point?.customdata;
      // A scene reports one press several times, so a second click on a point must not undo the first.
      if (row === undefined || row === marked.picked) return;
      const first = marked.picked;
      if (first === undefined && performance.now() - pairedAt < 400) return;
      marked.picked = first === undefined ? row : undefined;
      if (first !== undefined) {
        pairedAt = performance.now();
        window.dash_clientside.set_props("embedding-picked", { data: { edge: `${first + 1}-${row + 1}`, at: pairedAt } });
      }
      drawRings();
    } else if (plot.layout.clickanywhere) {
      const place = sceneOf(plot) ? [point?.x, point?.y, point?.z] : [xvals?.[0] ?? point?.x, yvals?.[0] ?? point?.y];
      if (place.every(Number.isFinite)) explorer.address.set({ clicked: place.map((v) => v.toPrecision(4)).join() });
    }
  }

  function hover(row) {
    marked.hovered = row;
    drawRings();
  }

  document.addEventListener("explorer:graph", ({ detail: plot }) => {
    if (!IDS.includes(plot.closest(".dash-graph")?.id)) return;
    plot.on("plotly_hover", ({ points }) => hover(points[0]?.customdata));
    plot.on("plotly_unhover", () => hover(undefined));
    plot.on("plotly_selected", (selection) => selection && select(plot, selection.points));
    plot.on("plotly_deselect", () => select(plot, null));
    plot.on("plotly_click", (event) => click(plot, event));
    plot.on("plotly_relayout", drawRings);
  });

  function forget() {
    marked.picked = marked.hovered = undefined;
    drawRings();
  }
  document.addEventListener("explorer:address", forget);
  document.addEventListener("keydown", ({ key }) => key === "Escape" && forget());
})();

/* The sizes of markers and lines on paper. */
(function (figureExport) {
  "use strict";

  // How much of a panel its markers may cover, were they laid side by side as squares.
  const MAX_COVER = 0.1;
  // A quarter of a millimetre beside type of 8 points.
  const MIN_MARKER_PIXELS = 1.15;
  const LEGEND_MARKER_PIXELS = 8;

  const countOf = ({ x }) => (x?.bdata ? atob(x.bdata).length / Number(x.dtype[1]) : (x?.length ?? 0));
  const inkOf = (trace) => {
    const { size } = trace.marker;
    return Array.isArray(size) ? size.reduce((sum, each) => sum + each ** 2, 0) : countOf(trace) * size ** 2;
  };
  const panelOf = (trace) => [trace.xaxis ?? "x", trace.yaxis ?? "y"];
  const groupOf = (trace) => `${panelOf(trace)} ${Array.isArray(trace.marker.size) || trace.marker.size}`;

  function areaOf(axes, panel) {
    const [x, y] = panel.map((id) => axes.find((axis) => axis.id === id));
    return x && y ? x.length * y.length : Infinity;
  }

  function scaleMarker(marker, factor) {
    const scaled = (size) => Math.max(size * factor, Math.min(size, MIN_MARKER_PIXELS));
    if (Array.isArray(marker.size)) marker.size = marker.size.map(scaled);
    if (typeof marker.size === "number") marker.size = scaled(marker.size);
    if (typeof marker.line?.width === "number") marker.line.width *= factor;
  }

  /** A legend takes no notice of `sizeref`, so its marker can be larger than those of the plot. */
  function enlargeInLegend(trace) {
    const { size, opacity = 1, line } = trace.marker;
    if (typeof size !== "number" || size >= LEGEND_MARKER_PIXELS) return;
    Object.assign(trace.marker, {
      size: Array(Math.max(1, countOf(trace))).fill(LEGEND_MARKER_PIXELS),
      sizeref: LEGEND_MARKER_PIXELS / size,
      // Markers with a list of sizes have other defaults.
      opacity,
      line: { width: 0, ...line },
    });
  }

  /** Shrink the marks of a figure that has been fitted to `axes`, the more where they are crowded. */
  figureExport.scaleMarks = (figure, graph, axes) => {
    // As large as on screen they would crowd a small figure; in proportion they would vanish.
    const gently = Math.min(1, Math.max(0.6, Math.sqrt(figure.layout.width / explorer.plotly.area(graph).width)));
    const dotted = figure.data.filter((trace) => trace.type !== "scatter3d" && trace.visible !== false && trace.marker?.size);
    // Markers of one size in one panel shrink together, so that a rare class looks like a common one.
    const inks = new Map();
    for (const trace of dotted) inks.set(groupOf(trace), (inks.get(groupOf(trace)) ?? 0) + inkOf(trace));
    for (const trace of dotted) {
      const cover = inks.get(groupOf(trace)) / areaOf(axes, panelOf(trace));
      scaleMarker(trace.marker, Math.min(gently, Math.sqrt(MAX_COVER / cover)));
      if (trace.showlegend) enlargeInLegend(trace);
    }
    for (const { line } of figure.data) if (typeof line?.width === "number") line.width *= gently;
  };
})((window.figureExport ??= {}));

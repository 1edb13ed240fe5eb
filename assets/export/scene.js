/* A 3-D scene as seen by its camera, redrawn on flat axes so that it exports as vectors. */
(function (figureExport) {
  "use strict";

  // A marker in a scene is drawn this much wider than a flat one of the same size.
  const MARKER_GROWTH = 1.6;

  const replaced = (point, axis, value) => point.map((old, i) => (i === axis ? value : old));
  const isList = (value) => Array.isArray(value) || ArrayBuffer.isView(value);

  const placed = (points) => ({
    type: "scatter",
    x: points.map((point) => point?.x ?? null),
    y: points.map((point) => point?.y ?? null),
  });

  /** Grid lines on the three far walls, with ticks and titles along the outer edges. */
  function box({ axes, project }, titles) {
    const ranges = axes.map(({ range }) => range);
    const centre = ranges.map(([low, high]) => (low + high) / 2);
    const middle = project(centre);
    const depthAt = (axis, end) => project(replaced(centre, axis, end))?.depth ?? 0;
    const byDepth = ranges.map((ends, axis) =>
      [...ends].sort((a, b) => depthAt(axis, a) - depthAt(axis, b)),
    );
    const [near, far] = [0, 1].map((end) => byDepth.map((ends) => ends[end]));
    const lines = [];
    const labels = [];
    const addLine = (start, across) =>
      lines.push(project(start), project(replaced(start, across, near[across])), null);

    axes.forEach(({ visible, showticklabels, title, ticks }, axis) => {
      if (!visible || !middle) return;
      const others = [0, 1, 2].filter((other) => other !== axis);
      for (const value of [...ranges[axis], ...ticks.map((tick) => tick.value)]) {
        for (const across of others) addLine(replaced(far, axis, value), across);
      }

      // Of the two edges on the outline, label the left one of z, and the lower one of x and y.
      const side = axis === 2 ? "x" : "y";
      const [edge] = others
        .map((other) => replaced(replaced(far, other, near[other]), axis, centre[axis]))
        .filter(project)
        .sort((a, b) => project(a)[side] - project(b)[side]);
      const ends = edge && ranges[axis].map((end) => project(replaced(edge, axis, end)));
      if (!ends?.every(Boolean)) return;
      const along = [ends[1].x - ends[0].x, ends[1].y - ends[0].y];
      const length = Math.hypot(...along);
      if (length < 0.1) return; // Seen end on, an axis has no room for labels.
      const at = project(edge);
      const sign = Math.sign(along[1] * (at.x - middle.x) - along[0] * (at.y - middle.y));
      const outward = [(sign * along[1]) / length, (-sign * along[0]) / length];
      const addLabel = (point, text, pixels, more) =>
        point && labels.push({
          x: point.x, y: point.y, xshift: outward[0] * pixels, yshift: outward[1] * pixels,
          text, showarrow: false, ...more,
        });

      // A label at a corner would meet that of the next axis.
      const reachable = 0.42 * Math.abs(ranges[axis][1] - ranges[axis][0]);
      const inner = ticks.filter(({ value }) => Math.abs(value - centre[axis]) < reachable);
      // But one label alone gives no scale.
      const shown = showticklabels ? (inner.length > 1 ? inner : ticks) : [];
      const letters = Math.max(0, ...shown.map((tick) => tick.text.length));
      const reach = 8 + 3.4 * letters * Math.abs(outward[0]);
      const stride = Math.ceil(shown.length / (length > 0.5 ? 4 : 2));
      shown.forEach(({ value, text }, index) => {
        if (index % stride === 0) {
          addLabel(project(replaced(edge, axis, value)), text, reach);
        }
      });
      const slope = (-Math.atan(along[1] / along[0]) * 180) / Math.PI;
      const textangle = Math.abs(slope) > 75 ? -90 : slope;
      const text = titles?.[axis] ?? title;
      addLabel(at, text, 2 * reach + 12, text.length > 2 ? { textangle } : {});
    });
    return { lines, labels };
  }

  /** Put far markers first, so that near ones cover them. */
  function markersInDepth(trace, full, points) {
    const order = [...points.keys()].filter((index) => points[index]);
    order.sort((a, b) => points[b].depth - points[a].depth);
    const ordered = (values) => (isList(values) ? order.map((index) => values[index]) : values);
    const size = ordered(full.marker.size);
    return {
      ...trace,
      ...placed(ordered(points)),
      depths: order.map((index) => points[index].depth),
      text: ordered(full.text),
      marker: {
        ...trace.marker,
        color: ordered(full.marker.color),
        symbol: ordered(full.marker.symbol),
        size: isList(size) ? size : size * MARKER_GROWTH,
      },
    };
  }

  function flatMesh(full, points) {
    const corners = Array.from(full.i).flatMap((_, face) => {
      const [a, b, c] = [full.i, full.j, full.k].map((indices) => points[indices[face]]);
      if (!a || !b || !c) return [];
      // Triangles that turn opposite ways would cancel where they overlap.
      const turn = (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
      return turn > 0 ? [a, b, c, null] : [a, c, b, null];
    });
    const { name, showlegend, opacity, color } = full;
    const fill = { mode: "none", fill: "toself", fillcolor: color };
    return { ...placed(corners), ...fill, name, showlegend, opacity };
  }

  /** Draw classes that are traces of their own as one cloud, or the last would hide the rest. */
  function mergeClasses(traces) {
    const classes = traces.filter((trace) => trace.depths && !isList(trace.marker.color));
    if (classes.length < 2) return [];
    const marks = classes.flatMap((trace) =>
      trace.depths.map((depth, i) => ({ x: trace.x[i], y: trace.y[i], depth, trace, i })),
    );
    marks.sort((a, b) => b.depth - a.depth);
    const each = (key) =>
      marks.map(({ trace: { marker }, i }) => (isList(marker[key]) ? marker[key][i] : marker[key]));
    const marker = { color: each("color"), size: each("size"), symbol: each("symbol") };
    marker.opacity = marks.map(({ trace }) => (trace.opacity ?? 1) * (trace.marker.opacity ?? 1));
    marker.line = { width: 0 };
    for (const trace of classes) trace.x = trace.y = [null]; // They stay for the legend.
    return [{ ...placed(marks), mode: "markers", marker, showlegend: false }];
  }

  function flattenScene(figure, graph, scene, number) {
    const { name, domain, project, aspect } = scene;
    const shown = explorer.plotly.traces(graph).filter(
      (full) => full.scene === name && full.visible === true && full.meta !== "screen-only",
    );
    const canFlatten = (full) =>
      full.type === "scatter3d" || (full.type === "mesh3d" && full.i && full.color);
    // Anything else stays a scene, which plotly exports as a bitmap.
    if (!shown.every(canFlatten)) return;

    const inWindow = (point) => !point || (Math.abs(point.x) <= aspect && Math.abs(point.y) <= 1);
    let whole = true;
    const traces = shown.map((full) => {
      const points = Array.from(full.x, (x, i) => project([x, full.y[i], full.z[i]]));
      whole &&= points.every(inWindow);
      if (full.type === "mesh3d") return flatMesh(full, points);
      const trace = figureExport.copy({ ...graph.data[full.index], z: undefined, mode: full.mode });
      if (full.mode === "markers") return markersInDepth(trace, full, points);
      return { ...trace, ...placed(points), line: { ...trace.line, width: full.line?.width / 2 } };
    });

    const { layout } = figure;
    // Names too long for the scene's own axes are in a key, in entries like "x: name".
    const key = layout.annotations.find((note) => note.name === "axis-key");
    layout.annotations = layout.annotations.filter((note) => note !== key);
    const titles = key?.text.split(/<br>|&nbsp; &nbsp;/).map((entry) => entry.replace(/^.: /, ""));
    const { lines, labels } = box(scene, titles);
    const line = { color: layout.template.layout.xaxis.gridcolor, width: 1 };
    const grid = { ...placed(lines), mode: "lines", line, opacity: 0.5, showlegend: false };
    const [x, y] = [`x${number}`, `y${number}`];
    const flat = [grid, ...traces, ...mergeClasses(traces)];
    figure.data = figure.data
      .filter((trace) => !(/3d$/.test(trace.type) && (trace.scene ?? "scene") === name))
      .concat(flat.map((trace) => ({ ...trace, xaxis: x, yaxis: y })));
    layout.annotations.push(...labels.map((label) => ({ ...label, xref: x, yref: y })));
    const axis = (letter, anchor, reach) => ({
      visible: false, domain: domain[letter], anchor,
      autorange: whole, range: [-reach, reach], constrain: "domain",
    });
    layout[`xaxis${number}`] = axis("x", y, aspect);
    layout[`yaxis${number}`] = { ...axis("y", x, 1), scaleanchor: x };
    delete layout[name];
  }

  figureExport.flattenScenes = (figure, graph) =>
    explorer.plotly.scenes(graph).forEach((scene, index) =>
      flattenScene(figure, graph, scene, 90 + index), // Numbers that no page's own axes reach.
    );
})((window.figureExport ??= {}));

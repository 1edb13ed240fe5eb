// All that the app reads of plotly's private fields and markup, as plain values.
// requirements.txt holds plotly to the release that tests/browser/test_export.py checks.
(() => {
  const explorer = (window.explorer ??= {});
  const SCENE_AXES = ["xaxis", "yaxis", "zaxis"];

  const namesIn = (graph, pattern) => Object.keys(graph._fullLayout).filter((key) => pattern.test(key));
  const boxesOf = (graph, selector) =>
    [...graph.querySelectorAll(selector)].map((element) => element.getBoundingClientRect());
  const times = (matrix, vector) =>
    [0, 1, 2, 3].map((row) =>
      vector.reduce((sum, value, column) => sum + matrix[4 * column + row] * value, 0),
    );

  /** Whether plotly has drawn this element. The other functions need that. */
  const isDrawn = (graph) => Boolean(graph?._fullLayout && graph._fullData);

  /** An object that is replaced whenever the plot is given a new figure. */
  const revision = (graph) => graph._fullLayout;

  /** The traces with every default filled in and every array decoded. `index` is in `graph.data`. */
  const traces = (graph) => graph._fullData;

  const hasLegend = (graph) => Boolean(graph._fullLayout.showlegend);

  /** Pixels: the figure's `width` and `height`, its margins `l r t b`, and `w h` between those. */
  function area(graph) {
    const { width, height, _size: { l, r, t, b, w, h } } = graph._fullLayout;
    return { width, height, l, r, t, b, w, h };
  }

  /**
   * A flat axis such as "xaxis" or "yaxis2", as it is drawn now. It starts `offset` pixels from the
   * figure's left or top edge, and `toPixel` and `fromPixel` count from there.
   */
  function axis(graph, name) {
    const full = graph._fullLayout[name];
    if (!full) return undefined;
    const { autorange, anchor, visible, type, showticklabels, constrain, scaleanchor, tickmode } = full;
    return {
      name, autorange, anchor, visible, type, showticklabels, constrain, scaleanchor, tickmode,
      id: full._id,
      range: [...full.range],
      // Plotly overwrites the domain of an axis that it has narrowed for equal scales.
      domain: [...(full._inputDomain ?? full.domain)],
      offset: full._offset,
      length: full._length,
      tickTexts: full._vals?.map((tick) => tick.text) ?? [],
      tickPixels: Math.abs(full._m * full.dtick),
      toPixel: (value) => full.l2p(value),
      fromPixel: (pixel) => full.p2l(pixel),
    };
  }

  /** The flat axes along "x" or "y", or along both. */
  const axes = (graph, letters = "xy") =>
    namesIn(graph, new RegExp(`^[${letters}]axis\\d*$`)).map((name) => axis(graph, name));

  /**
   * A 3-D scene, or undefined until WebGL has drawn it. `project` maps a point of the data to
   * {x, y, depth} in a window of [-aspect, aspect] by [-1, 1], or to null behind the camera.
   */
  function scene(graph, name = "scene") {
    const full = graph._fullLayout[name];
    if (!full?._scene?.glplot?.cameraParams) return undefined;
    const { glplot, dataScale } = full._scene;
    const { model, view, projection } = glplot.cameraParams;
    const aspect = projection[5] / projection[0];
    const project = (point) => {
      if (!point.every(Number.isFinite)) return null;
      const eye = times(view, times(model, [...point.map((value, i) => value * dataScale[i]), 1]));
      const [x, y, , w] = times(projection, eye);
      return w > 0 ? { x: (aspect * x) / w, y: y / w, depth: -eye[2] } : null;
    };
    const sides = SCENE_AXES.map((key, i) => ({
      visible: full[key].visible,
      showticklabels: full[key].showticklabels,
      title: full[key].title?.text ?? "",
      range: glplot.bounds.map((end) => end[i] / dataScale[i]),
      ticks: glplot.axes.ticks[i].map(({ x, text }) => ({ value: x / dataScale[i], text })),
    }));
    const { x, y } = full.domain;
    return { name, domain: { x, y }, camera: full._scene.getCamera(), aspect, project, axes: sides };
  }

  const scenes = (graph) => namesIn(graph, /^scene\d*$/).flatMap((name) => scene(graph, name) ?? []);

  /** Draw the first scene now, and not at the next frame of the screen. */
  const redrawScene = (graph) => graph._fullLayout.scene._scene?.glplot?.redraw();

  /** A function from a point of the data to its place in the first panel, flat or 3-D: pixels from the figure's corner. */
  function projection(graph) {
    const space = scene(graph);
    if (!space) {
      const sides = ["xaxis", "yaxis"].map((name) => axis(graph, name));
      return (place) => (sides.every(Boolean) ? sides.map((side, i) => side.offset + side.toPixel(place[i])) : null);
    }
    const { l, t, w, h } = area(graph);
    const along = ([start, end], share) => start + (end - start) * share;
    return (place) => {
      const seen = space.project(place);
      return seen && [
        l + w * along(space.domain.x, (1 + seen.x / space.aspect) / 2),
        t + h * (1 - along(space.domain.y, (1 + seen.y) / 2)),
      ];
    };
  }

  const pixelsOf = (graph, place) => projection(graph)(place);

  /**
   * The colour bars that are shown. `path` leads from the figure to a bar's attributes, `range` is
   * what its colours stand for, and `share` is its length as a fraction of the plot's side.
   */
  function colourBars(graph) {
    const inTraces = traces(graph).filter((trace) => trace.visible === true).flatMap((trace) => [
      [trace, ["data", trace.index]],
      [trace.marker, ["data", trace.index, "marker"]],
    ]);
    const shared = namesIn(graph, /^coloraxis\d*$/).map((name) => [graph._fullLayout[name], ["layout", name]]);
    return [...inTraces, ...shared]
      .filter(([scale]) => scale?.showscale && scale.colorbar)
      .map(([scale, path]) => ({
        path: [...path, "colorbar"],
        range: [scale.zmin ?? scale.cmin, scale.zmax ?? scale.cmax],
        share: scale.colorbar.len,
      }));
  }

  /** Rectangles on the screen of what is drawn around the panels. */
  const boxes = {
    figure: (graph) => boxesOf(graph, ".main-svg")[0],
    ticks: (graph, { id }) => boxesOf(graph, `.${id}tick text`),
    /** Titles, notes, legends and colour bars, and the ticks that can pass the end of an x axis. */
    labels: (graph) => boxesOf(graph, ".infolayer text, .xaxislayer-above text").filter((box) => box.width > 0),
  };

  /** The markers in a drawing's legends that have no line through them, as SVG groups. */
  const loneLegendMarkers = (svg) => svg.querySelectorAll(".traces .legendlines:empty ~ .legendsymbols .legendpoints");

  explorer.plotly = {
    isDrawn, revision, traces, hasLegend, area, axis, axes, scene, scenes, redrawScene, projection, pixelsOf,
    colourBars, boxes, loneLegendMarkers,
  };
})();

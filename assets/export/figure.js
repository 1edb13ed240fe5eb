/* A copy of a live plot as it stands, and that copy restyled for print. */
(function (figureExport) {
  "use strict";

  // Plotly's paddings are fixed in pixels and suit type of about this size. So every figure is
  // laid out with it, and then scaled as a whole until it is the chosen number of points.
  const TYPE_PIXELS = 13;
  const LINE_PIXELS = 17;
  // The one face that the PDF converter carries is Liberation Sans, which has Arial's widths.
  const FAMILY = "Arial, 'Liberation Sans', Helvetica, sans-serif";
  const SCREEN_ONLY = "screen-only";
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = `${TYPE_PIXELS}px ${FAMILY}`;

  const named = (layout, stem) =>
    Object.keys(layout).filter((key) => new RegExp(`^${stem}\\d*$`).test(key));

  function copy(value) {
    return JSON.parse(
      JSON.stringify(value, (key, item) => {
        if (key.startsWith("_")) return undefined;
        return ArrayBuffer.isView(item) ? Array.from(item) : item;
      }),
    );
  }

  /** Copy a figure, and give it the zoom, the camera and the layers of the live graph. */
  function snapshot(graph, source = graph) {
    const { data, layout } = copy({ data: source.data, layout: source.layout });
    const axes = explorer.plotly.axes(graph);
    for (const axis of axes) {
      const { name, range, autorange } = axis;
      const domain = axes.length === 2 ? [0, 1] : axis.domain;
      // Equal scales then narrow the axis, where they would otherwise show more than the zoom.
      // Frames without numbers keep their size, so that a grid of them stays in line.
      const constrain = axis.showticklabels === false ? axis.constrain : "domain";
      layout[name] = { ...layout[name], range, autorange, domain, constrain };
    }
    for (const { name, camera } of explorer.plotly.scenes(graph)) {
      layout[name] = { ...layout[name], camera };
    }
    if (source !== graph) {
      for (const trace of data) {
        const twin = trace.name && graph.data.find((other) => other.name === trace.name);
        if (twin?.visible === "legendonly") trace.visible = false;
      }
    }
    for (const kind of ["shapes", "annotations", "images"]) {
      layout[kind] = (layout[kind] ?? []).filter((item) => item.name !== SCREEN_ONLY);
    }
    // On screen, ends that can be dragged lie over the plot and are no part of it.
    for (const { letter, place: [x, y] } of layout.meta?.handles ?? []) {
      const bgcolor = layout.template.layout.paper_bgcolor;
      const beside = { xshift: -12, yshift: -12, showarrow: false, bgcolor, opacity: 0.9 };
      layout.annotations.push({ x, y, xref: "x", yref: "y", text: `<b>${letter}</b>`, ...beside });
    }
    layout.showlegend = explorer.plotly.hasLegend(graph);
    delete layout.meta;
    delete layout.width;
    delete layout.height;
    return { data: data.filter((trace) => trace.meta !== SCREEN_ONLY), layout };
  }

  /** The pixels that the longest line of a label takes. */
  function widthOf(text) {
    const letters = (line) => line.replace(/<[^>]*>/g, "").replace(/&#?\w+;/g, "_");
    return Math.max(...String(text).split("<br>").map((line) => ruler.measureText(letters(line)).width));
  }

  const lineCount = (text) => (text ? text.split("<br>").length : 0);

  /** Deal items into the fewest lines of at most this many pixels, and make those lines even. */
  function inLines(items, pixelsOf, pixels) {
    const fill = (room) => {
      const lines = [];
      for (const item of items) {
        if (lines.length && pixelsOf([...lines.at(-1), item]) <= room) lines.at(-1).push(item);
        else lines.push([item]);
      }
      return lines;
    };
    const count = fill(pixels).length;
    let room = pixels;
    while (count > 1 && room > 0 && fill(room - TYPE_PIXELS).length === count) room -= TYPE_PIXELS;
    return fill(room);
  }

  /** Break text into lines of at most this many pixels, at spaces that are outside tags. */
  function wrapped(text, pixels) {
    const breakLine = (line) =>
      inLines(line.match(/(?:<[^>]*>|[^ ])+/g) ?? [], (words) => widthOf(words.join(" ")), pixels);
    return String(text).split("<br>").flatMap(breakLine).map((words) => words.join(" ")).join("<br>");
  }

  /** Call `visit(key, object)` for every object nested in a figure, passing over its numbers. */
  function walk(node, visit) {
    for (const [key, child] of Object.entries(node)) {
      if (child === null || typeof child !== "object") continue;
      if (Array.isArray(child) && child[0]?.constructor !== Object) continue;
      visit(key, child);
      walk(child, visit);
    }
  }

  /** Figures are built for white paper. The dark one has their ink and their paper exchanged. */
  function darken(figure) {
    const { font, paper_bgcolor: paper } = figure.layout.template.layout;
    const swapped = (colour) => (colour === paper ? font.color : colour === font.color ? paper : colour);
    walk(figure, (_, part) => {
      for (const [key, value] of Object.entries(part)) {
        if (!key.endsWith("color")) continue;
        part[key] = Array.isArray(value) ? value.map(swapped) : swapped(value);
      }
    });
  }

  function setType(figure) {
    walk(figure, (key, part) => {
      if (!key.endsWith("font")) return;
      part.family = FAMILY;
      part.size = TYPE_PIXELS;
    });
    figure.layout.font = { ...figure.layout.font, family: FAMILY, size: TYPE_PIXELS };
  }

  const titled = (title) => (typeof title === "string" ? { text: title } : (title ?? {}));
  const sizedTitle = (title, more) => ({
    ...titled(title),
    font: { ...title?.font, size: TYPE_PIXELS },
    ...more,
  });

  /** Make every mark a vector, set one size of type, and move the legend below the plot. */
  function restyleForPrint(figure, width) {
    const { layout } = figure;
    setType(figure);
    for (const trace of figure.data) {
      if (trace.type === "scattergl") trace.type = "scatter";
      // Hidden, not removed, so that the other traces keep their turn in the colour cycle.
      if (trace.visible === "legendonly") trace.visible = false;
    }
    for (const name of named(layout, "[xy]axis")) {
      const axis = layout[name];
      Object.assign(axis, { automargin: true, tickangle: "auto" });
      axis.title = sizedTitle(axis.title, { standoff: 6 });
    }
    figureExport.legend.arrange(figure, width);
    if (titled(layout.title).text) {
      const text = wrapped(titled(layout.title).text, width - 20);
      const place = { x: 0.5, xanchor: "center", xref: "container", automargin: true };
      layout.title = sizedTitle({ ...titled(layout.title), text }, place);
      Object.assign(layout.title, { yref: "paper", y: 1, yanchor: "bottom", pad: { b: 8 } });
    }
    layout.margin = { l: 4, r: 6, t: 8, b: 4, pad: 0, autoexpand: true };
    // Plotly would sooner let labels run off the page than shrink the plot below its own minimum.
    Object.assign(layout, { minreducedwidth: 2, minreducedheight: 2, autosize: false });
    layout.updatemenus = layout.sliders = [];
  }

  Object.assign(figureExport, {
    TYPE_PIXELS, LINE_PIXELS, named, copy, snapshot, widthOf, lineCount, inLines, wrapped, sizedTitle,
    darken, restyleForPrint,
  });
})((window.figureExport ??= {}));

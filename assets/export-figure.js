/* A copy of a live plot as it stands, and that copy restyled for print. */
(function (figureExport) {
  "use strict";

  // Plotly's paddings are fixed in pixels and suit type of about this size. So every figure is
  // laid out with it, and then scaled as a whole until it is the chosen number of points.
  const TYPE_PIXELS = 13;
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
    const live = graph._fullLayout;
    const alone = named(live, "([xy]axis|scene)").length === 2;
    for (const name of named(live, "[xy]axis")) {
      const { range, autorange, showticklabels } = live[name];
      // Plotly overwrites the domain of an axis that it has narrowed to fit this screen.
      const domain = alone ? [0, 1] : [...(live[name]._inputDomain ?? live[name].domain)];
      // Equal scales then narrow the axis, where they would otherwise show more than the zoom.
      // Frames without numbers keep their size, so that a grid of them stays in line.
      const constrain = showticklabels === false ? live[name].constrain : "domain";
      layout[name] = { ...layout[name], range: [...range], autorange, domain, constrain };
    }
    for (const name of named(live, "scene")) {
      layout[name] = { ...layout[name], camera: live[name]._scene?.getCamera() };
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
    delete layout.meta;
    delete layout.width;
    delete layout.height;
    return { data: data.filter((trace) => trace.meta !== SCREEN_ONLY), layout };
  }

  /** Break text into lines of about this many pixels, at spaces that are outside tags. */
  function wrapped(text, pixels) {
    const breakLine = (line) => {
      const lines = [];
      let room = 0;
      for (const word of line.match(/(?:<[^>]*>|[^ ])+/g) ?? []) {
        const width = ruler.measureText(word.replace(/<[^>]*>/g, "").replace(/&\w+;/g, "_")).width;
        if (lines.length && width < room) {
          lines[lines.length - 1] += ` ${word}`;
        } else {
          lines.push(word);
          room = pixels;
        }
        room -= width + ruler.measureText(" ").width;
      }
      return lines.join("<br>");
    };
    return String(text).split("<br>").map(breakLine).join("<br>");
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
  function restyleForPrint(figure, width, screenWidth) {
    const { layout } = figure;
    setType(figure);
    // Marks as large as on screen would crowd a small figure; in proportion they would vanish.
    const shrink = Math.min(1, Math.max(0.6, Math.sqrt(width / screenWidth)));
    for (const trace of figure.data) {
      if (trace.type === "scattergl") trace.type = "scatter";
      // Hidden, not removed, so that the other traces keep their turn in the colour cycle.
      if (trace.visible === "legendonly") trace.visible = false;
      if (trace.name) trace.name = wrapped(trace.name, width - 110);
      if (typeof trace.marker?.size === "number") trace.marker.size *= shrink;
      if (typeof trace.line?.width === "number") trace.line.width *= shrink;
    }
    for (const name of named(layout, "[xy]axis")) {
      const axis = layout[name];
      Object.assign(axis, { automargin: true, tickangle: "auto" });
      axis.title = sizedTitle(axis.title, { standoff: 6 });
    }
    walk({ data: figure.data, layout: { ...layout, template: null } }, (key, bar) => {
      if (key !== "colorbar") return;
      const side = bar.orientation === "h" ? "top" : "right";
      Object.assign(bar, { thickness: 11, thicknessmode: "pixels", xpad: 3 });
      bar.title = sizedTitle(bar.title, { side });
    });
    layout.legend = {
      ...layout.legend,
      ...{ orientation: "h", xref: "container", x: 0.5, xanchor: "center" },
      ...{ yref: "container", y: 0, yanchor: "bottom", tracegroupgap: 0 },
      // On paper a legend cannot scroll.
      maxheight: 100000,
      title: sizedTitle(layout.legend?.title, { side: "top center" }),
    };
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
    TYPE_PIXELS, FAMILY, named, copy, snapshot, wrapped, walk, darken, restyleForPrint,
  });
})((window.figureExport ??= {}));

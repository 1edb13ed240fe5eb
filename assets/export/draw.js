/* Drawings and bitmaps of a live plot, at a physical size. */
(function (figureExport) {
  "use strict";

  const MILLIMETRES_PER_INCH = 25.4;
  const POINTS_PER_INCH = 72;
  const MAX_PLOT_MILLIMETRES = 120;
  const SVG = "http://www.w3.org/2000/svg";
  // Latin, Greek, Cyrillic and the signs that the PDF converter's own font is sure to hold.
  const IN_PDF_FONT =
    /^[\s -~\u00a0-\u017f\u0384-\u03ce\u0400-\u045f\u200b–—‘’“”†•…‰′€™←↑→↓∂∆∏∑−√∞∫≈≠≤≥]*$/;

  /** The figure as it stands on screen, but light unless the user asks for the dark one. */
  function current(graph, paper) {
    const figure = figureExport.snapshot(graph);
    if (paper.dark) figureExport.darken(figure);
    return figure;
  }

  function forPrint(graph, paper, source) {
    const figure = figureExport.snapshot(graph, source);
    const perMillimetre =
      (figureExport.TYPE_PIXELS / paper.type) * (POINTS_PER_INCH / MILLIMETRES_PER_INCH);
    const screen = explorer.plotly.area(graph);
    const lengthOf = (name) => explorer.plotly.axis(graph, name)?.length;
    const shape = (lengthOf("yaxis") ?? screen.h) / (lengthOf("xaxis") ?? screen.w);
    const room = {
      width: Math.round(paper.width * perMillimetre),
      height: paper.height && Math.round(paper.height * perMillimetre),
      tallest: Math.max(MAX_PLOT_MILLIMETRES, 0.68 * paper.width) * perMillimetre,
      screenShape: Math.min(1.2, Math.max(0.55, shape)),
    };
    figureExport.flattenScenes(figure, graph);
    figureExport.reflowPanels(figure, room.width);
    if (paper.dark) figureExport.darken(figure);
    figureExport.restyleForPrint(figure, room.width);
    return { figure, room };
  }

  async function toSvg(figure) {
    const { width, height } = figure.layout;
    const text = await Plotly.toImage(figure, { format: "svg", width, height, imageDataOnly: true });
    // XML has no way to write these characters, and a label may hold one.
    // eslint-disable-next-line no-control-regex
    const legal = text.replace(/[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g, "");
    const svg = new DOMParser().parseFromString(legal, "image/svg+xml").documentElement;
    if (svg.querySelector("parsererror")) throw new Error("The plot could not be drawn.");
    figureExport.legend.closeUp(svg);
    return svg;
  }

  /** Return {svg, width, height}, with the size in millimetres. */
  async function drawing(graph, paper) {
    const { figure, room } = forPrint(graph, paper);
    const { axes } = await figureExport.fit(figure, room);
    figureExport.scaleMarks(figure, graph, axes);
    const height = paper.height ?? (paper.width * figure.layout.height) / figure.layout.width;
    const svg = await toSvg(figure);
    // Whole pixels miss the paper's shape by a hair, which must not become a bare strip.
    svg.setAttribute("preserveAspectRatio", "none");
    return { svg, width: paper.width, height };
  }

  const textOf = (svg) => new XMLSerializer().serializeToString(svg);
  const blobOf = (svg) => new Blob([textOf(svg)], { type: "image/svg+xml" });

  async function paint(svg, width, height) {
    const image = new Image();
    image.src = URL.createObjectURL(blobOf(svg));
    try {
      await image.decode();
      const canvas = Object.assign(document.createElement("canvas"), { width, height });
      canvas.getContext("2d").drawImage(image, 0, 0, width, height);
      return canvas;
    } finally {
      URL.revokeObjectURL(image.src);
    }
  }

  async function pngOf(svg, width, height) {
    const canvas = await paint(svg, width, height);
    const png = await new Promise((resolve) => canvas.toBlob(resolve));
    if (!png) throw new Error("This browser cannot paint a picture that large.");
    return png;
  }

  /**
   * The server may have no font for Chinese, say, and would print boxes. The browser shows such
   * labels, so it paints them, and only them, on a fine transparent sheet over the drawing.
   */
  async function paintRareLetters(original) {
    const [svg, sheet] = [original.cloneNode(true), original.cloneNode(true)];
    const rare = (root) =>
      [...root.querySelectorAll("text")].filter((text) => !IN_PDF_FONT.test(text.textContent));
    if (!rare(svg).length) return svg;
    for (const text of rare(svg)) text.remove();
    const kept = new Set(rare(sheet));
    for (const mark of sheet.querySelectorAll("text, path, rect, circle, line, image")) {
      if (!kept.has(mark) && !mark.closest("clipPath")) mark.remove();
    }
    sheet.style.background = "none";
    const [width, height] = ["width", "height"].map((side) => Number(svg.getAttribute(side)));
    const scale = Math.min(5, 4000 / Math.max(width, height));
    const canvas = await paint(sheet, Math.round(width * scale), Math.round(height * scale));
    const image = svg.appendChild(document.createElementNS(SVG, "image"));
    for (const [name, value] of Object.entries({ width, height, href: canvas.toDataURL() })) {
      image.setAttribute(name, value);
    }
    return svg;
  }

  /** Return a function that paints frames, all with the margins and ranges of the first. */
  function framePainter(graph, paper, pixels) {
    let first;
    return async ({ caption, figure: source }) => {
      source.layout = { ...source.layout, title: { text: caption } };
      const { figure, room } = forPrint(graph, paper, source);
      if (!first) {
        const fitted = figureExport.copy(figure);
        first = { ...(await figureExport.fit(fitted, room)), layout: fitted.layout };
      }
      const { l, r, t, b } = first.margin;
      const { width, height } = first.layout;
      Object.assign(figure.layout, { width, height, margin: { l, r, t, b, autoexpand: false } });
      for (const { name, range } of first.axes) {
        figure.layout[name] = { ...first.layout[name], range, autorange: false };
      }
      figureExport.legend.place(figure);
      figureExport.scaleMarks(figure, graph, first.axes);
      return pngOf(await toSvg(figure), ...pixels);
    };
  }

  Object.assign(figureExport, {
    MILLIMETRES_PER_INCH, current, drawing, blobOf, pngOf, paintRareLetters, framePainter,
  });
})((window.figureExport ??= {}));

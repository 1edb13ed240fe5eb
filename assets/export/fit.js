/* Fit a figure to its paper: draw it out of sight, measure it, and correct what does not fit. */
(function (figureExport) {
  "use strict";

  const { LINE_PIXELS, lineCount } = figureExport;
  const MIN_PLOT_PIXELS = 40;
  const PASSES = 5;

  const axesOf = (stage, letters) => explorer.plotly.axes(stage, letters);
  const areaOf = (stage) => explorer.plotly.area(stage);
  const anchorOf = (axis, stage) => axesOf(stage).find(({ id }) => id === axis.anchor);
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const span = (axis) => axis.domain.reduce((start, end) => end - start);
  const onPaper = (reference) => (reference ?? "paper") === "paper";

  /** Pixels that an axis takes beside its panel, for tick labels and its title. */
  function depthOf(axis, figure, stage) {
    if (!axis.visible) return 0;
    const labels = explorer.plotly.boxes.ticks(stage, axis);
    const side = axis.id.startsWith("y") ? "width" : "height";
    const ticks = Math.max(0, ...labels.map((label) => label[side]));
    const title = figure.layout[axis.name]?.title?.text;
    return ticks + 8 + (title ? 6 + LINE_PIXELS * lineCount(title) : 0);
  }

  /** The rows or columns of panels, as fractions of the plot, and the pixels that each gap needs. */
  function gridOf(figure, stage, letter) {
    const domainOf = (axis) => figure.layout[axis.name]?.domain ?? [0, 1];
    const panels = [];
    for (const axis of axesOf(stage, letter).sort((a, b) => domainOf(a)[0] - domainOf(b)[0])) {
      const [start, end] = domainOf(axis);
      const crossing = anchorOf(axis, stage);
      // An axis that several panels share has its labels beside only one of them.
      const depth = crossing?.anchor === axis.id ? depthOf(crossing, figure, stage) : 0;
      const last = panels.at(-1);
      if (last && start < last.end) {
        Object.assign(last, { end: Math.max(end, last.end), depth: Math.max(depth, last.depth) });
      } else {
        panels.push({ start, end, depth });
      }
    }
    const notes = figure.layout.annotations.filter((note) => onPaper(note[`${letter}ref`]));
    const bars = figureExport.colourBars.upright(figure, stage).filter((bar) => letter in bar);
    const gaps = panels.slice(1).map((panel, index) => {
      const between = (item) =>
        item[letter] >= panels[index].end - 1e-9 && item[letter] < panel.start;
      const titleLines = Math.max(0, ...notes.filter(between).map((note) => lineCount(note.text)));
      const inside = letter === "x" ? 70 * bars.some(between) : LINE_PIXELS * titleLines;
      return 12 + panel.depth + inside;
    });
    const share = sum(panels.map(({ start, end }) => end - start));
    return { letter, panels, gaps, share, followers: [...notes, ...bars] };
  }

  /** Gaps between panels are fractions of the plot, so on small paper their labels collide. */
  function spacePanels(figure, { letter, panels, gaps, share, followers }, pixels) {
    if (!gaps.length) return;
    const room = panels.at(-1).end - panels[0].start - sum(gaps) / pixels;
    if (room * pixels < (MIN_PLOT_PIXELS / 2) * panels.length) throw tooSmall();
    const stretch = room / share;
    const before = panels.flatMap(({ start, end }) => [start, end]);
    const after = [before[0]];
    before.slice(1).forEach((edge, index) => {
      const step = index % 2 ? gaps[(index - 1) / 2] / pixels : (edge - before[index]) * stretch;
      after.push(Math.min(1, after[index] + step));
    });
    const moved = (value) => {
      const next = before.findIndex((edge) => edge >= value);
      if (next <= 0) return value;
      const share = (value - before[next - 1]) / (before[next] - before[next - 1]);
      return after[next - 1] + share * (after[next] - after[next - 1]);
    };
    for (const name of figureExport.named(figure.layout, `${letter}axis`)) {
      figure.layout[name].domain &&= figure.layout[name].domain.map(moved);
    }
    for (const item of followers) item[letter] &&= moved(item[letter]);
  }

  /** Break titles to the length of the panels that they belong to. */
  function wrapTitles(figure, stage, wrap) {
    for (const letter of "xy") {
      const axes = axesOf(stage, letter);
      // A title may overhang its panel only where it has no neighbour to run into.
      const overhang = axes.every((axis) => span(axis) === 1) ? 20 : -4;
      const side = areaOf(stage)[letter === "x" ? "w" : "h"];
      for (const axis of axes) wrap(figure.layout[axis.name]?.title, span(axis) * side + overhang);
    }
    const panelWidth = Math.min(1, ...axesOf(stage, "x").map(span)) * areaOf(stage).w;
    for (const note of figure.layout.annotations) {
      if (onPaper(note.xref) || note.xref.endsWith("domain")) wrap(note, panelWidth);
    }
  }

  /** Annotations and the last tick labels claim no margin of their own. */
  function widenMargins(figure, stage) {
    const paper = explorer.plotly.boxes.figure(stage);
    const boxes = explorer.plotly.boxes.labels(stage);
    const overhangs = {
      l: (box) => paper.left - box.left,
      r: (box) => box.right - paper.right,
      t: (box) => paper.top - box.top,
    };
    for (const [side, overhang] of Object.entries(overhangs)) {
      const pixels = Math.max(...boxes.map(overhang)) + 1;
      if (pixels > 0) figure.layout.margin[side] = areaOf(stage)[side] + pixels + 2;
    }
  }

  /** The height of the plot area that gives panels their shape: by their scales, or as on screen. */
  function naturalHeight(stage, columns, rows, screenShape) {
    const extent = columns.panels.at(-1)?.end - columns.panels[0]?.start;
    const across = (extent * areaOf(stage).w - sum(columns.gaps)) / columns.share;
    const heights = axesOf(stage, "y").map((y) => {
      const x = anchorOf(y, stage) ?? axesOf(stage, "x")[0];
      const isShaped = (x.scaleanchor || y.scaleanchor) && y.constrain === "domain";
      const shape = isShaped ? y.length / x.length : screenShape;
      return (Math.max(shape * span(x) * across, 2 * MIN_PLOT_PIXELS) * rows.share) / span(y);
    });
    return heights.length ? Math.max(...heights) + sum(rows.gaps) : screenShape * areaOf(stage).w;
  }

  /** Plotly gives even the shortest axis up to five ticks, whose labels then collide. */
  function thinTicks(figure, stage) {
    for (const axis of axesOf(stage)) {
      const given = figure.layout[axis.name];
      if (!given || axis.tickmode !== "auto" || axis.type !== "linear") continue;
      const letters = (text) => text.replace(/<[^>]*>/g, "").length;
      const upright = axis.id.startsWith("y");
      const needed = upright ? LINE_PIXELS : 8 + 7.3 * Math.max(...axis.tickTexts.map(letters));
      const pitch = axis.tickPixels;
      const step = Math.max(1, Math.min(Math.ceil(needed / pitch), axis.tickTexts.length - 1));
      given.ticklabelstep = step;
      given.tickangle = step * pitch >= needed ? 0 : "auto";
    }
  }

  /** Give the margins what equal scales leave empty, so that the colour bar stays by the plot. */
  function closeUp(figure, stage) {
    const size = areaOf(stage);
    for (const [letter, pixels, sides] of [["x", size.w, "lr"], ["y", size.h, "tb"]]) {
      const axes = axesOf(stage, letter);
      const used = axes.map((axis) => axis.length / span(axis));
      const inOneLine = axes.length === 1 || (axes.length && axes.every((axis) => span(axis) === 1));
      const spare = inOneLine ? pixels - Math.max(...used) : 0;
      if (spare > 2) for (const side of sides) figure.layout.margin[side] = size[side] + spare / 2;
    }
  }

  const tooSmall = () =>
    new Error("The labels leave no room for the plot. Choose a larger size or smaller type.");

  /**
   * Set the figure's size, margins and panels, in pixels. With no height, the plot keeps its
   * shape up to `tallest`, and the figure grows to hold what goes around it.
   */
  async function fit(figure, { width, height, tallest, screenShape }) {
    const { layout } = figure;
    const stage = document.body.appendChild(document.createElement("div"));
    stage.className = "export-stage";
    const texts = new Map();
    const wrap = (owner, pixels) => {
      if (!owner?.text) return;
      if (!texts.has(owner)) texts.set(owner, owner.text);
      owner.text = figureExport.wrapped(texts.get(owner), Math.max(pixels, 60));
    };
    let drawn;
    const draw = async () => {
      const legend = figureExport.legend.place(figure);
      const bars = figure.data.map((trace) => [trace.colorbar, trace.marker?.colorbar]);
      const state = JSON.stringify([layout, bars], (_, value) =>
        typeof value === "number" ? Number(value.toPrecision(3)) : value,
      );
      if (state !== drawn) {
        await Plotly.newPlot(stage, { ...figureExport.copy(figure), config: { staticPlot: true } });
      }
      drawn = state;
      const { w, h, b } = areaOf(stage);
      if (Math.min(w, h) < MIN_PLOT_PIXELS || legend > b + 1) throw tooSmall();
    };
    try {
      if (Math.min(width, height ?? width) < 3 * MIN_PLOT_PIXELS) throw tooSmall();
      // A generous start shows how much room a long legend really needs.
      Object.assign(layout, { width, height: height ?? 3 * width });
      await draw();
      const bars = figureExport.colourBars;
      const grids = () => ["x", "y"].map((letter) => gridOf(figure, stage, letter));
      const natural = () => Math.min(tallest, naturalHeight(stage, ...grids(), screenShape));
      const placeBars = (plotHeight) => {
        const depth = Math.max(8, ...axesOf(stage, "x").map((axis) => depthOf(axis, figure, stage)));
        bars.placeFlat(figure, stage, plotHeight, depth);
      };
      bars.restyle(figure, stage);
      for (let pass = 0; pass < PASSES; pass += 1) {
        if (!height && bars.flattenIfShort(figure, stage, natural())) {
          placeBars(areaOf(stage).h);
          await draw();
          pass = 0; // The panels have a new width. This happens once, since no bar is left upright.
        }
        wrapTitles(figure, stage, wrap);
        thinTicks(figure, stage);
        bars.label(figure, stage, wrap);
        if (pass > 0) widenMargins(figure, stage);
        const [columns, rows] = grids();
        const around = layout.height - areaOf(stage).h;
        layout.height = height ?? Math.round(around + natural());
        spacePanels(figure, columns, areaOf(stage).w);
        spacePanels(figure, rows, layout.height - around);
        placeBars(layout.height - around);
        await draw();
      }
      widenMargins(figure, stage);
      closeUp(figure, stage);
      await draw();
      return { margin: areaOf(stage), axes: axesOf(stage) };
    } finally {
      Plotly.purge(stage);
      stage.remove();
    }
  }

  figureExport.fit = fit;
})((window.figureExport ??= {}));

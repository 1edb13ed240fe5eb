/* Fit a figure to its paper: draw it out of sight, measure it, and correct what does not fit. */
(function (figureExport) {
  "use strict";

  const LINE_PIXELS = 17;
  const SMALLEST_PLOT = 40;
  const PASSES = 5;

  const axesOf = (layout, letter) =>
    figureExport.named(layout, `${letter}axis`).map((name) => layout[name]);
  const anchorOf = (axis, layout) => layout[axis.anchor.replace(/^[xy]/, "$&axis")];
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const lineCount = (text) => (text ? text.split("<br>").length : 0);
  const span = (axis) => (axis._inputDomain ?? axis.domain).reduce((start, end) => end - start);
  const onPaper = (reference) => (reference ?? "paper") === "paper";

  function colourBars(figure) {
    const bars = [];
    figureExport.walk({ ...figure, layout: { ...figure.layout, template: null } }, (key, part) => {
      if (key === "colorbar") bars.push(part);
    });
    return bars;
  }

  const uprightBars = (figure) => colourBars(figure).filter((bar) => bar.orientation !== "h");
  const lengthOf = (bar, full) => (bar.len ?? 1) * full._size.h;

  /** Pixels that an axis takes beside its panel, for tick labels and its title. */
  function depthOf(axis, stage) {
    if (!axis.visible) return 0;
    const labels = [...stage.querySelectorAll(`.${axis._id}tick text`)];
    const side = axis._id.startsWith("y") ? "width" : "height";
    const ticks = Math.max(0, ...labels.map((label) => label.getBoundingClientRect()[side]));
    const title = stage.layout[axis._name]?.title?.text;
    return ticks + 8 + (title ? 6 + LINE_PIXELS * lineCount(title) : 0);
  }

  /** The rows or columns of panels, as fractions of the plot, and the pixels that each gap needs. */
  function gridOf(figure, stage, letter) {
    const full = stage._fullLayout;
    const domainOf = (axis) => figure.layout[axis._name]?.domain ?? [0, 1];
    const panels = [];
    for (const axis of axesOf(full, letter).sort((a, b) => domainOf(a)[0] - domainOf(b)[0])) {
      const [start, end] = domainOf(axis);
      const crossing = anchorOf(axis, full);
      // An axis that several panels share has its labels beside only one of them.
      const depth = crossing?.anchor === axis._id ? depthOf(crossing, stage) : 0;
      const last = panels.at(-1);
      if (last && start < last.end) {
        Object.assign(last, { end: Math.max(end, last.end), depth: Math.max(depth, last.depth) });
      } else {
        panels.push({ start, end, depth });
      }
    }
    const notes = figure.layout.annotations.filter((note) => onPaper(note[`${letter}ref`]));
    const bars = colourBars(figure).filter((bar) => letter in bar);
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
    if (room * pixels < (SMALLEST_PLOT / 2) * panels.length) throw tooSmall();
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
    for (const axis of axesOf(figure.layout, letter)) axis.domain &&= axis.domain.map(moved);
    for (const item of followers) item[letter] &&= moved(item[letter]);
  }

  /** Break titles to the length of the panels that they belong to. */
  function wrapTitles(figure, stage, texts) {
    const full = stage._fullLayout;
    const wrap = (owner, pixels) => {
      if (!owner?.text) return;
      if (!texts.has(owner)) texts.set(owner, owner.text);
      owner.text = figureExport.wrapped(texts.get(owner), Math.max(pixels, 70));
    };
    for (const axis of [...axesOf(full, "x"), ...axesOf(full, "y")]) {
      wrap(figure.layout[axis._name]?.title, axis._length + 20);
    }
    const panelWidth = Math.min(1, ...axesOf(full, "x").map(span)) * full._size.w;
    for (const note of figure.layout.annotations) {
      if (onPaper(note.xref) || note.xref.endsWith("domain")) wrap(note, panelWidth + 10);
    }
    for (const bar of uprightBars(figure)) wrap(bar.title, lengthOf(bar, full));
  }

  /** Annotations and the last tick labels claim no margin of their own. */
  function widenMargins(figure, stage) {
    const paper = stage.querySelector(".main-svg").getBoundingClientRect();
    const boxes = [...stage.querySelectorAll(".infolayer text, .xaxislayer-above text")]
      .map((text) => text.getBoundingClientRect())
      .filter((box) => box.width > 0);
    const overhangs = {
      l: (box) => paper.left - box.left,
      r: (box) => box.right - paper.right,
      t: (box) => paper.top - box.top,
    };
    for (const [side, overhang] of Object.entries(overhangs)) {
      const pixels = Math.max(...boxes.map(overhang)) + 1;
      if (pixels > 0) figure.layout.margin[side] = stage._fullLayout._size[side] + pixels + 2;
    }
  }

  /** The height of the plot area that gives panels their shape: by their scales, or as on screen. */
  function naturalHeight(full, columns, rows, screenShape) {
    const extent = columns.panels.at(-1)?.end - columns.panels[0]?.start;
    const across = (extent * full._size.w - sum(columns.gaps)) / columns.share;
    const heights = axesOf(full, "y").map((y) => {
      const x = anchorOf(y, full) ?? full.xaxis;
      const isShaped = (x.scaleanchor || y.scaleanchor) && y.constrain === "domain";
      const shape = isShaped ? y._length / x._length : screenShape;
      return (Math.max(shape * span(x) * across, 2 * SMALLEST_PLOT) * rows.share) / span(y);
    });
    return heights.length ? Math.max(...heights) + sum(rows.gaps) : screenShape * full._size.w;
  }

  /** Plotly gives even the shortest axis up to five ticks, whose labels then collide. */
  function thinTicks(figure, full) {
    for (const axis of [...axesOf(full, "x"), ...axesOf(full, "y")]) {
      const given = figure.layout[axis._name];
      if (!given || axis.tickmode !== "auto" || axis.type !== "linear" || !axis._vals) continue;
      const letters = (tick) => tick.text.replace(/<[^>]*>/g, "").length;
      const upright = axis._id.startsWith("y");
      const needed = upright ? LINE_PIXELS : 8 + 7.3 * Math.max(...axis._vals.map(letters));
      const pitch = Math.abs(axis._m * axis.dtick);
      const step = Math.max(1, Math.min(Math.ceil(needed / pitch), axis._vals.length - 1));
      given.ticklabelstep = step;
      given.tickangle = step * pitch >= needed ? 0 : "auto";
    }
    for (const bar of uprightBars(figure)) {
      bar.nticks = Math.max(2, Math.min(6, Math.floor(lengthOf(bar, full) / LINE_PIXELS) - 2));
    }
  }

  /** Give the margins what equal scales leave empty, so that the colour bar stays by the plot. */
  function closeUp(figure, full) {
    const { _size: size } = full;
    for (const [letter, pixels, sides] of [["x", size.w, "lr"], ["y", size.h, "tb"]]) {
      const axes = axesOf(full, letter);
      const used = axes.map((axis) => axis._length / span(axis));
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
    let drawn;
    const draw = async () => {
      const state = JSON.stringify(layout, (_, value) =>
        typeof value === "number" ? Number(value.toPrecision(3)) : value,
      );
      if (state !== drawn) {
        await Plotly.newPlot(stage, { ...figureExport.copy(figure), config: { staticPlot: true } });
      }
      drawn = state;
      const { w, h, b } = stage._fullLayout._size;
      const legend = stage.querySelector(".legend")?.getBoundingClientRect().height ?? 0;
      if (Math.min(w, h) < SMALLEST_PLOT || legend > b + 1) throw tooSmall();
      return stage._fullLayout;
    };
    try {
      if (Math.min(width, height ?? width) < 3 * SMALLEST_PLOT) throw tooSmall();
      // A generous start shows how much room a long legend really needs.
      Object.assign(layout, { width, height: height ?? 3 * width });
      const texts = new Map();
      let full = await draw();
      for (let pass = 0; pass < PASSES; pass += 1) {
        wrapTitles(figure, stage, texts);
        thinTicks(figure, full);
        if (pass > 0) widenMargins(figure, stage);
        const [columns, rows] = ["x", "y"].map((letter) => gridOf(figure, stage, letter));
        const around = full.height - full._size.h;
        const natural = Math.min(tallest, naturalHeight(full, columns, rows, screenShape));
        layout.height = height ?? Math.round(around + natural);
        spacePanels(figure, columns, full._size.w);
        spacePanels(figure, rows, layout.height - around);
        full = await draw();
      }
      widenMargins(figure, stage);
      closeUp(figure, full);
      full = await draw();
      const axes = [...axesOf(full, "x"), ...axesOf(full, "y")];
      return { margin: { ...full._size }, axes: axes.map((axis) => [axis._name, axis.range]) };
    } finally {
      Plotly.purge(stage);
      stage.remove();
    }
  }

  figureExport.fit = fit;
})((window.figureExport ??= {}));

/* Colour bars on paper: upright while they are long enough to read, and otherwise below the plot. */
(function (figureExport) {
  "use strict";

  const MIN_UPRIGHT_PIXELS = 140;
  const MAX_FLAT_PIXELS = 260;
  const GAP_PIXELS = 16;
  const MAX_TICKS = 6;

  const isFlat = (bar) => bar.orientation === "h";

  /** The bars that `stage` shows, each as {bar, range, share}, where `bar` is a part of `figure`. */
  function barsOf(figure, stage) {
    return explorer.plotly.colourBars(stage).map(({ path, range, share }) => {
      const bar = path.reduce((part, key) => (part[key] ??= {}), figure);
      return { bar, range, share };
    });
  }

  function restyle(figure, stage) {
    for (const { bar } of barsOf(figure, stage)) {
      Object.assign(bar, { thickness: 11, thicknessmode: "pixels", xpad: 3, ypad: 3, tickangle: 0 });
      bar.title = figureExport.sizedTitle(bar.title, { side: isFlat(bar) ? "bottom" : "right" });
    }
  }

  /** Lay all bars flat if one would be too short beside a plot this high. Says whether it did. */
  function flattenIfShort(figure, stage, plotHeight) {
    const bars = barsOf(figure, stage);
    const isShort = ({ bar, share }) => !isFlat(bar) && share * plotHeight < MIN_UPRIGHT_PIXELS;
    if (!bars.some(isShort)) return false;
    for (const { bar } of bars) bar.orientation = "h";
    restyle(figure, stage);
    return true;
  }

  /** Put the flat bars in a row, `depth` pixels below a plot of this height. */
  function placeFlat(figure, stage, plotHeight, depth) {
    const bars = barsOf(figure, stage).filter(({ bar }) => isFlat(bar));
    const slot = 1 / bars.length;
    const { w } = explorer.plotly.area(stage);
    const len = Math.min(MAX_FLAT_PIXELS / w, slot - GAP_PIXELS / w);
    bars.forEach(({ bar }, i) => {
      Object.assign(bar, { len, x: (i + 0.5) * slot, xanchor: "center", y: -depth / plotHeight, yanchor: "top" });
    });
  }

  /** The smallest round step whose labels have room, but never one that leaves fewer than two. */
  function tickStep([low, high], pixels, roomFor) {
    const countAt = (step) => Math.floor(high / step + 1e-9) - Math.ceil(low / step - 1e-9) + 1;
    const power = Math.floor(Math.log10(high - low));
    const steps = [-2, -1, 0].flatMap((shift) => [1, 2, 5].map((digit) => Number(`${digit}e${power + shift}`)));
    const usable = steps.filter((step) => countAt(step) >= 2);
    const fits = (step) => countAt(step) <= MAX_TICKS && (pixels * step) / (high - low) >= roomFor(step);
    return usable.find(fits) ?? usable.at(-1);
  }

  /** Choose each bar's ticks for its length, and have `wrap(title, pixels)` break its title. */
  function label(figure, stage, wrap) {
    const { w, h } = explorer.plotly.area(stage);
    for (const { bar, range, share } of barsOf(figure, stage)) {
      const pixels = share * (isFlat(bar) ? w : h);
      wrap(bar.title, pixels);
      if (bar.tickvals || !(range[1] > range[0])) continue;
      const widest = (step) =>
        Math.max(...range.map((end) => figureExport.widthOf(+(step * Math.round(end / step + 0.5)).toPrecision(6))));
      const roomFor = (step) => (isFlat(bar) ? widest(step) + 14 : 1.4 * figureExport.LINE_PIXELS);
      Object.assign(bar, { tickmode: "linear", tick0: 0, dtick: tickStep(range, pixels, roomFor) });
    }
  }

  figureExport.colourBars = {
    upright: (figure, stage) => barsOf(figure, stage).map(({ bar }) => bar).filter((bar) => !isFlat(bar)),
    restyle, flattenIfShort, placeFlat, label,
  };
})((window.figureExport ??= {}));

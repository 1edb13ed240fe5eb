// Moves a plot's curves and images and nothing else. Any other call of plotly's that changes a
// curve also redraws every point, the axes and the colour bar, at three times the cost.
(() => {
  const explorer = (window.explorer ??= {});
  const AT_ONCE = { mode: "immediate", transition: { duration: 0 }, frame: { duration: 0, redraw: false } };
  const isEmpty = ({ x }) => !(x?.length || x?.bdata);
  const differ = (a, b) => a !== b && JSON.stringify(a) !== JSON.stringify(b);

  explorer.plotCurves = {
    /** Whether `move` shows the step from one figure to the next, but for labels and colour bars. */
    canMove(before, after) {
      const isKept = (key) => ["images", "meta"].includes(key) || before.layout[key] === after.layout[key];
      const isMovable = (trace, index) => {
        const old = before.data[index];
        return old === trace || (old.type === "scatter" && trace.type === "scatter" && isEmpty(old) === isEmpty(trace));
      };
      return Boolean(
        after.layout.xaxis?.range &&
          after.layout.yaxis?.range &&
          Object.keys({ ...before.layout, ...after.layout }).every(isKept) &&
          before.layout.images?.length === after.layout.images?.length &&
          before.data.length === after.data.length &&
          after.data.every(isMovable),
      );
    },

    async move(graph, before, after) {
      const traces = [...after.data.keys()].filter((index) =>
        ["x", "y"].some((axis) => differ(before.data[index][axis], after.data[index][axis])),
      );
      if (before.layout.images !== after.layout.images) {
        const changes = after.layout.images.flatMap((image, index) =>
          Object.entries(image)
            .filter(([key, value]) => value !== before.layout.images[index][key])
            .map(([key, value]) => [`images[${index}].${key}`, value]),
        );
        await Plotly.relayout(graph, Object.fromEntries(changes));
      }
      // Given to `animate`, new binary arrays would be merged into the old ones, which are shared.
      for (const index of traces) Object.assign(graph.data[index], { x: after.data[index].x, y: after.data[index].y });
      if (traces.length) await Plotly.animate(graph, { data: traces.map(() => ({})), traces }, AT_ONCE);
    },
  };
})();

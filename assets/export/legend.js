/* The legend on paper: below the plot, in as few rows as its entries allow.
 * Plotly makes every column as wide as the longest entry, so each row is a legend of its own. */
(function (figureExport) {
  "use strict";

  // What plotly puts around an entry's text, and around the whole legend.
  const ENTRY_PIXELS = 46;
  const FRAME_PIXELS = 10;
  // A marker needs less room than a line.
  const MARKER_INDENTATION = -10;

  const isListed = ({ visible, showlegend, name, type = "scatter" }) =>
    visible !== false && (showlegend ?? (Boolean(name) && type === "scatter"));
  const isMarker = (trace) => trace.mode?.startsWith("markers");
  const indentationOf = (row) => (row.every(isMarker) ? MARKER_INDENTATION : 0);
  const widthOf = (row) =>
    row.reduce((sum, { name }) => sum + figureExport.widthOf(name) + ENTRY_PIXELS + indentationOf(row), 0);

  /** Deal the traces into rows of at most `width` pixels. */
  function arrange({ data, layout }, width) {
    const entries = layout.showlegend ? data.filter(isListed) : [];
    for (const trace of data) trace.showlegend = entries.includes(trace);
    for (const trace of entries) trace.name = figureExport.wrapped(trace.name, width - 2 * ENTRY_PIXELS);
    entries.sort((a, b) => (a.legendrank ?? 1000) - (b.legendrank ?? 1000));
    const title = figureExport.sizedTitle(layout.legend?.title, { side: "top center" });
    for (const name of figureExport.named(layout, "legend")) delete layout[name];
    figureExport.inLines(entries, widthOf, width - FRAME_PIXELS).forEach((row, index) => {
      const name = index ? `legend${index + 1}` : "legend";
      for (const trace of row) trace.legend = name;
      layout[name] = {
        ...{ orientation: "h", xref: "container", x: 0.5, xanchor: "center", yref: "container", yanchor: "bottom" },
        ...{ traceorder: "normal", itemsizing: "trace", indentation: indentationOf(row), bgcolor: "rgba(0,0,0,0)" },
        ...(index ? {} : { title }),
        font: layout.font,
        // On paper a legend cannot scroll.
        maxheight: 100000,
      };
    });
  }

  /** Stack the rows at the foot of the figure, whose height is now known. Returns their pixels. */
  function place({ data, layout }) {
    let pixels = 0;
    for (const name of figureExport.named(layout, "legend").reverse()) {
      layout[name].y = pixels / layout.height;
      const row = data.filter((trace) => trace.showlegend && trace.legend === name);
      pixels += figureExport.LINE_PIXELS * Math.max(...row.map((trace) => figureExport.lineCount(trace.name)));
    }
    return pixels;
  }

  /** Plotly leaves a marker as near the entry before it as its own text. */
  function closeUp(svg) {
    for (const marker of explorer.plotly.loneLegendMarkers(svg)) {
      marker.setAttribute("transform", `translate(${-MARKER_INDENTATION}, 0)`);
    }
  }

  figureExport.legend = { arrange, place, closeUp };
})((window.figureExport ??= {}));

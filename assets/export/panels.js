/* A grid of independent panels, dealt into as many columns as the paper has room for. */
(function (figureExport) {
  "use strict";

  // With its tick labels and its title.
  const MIN_PANEL_PIXELS = 170;

  /** The part of the plot that is the `index`th of `count`. Fitting then sets the gaps. */
  const share = (index, count) => [index / (count - 0.2), Math.min(1, (index + 0.8) / (count - 0.2))];

  figureExport.reflowPanels = ({ layout }, width) => {
    const columns = Math.max(1, Math.floor(width / MIN_PANEL_PIXELS));
    if (layout.grid?.pattern !== "independent" || layout.grid.columns <= columns) return;
    const count = figureExport.named(layout, "xaxis").length;
    const rows = Math.ceil(count / columns);
    const axis = (letter, index) => layout[`${letter}axis${index ? index + 1 : ""}`];
    const { title } = axis("x", count - 1);
    Object.assign(layout.grid, { rows, columns });
    for (let index = 0; index < count; index += 1) {
      const isLowest = index + columns >= count;
      axis("x", index).title = isLowest ? title : { text: "" };
      axis("x", index).domain = share(index % columns, columns);
      axis("y", index).domain = share(rows - 1 - Math.floor(index / columns), rows);
    }
  };
})((window.figureExport ??= {}));

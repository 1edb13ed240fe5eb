// Shows the picture behind a hovered point.
(() => {
  const picture = Object.assign(new Image(), { className: "hover-image", alt: "" });
  picture.addEventListener("load", () => (picture.hidden = false));

  function showPicture(graph, { points: [point] = [], event }) {
    if (!point?.data.meta?.images) return picture.remove();
    const query = new URLSearchParams(explorer.address.values());
    const box = graph.getBoundingClientRect();
    // A 3-D plot reports no pointer event, only where the point is.
    const x = event?.clientX ?? box.left + point.bbox.x0;
    const y = event?.clientY ?? box.top + point.bbox.y0;
    Object.assign(picture.style, { left: `${x}px`, top: `${y}px` });
    const source = explorer.url(`image/${point.customdata}?${query}`);
    if (picture.getAttribute("src") !== source) Object.assign(picture, { hidden: true, src: source });
    document.body.append(picture);
  }

  document.addEventListener("explorer:graph", ({ detail: graph }) => {
    graph.on("plotly_hover", (hover) => showPicture(graph, hover));
    graph.on("plotly_unhover", () => picture.remove());
  });

  document.addEventListener("explorer:address", () => picture.remove());
})();

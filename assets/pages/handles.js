// Ends of curves that can be dragged, clicked into place or moved with the arrow keys.
// Plotly's own editable shapes report only on release, so these are buttons laid over the plot.
// A figure asks for them in `layout.meta`: see `handles` in pages/figures/geodesics.py.
document.addEventListener("explorer:graph", ({ detail: graph }) => {
  const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  // A click this near a point is on it.
  const CLICK_PIXELS = 4;
  const chooseRow = (setting, { customdata }) => explorer.address.set({ [setting]: `point:${customdata + 1}` });
  if (graph.layout.scene) return graph.addEventListener("explorer:click", pickInSpace);

  /** A 3-D plot has no handles: a click on a point brings the nearer end there. */
  function pickInSpace({ detail: { points: [point] } }) {
    if (point?.customdata === undefined) return;
    const gap = ({ place }) => Math.hypot(place[0] - point.x, place[1] - point.y, place[2] - point.z);
    const [nearest] = (graph.layout.meta?.handles ?? []).toSorted((a, b) => gap(a) - gap(b));
    if (nearest) chooseRow(nearest.setting, point);
  }

  const buttons = new Map();
  const axes = () => ["xaxis", "yaxis"].map((name) => explorer.plotly.axis(graph, name));
  const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
  const pixelsOf = (place) => axes().map((axis, i) => axis.toPixel(place[i]));
  let dragged = null;
  let steered = null;

  function put(button, place) {
    const [x, y] = pixelsOf(place);
    const [across, up] = axes();
    button.place = place;
    button.hidden = x < -1 || x > across.length + 1 || y < -1 || y > up.length + 1;
    button.style.translate = `${across.offset + x}px ${up.offset + y}px`;
  }

  /** Move an end to these pixels of the plotting area, keeping no more digits than they resolve. */
  function move(button, pixels) {
    const { bounds: [low, high], units = { offset: [0, 0], scale: [1, 1] }, suffix } = graph.layout.meta;
    const sizes = axes().map((axis) => Math.abs(axis.fromPixel(1) - axis.fromPixel(0)));
    const place = axes().map((axis, i) =>
      clamp(axis.fromPixel(clamp(pixels[i], 0, axis.length)), low[i] + sizes[i], high[i] - sizes[i]),
    );
    put(button, place);
    // The plot is in the columns' own units, and the address in the models' coordinates.
    const coordinates = place.map((value, i) => {
      const digits = Math.ceil(Math.log10(Math.abs(value - units.offset[i]) / sizes[i])) + 1;
      return Number(((value - units.offset[i]) / units.scale[i]).toPrecision(clamp(digits, 1, 17)));
    });
    explorer.address.set({ [button.dataset.handle]: [...coordinates, ...suffix].join(",") });
  }

  function pointerPixels({ clientX, clientY }) {
    const box = graph.getBoundingClientRect();
    return [clientX - box.left - axes()[0].offset, clientY - box.top - axes()[1].offset];
  }

  function create({ setting, letter }) {
    const button = document.createElement("button");
    Object.assign(button, { className: "handle", textContent: letter });
    button.ariaLabel = `End ${letter}: drag it, or press the arrow keys`;
    button.dataset.handle = setting;
    button.onpointerdown = (event) => {
      [dragged, steered] = [button, null];
      button.setPointerCapture(event.pointerId);
    };
    button.onpointermove = (event) => dragged === button && move(button, pointerPixels(event));
    button.onlostpointercapture = () => {
      dragged = null;
      if (isSettled()) arrange();
    };
    button.onblur = () => {
      steered = null;
      if (isSettled()) arrange();
    };
    button.onkeydown = (event) => {
      const arrow = ARROWS[event.key];
      if (!arrow) return;
      event.preventDefault();
      steered = button;
      const stride = event.shiftKey ? 40 : 10;
      move(button, pixelsOf(button.place).map((pixel, i) => pixel + stride * arrow[i]));
    };
    graph.append(button);
    buttons.set(setting, button);
    return button;
  }

  const isSettled = () => !graph.closest("[data-status=busy], [data-status=slow]");

  function arrange() {
    if (!graph.isConnected) return;
    const handles = graph.layout?.meta?.handles ?? [];
    for (const [setting, button] of buttons) {
      if (handles.some((handle) => handle.setting === setting)) continue;
      button.remove();
      buttons.delete(setting);
    }
    for (const handle of handles) {
      const button = buttons.get(handle.setting) ?? create(handle);
      // A frame that is already out of date must not pull an end back from where the user put it.
      // Nor must the row that it snaps to, or small steps would never reach the next one.
      const isAhead = button.place && (button === dragged || button === steered || !isSettled());
      put(button, isAhead ? button.place : handle.place);
    }
  }

  graph.on("plotly_afterplot", arrange);
  const region = graph.closest(".live");
  region?.addEventListener("explorer:answered", function answered() {
    if (graph.isConnected) arrange();
    else region.removeEventListener("explorer:answered", answered);
  });
  graph.on("plotly_relayouting", arrange);
  graph.addEventListener("explorer:click", ({ detail: { event, points } }) => {
    if (!buttons.size) return;
    const pixels = pointerPixels(event);
    const gap = (place) => Math.hypot(...pixelsOf(place).map((pixel, i) => pixel - pixels[i]));
    const [nearest] = [...buttons.values()].sort((a, b) => gap(a.place) - gap(b.place));
    const row = points.find(({ x, y, customdata }) => customdata !== undefined && gap([x, y]) <= CLICK_PIXELS);
    steered = null;
    if (row) chooseRow(nearest.dataset.handle, row);
    else move(nearest, pixels);
  });
  arrange();
});

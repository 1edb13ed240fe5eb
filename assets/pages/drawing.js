// The spray can of the Data page. Unsaved work is kept for as long as the tab is, through reloads.
(() => {
  const explorer = (window.explorer ??= {});
  const DOT_RADIUS = 5;
  const SPACING = 7;
  const HOLD_MS = 60;
  const KEY_STEP = 24;
  const MAX_UNDOS = 100;
  const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

  // Each dot is [x, y, class] in the canvas's pixels.
  let dots = [];
  let history = [];
  let brush = null;
  let stroke = null;
  // The stored drawing that is being edited, or "" for a new one.
  let storedKey = "";

  const sheet = () => document.getElementById("sheet");
  const tool = (kind) => document.querySelector(`[data-${kind}][aria-pressed=true]`).dataset[kind];

  function paint() {
    const canvas = sheet();
    if (!canvas) return;
    const context = canvas.getContext("2d");
    const colours = [...document.querySelectorAll("[data-pen]")].map((pen) => pen.style.getPropertyValue("--pen"));
    const circle = (x, y, radius) => (context.beginPath(), context.arc(x, y, radius, 0, 2 * Math.PI));
    context.clearRect(0, 0, canvas.width, canvas.height);
    for (const [x, y, pen] of dots) {
      context.fillStyle = colours[pen];
      circle(x, y, DOT_RADIUS);
      context.fill();
    }
    if (brush) {
      context.strokeStyle = getComputedStyle(canvas).color;
      circle(...brush, Number(tool("brush")));
      context.stroke();
    }
    const full = dots.length >= canvas.dataset.max ? ": the sheet is full" : "";
    document.getElementById("drawn-count").textContent = `${dots.length.toLocaleString("en")} points${full}`;
    document.querySelector("#draw-dialog [value=undo]").disabled = !history.length;
  }

  function apply([x, y]) {
    const [pen, radius] = [tool("pen"), Number(tool("brush"))];
    if (pen === "erase") return void (dots = dots.filter((dot) => Math.hypot(dot[0] - x, dot[1] - y) > radius));
    // A normal scatter, most of which falls within the brush's circle.
    const distance = (radius / 2) * Math.sqrt(-2 * Math.log(1 - Math.random()));
    const angle = 2 * Math.PI * Math.random();
    const dot = [x + distance * Math.cos(angle), y + distance * Math.sin(angle), Number(pen)];
    const { width, height, dataset } = sheet();
    const onSheet = dot[0] >= 0 && dot[0] <= width && dot[1] >= 0 && dot[1] <= height;
    if (onSheet && dots.length < dataset.max) dots.push(dot);
  }

  function checkpoint() {
    history = [...history.slice(1 - MAX_UNDOS), [...dots]];
  }

  function keep() {
    sessionStorage.setItem(`drawing:${storedKey}`, JSON.stringify(dots));
  }

  function undo() {
    dots = history.pop() ?? dots;
    keep();
  }

  /** Spray evenly from where the stroke has got to, however fast the pointer moved. */
  function extend() {
    for (;;) {
      const [dx, dy] = [brush[0] - stroke.at[0], brush[1] - stroke.at[1]];
      const distance = Math.hypot(dx, dy);
      if (distance < SPACING) return;
      stroke.at = [stroke.at[0] + (dx * SPACING) / distance, stroke.at[1] + (dy * SPACING) / distance];
      apply(stroke.at);
    }
  }

  function positionOf({ clientX, clientY }) {
    const canvas = sheet();
    const box = canvas.getBoundingClientRect();
    return [((clientX - box.left) * canvas.width) / box.width, ((clientY - box.top) * canvas.height) / box.height];
  }

  function onSheet(type, handle) {
    document.addEventListener(type, (event) => {
      if (event.target.id !== "sheet" || event.isPrimary === false) return;
      handle(event);
      paint();
    });
  }

  function endStroke() {
    clearInterval(stroke?.timer);
    if (stroke) keep();
    stroke = null;
  }

  onSheet("pointerdown", (event) => {
    if (event.button) return;
    event.target.setPointerCapture(event.pointerId);
    endStroke();
    checkpoint();
    brush = positionOf(event);
    const spray = () => (sheet() ? (apply(stroke.at), paint()) : endStroke());
    stroke = { at: brush, timer: setInterval(spray, HOLD_MS) };
    apply(brush);
  });
  onSheet("pointermove", (event) => {
    brush = positionOf(event);
    if (stroke) extend();
  });
  for (const type of ["pointerup", "pointercancel", "lostpointercapture"]) onSheet(type, endStroke);
  onSheet("pointerout", () => (brush = null));

  onSheet("keydown", (event) => {
    const { width, height } = sheet();
    const within = (value, most) => Math.min(Math.max(value, 0), most);
    brush ??= [width / 2, height / 2];
    if (event.key in ARROWS) {
      const [dx, dy] = ARROWS[event.key];
      brush = [within(brush[0] + dx * KEY_STEP, width), within(brush[1] + dy * KEY_STEP, height)];
    } else if (event.key === " ") {
      checkpoint();
      for (let step = 0; step < KEY_STEP / SPACING; step++) apply(brush);
      keep();
    } else return;
    event.preventDefault();
  });

  document.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    if (key !== "z" || !(ctrlKey || metaKey) || !document.querySelector("#draw-dialog[open]")) return;
    undo();
    paint();
  });

  document.addEventListener("click", ({ target }) => {
    const button = target.closest("#draw-dialog button");
    if (!button) return;
    if (button.matches(".segments button")) {
      for (const other of button.parentNode.children) other.ariaPressed = other === button;
    }
    if (button.value === "undo") undo();
    if (button.value === "clear") {
      checkpoint();
      dots = [];
      keep();
    }
    paint();
  });

  explorer.drawing = {
    key: () => storedKey,
    forget: (key) => sessionStorage.removeItem(`drawing:${key}`),

    /** Show the sheet with a stored drawing's points, or with none; unsaved work lies over them. */
    open(key = "", points = []) {
      const stored = points.map(([x, y, pen]) => [x * sheet().width, (1 - y) * sheet().height, pen]);
      const unsaved = JSON.parse(sessionStorage.getItem(`drawing:${key}`));
      [storedKey, dots, history] = [key, unsaved ?? stored, unsaved ? [stored] : []];
      sheet().closest("dialog").showModal();
      paint();
    },

    /** The dots with x and y from 0 to 1, and y upwards. */
    points: () => dots.map(([x, y, pen]) => [x / sheet().width, 1 - y / sheet().height, pen]),
  };
})();

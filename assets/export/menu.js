/* The export dialog. Any element with data-export="<graph id>" opens it for that graph. */
(function (figureExport) {
  "use strict";

  const NUMBERS = ["width", "height", "type", "dpi"];
  // Lets the dialog paint, and a run of key presses end, before the slow drawing starts.
  const SETTLE_MILLISECONDS = 80;
  // What was last chosen, so that the figures of one paper come out alike.
  let remembered = null;

  const settle = () => new Promise((resolve) => setTimeout(resolve, SETTLE_MILLISECONDS));

  async function request(graphId, path, options) {
    const address = explorer.url(`export/${encodeURIComponent(graphId)}/`);
    const response = await fetch(address + path, options).catch(() => {
      throw new Error("The server cannot be reached. Is it still running?");
    });
    if (response.status === 422) throw new Error(await response.text());
    if (!response.ok) throw new Error(`The server could not do that (error ${response.status}).`);
    return response;
  }

  async function save(response) {
    const link = document.createElement("a");
    link.download = /filename="?([^";]+)/.exec(response.headers.get("Content-Disposition"))[1];
    link.href = URL.createObjectURL(await response.blob());
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
    return link.download;
  }

  class Menu {
    constructor(dialog, graphId) {
      Object.assign(this, { dialog, graphId, queue: Promise.resolve(), previews: 0 });
      this.form = dialog.querySelector("form");
      this.fields = this.form.elements;
      this.image = dialog.querySelector("img");
      this.settings = JSON.parse(this.form.dataset.settings);
      this.fields.size.value = remembered?.size ?? this.fields.size.value;
      this.fill(remembered ?? this.settings.sizes[this.fields.size.value]);
      this.fields.dark.checked = remembered?.dark ?? false;

      this.form.addEventListener("submit", (event) => event.preventDefault());
      this.form.addEventListener("change", ({ target }) => {
        if (target.name === "size") this.fill(this.settings.sizes[target.value]);
        this.preview();
      });
      this.form.addEventListener("click", ({ target }) => {
        if (target.dataset.picture || target.dataset.file) this.download(target);
      });
      dialog.addEventListener("close", () => URL.revokeObjectURL(this.image.src));
      this.preview();
    }

    fill(size) {
      for (const name of NUMBERS) this.fields[name].value = size[name] ?? "";
    }

    say(text, failed = false) {
      const status = this.dialog.querySelector(".export-status");
      status.textContent = text;
      status.classList.toggle("export-failed", failed);
    }

    /** Run a task, and show why if it fails. */
    attempt(task) {
      return task().catch((error) => this.say(error.message, true));
    }

    enqueue(task) {
      this.queue = this.queue.then(() => this.dialog.open && this.attempt(task));
      return this.queue;
    }

    /** The live plot, once it shows the whole result for the current settings. */
    async graph() {
      const holder = document.getElementById(this.graphId);
      let said;
      await figureExport.settled(holder, (reason) => {
        if (!this.dialog.open) throw new Error("The export was cancelled.");
        if (reason && reason !== said) this.say((said = reason));
      });
      const graph = holder.querySelector(".js-plotly-plot");
      if (!explorer.plotly.isDrawn(graph) || !(graph.data.length || graph.layout.images?.length)) {
        throw new Error("This plot has nothing to export yet.");
      }
      return graph;
    }

    get paper() {
      const paper = { size: this.fields.size.value, dark: this.fields.dark.checked };
      for (const name of NUMBERS) {
        const field = this.fields[name];
        if (!field.validity.valid) {
          const title = field.labels[0].textContent.trim();
          throw new Error(`${title} must be from ${field.min} to ${field.max}.`);
        }
        paper[name] = field.value === "" ? null : field.valueAsNumber;
      }
      return (remembered = paper);
    }

    pixels({ width, height }) {
      const perMillimetre = this.paper.dpi / figureExport.MILLIMETRES_PER_INCH;
      return [width, height].map((side) => Math.round(side * perMillimetre));
    }

    /** The drawing behind the preview, made anew when the choices or the plot have changed. */
    async drawing() {
      const [graph, paper] = [await this.graph(), this.paper];
      const choices = JSON.stringify({ ...paper, dpi: null });
      const plot = explorer.plotly.revision(graph);
      if (this.drawn?.choices !== choices || this.drawn.plot !== plot) {
        this.drawn = { choices, plot, drawing: await figureExport.drawing(graph, paper) };
      }
      return this.drawn.drawing;
    }

    preview() {
      const turn = ++this.previews;
      this.image.parentNode.setAttribute("aria-busy", "true");
      this.say("Drawing the preview…");
      this.enqueue(async () => {
        await settle();
        if (turn !== this.previews) return;
        try {
          const drawing = await this.drawing();
          URL.revokeObjectURL(this.image.src);
          this.image.src = URL.createObjectURL(figureExport.blobOf(drawing.svg));
          this.image.hidden = false;
          const size = `${drawing.width} × ${Number(drawing.height.toFixed(1))} mm`;
          this.say(`${size}; as a PNG, ${this.pixels(drawing).join(" × ")} pixels.`);
        } catch (error) {
          this.image.hidden = true;
          throw error;
        } finally {
          this.image.parentNode.setAttribute("aria-busy", String(turn !== this.previews));
        }
      });
    }

    async download(button) {
      if (button.ariaDisabled === "true") return;
      button.ariaDisabled = "true"; // Not `disabled`, which would drop the keyboard's focus.
      const { picture, file } = button.dataset;
      const task = async () => {
        this.say("Preparing the file…");
        const response = await (file ? this.ofState(file) : this.picture(picture));
        if (this.dialog.open) this.say(`Saved ${await save(response)}.`);
      };
      // Tables and scripts come from the settings, so they need not wait for the plot.
      await (file ? this.attempt(task) : this.enqueue(task));
      button.ariaDisabled = null;
    }

    ofState(path) {
      return request(this.graphId, path + new URL(explorer.address.url()).search);
    }

    async picture(form) {
      const [graph, paper] = [await this.graph(), this.paper];
      const send = (body, query) =>
        request(this.graphId, `picture/${form}?${new URLSearchParams(query)}`, {
          method: "POST",
          body,
        });
      if (form === "html") return send(JSON.stringify(figureExport.current(graph, paper)));
      if (form === "gif") return send(await this.frames(graph, paper));

      const { svg, width, height } = await this.drawing();
      if (form === "png") {
        const [across, down] = this.pixels({ width, height });
        if (across * down > this.settings.maxPixels) {
          const limit = this.settings.maxPixels / 1e6;
          throw new Error(`That is over ${limit} million pixels. Lower the resolution.`);
        }
        return send(await figureExport.pngOf(svg, across, down), { dpi: paper.dpi });
      }
      const final = form === "pdf" ? await figureExport.paintRareLetters(svg) : svg;
      return send(figureExport.blobOf(final), { width, height });
    }

    async frames(graph, { dark }) {
      const { sizes, sweepFrames, sweepPixels } = this.settings;
      const paint = figureExport.framePainter(graph, { ...sizes.slide, dark }, sweepPixels);
      const frames = new FormData();
      for (let position = 0; position < sweepFrames; position += 1) {
        if (!this.dialog.open) throw new Error("The animation was cancelled.");
        this.say(`Drawing frame ${position + 1} of ${sweepFrames}…`);
        const response = await this.ofState(`frame/${position}`);
        frames.append("frame", await paint(await response.json()));
      }
      return frames;
    }
  }

  async function open(graphId) {
    if (document.querySelector(".export-dialog")) return;
    const dialog = document.body.appendChild(document.createElement("dialog"));
    dialog.className = "export-dialog";
    dialog.ariaLabel = "Export";
    dialog.addEventListener("close", () => dialog.remove());
    dialog.addEventListener("click", ({ target }) => "close" in target.dataset && dialog.close());
    try {
      dialog.innerHTML = await (await request(graphId, "menu")).text();
    } catch (error) {
      dialog.innerHTML = '<p role="alert"></p><button type="button" class="button" data-close>Close</button>';
      dialog.firstChild.textContent = error.message;
    }
    dialog.showModal();
    if (dialog.querySelector("form")) new Menu(dialog, graphId);
  }

  document.addEventListener("click", ({ target }) => {
    const button = target.closest?.("[data-export]");
    if (button) open(button.dataset.export);
  });
  // After Back, the menu would belong to a plot that is no longer there.
  window.addEventListener("popstate", () => document.querySelector(".export-dialog")?.close());
})((window.figureExport ??= {}));

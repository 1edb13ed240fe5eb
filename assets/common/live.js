// The browser's half of pages/common/live.py: one request at a time, always the newest settings
// next, and the next frame computed while this one is drawn.
(() => {
  const explorer = (window.explorer ??= {});
  const SLOW_MS = 700;
  const WAIT_MS = 100;
  const LOST_MS = 20000;
  const regions = new Map();

  const digestsOf = ({ value, data, layout }) => (data ? [...data, ...Object.values(layout)] : [value]);

  class Region {
    constructor(element) {
      this.element = element;
      this.plan = JSON.parse(element.dataset.plan);
      this.leaving = new AbortController();
      // What each output was last given, as digests, and the parts that those name.
      this.outputs = new Map();
      this.parts = new Map();
      this.inputChanged = true;
    }

    get hasLeft() {
      return this.leaving.signal.aborted || !this.element.isConnected;
    }

    get wanted() {
      const values = explorer.address.values();
      return Object.fromEntries(this.plan.watched.filter((name) => name in values).map((name) => [name, values[name]]));
    }

    get isBehind() {
      return !this.hasLeft && (this.inputChanged || explorer.address.differences(this.asked, this.wanted).length > 0);
    }

    show(status, failure = "") {
      this.element.dataset.status = status;
      const line = this.element.querySelector(":scope > .live-failure");
      if (line.textContent !== failure) line.textContent = failure;
    }

    async catchUp() {
      if (this.isRunning || !this.isBehind) return;
      if (this.plan.waits && explorer.address.isMoving()) {
        this.show("waiting");
        clearTimeout(this.timer);
        this.timer = setTimeout(() => (this.isBehind ? this.catchUp() : this.show("ready")), WAIT_MS);
        return;
      }
      this.isRunning = true;
      try {
        let next = this.ask();
        while (next) {
          const frame = await next;
          if (this.hasLeft) return;
          const drawings = this.accept(frame);
          next = this.isBehind && this.ask();
          await Promise.all(drawings.map((draw) => draw()));
          next ||= this.isBehind && this.ask();
          if (!next) this.show(frame.failure ? "failed" : "ready", frame.failure ?? "");
        }
      } catch (error) {
        this.show("failed", "This could not be drawn. Try other settings, or reload the page.");
        throw error;
      } finally {
        this.isRunning = false;
      }
      this.element.dispatchEvent(new Event("explorer:answered"));
    }

    async ask() {
      // The first frame belongs to the settings for which the page was laid out.
      const address = (!this.asked && this.plan.address) || this.wanted;
      const changed = this.asked && explorer.address.differences(this.asked, address);
      const request = {
        address,
        changed: this.isDrawn && !this.inputChanged ? changed : null,
        values: this.plan.reads.map(([id, property]) => window.dash_component_api.getLayout(id)?.props[property]),
        known: [...this.parts.keys()],
      };
      [this.asked, this.inputChanged] = [address, false];
      this.show("busy");
      const timers = [
        changed?.length && setTimeout(() => this.show("slow"), SLOW_MS),
        setTimeout(() => this.show("slow", "The server is still working on this."), LOST_MS),
      ];
      try {
        return await explorer.post(`live/${this.element.dataset.live}`, request, this.leaving.signal);
      } catch (error) {
        return { outputs: [], parts: {}, rejected: {}, failure: error.message };
      } finally {
        timers.forEach(clearTimeout);
      }
    }

    /** Take in a frame, and return what draws its figures: the slow part, which can wait. */
    accept({ outputs, parts, rejected, failure }) {
      this.isDrawn = !failure;
      for (const [name, text] of Object.entries(parts)) this.parts.set(name, JSON.parse(text));
      const part = (name) => this.parts.get(name);
      const drawings = [];
      for (const output of outputs) {
        const { id, property } = output;
        const before = this.outputs.get(`${id}.${property}`);
        if (JSON.stringify(before) === JSON.stringify(output)) continue;
        this.outputs.set(`${id}.${property}`, output);
        const element = document.getElementById(id);
        if (property === "figure") {
          const data = output.data.map(part);
          const layout = Object.fromEntries(Object.entries(output.layout).map(([key, name]) => [key, part(name)]));
          if (element) drawings.push(() => explorer.plots.draw(element, { data, layout }));
        } else if (property === "caption") {
          if (element) explorer.captions.write(element, part(output.value));
        } else if (window.dash_component_api.getLayout(id)) {
          window.dash_clientside.set_props(id, { [property]: structuredClone(part(output.value)) });
        }
      }
      const used = new Set([...this.outputs.values()].flatMap(digestsOf));
      for (const name of this.parts.keys()) if (!used.has(name)) this.parts.delete(name);
      explorer.address.reject(rejected);
      return drawings;
    }
  }

  function findRegions() {
    if (!explorer.address.path()) return;
    for (const element of regions.keys()) if (!element.isConnected) regions.delete(element);
    for (const element of document.querySelectorAll("[data-live]")) {
      if (regions.has(element)) continue;
      regions.set(element, new Region(element));
      regions.get(element).catchUp();
    }
  }

  explorer.live = {
    /** A Dash property, written "id.property", has a new value. */
    changed(input) {
      for (const region of regions.values()) {
        if (!region.plan.inputs.includes(input)) continue;
        region.inputChanged = true;
        region.catchUp();
      }
    },
  };

  new MutationObserver(findRegions).observe(document.documentElement, { childList: true, subtree: true });

  document.addEventListener("explorer:address", ({ detail }) => {
    findRegions();
    for (const region of regions.values()) {
      // The regions of a page that is being left need no new frame; those of the shell do.
      if (detail.isNewPage && region.plan.address) region.leaving.abort();
      else region.catchUp();
    }
  });
})();

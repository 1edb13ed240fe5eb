// The Data page: its buttons and menus, whose requests pages/data/actions.py answers.
(() => {
  const explorer = (window.explorer ??= {});
  const POLL_MS = 250;
  const find = (selector) => document.querySelector(selector);
  const mainUploader = () => find("#data-sources .file-button");

  const act = (element, route, body, waiting) => explorer.transfer.send(element, `data/${route}`, body, { waiting });

  /** Positions from 0, as the runs from 1 that the address holds. */
  function asRuns(positions) {
    const runs = [];
    for (const position of positions) {
      if (runs.at(-1)?.[1] === position) runs.at(-1)[1] += 1;
      else runs.push([position + 1, position + 1]);
    }
    return runs.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join();
  }

  /** Edit the list of chosen columns. It is kept on the element until the server redraws that. */
  function editColumns(element, edit) {
    const holder = element.closest("[data-columns]");
    const columns = edit(JSON.parse(holder.dataset.columns));
    holder.dataset.columns = JSON.stringify(columns);
    return asRuns(columns);
  }

  function tick(box) {
    const position = Number(box.value);
    const { columns: chosen, review } = box.closest("[data-columns]").dataset;
    if (!review && chosen === `[${position}]`) return explorer.notify("Tick another column first.");
    box.ariaChecked = box.ariaChecked !== "true";
    const columns = editColumns(box, (old) => {
      if (old.includes(position)) return old.filter((other) => other !== position);
      const inOrder = old.every((other, index) => !index || old[index - 1] < other);
      // Order matters only while the first columns are the axes.
      const areAxes = find("#data-form .axes") && !review;
      return inOrder && !areAxes ? [...old, position].sort((a, b) => a - b) : [...old, position];
    });
    if (!review) explorer.address.set({ columns });
  }

  function chooseAxis(menu) {
    const [axis, position] = [Number(menu.dataset.axis), Number(menu.value)];
    const columns = editColumns(menu, (old) => {
      const next = [...old];
      const place = old.indexOf(position);
      if (place >= 0) next[place] = old[axis];
      next[axis] = position;
      return next;
    });
    explorer.address.set({ columns, method: "columns" });
  }

  const actions = {
    paste: () => find("#paste-dialog").showModal(),
    close: (button) => button.closest("dialog").close(),
    open: (card) => act(card, `stored/${card.dataset.key}/open`, null, "Opening…"),

    draw: () => explorer.drawing.open(),
    "remove-labels": (button) => act(button, `stored/${button.dataset.key}/remove-labels`),

    async edit(button) {
      const reply = await act(button, `stored/${button.dataset.key}/marks`, null, "Opening…");
      if (reply) explorer.drawing.open(button.dataset.key, reply.points);
    },

    async "use-draw"(button) {
      const key = explorer.drawing.key();
      const route = key ? `stored/${key}/drawing` : "drawing";
      if (await act(button, route, { points: explorer.drawing.points() })) explorer.drawing.forget(key);
    },

    "use-paste"(button) {
      // The mark at the start tells the reader that this text is UTF-8, so it need not guess.
      const file = new File(["\ufeff", find("#paste-dialog textarea").value], "pasted.txt");
      explorer.transfer.sendFile(mainUploader(), file, button);
    },

    "use-ticked"(button) {
      const { columns, review } = button.closest("[data-columns]").dataset;
      act(button, `stored/${review}/columns`, { columns: asRuns(JSON.parse(columns)) });
    },

    async download(card) {
      const route = `examples/${card.dataset.key}`;
      const poll = setInterval(async () => {
        const { fraction } = await (await fetch(explorer.url(`data/${route}`))).json();
        const bar = card.parentNode.querySelector("progress");
        if (bar && fraction) bar.value = fraction;
      }, POLL_MS);
      await act(card, route, null, "Fetching…");
      clearInterval(poll);
    },

    async rename(button) {
      const title = window.prompt("A new name for this data set:", button.dataset.title);
      if (title && (await act(button, `stored/${button.dataset.key}/rename`, { title }))) location.reload();
    },

    async delete(button) {
      const { key, title } = button.dataset;
      if (!window.confirm(`Delete ${title} and its results? Links to it will stop working.`)) return;
      if (!(await act(button, `stored/${key}/delete`))) return;
      const [id] = key.split(".");
      const gone = Object.entries(explorer.address.values()).filter(([, text]) => text.startsWith(id));
      if (gone.length) explorer.address.set(Object.fromEntries(gone.map(([name]) => [name, null])));
      else location.reload();
    },
  };

  document.addEventListener("click", ({ target }) => {
    const button = target.closest(":is(.data-stage, #data-sources) button");
    if (button?.matches(".tick")) tick(button);
    else if (button && Object.hasOwn(actions, button.value)) actions[button.value](button);
  });

  document.addEventListener("change", async ({ target }) => {
    if (target.matches("[data-axis]")) chooseAxis(target);
    if (!target.matches("[data-reading]")) return;
    const { key, reading: option } = target.dataset;
    const body = { option, value: target.options ? JSON.parse(target.value) : target.value };
    if (await act(target, `stored/${key}/reading`, body, "Reading the file again…")) return;
    for (const entry of target.options ?? []) entry.selected = entry.defaultSelected;
  });

  // Enter in the box of genes applies it, as it would in a box of one line.
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.matches("textarea[data-reading]")) return;
    event.preventDefault();
    event.target.blur();
  });

  async function takeDropped([first, ...others]) {
    await explorer.transfer.sendFile(mainUploader(), first, find("dialog[open] .transfer") ?? undefined);
    if (!others.length) return;
    const names = others.map((file) => file.name).join(", ");
    const advice = "Drop one table at a time; labels go in with “Add a labels file”, under the plot.";
    explorer.notify(`Not read: ${names}. ${advice}`, "warning");
  }

  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!mainUploader() || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      find(".workspace").classList.toggle("dropping", type === "dragover");
      if (type === "drop") takeDropped([...event.dataTransfer.files]);
    });
  }

  // The server redraws parts of this page, so the focus and scroll positions are put back.
  let focused = null;
  const scrolled = new Map();
  const seen = new WeakSet();

  document.addEventListener("focusin", ({ target }) => {
    if (target.dataset.focus) focused = `[data-focus="${target.dataset.focus}"]`;
    else if (target.dataset.reading) focused = `[data-reading="${target.dataset.reading}"]`;
    else focused = null;
  });

  document.addEventListener(
    "scroll",
    ({ target }) => {
      if (target.matches?.(".gallery, .cells")) scrolled.set(target.className, [target.scrollLeft, target.scrollTop]);
    },
    true,
  );

  new MutationObserver(() => {
    for (const time of document.querySelectorAll("time[data-created]:empty")) {
      const style = { dateStyle: "medium", timeStyle: "short" };
      time.textContent = new Date(1000 * time.dataset.created).toLocaleString("en-GB", style);
    }
    const refusal = find(".data-stage .refusal");
    if (refusal && !seen.has(refusal)) {
      seen.add(refusal);
      refusal.scrollIntoView({ block: "center" });
    }
    for (const element of document.querySelectorAll(".data-stage :is(.gallery, .cells)")) {
      if (seen.has(element)) continue;
      seen.add(element);
      element.scrollTo(...(scrolled.get(element.className) ?? [0, 0]));
      const scrolls = element.scrollHeight > element.clientHeight;
      if (scrolls) element.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
      if (focused && document.activeElement === document.body) find(focused)?.focus({ preventScroll: true });
    }
  }).observe(document.documentElement, { childList: true, subtree: true });

  document.addEventListener("explorer:address", ({ detail }) => {
    if (detail.isNewPage || detail.stale.includes("first_column")) scrolled.delete("cells");
  });
})();

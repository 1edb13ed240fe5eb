// Sends files and requests for pages/shared/upload.py, and shows their progress or their failure.
(() => {
  const explorer = (window.explorer ??= {});
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString("en", { maximumFractionDigits: 1 })} MB`;
  const statusOf = (element) => element.closest(".transfer").querySelector(":scope > .transfer-status");
  const RETRY_MS = 1000;
  // By status element: the control that it reports on, and how to stop its request.
  const underWay = new WeakMap();

  function fail(element, message) {
    const note = make("p", { className: "note error", role: "alert", textContent: message });
    statusOf(element).replaceChildren(note);
    note.scrollIntoView({ block: "nearest" });
  }

  /** The reply to one POST, or null if none came. */
  function post(route, body, signal, onProgress) {
    const request = new XMLHttpRequest();
    const isFile = body instanceof Blob;
    if (isFile) request.upload.onprogress = onProgress;
    signal.onabort = () => request.abort();
    request.open("POST", explorer.url(route));
    request.responseType = "json";
    request.setRequestHeader("Content-Type", isFile ? "application/octet-stream" : "application/json");
    request.send(isFile ? body : JSON.stringify(body ?? {}));
    const tooLarge = { error: "The server, or a proxy in front of it, refuses a file of this size." };
    return new Promise((resolve) => {
      request.onloadend = () => resolve(request.status === 413 ? tooLarge : request.response);
    });
  }

  /** Whether the server has room and time for `body`, or null if it does not answer. */
  function readiness(body) {
    const address = explorer.url(`upload/ready?bytes=${body?.size ?? 0}`);
    return fetch(address, { cache: "no-store" }).then((reply) => reply.json()).catch(() => null);
  }

  async function explainSilence(body) {
    const ready = await readiness(body);
    if (!ready) return { error: "It did not reach the server. Is the server still running?" };
    if (ready.error && !ready.busy) return ready;
    return { error: "The transfer broke off. The server’s temporary folder may be full, or the file unreadable." };
  }

  /** POST `body`, showing `waiting` near `element`. Gives the reply, or null after a failure. */
  async function send(element, route, body, { waiting = "Working…", failure = "" } = {}) {
    const status = statusOf(element);
    const earlier = underWay.get(status);
    // The second half of a double click asks for nothing new. Another file or choice supersedes.
    if (earlier?.element === element && element.matches("button")) return null;
    earlier?.controller.abort();
    if (earlier?.failure) explorer.notify(`${earlier.failure}Another request took its place.`, "warning");
    const controller = new AbortController();
    const { signal } = controller;
    underWay.set(status, { element, controller, failure });
    const text = make("span", { textContent: waiting, className: "help" });
    const bar = make("progress", { ariaLabel: waiting });
    status.replaceChildren(text, bar);
    status.scrollIntoView({ block: "nearest" });
    const onProgress = ({ loaded, total }) => {
      text.textContent = loaded < total ? `Sending ${megabytes(loaded)} of ${megabytes(total)}…` : waiting;
      if (loaded < total) bar.value = loaded / total;
      else bar.removeAttribute("value");
    };

    await explorer.remember.flush();
    let reply = {};
    while (!signal.aborted) {
      reply = await post(route, body, signal, onProgress);
      if (!reply?.busy) break;
      text.textContent = "Waiting for other files to be read…";
      do await new Promise((resolve) => setTimeout(resolve, RETRY_MS * (0.5 + Math.random())));
      while (!signal.aborted && (await readiness(body))?.busy);
    }
    if (!signal.aborted) reply ??= await explainSilence(body);
    if (signal.aborted) return null;
    underWay.delete(status);
    status.replaceChildren();
    if (reply.error && element.isConnected) fail(element, failure + reply.error);
    else if (reply.error) explorer.notify(failure + reply.error, "error");
    if (reply.error) return null;
    if (reply.changes) {
      element.closest("dialog")?.close();
      explorer.address.set(reply.changes);
    }
    if (reply.notice) explorer.notify(reply.notice, "warning");
    return reply;
  }

  async function sendFile(holder, file, reporter = holder) {
    const { upload: route, store, maxBytes } = holder.dataset;
    const failure = `${file.name} was not used. `;
    if (file.size > maxBytes) {
      const sizes = `It is ${megabytes(file.size)}, and the limit is ${megabytes(maxBytes)}.`;
      return fail(reporter, `${failure}${sizes} Save fewer rows or columns.`);
    }
    const query = new URLSearchParams({ name: file.name });
    const reply = await send(reporter, `${route}?${query}`, file, { waiting: `Reading ${file.name}…`, failure });
    if (reply && store) window.dash_clientside.set_props(store, { data: reply.key });
    return reply;
  }

  explorer.transfer = { send, sendFile };

  document.addEventListener("click", ({ target }) => {
    if (target.matches(".file-button > button")) target.parentNode.querySelector("input").click();
  });

  // Dash has no plain file input.
  new MutationObserver(() => {
    for (const holder of document.querySelectorAll(".file-button:not(:has(input))")) {
      const input = make("input", { type: "file", hidden: true });
      input.onchange = () => {
        if (input.files.length) sendFile(holder, input.files[0]);
        // So that choosing the same file again, once it is mended, is a change.
        input.value = "";
      };
      holder.append(input);
    }
  }).observe(document.documentElement, { childList: true, subtree: true });
})();

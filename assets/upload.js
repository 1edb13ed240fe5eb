// Sends files and requests for pages/common/upload.py, and shows their progress or their failure.
(() => {
  const explorer = (window.explorer ??= {});
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString("en", { maximumFractionDigits: 1 })} MB`;
  const statusOf = (element) => element.closest(".transfer").querySelector(":scope > .transfer-status");
  const underWay = new WeakMap();

  function fail(element, message) {
    const note = make("p", { className: "note error", role: "alert", textContent: message });
    statusOf(element).replaceChildren(note);
    note.scrollIntoView({ block: "nearest" });
  }

  /** POST `body`, showing `waiting` near `element`. Gives the reply, or null after a failure. */
  function send(element, route, body, { waiting = "Working…", failure = "" } = {}) {
    const status = statusOf(element);
    // A second click, or another file, supersedes the first.
    underWay.get(status)?.abort();
    const request = new XMLHttpRequest();
    underWay.set(status, request);
    const isFile = body instanceof Blob;
    const text = make("span", { textContent: waiting, className: "help" });
    const bar = make("progress", { ariaLabel: waiting });
    status.replaceChildren(text, bar);
    if (isFile) {
      request.upload.onprogress = ({ loaded, total }) => {
        text.textContent = loaded < total ? `Sending ${megabytes(loaded)} of ${megabytes(total)}…` : waiting;
        if (loaded < total) bar.value = loaded / total;
        else bar.removeAttribute("value");
      };
    }
    request.open("POST", explorer.transfer.address(route));
    request.responseType = "json";
    request.setRequestHeader("Content-Type", isFile ? "application/octet-stream" : "application/json");
    request.send(isFile ? body : JSON.stringify(body ?? {}));
    return new Promise((resolve) => {
      request.onabort = () => resolve(null);
      request.onload = request.onerror = () => {
        const reply = request.response ?? {
          error:
            request.status === 413
              ? "The server, or a proxy in front of it, refuses a file of this size."
              : "It did not reach the server. Is the server still running?",
        };
        status.replaceChildren();
        if (reply.error && element.isConnected) fail(element, failure + reply.error);
        else if (reply.error) explorer.notify(failure + reply.error, "error");
        resolve(reply.error ? null : reply);
      };
    });
  }

  async function sendFile(holder, file, reporter = holder) {
    const { upload: route, store, mostBytes } = holder.dataset;
    const failure = `${file.name} was not used. `;
    if (file.size > mostBytes) {
      const sizes = `It is ${megabytes(file.size)}, and the limit is ${megabytes(mostBytes)}.`;
      return fail(reporter, `${failure}${sizes} Save fewer rows or columns.`);
    }
    const query = new URLSearchParams({ name: file.name });
    const reply = await send(reporter, `${route}?${query}`, file, { waiting: `Reading ${file.name}…`, failure });
    if (reply && store) window.dash_clientside.set_props(store, { data: reply.key });
    if (reply?.changes) explorer.address.set(reply.changes);
    return reply;
  }

  explorer.transfer = {
    send,
    sendFile,
    address: (route) =>
      JSON.parse(document.getElementById("_dash-config").text).requests_pathname_prefix + route,
  };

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

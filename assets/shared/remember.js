// Tells the server the settings of an open upload, which pages/shared/remembering.py keeps.
(() => {
  const explorer = (window.explorer ??= {});
  const DELAY_MS = 500;
  const UPLOAD_KEY = /^[0-9a-f]{32}\.\d+$/;
  let dataset;
  let unsent = null;
  let sending = Promise.resolve();
  let timer;

  /** Send what is waiting. The promise ends when the server has all that was sent. */
  function flush() {
    clearTimeout(timer);
    if (!unsent) return sending;
    const route = explorer.url(`data/stored/${unsent.dataset}/settings`);
    const request = { method: "POST", keepalive: true, headers: { "Content-Type": "application/json" } };
    // With the server gone there is nobody to tell, and the page says so elsewhere.
    const sent = fetch(route, { ...request, body: JSON.stringify({ settings: unsent }) }).catch(() => {});
    unsent = null;
    return (sending = Promise.all([sending, sent]));
  }

  document.addEventListener("explorer:address", () => {
    const values = explorer.address.values();
    const hasArrived = values.dataset !== dataset;
    if (hasArrived) flush();
    dataset = values.dataset;
    // Following a bare link to an upload is no choice of settings.
    if (!UPLOAD_KEY.test(dataset) || (hasArrived && Object.keys(values).length === 1)) return;
    unsent = values;
    clearTimeout(timer);
    timer = setTimeout(flush, DELAY_MS);
  });
  window.addEventListener("pagehide", flush);

  explorer.remember = { flush };
})();

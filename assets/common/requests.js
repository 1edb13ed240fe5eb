// Where the server is, and JSON to and from its plain routes.
(() => {
  const explorer = (window.explorer ??= {});

  explorer.url = (route) => JSON.parse(document.getElementById("_dash-config").text).requests_pathname_prefix + route;

  /** The reply, or an error whose message is meant for the user. */
  explorer.post = async (route, body, signal) => {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, signal };
    const response = await fetch(explorer.url(route), { ...options, body: JSON.stringify(body) }).catch(() => {
      throw new Error("The server cannot be reached. Is it still running?");
    });
    if (response.ok) return response.json();
    const isExplained = response.headers.get("Content-Type")?.startsWith("text/plain");
    throw new Error(isExplained ? await response.text() : `The server could not do that (error ${response.status}).`);
  };
})();

// The Analysis page: handing its choices to the other pages, and the requests of pages/analysis/actions.py.
(() => {
  const explorer = (window.explorer ??= {});
  const refreshList = () => window.dash_clientside.set_props("analysis-saved", { data: Date.now() });
  let hasWaited = false;
  let wentBack = false;

  // Adopting again after Back would undo that step, and trap the user on this page.
  window.addEventListener("popstate", () => (wentBack = true));
  document.addEventListener("click", () => (wentBack = false), true);
  document.addEventListener("explorer:address", ({ detail }) => (hasWaited &&= !detail.isNewPage));

  explorer.analysis = {
    /** A fresh analysis sets the shared settings. One seen before leaves the user's own alone. */
    adopt({ waiting, changes, untouched }) {
      if (!document.getElementById("analysis-findings")) return;
      const isWanted = !waiting && !wentBack && (hasWaited || untouched);
      hasWaited = Boolean(waiting);
      if (isWanted) explorer.address.set(changes);
    },
  };

  const actions = {
    async "save-analysis"(button) {
      const route = `analysis/save?${new URLSearchParams(explorer.address.values())}`;
      const title = document.getElementById("analysis-name").value;
      if (await explorer.transfer.send(button, route, { title }, { waiting: "Saving…" })) refreshList();
    },

    async "delete-analysis"(button) {
      const { key, title } = button.dataset;
      if (!confirm(`Delete the analysis “${title}”? This cannot be undone.`)) return;
      if (!(await explorer.transfer.send(button, `analysis/saved/${key}/delete`))) return;
      if (explorer.address.values().dataset === key) explorer.address.set({ dataset: null });
      else refreshList();
    },
  };

  document.addEventListener("click", ({ target }) => {
    if (target.matches(".analysis-group button[value]")) actions[target.value](target);
  });
  document.addEventListener("keydown", ({ target, key }) => {
    if (target.id === "analysis-name" && key === "Enter") document.querySelector("[value=save-analysis]").click();
  });
})();

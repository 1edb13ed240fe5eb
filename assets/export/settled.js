/* Whether a plot shows the result for the current settings, and not an older or a partial one. */
(function (figureExport) {
  "use strict";

  const POLL_MILLISECONDS = 60;
  // A 3-D scene is drawn a frame after its region is ready.
  const QUIET_POLLS = 2;

  /** The strips of the jobs that feed a plot: those named in `data-jobs`, or the nearest beside it. */
  function stripsOf(holder) {
    for (let part = holder; part; part = part.parentElement) {
      const named = part.dataset.jobs?.split(" ");
      const strips = named
        ? [...document.querySelectorAll("[data-job]")].filter((strip) => named.includes(strip.dataset.job))
        : [...part.querySelectorAll(":scope > [data-job]")];
      if (named || strips.length) return strips;
    }
    return [];
  }

  /** Why the plot is not ready: a sentence, "" for a short wait, or null. Throws if it never will be. */
  function delay(holder) {
    const region = holder.closest("[data-live]");
    const status = region?.dataset.status;
    if (status === "failed") throw new Error("The plot could not be drawn for these settings.");
    for (const { dataset: { phase, label } } of stripsOf(holder)) {
      if (phase === "cancelled" || phase === "failed") {
        throw new Error(`${label}: ${phase}, so there is no figure for these settings. Close this and run it again.`);
      }
      if (phase === "waiting" || phase === "running") {
        return `${label}: still being computed for these settings. The figure will follow.`;
      }
      if (phase === "checking") return "";
    }
    return region && status !== "ready" ? "" : null;
  }

  /** Wait for the plot in `holder`. `onWait` hears the reason at each turn, and may throw to give up. */
  figureExport.settled = async (holder, onWait) => {
    for (let quiet = 0; quiet < QUIET_POLLS; ) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      const reason = delay(holder);
      quiet = reason === null ? quiet + 1 : 0;
      onWait(reason);
    }
  };
})((window.figureExport ??= {}));

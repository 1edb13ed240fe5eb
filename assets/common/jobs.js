// The strips of pages/common/jobs.py: when to ask for a plan, what to show, and when to redraw.
(() => {
  const explorer = (window.explorer ??= {});
  const send = (name, part, data) => window.dash_clientside.set_props(`${name}-job-${part}`, { data });
  const stripOf = (name) => document.getElementById(`${name}-job`);
  const isActive = ({ phase }) => phase === "waiting" || phase === "running";
  const REST_MS = 250;
  const SILENCE_MS = 10000;
  const LOST = { phase: "failed", text: "Contact with the server was lost. It may have been restarted." };

  // By name. A job outlives its strip when the user goes to another page.
  const jobs = new Map();
  let count = 0;
  let isSliderHeld = false;

  function jobOf(name) {
    if (!jobs.has(name)) jobs.set(name, { cancelled: new Set() });
    return jobs.get(name);
  }

  function words(label, { phase, text, place }) {
    if (phase === "failed") return text;
    if (phase === "done") return `${label}: finished`;
    if (phase === "cancelled") return `${label}: cancelled`;
    if (phase === "idle") return "";
    if (place) return `${label}: waiting, number ${place} in the queue`;
    return text ? `${label}: ${text}` : `${label}…`;
  }

  function show(name, status) {
    const [job, strip] = [jobOf(name), stripOf(name)];
    job.status = status;
    clearTimeout(job.silence);
    if (isActive(status)) job.silence = setTimeout(() => show(name, LOST), SILENCE_MS);
    if (!strip || strip !== job.strip) return;
    const hadFocus = strip.contains(document.activeElement);
    // What is shown waits for the next plan, so that a change of colour does not make it blink.
    strip.dataset.shown = status.startable ? "startable" : status.phase;
    strip.dataset.phase = job.checking ? "checking" : status.phase;
    strip.toggleAttribute("data-cancellable", isActive(status) && Boolean(status.cancellable));
    const [line, bar] = [strip.querySelector(".job-text"), strip.querySelector("progress")];
    const text = words(strip.dataset.label, status);
    if (line.textContent !== text) line.textContent = line.title = text;
    if (Number.isFinite(status.fraction)) bar.value = status.fraction;
    else bar.removeAttribute("value");
    if (hadFocus) ([...strip.querySelectorAll("button")].find((b) => b.checkVisibility?.({ visibilityProperty: true })) ?? strip).focus();
  }

  /** The regions hear at once, so a job never shows as finished beside a plot that seems ready and is old. */
  function tick(name) {
    send(name, "tick", ++count);
    explorer.live.changed(`${name}-job-tick.data`);
  }

  /** A job that is `nearby`, on a page that the user may return to, goes on if there is room. */
  function leave(job, nearby = false) {
    if (!job.ticket || !isActive(job.status)) return;
    navigator.sendBeacon(job.leave, new URLSearchParams({ ticket: job.ticket, nearby }));
  }

  explorer.jobs = {
    planned(name, plan) {
      const [job, strip] = [jobOf(name), stripOf(name)];
      if (!strip) return;
      job.strip = strip;
      strip.tabIndex = -1;
      job.checking = Boolean(job.rest);
      if (plan.ticket && plan.ticket === job.ticket) return show(name, job.status);
      leave(job);
      // What the user stopped waits for Try again, even after a visit to another page.
      if (plan.automatic && job.cancelled.has(plan.key)) {
        Object.assign(job, { ticket: null, key: plan.key });
        return show(name, { phase: "cancelled" });
      }
      const { ticket, key, address, automatic } = plan;
      Object.assign(job, { ticket, key, automatic, revision: 0, leave: strip.dataset.leave });
      show(name, plan);
      if (ticket) send(name, "request", { ticket, address });
      if (plan.redraw) tick(name);
    },

    reported(name, status) {
      const job = jobOf(name);
      if (status.ticket !== job.ticket) return;
      show(name, { ...status, cancellable: true });
      if (isActive(status) && status.revision === job.revision) return;
      job.revision = status.revision;
      tick(name);
    },
  };

  document.addEventListener("explorer:address", ({ detail }) => {
    if (detail.isNewPage) {
      for (const job of jobs.values()) if (job.automatic) leave(job, true);
      return;
    }
    for (const strip of document.querySelectorAll("[data-job]")) {
      const [name, job] = [strip.dataset.job, jobOf(strip.dataset.job)];
      strip.dataset.phase = "checking";
      job.checking = true;
      clearTimeout(job.rest);
      planAtRest(name, job);
    }
  });

  /** A pause in a drag is no rest: the user has not chosen that value. */
  function planAtRest(name, job) {
    job.rest = setTimeout(() => {
      if (isSliderHeld) return planAtRest(name, job);
      job.rest = null;
      if (stripOf(name)) send(name, "rested", ++count);
    }, REST_MS);
  }

  window.addEventListener("pointerdown", ({ target }) => (isSliderHeld = target.matches("[type=range]")), true);
  for (const type of ["pointerup", "pointercancel"]) window.addEventListener(type, () => (isSliderHeld = false), true);

  document.addEventListener("click", ({ target }) => {
    const name = target.closest?.("[data-job] > button")?.parentNode.dataset.job;
    if (!name) return;
    const job = jobOf(name);
    if (target.id.endsWith("-cancel")) return job.cancelled.add(job.key);
    job.cancelled.delete(job.key);
    show(name, { phase: "waiting" });
  });

  window.addEventListener("pagehide", () => jobs.forEach((job) => leave(job)));
})();

// Keeps the page in step with its URL, and with the cluster while that is live.

import { ask } from "./api.js";
import { showDetail } from "./detail.js";
import { byId } from "./dom.js";
import { showPending, showRecent } from "./lists.js";
import { showNodes, showTotals } from "./map.js";
import { go, here, urlOf } from "./place.js";
import "./search.js";
import { onSlide, showTime } from "./time.js";

const POLL_MILLISECONDS = 2000;
// Browsers ignore a page that changes its URL more than ten times a second.
const PAUSE_MILLISECONDS = 100;

let log, cluster, slidTo, slidToSeq, timer;
let busy = false;
let outdated = false;

/** One round of requests at a time, so that a dragged slider never builds up a queue. */
async function refresh() {
  outdated = true;
  if (busy) return;
  busy = true;
  clearTimeout(timer);
  let trouble;
  while (outdated) {
    outdated = false;
    trouble = await load().then(() => null, (error) => error);
    if (slidToSeq) await new Promise((resume) => setTimeout(resume, PAUSE_MILLISECONDS));
  }
  busy = false;
  byId("trouble").textContent = trouble?.message ?? "";
  byId("trouble").hidden = !trouble;
  if (!log || log.live || (trouble && !trouble.status)) timer = setTimeout(refresh, POLL_MILLISECONDS);
}

async function load() {
  if (!log || log.live) log = await ask("log");
  const lost = await loadCluster();
  const place = here();
  const kind = ["pod", "node"].find((each) => place[each]);
  const detail = kind && (await ask(kind, { name: place[kind], seq: cluster.at.seq }).catch(asMissing));

  showHeader(place[kind]);
  showTime(log, cluster, { following: !place.seq && !slidTo, held: slidTo || slidToSeq === cluster.at.seq });
  showTotals(cluster);
  showNodes(cluster.nodes, place.by, place.node ?? detail?.explanation?.node);
  showDetail(kind, place[kind], detail);
  showPending(cluster);
  showRecent(cluster, log);
  document.querySelector("main").hidden = false;
  if (lost) throw lost;
}

/** A link may name a moment that is no longer kept. Then this shows the latest, and returns the complaint. */
async function loadCluster() {
  if (slidTo) {
    const time = slidTo;
    slidTo = null;
    cluster = await ask("cluster", { time });
    slidToSeq = cluster.at.seq;
    history.replaceState(null, "", urlOf({ seq: cluster.at.seq }));
    return null;
  }
  const seq = here().seq ?? log.last.seq;
  try {
    if (`${cluster?.at.seq}` !== `${seq}`) cluster = await ask("cluster", { seq });
    return null;
  } catch (error) {
    if (!(error.status < 500)) throw error;
    cluster = await ask("cluster");
    return Object.assign(error, { message: `${error.message} This is the latest moment.` });
  }
}

function asMissing(error) {
  if (!error.status) throw error;
  return { missing: error.message };
}

function showHeader(subject) {
  const mode = byId("mode");
  document.title = [subject, log.name, "berth"].filter(Boolean).join(" · ");
  byId("source").textContent = log.name;
  mode.textContent = log.live ? "Live" : log.simulated ? "Simulated" : "Recorded";
  mode.title = log.simulated ? "berth made these decisions just now, from the input" : "Decisions are the journal's";
  mode.classList.toggle("live", log.live);
  mode.hidden = false;
}

onSlide((time) => {
  slidTo = time;
  refresh();
});
byId("previous").onclick = () => go({ seq: cluster.previous });
byId("next").onclick = () => go({ seq: cluster.next });
byId("latest").onclick = () => go({ seq: null });
addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && target.id !== "search" && !byId("detail").hidden) go({ pod: null });
});
addEventListener("popstate", () => {
  slidToSeq = null;
  refresh();
});
refresh();

// The charts, and the slider that runs beneath them.

import { byId, h, show } from "./dom.js";
import { clock, day, duration, number } from "./format.js";

const CHARTS = [["pending", "Pending"], ["bound", "Bindings"], ["evicted", "Evictions"]];
const TICK_SECONDS = [1, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 10800, 21600, 43200, 86400];
const MAX_TICKS = 8;

const slider = byId("slider");
const secondsOf = (time) => Date.parse(time) / 1000;
let log;

/** The slider counts seconds from the first bin, and stands for the end of the second that it is on. */
export function onSlide(moveTo) {
  slider.oninput = () => {
    const end = (log.figures.start + slider.valueAsNumber + 1) * 1000 - 1;
    movePlayhead();
    moveTo(end < Date.parse(log.first.time) ? { seq: log.first.seq } : { time: timeText(end) });
  };
}

// The journal's times have microseconds.
const timeText = (milliseconds) => new Date(milliseconds).toISOString().replace("Z", "999Z");

export function showTime(newLog, { at, previous, next }, following, sliding) {
  log = newLog;
  const { figures } = log;
  const span = Math.floor(secondsOf(log.last.time)) - figures.start;

  show(byId("clock"), at.time, () => [clock(at.time), " ", h("span.quiet", `${day(at.time)} UTC`)]);
  const alone = span ? "" : " · the whole log is within one second";
  byId("record").textContent = `record ${number(at.seq)} of ${number(log.last.seq)}${alone}`;
  byId("previous").disabled = previous === null;
  byId("next").disabled = next === null;
  byId("latest").textContent = log.live ? "Follow" : "End";
  byId("latest").ariaPressed = following;

  byId("span").hidden = !span;
  slider.max = span;
  slider.ariaValueText = at.time;
  if (!sliding && !slider.matches(":active")) slider.value = sliderValueFor(at, following, span);
  movePlayhead();
  byId("forgotten").style.width = shareOf(Math.floor(secondsOf(log.first.time)) - figures.start);
  show(byId("legends"), figures, () => CHARTS.map((chart) => legend(chart, figures)));
  show(byId("charts"), [figures, span], () => CHARTS.map(([name]) => chart(name, figures, span)));
  show(byId("axis"), [figures.start, span], () => ticks(figures.start, span));
}

/** Between two records every second shows the same moment, and the slider stays where it was put. */
function sliderValueFor(at, following, span) {
  const stays = slider.shownSeq === at.seq || document.activeElement === slider;
  slider.shownSeq = at.seq;
  if (following) return span;
  return stays ? slider.value : Math.floor(secondsOf(at.time)) - log.figures.start;
}

const shareOf = (seconds) => `${(100 * Math.max(seconds, 0)) / (Number(slider.max) || 1)}%`;

function movePlayhead() {
  byId("playhead").style.left = shareOf(slider.valueAsNumber);
}

function legend([name, title], figures) {
  const values = figures[name];
  const peak = number(Math.max(...values));
  const summary = name === "pending" ? `peak ${peak}` : `${number(values.reduce((a, b) => a + b))} in all`;
  const element = h(`div.${name}`, h("b", title), h("span.quiet", summary));
  if (name !== "pending") element.title = `At most ${peak} in ${duration(figures.step)}`;
  return element;
}

/** Pending pods are a level, drawn as steps. Bindings and evictions are counts, drawn as bars. */
function chart(name, figures, span) {
  const values = figures[name];
  const peak = Math.max(...values);
  const width = (1000 * figures.step) / (span || 1);
  const top = (value) => (value ? 92 - (84 * value) / peak : 100);
  const bar = Math.min(Math.max(width - 1.5, 4), 10);
  const outline =
    name === "pending"
      ? `M0 100${values.map((value, bin) => `H${Math.min(bin * width, 994)}V${top(value)}`).join("")}H1000V100Z`
      : values.map((value, bin) => (value ? `M${Math.min(bin * width, 1000 - bar)} 100V${top(value)}h${bar}V100Z` : "")).join("");
  const picture = svg("svg", { class: name, viewBox: "0 0 1000 100", preserveAspectRatio: "none", "aria-hidden": true });
  picture.append(svg("path", { d: outline }));
  return picture;
}

function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function ticks(start, span) {
  const every = TICK_SECONDS.find((each) => span / each <= MAX_TICKS) ?? Math.ceil(span / MAX_TICKS / 86400) * 86400;
  const marks = [];
  for (let second = Math.ceil(start / every) * every; second <= start + span; second += every) {
    const time = second * 1000;
    const mark = h("span", every >= 86400 ? day(time) : clock(time).slice(0, every >= 60 ? 5 : 8));
    mark.style.left = shareOf(second - start);
    mark.style.translate = `-${shareOf(second - start)}`;
    marks.push(mark);
  }
  return marks;
}

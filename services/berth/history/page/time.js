// The charts, and the slider that runs beneath them. The slider's values are Unix times.

import { byId, h, show } from "./dom.js";
import { clock, day, duration, number } from "./format.js";

const CHARTS = [["pending", "Pending"], ["bound", "Bindings"], ["evicted", "Evictions"]];
const DAY = 86400;
const TICK_SECONDS = [1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 10800, 21600, 43200, DAY];
const MAX_TICKS = 8;

const slider = byId("slider");
const secondOf = (time) => Math.floor(Date.parse(time) / 1000);
const shareOf = (second) => `${(100 * Math.max(second - slider.min, 0)) / (slider.max - slider.min || 1)}%`;
let earliest;

/** The slider stands for the end of the second that it is on. */
export function onSlide(moveTo) {
  slider.oninput = () => {
    slider.value = Math.max(slider.valueAsNumber, earliest);
    showPosition();
    moveTo(new Date(slider.valueAsNumber * 1000).toISOString().replace(".000", ".999999"));
  };
}

/** `held` leaves the slider where it was put, since between two records every second is the same moment. */
export function showTime({ live, first, last, figures }, { at, previous, next }, { following, held }) {
  const [start, end] = [figures.start, secondOf(last.time)];
  earliest = secondOf(first.time);
  Object.assign(slider, { min: start, max: end });
  if (following || !held) slider.value = secondOf(at.time);
  showPosition();

  const alone = start === end ? " · the whole log is within one second" : "";
  byId("record").textContent = `record ${number(at.seq)} of ${number(last.seq)}${alone}`;
  byId("previous").disabled = previous === null;
  byId("next").disabled = next === null;
  byId("latest").textContent = live ? "Follow" : "End";
  byId("latest").ariaPressed = following;

  byId("span").hidden = start === end;
  byId("forgotten").style.width = shareOf(earliest);
  show(byId("legends"), figures, () => CHARTS.map((each) => legend(each, figures)));
  show(byId("charts"), [figures, end], () => CHARTS.map(([name]) => chart(name, figures, end - start)));
  show(byId("axis"), [start, end], () => ticks(start, end));
}

function showPosition() {
  const time = slider.valueAsNumber * 1000;
  byId("playhead").style.left = shareOf(slider.valueAsNumber);
  show(byId("clock"), time, () => [clock(time), " ", h("span.quiet", `${day(time)} UTC`)]);
  slider.ariaValueText = byId("clock").textContent;
}

function legend([name, title], figures) {
  const values = figures[name];
  const peak = number(Math.max(...values));
  const summary = name === "pending" ? `peak ${peak}` : `${number(values.reduce((a, b) => a + b))} in all`;
  const element = h(`div.${name}`, h("b", title), h("span.quiet", summary));
  if (name !== "pending") element.title = `The tallest bar is ${peak} in ${duration(figures.step)}`;
  return element;
}

/** Pending pods are a level, drawn as steps. Bindings and evictions are counts, drawn as bars. */
function chart(name, figures, span) {
  const values = figures[name];
  const peak = Math.max(...values);
  const width = (1000 * figures.step) / (span || 1);
  const thickness = Math.min(Math.max(width - 1.5, 4), 10);
  const left = (bin) => Math.min(bin * width, 1000 - thickness);
  const top = (value) => (value ? 94 - (84 * value) / peak : 100);
  const step = (value, bin) => `H${left(bin)}V${top(value)}`;
  const bar = (value, bin) => `M${left(bin)} 100V${top(value)}h${thickness}V100Z`;
  const outline = name === "pending" ? `M0 100${values.map(step).join("")}H1000V100Z` : values.map(bar).join("");

  const picture = svg("svg", { class: name, viewBox: "0 0 1000 100", preserveAspectRatio: "none" });
  picture.append(svg("path", { d: outline }));
  return picture;
}

function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function ticks(start, end) {
  const least = (end - start) / MAX_TICKS;
  const every = TICK_SECONDS.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
  const marks = [];
  for (let second = Math.ceil(start / every) * every; second <= end; second += every) {
    const time = second * 1000;
    const mark = h("span", every >= DAY ? day(time) : clock(time).slice(0, every >= 60 ? 5 : 8));
    Object.assign(mark.style, { left: shareOf(second), translate: `-${shareOf(second)}` });
    marks.push(mark);
  }
  return marks;
}

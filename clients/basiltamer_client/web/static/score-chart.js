// The greedy score over time, and any weight on human feedback.

import { short } from "./dom.js";

const LEGEND_PIXELS = 28;

const colour = (name) => () => getComputedStyle(document.documentElement).getPropertyValue(name);
const clock = (_, at) => (at === null ? "–" : new Date(1000 * at).toLocaleTimeString());
const number = (_, value) => (value === null ? "–" : short(value));

/** Returns a function that draws [time, score, presses, weight] rows. */
export function scoreChart(holder) {
  const lines = { stroke: colour("--line"), width: 1 };
  const axis = { stroke: colour("--soft"), grid: lines, ticks: { show: false } };
  const times = (_, ticks, __, ___, gap) =>
    ticks.map((at) => new Date(1000 * at).toLocaleString([], tickFormat(gap)));
  const chart = new uPlot(
    {
      width: 300,
      height: 200,
      padding: [10, (_, __, sides) => (sides[1] ? 0 : 38), 0, 0],
      cursor: { drag: { x: false }, y: false },
      axes: [{ ...axis, size: 28, space: 100, values: times }, axis, { ...axis, scale: "weight", side: 1, size: 38, grid: { show: false } }],
      scales: { weight: { range: (_, least) => (least === null ? [null, null] : [0, 1]) } },
      series: [
        { label: "Time", value: clock },
        { label: "Score", value: number, stroke: colour("--accent"), fill: () => `${colour("--accent")()}18`, width: 2 },
        { label: "Presses", value: number, scale: "presses", paths: () => null, points: { show: false } },
        { label: "Weight on feedback", value: number, scale: "weight", stroke: colour("--soft"), dash: [5, 4], width: 1.5, points: { show: false } },
      ],
    },
    [[], [], [], []],
    holder,
  );
  new ResizeObserver(() => chart.setSize({ width: holder.clientWidth, height: holder.clientHeight - LEGEND_PIXELS })).observe(holder);
  return (rows) => {
    holder.style.visibility = rows.length ? "" : "hidden";
    // A lone point would stretch the axis of time over years.
    const drawn = rows.length === 1 ? [[rows[0][0] - 10, null, null, null], ...rows] : rows;
    holder.classList.toggle("unweighted", rows.every((row) => row[3] === null));
    chart.setData([0, 1, 2, 3].map((column) => drawn.map((row) => row[column])));
  };
}

function tickFormat(seconds) {
  if (seconds >= 86_400) return { month: "short", day: "numeric" };
  return { hour: "numeric", minute: "2-digit", second: seconds < 60 ? "2-digit" : undefined };
}

// Formatting of numbers and times, and creation of elements.

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const formatCount = (count) => count.toLocaleString("en-US");
const formatRgb = (rgb) => `rgb(${rgb.join(" ")})`;
const convertToMinute = (step) => Number((step * stepMinutes).toPrecision(12));

/** Return the time of `step`, such as "12.5 min" or "185 min (3 h 05)". */
function formatTime(step) {
  const minute = convertToMinute(step);
  const text = `${formatCount(minute)} min`;
  if (minute < 120) return text;
  return `${text} (${Math.floor(minute / 60)} h ${String(Math.floor(minute % 60)).padStart(2, "0")})`;
}

function formatWind({ speedKmh, fromDegrees }) {
  if (speedKmh < 0.5) return "no wind";
  const compassPoint = ["N", "NE", "E", "SE", "S", "SW", "W", "NW"][
    Math.round(fromDegrees / 45) % 8
  ];
  return `wind from ${compassPoint}, ${Math.round(speedKmh)} km/h`;
}

/** Append a new element with `properties` to `parent`, and return it. */
function appendElement(parent, tagName, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tagName), properties));
}

"use strict";

const MOST_RINGS = 200;
const MOST_LABELS = 8;

// Plotly reads a few HTML tags in its text.
function asText(name) {
  return name.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

// An exact name wins over the names that only contain it.
function matches(names, typed) {
  const wanted = typed.trim().toLowerCase();
  const places = wanted ? [...names.keys()] : [];
  const exact = places.filter((at) => names[at].toLowerCase() === wanted);
  return exact.length ? exact : places.filter((at) => names[at].toLowerCase().includes(wanted));
}

function search(holder, points, box, answer) {
  const found = matches(points.names, box.value);
  const ringed = found.slice(0, MOST_RINGS);
  const listed = found.slice(0, MOST_LABELS).map((at) => points.names[at]);
  const more = found.length > listed.length ? ` and ${found.length - listed.length} more` : "";
  answer.textContent = found.length ? listed.join(", ") + more : box.value && "None among those shown.";

  const across = ringed.map((at) => points.across[at]);
  const up = ringed.map((at) => points.up[at]);
  const onGlobe = "geo" in holder.layout;
  const place = onGlobe ? { lon: [across], lat: [up] } : { x: [across], y: [up] };
  const turn = onGlobe && found.length
    ? { "geo.projection.rotation.lon": across[0], "geo.projection.rotation.lat": up[0] }
    : {};
  Plotly.update(holder, { ...place, text: [more ? [] : listed.map(asText)] }, turn, holder.data.length - 1);
}

const figures = JSON.parse(document.getElementById("figures").textContent);
for (const holder of document.querySelectorAll(".figure")) {
  const { data, layout } = figures[holder.dataset.number];
  const config = { responsive: true, displaylogo: false, showSendToCloud: false, scrollZoom: false };
  Plotly.newPlot(holder, data, layout, { ...config, modeBarButtonsToRemove: ["select2d", "lasso2d"] });
  const box = holder.parentElement.querySelector("input");
  box?.addEventListener("input", () => search(holder, layout.meta, box, box.nextElementSibling));
}

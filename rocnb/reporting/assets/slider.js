"use strict";
{
  const section = document.getElementById("explore");
  const markers = JSON.parse(section.dataset.markers);
  const [choice, slider] = section.querySelectorAll("select, input");
  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  const point = (marker, step) => [
    (100 * marker.fp[step]) / marker.controls,
    100 - (100 * marker.tp[step]) / marker.cases,
  ];

  const showThreshold = () => {
    const marker = markers[choice.selectedIndex];
    const step = Number(slider.value);
    const [tp, fp] = [marker.tp[step], marker.fp[step]];
    const shown = {
      rule: marker.rule[step],
      tp,
      fp,
      fn: marker.cases - tp,
      tn: marker.controls - fp,
      se: `sensitivity ${percent(tp / marker.cases)}`,
      sp: `specificity ${percent(1 - fp / marker.controls)}`,
    };
    for (const cell of section.querySelectorAll("[data-show]")) {
      cell.textContent = shown[cell.dataset.show].toLocaleString("en");
    }
    slider.setAttribute("aria-valuetext", shown.rule);
    const [x, y] = point(marker, step);
    section.querySelector("circle").setAttribute("cx", x);
    section.querySelector("circle").setAttribute("cy", y);
  };

  const showMarker = () => {
    const marker = markers[choice.selectedIndex];
    const points = marker.tp.map((_, step) => point(marker, step));
    points.sort((a, b) => a[0] - b[0] || b[1] - a[1]);
    section.querySelector("polyline").setAttribute("points", [[0, 100], ...points, [100, 0]].join(" "));
    slider.max = marker.tp.length - 1;
    slider.value = marker.start;
    showThreshold();
  };

  choice.addEventListener("change", showMarker);
  slider.addEventListener("input", showThreshold);
  showMarker();
}

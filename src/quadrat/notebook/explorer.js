(() => {
  const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [320, 260, 44, 308, 28, 218];

  function add(parent, tag, attributes = {}, text = "") {
    const inChart = tag === "svg" || parent instanceof SVGElement;
    const node = inChart
      ? document.createElementNS("http://www.w3.org/2000/svg", tag)
      : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.textContent = text;
    return parent.appendChild(node);
  }

  // Round values from zero to just past `largest`.
  function ticks(largest) {
    const unit = 10 ** Math.floor(Math.log10(largest / 6));
    const step = unit * [1, 2, 5, 10].find((m) => m * unit * 6 >= largest);
    const count = Math.ceil(largest / step) + 1;
    return Array.from({ length: count }, (_, k) => Number((k * step).toPrecision(3)));
  }

  // Draw what never changes, and return a function that marks one design.
  function chart(root, { designs, now, floor }) {
    const all = Object.values(designs);
    const across = ticks(Math.max(...all.map((row) => row[0])));
    // A few designs have a long upper tail, whose bar is cut off rather than squash the rest.
    const up = ticks(1.1 * Math.max(now, ...all.map((row) => row[1])));
    const x = (cost) => LEFT + (RIGHT - LEFT) * Math.sqrt(cost / across.at(-1));
    const y = (sd) => BOTTOM - ((BOTTOM - TOP) * sd) / up.at(-1);
    const svg = add(root, "svg", {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": "Expected mean predictive SD against cost for all designs, yours marked",
    });
    const line = (kind, x1, y1, x2, y2, parent = svg) =>
      add(parent, "line", { class: kind, x1, y1, x2, y2 });
    const label = (text, left, top, anchor) =>
      add(svg, "text", { x: left, y: top, "text-anchor": anchor }, text);
    for (const sd of up) {
      line("rule", LEFT, y(sd), RIGHT, y(sd));
      label(sd, LEFT - 5, y(sd) + 4, "end");
    }
    let last = -Infinity;
    for (const cost of [0, across[1] / 10, across[1] / 2, ...across.slice(1)]) {
      if (x(cost) - last < 34 || x(cost) > RIGHT - 12) continue;
      last = x(cost);
      line("rule", last, TOP, last, BOTTOM);
      label(cost, last, BOTTOM + 16, "middle");
    }
    label("Mean predictive SD", 0, 14, "start");
    label("Cost (square-root scale)", (LEFT + RIGHT) / 2, HEIGHT - 6, "middle");
    for (const sd of [now, floor]) line("level", LEFT, y(sd), RIGHT, y(sd));
    label("no more sampling", RIGHT, y(now) - 5, "end");
    label("aleatoric floor", RIGHT, y(floor) + 15, "end");
    for (const [cost, sd] of all) add(svg, "circle", { class: "other", cx: x(cost), cy: y(sd), r: 2.5 });
    const mark = add(svg, "g");
    return (design) => {
      mark.replaceChildren();
      if (!design) return;
      const [cost, sd, , lower, upper] = design;
      line("spread", x(cost), y(lower), x(cost), Math.max(y(upper), TOP), mark);
      add(mark, "circle", { class: "chosen", cx: x(cost), cy: y(sd), r: 6 });
    };
  }

  function describe(design) {
    if (!design) return "Too few squares meet these conditions. Ask for fewer sites, or relax one.";
    const [cost, sd, error, lower, upper] = design;
    const places = Math.max(0, 2 - Math.floor(Math.log10(sd)));
    const show = (value) => value.toFixed(places);
    return (
      `Cost ${cost >= 10 ? Math.round(cost) : cost.toPrecision(2)}. ` +
      `Expected mean predictive SD ${show(sd)} ± ${show(error)}, ` +
      `with 95% of outcomes from ${show(lower)} to ${show(upper)}.`
    );
  }

  for (const root of document.querySelectorAll(".quadrat-explorer[data-all]")) {
    const data = JSON.parse(root.dataset.all);
    delete root.dataset.all;
    root.querySelector("p").remove();
    const start = data.start.split("-");
    const sliders = data.controls.map(({ label, levels }, k) => {
      const box = add(root, "label");
      add(box, "span", {}, label);
      const shown = add(box, "b", { "aria-hidden": true });
      // After Back, a browser would otherwise move the slider without telling us.
      const range = { type: "range", max: levels.length - 1, value: start[k], autocomplete: "off" };
      const input = add(box, "input", range);
      return { input, shown, levels };
    });
    const mark = chart(root, data);
    const status = add(root, "p", { role: "status" });
    const update = () => {
      for (const { input, shown, levels } of sliders) {
        shown.textContent = levels[input.value];
        input.setAttribute("aria-valuetext", levels[input.value]);
      }
      const design = data.designs[sliders.map(({ input }) => input.value).join("-")];
      mark(design);
      status.textContent = describe(design);
    };
    root.addEventListener("input", update);
    update();
  }
})();

// Tables get their controls from _output/render/grid.js, which saved output runs too.

ENHANCERS.push((element) => {
  const frame = element.closest(".anb-grid");
  if (frame) exploreGrid(frame);
});

// Tells the kernel the order of the notebook's cells, so that none is given a turn from below it.

const ORDER_TELLERS = new WeakMap(); // by document: the widgets that can carry the news

function tellCellOrder(widget) {
  const cells = widget.context?.model?.cells;
  if (!cells) return;
  const tell = () => {
    const tellers = ORDER_TELLERS.get(cells).filter((teller) => !teller.gone);
    ORDER_TELLERS.set(cells, tellers);
    tellers.at(-1)?.model.send({ action: "order", cells: [...cells].map((cell) => cell.id) });
  };
  if (!ORDER_TELLERS.has(cells)) cells.changed.connect(() => queueMicrotask(tell));
  const known = ORDER_TELLERS.get(cells)?.some((teller) => !teller.gone);
  ORDER_TELLERS.set(cells, [...(ORDER_TELLERS.get(cells) ?? []), widget]);
  if (!known) tell();
}

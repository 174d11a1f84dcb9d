// Puts a selection back after its text was drawn anew: code is coloured again as it grows, and a long block streams in
// parts and is then replaced whole. The forms differ in white space, so a place is counted in other characters.

const NOT_COUNTED = ".anb-long-table > div + div thead";

const inkOf = (text) => text.replace(/\s+/g, "");

function* textsIn(element) {
  const filter = (node) => {
    if (node.nodeType === Node.TEXT_NODE) return NodeFilter.FILTER_ACCEPT;
    return node.matches(NOT_COUNTED) ? NodeFilter.FILTER_REJECT : NodeFilter.FILTER_SKIP;
  };
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT, filter);
  while (walker.nextNode()) yield walker.currentNode;
}

// A point as its piece's key, the visible characters before it there, and the white space after those.
function placeOf(node, offset) {
  let piece = node;
  while (piece && (piece.key === undefined || piece.parentElement?.matches(".anb-long"))) piece = piece.parentNode;
  if (!piece) return null;
  const point = new Range();
  point.setStart(node, offset);
  let before = "";
  for (const text of textsIn(piece)) {
    if (point.comparePoint(text, 0) > 0) break;
    before += text === node ? text.data.slice(0, offset) : text.data;
  }
  return { key: piece.key, ink: inkOf(before).length, spaces: before.length - before.trimEnd().length };
}

function pointAt(pieces, { key, ink, spaces }) {
  if (!pieces.has(key)) return null;
  let end = null;
  for (const text of textsIn(pieces.get(key).element)) {
    for (let offset = 0; offset < text.length; offset++) {
      const isSpace = /\s/.test(text.data[offset]);
      if (ink === 0 && (spaces === 0 || !isSpace)) return [text, offset];
      if (ink === 0) spaces--;
      else if (!isSpace) ink--;
    }
    end = [text, text.length];
    if (ink === 0 && spaces === 0) break;
  }
  return end;
}

// Returns a function that restores the selection, if it is in `root` now and has been disturbed by then.
function rememberSelection(root, pieces) {
  const selection = getSelection();
  if (!selection.rangeCount) return () => {};
  const range = selection.getRangeAt(0);
  if (range.collapsed || !root.contains(range.commonAncestorContainer)) return () => {};
  const text = range.toString();
  const { anchorNode, anchorOffset, focusNode, focusOffset } = selection;
  const places = [placeOf(anchorNode, anchorOffset), placeOf(focusNode, focusOffset)];
  return () => {
    if (places.includes(null) || (selection.rangeCount && selection.getRangeAt(0).toString() === text)) return;
    const [anchor, focus] = places.map((place) => pointAt(pieces, place));
    if (anchor && focus) selection.setBaseAndExtent(...anchor, ...focus);
  };
}

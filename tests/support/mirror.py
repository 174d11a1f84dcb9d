"""What widget.js does with patches, in Python, so that a kernel test can read the live view."""

import html
import re


def full_form(markup):
    """Without the bare form of each saved output, which shows only in a sanitised export."""
    kept, *rest = markup.split('<div class="mathjax_ignore tex2jax_ignore" style="display:none">')
    for part in rest:
        depth = 1
        for tag in re.finditer("</?div[^>]*>", part):
            if not (depth := depth + (-1 if tag[0][1] == "/" else 1)):
                kept += part[tag.end() :]
                break
    return kept


def words(markup):
    """The text that a reader would see."""
    markup = full_form(markup)
    markup = re.sub(r"(?s)<style>.*?</style>|<script>.*?</script>|</?(span|code|b|i|em|strong|a)\b[^>]*>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


class Mirror:
    def __init__(self):
        self.pieces = {}

    def apply(self, patches, whole=False):
        if whole:
            self.pieces = {}
        for key, *change in patches:
            if not change:
                self._drop(key)
                continue
            parent, keep, rest = change
            kept = self.pieces.get(key, ("", ""))[1].encode("utf-16-le")[: keep * 2].decode("utf-16-le")
            self.pieces[key] = parent, kept + rest

    def html(self):
        children = {}
        for key, (parent, _) in self.pieces.items():
            children.setdefault(parent, []).append(key)

        def joined(parent):
            return "".join(
                self.pieces[key][1].replace(" data-slot>", ">" + joined(key), 1) for key in children.get(parent, ())
            )

        return joined("")

    def _drop(self, key):
        del self.pieces[key]
        for child in [child for child, (parent, _) in self.pieces.items() if parent == key]:
            self._drop(child)

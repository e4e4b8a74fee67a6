"""A report, read as a browser would."""

import base64
from html.parser import HTMLParser
from pathlib import Path


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.spots, self.text = set(), [], [], ""
        self.feed(Path(path).read_text("utf-8"))
        self.images = [base64.b64decode(source.split(",")[1]).decode() for source in self.sources]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]
        self.spots += [[float(value) for _, value in attributes[:2]]] if tag == "circle" else []

    def handle_data(self, data):
        self.text += data

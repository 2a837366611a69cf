"""A page as an HTML parser reads it."""

import re
from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.attributes, self._texts = html, [], [], []
        self.feed(html)
        self.text = " ".join(" ".join(self._texts).split())
        self.ids = {value for name, value in self.attributes if name == "id"}

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self._texts.append(data)

    def section(self, name):
        return Page(re.search(f'<section id="{name}">.*?</section>', self.html, re.S)[0])

"""The versions of the rules by which a text becomes terms.

A model or a `Segmenter` stage stores the version that it was made with and keeps to it, so a
change to what any text gives needs a new version here.
"""

from collections.abc import Mapping
from typing import Any

FIRST_RULES = 1
# Version 2 takes a page's main content, joins spaced characters and knows disguised contacts.
TEXT_RULES = 2


def stored_rules(manifest: Mapping[str, Any]) -> int:
    """The version in a manifest. Those of format 1 name none."""
    return manifest.get("text_rules", FIRST_RULES)

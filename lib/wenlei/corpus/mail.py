"""E-mail messages: the subject is the title, and the body is the text."""

import email
import email.policy
import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import EmailMessage

from wenlei.errors import InputError
from wenlei.text.decoding import codec_named, to_text

_HEADERS = re.compile(rb"(?:From .*\n)?(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+")


def is_mail(head: bytes) -> bool:
    """Whether a file opens with the headers of a message, as files in a mail folder do."""
    found = _HEADERS.match(head)
    names = set(re.findall(rb"(?m)^([!-9;-~]+):", found[0].lower())) if found else set()
    return b"from" in names and bool(names & {b"subject", b"date", b"received"})


def subject_and_body(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The plain body if there is one, or else the HTML. Attachments are left out."""
    message = email.message_from_bytes(data, policy=email.policy.default)
    assert isinstance(message, EmailMessage)
    part, text = message.get_body(("plain", "html")), ""
    if part is not None:
        encoding = _known(part.get_content_charset()) or encoding
        text = to_text(bytes(part.get_payload(decode=True) or b""), encoding)
    # The library's own decoding knows only GB2312, where much mail so labelled is in GBK.
    raw = next((value for name, value in message.raw_items() if name.lower() == "subject"), "")
    subject = to_text(re.sub(r"\r?\n", "", raw).encode(errors="surrogateescape"), encoding)
    with suppress(HeaderParseError):
        subject = "".join(_decoded(*word) for word in decode_header(subject))
    return subject, text


def _decoded(word: bytes | str, charset: str | None) -> str:
    if isinstance(word, str):
        return word
    # `decode_header` gives the text between encoded words in this form.
    return (
        to_text(word, _known(charset)) if charset else word.decode("raw-unicode-escape", "replace")
    )


def _known(charset: str | None) -> str | None:
    """A declared encoding, unless it is unknown or the default that mailers fill in."""
    with suppress(InputError):
        if charset and (codec := codec_named(charset)) != "ascii":
            return codec
    return None

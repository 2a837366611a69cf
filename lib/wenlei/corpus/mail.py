"""E-mail messages: the subject is the title, and the body is the text."""

import codecs
import email
import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message

from wenlei.errors import InputError
from wenlei.text.decoding import codec_named, to_text

_HEADERS = re.compile(rb"(?:From .*\n)?(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+")
_USUAL_HEADERS = {b"from", b"to", b"subject", b"date", b"received", b"message-id", b"content-type"}
# Mail clients declare these by default, whatever the real encoding is.
_DEFAULT_CODECS = ("ascii", "iso8859-1")


def is_mail(head: bytes) -> bool:
    """Whether a file opens with the headers of a message, as files in a mail folder do."""
    found = _HEADERS.match(head.removeprefix(codecs.BOM_UTF8))
    names = set(re.findall(rb"(?m)^([!-9;-~]+):", found[0].lower())) if found else set()
    return len(names & _USUAL_HEADERS) > 1


def subject_and_body(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The first plain part that has text, or else the first in HTML. Attachments are left out."""
    message = email.message_from_bytes(data.removeprefix(codecs.BOM_UTF8))
    parts = [part for part in message.walk() if not (part.is_multipart() or part.get_filename())]
    # A multipart message with no boundaries is read as plain text.
    texts = [part for part in parts if part.get_content_maintype() in ("text", "multipart")]
    texts.sort(key=lambda part: part.get_content_subtype() == "html")
    bodies = ((_payload(part), part.get_content_charset()) for part in texts)
    body, declared = next(((raw, charset) for raw, charset in bodies if raw.strip()), (b"", None))
    raw = next((value for name, value in message.raw_items() if name.lower() == "subject"), "")
    subject = re.sub(r"\r?\n", "", raw).encode(errors="surrogateescape")
    return _subject(subject, body, declared, encoding), _decoded(body, declared, encoding)


def _payload(part: Message) -> bytes:
    """Some corpora have decoded their bodies, and kept the header that says base64."""
    is_base64 = str(part.get("content-transfer-encoding")).strip().lower() == "base64"
    if is_base64 and not str(part.get_payload()).isascii():
        del part["content-transfer-encoding"]
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _subject(raw: bytes, body: bytes, declared: str | None, encoding: str | None) -> str:
    if not raw.isascii():
        # A subject is too short for encoding detection, so it is decoded along with the body.
        return _decoded(raw + b"\n" + body[:1000], declared, encoding).partition("\n")[0]
    with suppress(HeaderParseError):
        words = decode_header(raw.decode())
        return "".join(x if isinstance(x, str) else _decoded(x, name, None) for x, name in words)
    return raw.decode()


def _decoded(data: bytes, declared: str | None, encoding: str | None) -> str:
    """Text by the user's `encoding`, or else by the `declared` one if that fits the bytes."""
    if declared and not encoding and not _is_chinese_utf8(data):
        with suppress(InputError):
            encoding = None if (codec := codec_named(declared)) in _DEFAULT_CODECS else codec
    return to_text(data, encoding)


def _is_chinese_utf8(data: bytes) -> bool:
    text = data[:1000].decode(errors="replace")
    return "\ufffd" not in text[:-1] and re.search("[\u4e00-\u9fff]{2}", text) is not None

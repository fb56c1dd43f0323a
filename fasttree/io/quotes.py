"""Checking the quotes of delimited text, and rewriting what pyarrow's parser does not take.

That parser accepts a quote that is never closed, and swallows the rows after it. It knows no
spaces around a quoted cell, no separator of several bytes, and no escape that holds only in quotes.
"""

import re

import numpy as np

from fasttree.io.dialect import Dialect

_ONE_BYTE_SEP = "\x1f"


class StrayQuoteError(ValueError):
    """A quote opens a cell, but the next one does not end it."""

    def __init__(self, text: bytes, at: int) -> None:
        self.text, self.at = text, at


class QuoteChecker:
    """Makes blocks of lines into CSV with the separator `sep`, in which quotes are doubled."""

    def __init__(self, dialect: Dialect) -> None:
        self._is_spaced = dialect.sep == "whitespace"
        self._own_sep = b" " if self._is_spaced else dialect.sep.encode()
        self.sep = self._own_sep.decode() if len(self._own_sep) == 1 else _ONE_BYTE_SEP
        self._quote, self._escape = dialect.quote.encode(), dialect.escape.encode()
        self._is_plain = self.sep == dialect.sep and self._escape == self._quote
        self._is_edge = np.zeros(256, bool)  # the bytes that may stand beside a quoted cell
        self._is_edge[list(self.sep.encode() + self._quote + b"\r\n")] = True
        quote, escape, sep = map(re.escape, (self._quote or b"(?!)", self._escape, self._own_sep))
        space = b"" if dialect.sep == " " else b" "
        starts = [edge + pad + quote for edge in (sep, rb"[\r\n]") for pad in {b"", space}]
        self._cell = re.compile(
            quote
            + b"(?:%b)" % b"|".join(b"(?<=%b)" % start for start in starts)
            + b"((?:[^%b%b]+|%b%b)*+)" % (quote, escape, escape, b"." if escape != quote else quote)
            + rb"(%b%b(?=%b|[\r\n]|\Z))?" % (quote, b" *" * (self._own_sep != b" "), sep),
            re.DOTALL,
        )

    def whole_rows(self, block: bytes) -> tuple[bytes, bytes]:
        """The rows that end in a block of lines, and the start of one that goes on in the next."""
        has_quotes = bool(self._quote) and self._quote in block
        if has_quotes and b"\r" in block:  # line breaks in cells are alike on every system
            block = block.replace(b"\r\n", b"\n")
        if self._is_plain and not has_quotes:
            return block, b""
        if self._is_plain and (end := self._end_of_plain_rows(block)) is not None:
            return block[:end], block[end:]
        if self._is_spaced:
            block = b"\n".join(line.strip() for line in block.replace(b"\t", b" ").split(b"\n"))
        return self._rewritten(b"\n" + block)

    def _end_of_plain_rows(self, block: bytes) -> int | None:
        """Where the last whole row ends, if the quotes open and close cells in turn."""
        data = np.frombuffer(block, np.uint8)
        quotes = np.flatnonzero(data == self._quote[0])
        beside = data.take(np.append(quotes[::2] - 1, quotes[1::2] + 1), mode="clip")
        if not self._is_edge[beside].all():
            return None
        if len(quotes) % 2 == 0:
            return len(block)
        breaks = np.flatnonzero(data == ord("\n"))
        return int(breaks[quotes.searchsorted(breaks) % 2 == 0].max(initial=-1)) + 1

    def _rewritten(self, text: bytes) -> tuple[bytes, bytes]:
        """`text` starts with a line break, so that its first row is like the others."""
        pieces, done, row_start, quote = [], 0, 0, self._quote
        for cell in self._cell.finditer(text) if quote else ():
            row_start = text.rfind(b"\n", done, cell.start()) + 1 or row_start
            if not cell[2] and text[cell.end() :] in (b"", self._escape * (self._escape != quote)):
                return self._rewritten(text[:row_start])[0], text[row_start:]
            if not cell[2]:
                raise StrayQuoteError(text[1:], cell.start() - 1)
            before, content, done = text[done : cell.start()], cell[1], cell.end()
            if self._escape != quote and self._escape in content:
                content = re.sub(b"(?s)%b(.)" % re.escape(self._escape), rb"\1", content)
                content = content.replace(quote, 2 * quote)
            before = before if before.endswith(self._own_sep) else before.removesuffix(b" ")
            pieces += [self._unquoted(before), quote, content, quote]
        return b"".join([*pieces, self._unquoted(text[done:])])[1:], b""

    def _unquoted(self, text: bytes) -> bytes:
        if self._is_spaced:
            return re.sub(b"  +", b" ", text)
        return text.replace(self._own_sep, self.sep.encode())

"""Every character of every character set, against the server's own conversion to UTF-8."""

from tests.harness.mysql import numbers

UNICODE_SETS = {"ucs2", "utf8mb3", "utf8mb4", "utf16", "utf16le", "utf32"}
BASIC_PLANE_SETS = {"ucs2", "utf8mb3"}
BLOCK = 2048  # the surrogates make up one block exactly


def fill_with_code_points(source, charset):
    end = 0x10000 if charset in BASIC_PLANE_SETS else 0x110000
    source.run(
        f"INSERT INTO of_{charset} SELECT -1 - first, CONVERT(characters USING {charset})"
        f" FROM code_points WHERE first < {end}"
    )


def fill_with_byte_sequences(source, charset, longest):
    """Reaches the characters that no code point converts to. The server drops what is malformed."""
    spans = [(0, 0x80 if charset == "ascii" else 0x100)]
    if longest > 1:
        spans.append((0x8000, 0x8000))
    if longest == 3:
        spans.append((0x8FA100, 0x5F00))
    for first, count in spans:
        code = f"({first} + n - 1)"
        source.run(
            f"INSERT INTO of_{charset} SELECT {code} DIV 128 AS block,"
            f" GROUP_CONCAT(CONVERT(UNHEX(HEX({code})) USING {charset}) ORDER BY n SEPARATOR '')"
            f" FROM {numbers(count)} GROUP BY block"
        )


def test_every_character_set_converts_as_the_server_does(route, deliver):
    source = route.source
    charsets = {row[0]: row[3] for row in source.rows("SHOW CHARACTER SET") if row[0] != "binary"}
    assert len(charsets) >= 39

    def fill():
        source.run(
            """SET sql_mode = '', group_concat_max_len = 1000000;
               CREATE TEMPORARY TABLE code_points (first INT, characters TEXT CHARSET utf8mb4)"""
        )
        blocks = (first for first in range(0, 0x110000, BLOCK) if first != 0xD800)
        source.insert(
            "code_points",
            ((first, "".join(map(chr, range(first, first + BLOCK)))) for first in blocks),
        )
        for charset, longest in charsets.items():
            if charset in UNICODE_SETS or charset == "gb18030":
                fill_with_code_points(source, charset)
            if charset not in UNICODE_SETS:
                fill_with_byte_sequences(source, charset, longest)

    deliver(
        ";".join(
            f"CREATE TABLE of_{charset} (id INT PRIMARY KEY, characters TEXT CHARSET {charset})"
            for charset in charsets
        ),
        fill,
    )
    for charset, longest in charsets.items():
        held = source.value(f"SELECT SUM(CHAR_LENGTH(characters)) FROM of_{charset}")
        assert held >= (128 if longest == 1 else 7000), charset
    route.assert_equal()

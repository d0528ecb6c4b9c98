"""A packet of exactly the protocol's limit is followed by an empty one."""

import pytest

pytestmark = pytest.mark.sources("mariadb")
FULL_PACKET = (1 << 24) - 1
TABLE = "CREATE TABLE t (b LONGBLOB, id INT PRIMARY KEY)"


def insert(route, key, length):
    route.source.run(f"INSERT INTO t VALUES (RPAD('', {length}, 'abcdefg'), {key})")


def assert_whole(route):
    wanted = route.source.rows("SELECT id, LENGTH(b), CRC32(b) FROM t ORDER BY id")
    assert route.rows("id, length(b), CRC32(b)") == wanted


def newest_row_event_bytes(route):
    events = route.source.rows("SHOW BINLOG EVENTS IN %s", route.binlogs()[-1])
    return [end - start for _, start, kind, _, end, _ in events if "Write_rows" in kind][-1]


def test_a_copied_row_that_exactly_fills_a_packet_arrives_whole(route):
    route.source.run(TABLE)
    # Beside the value, such a row takes 6 bytes as text and 10 in the binary protocol.
    # In the text of the third, the first byte is the one that also marks the end of the rows.
    for key, length in enumerate([FULL_PACKET - 6, FULL_PACKET - 10, FULL_PACKET + 1, 5]):
        insert(route, key, length)
    route.copy()
    assert_whole(route)


def test_an_event_that_exactly_fills_a_packet_arrives_whole(route):
    def changes():
        insert(route, 1, 0)
        # One status byte goes before the event.
        insert(route, 2, FULL_PACKET - 1 - newest_row_event_bytes(route))
        assert newest_row_event_bytes(route) == FULL_PACKET - 1
        insert(route, 3, 5)

    route.source.run(f"{TABLE}; FLUSH BINARY LOGS")
    route.through_log(changes)
    assert_whole(route)

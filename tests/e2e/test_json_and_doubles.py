"""Seeded random documents and doubles, which must be spelled as the server spells them."""

import json
import math
import random
import struct

import pytest

CHARACTERS = "abcXYZ019 \"\\/'\b\f\n\r\t\x00\x01\x1f\x7f\u00e9\u2028\u5c71\uffff\U0001f600"
INTEGER_EDGES = [
    sign * (1 << bits) + step
    for bits in (0, 7, 15, 16, 31, 32, 63, 64)
    for sign in (1, -1)
    for step in (-1, 0, 1)
]


def random_double(generator):
    """Any bit pattern, or a short number near where the notation changes."""
    if generator.random() < 0.5:
        digits = generator.randrange(1, 10 ** generator.randint(1, 17))
        return float(f"{generator.choice('+-')}{digits}e{generator.randint(-35, 22)}")
    (value,) = struct.unpack("<d", generator.randbytes(8))
    return value if math.isfinite(value) else 0.0


def random_text(generator):
    return "".join(generator.choices(CHARACTERS, k=generator.choice([0, 1, 2, 5, 12, 130])))


def random_document(generator, depth):
    size = range(generator.randrange(7))
    match generator.randrange(7 if depth else 4):
        case 0:
            return generator.choice([None, True, False])
        case 1:
            return generator.choice(INTEGER_EDGES)
        case 2:
            return random_double(generator)
        case 3:
            return random_text(generator)
        case 4:
            return [random_document(generator, depth - 1) for _ in size]
        case _:
            return {random_text(generator): random_document(generator, depth - 1) for _ in size}


def deliver_documents(route, deliver, documents):
    rows = [(key, json.dumps(document)) for key, document in enumerate(documents)]
    deliver("CREATE TABLE t (id INT PRIMARY KEY, j JSON)", lambda: route.source.insert("t", rows))
    route.assert_equal()


def test_random_documents_equal_the_servers_text(route, deliver):
    generator = random.Random(1)
    documents = [random_document(generator, depth=4) for _ in range(1500)]
    # Past 64 KB the binary form has wider offsets, and holds 32-bit integers in place.
    large_array = [*INTEGER_EDGES, "x" * 70_000, *documents[:200]]
    large_object = {f"key {number}": value for number, value in enumerate(large_array)}
    deliver_documents(route, deliver, [*documents, large_array, large_object])


@pytest.mark.sources("mysql8", "mysql9")
def test_random_doubles_in_json_equal_the_servers_text(route, deliver):
    generator = random.Random(2)
    powers = [float(f"1e{exponent}") for exponent in range(-323, 309)]
    doubles = [0.0, -0.0, *powers, *(random_double(generator) for _ in range(20_000))]
    deliver_documents(route, deliver, [doubles[at : at + 10] for at in range(0, len(doubles), 10)])


@pytest.mark.sources("mysql8", "mysql9")
def test_sql_values_inside_json_equal_the_servers_text(route, deliver):
    values = [
        *("DATE'2020-02-03'", "TIME'-838:59:59'", "TIME'00:00:00.000001'", "TIME'-00:00:00.5'"),
        *("TIMESTAMP'1000-01-01 00:00:00'", "TIMESTAMP'9999-12-31 23:59:59.999999'"),
        *("0.00", "-0.5", "CAST(7 AS DECIMAL(20,10))", f"{'9' * 35}.{'9' * 30}"),
        *("x''", "x'00ff'", "b'101'", "CAST(REPEAT('wrapped', 30) AS BINARY)"),
        *("CAST(1 AS UNSIGNED)", "CAST(0.1 AS FLOAT)", "ST_GeomFromText('POINT(1 2)')"),
    ]
    rows = ", ".join(
        f"({key}, CAST({value} AS JSON), JSON_OBJECT('k', JSON_ARRAY({value})))"
        for key, value in enumerate(values)
    )
    deliver(
        "CREATE TABLE t (id INT PRIMARY KEY, bare JSON, nested JSON)",
        f"INSERT INTO t VALUES {rows}",
    )
    route.assert_equal()


def test_random_doubles_and_floats_keep_every_bit(route, deliver):
    generator = random.Random(3)
    doubles = (random_double(generator) for _ in range(5000))
    rows = [(key, value, math.fmod(value, 3e38)) for key, value in enumerate(doubles)]
    deliver(
        "CREATE TABLE t (id INT PRIMARY KEY, d DOUBLE, f FLOAT)",
        lambda: route.source.insert("t", rows),
    )
    route.assert_equal()

"""Seeded damage to files. To fuzz for longer, set MLTK_FUZZ_ROUNDS, which is also the seed."""

import os
import re
import struct

import numpy as np

JSON_VALUE = re.compile(rb'"[^"]*"|[-\d.e]+|true|false|null|\[[^][]*\]|\{[^{}]*\}')
JSON_ODDITIES = [
    *(b"null", b"true", b"0", b"1", b"-1", b"0.5", b"1e308", b"NaN", b"-Infinity", b'""'),
    *(b"%d" % 2**63, b"9" * 400, b"[]", b"{}", b"[[]]", b"[" * 5000, b'{"$array": []}'),
    *(b'{"$array": "%s"}' % name for name in (b"0", b"1", b"7", b"header", b"none")),
]


def fuzz_rounds(default):
    return int(os.environ.get("MLTK_FUZZ_ROUNDS", default))


def mutated(original, rng):
    contents = bytearray(original)
    extremes = [0, 1, 2, 3, 7, -1, 2**31 - 1, -(2**31), 2**40, 2**55, 2**63 - 1, 0x7F800001]
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(contents) // 4) * 4
        match rng.randrange(4):
            case 0:
                contents[rng.randrange(len(contents))] = rng.randrange(256)
            case 1:
                contents[start : start + 4] = struct.pack("<q", rng.choice(extremes))[:4]
            case 2:
                contents[start : start + 8] = struct.pack("<q", rng.choice(extremes))
            case 3:
                source = rng.randrange(len(original) // 4) * 4
                piece = original[source : source + rng.choice([0, 4, 8, 12])]
                contents[start : start + rng.choice([4, 8])] = piece
    return contents


def with_an_odd_value(header, rng):
    """Replace one value in an array of JSON text. Damage to single bytes seldom parses."""
    text = header.tobytes()
    found = JSON_VALUE.match(text, rng.choice(list(re.finditer(rb": |, |\[", text))).end())
    start, end = found.span() if found else (0, len(text))
    return np.frombuffer(text[:start] + rng.choice(JSON_ODDITIES) + text[end:], np.uint8)

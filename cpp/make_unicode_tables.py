"""python make_unicode_tables.py OUTPUT: writes the tables that kernels/unicode.cpp includes.

The build runs it. Properties come from `regex`, and normalisation and case from `unicodedata`.
"""

import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import regex

BLOCK_SIZE = 128
EVERY_CHARACTER = "".join(map(chr, range(sys.maxunicode + 1)))
HANGUL_SYLLABLES = range(0xAC00, 0xD7A4)  # these are composed and decomposed by arithmetic
HANGUL_VOWELS_AND_FINALS = [*range(0x1161, 0x1176), *range(0x11A8, 0x11C3)]

UNSPACED_SCRIPTS = ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar")
# The long-vowel and voicing signs belong to no one script.
UNSPACED = "[" + "".join(rf"\p{{{script}}}" for script in UNSPACED_SCRIPTS) + "ーｰ〆]"
# By their names in kernels/unicode.hpp
PROPERTIES = {
    "kStartsWord": rf"[[\p{{L}}\p{{N}}]--{UNSPACED}]",
    "kContinuesWord": rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]",
    "kJoinsWords": "['’\u00ad\u200c\u200d\u2060]",
    "kUnspaced": rf"[{UNSPACED}&&[\p{{L}}\p{{N}}]]",
    "kCombining": r"[\p{M}ﾞﾟ]",
    "kRegionalIndicator": r"\p{Regional_Indicator}",
    "kPictograph": r"\p{Extended_Pictographic}",
    "kExtend": r"\p{GCB=Extend}",
    "kContinuesCluster": r"[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]",
    "kInvisible": r"\p{Default_Ignorable_Code_Point}",
    "kWhiteSpace": r"\s",
}


def compositions(assigned: list[str]) -> dict[tuple[int, int], int]:
    """The pairs that canonical composition joins, and what each becomes."""
    pairs = {}
    for character in assigned:
        parts = unicodedata.decomposition(character).split()
        if len(parts) == 2 and "<" not in parts[0] and unicodedata.is_normalized("NFC", character):
            pairs[int(parts[0], 16), int(parts[1], 16)] = ord(character)
    return pairs


def properties(assigned: list[str], seconds: set[int]) -> dict[str, list[str]]:
    """Each character's properties, where it has any. `seconds` compose with what precedes them."""
    found = defaultdict(list)
    for name, pattern in PROPERTIES.items():
        for character in regex.findall(pattern, EVERY_CHARACTER, regex.VERSION1):
            found[character].append(name)
    for character in assigned:
        first = unicodedata.normalize("NFKD", character)[0]
        is_alone = not unicodedata.combining(first) and ord(first) not in seconds
        is_normal = is_alone and unicodedata.is_normalized("NFKC", character)
        is_kept = "kInvisible" not in found[character] and character != "’"
        has = {
            "kSeparator": character.isspace() or character == "\0",
            "kDecimal": character.isdecimal(),
            "kComposes": ord(character) in seconds,
            "kNormal": is_normal,
            "kFolded": is_normal and is_kept and character.casefold() == character,
        }
        found[character] += [name for name, is_so in has.items() if is_so]
    return found


class Mappings:
    """Strings of code points, each after its length. Position 0 stands for no change."""

    def __init__(self) -> None:
        self.values, self._positions = [0], dict[str, int]()

    def position(self, character: str, mapped: str) -> int:
        if mapped == character or ord(character) in HANGUL_SYLLABLES:
            return 0
        if mapped not in self._positions:
            self._positions[mapped] = len(self.values)
            self.values += [len(mapped), *map(ord, mapped)]
        return self._positions[mapped]


def record(character: str, names: list[str], mappings: Mappings) -> str:
    """The initialiser of a `Character`."""
    forms = (
        unicodedata.normalize("NFKD", character),
        character.casefold(),
        unicodedata.normalize("NFKD", character.casefold()).lower(),
    )
    positions = ", ".join(str(mappings.position(character, each)) for each in forms)
    return f"{{{' | '.join(names) or 0}, {unicodedata.combining(character)}, {positions}}}"


def array(declaration: str, values: Iterable[object]) -> str:
    return f"{declaration}[] = {{\n" + ",\n".join(map(str, values)) + "};\n"


def tables() -> str:
    unassigned = ("Cn", "Co", "Cs")
    assigned = [each for each in EVERY_CHARACTER if unicodedata.category(each) not in unassigned]
    pairs, mappings = compositions(assigned), Mappings()
    seconds = {second for _, second in pairs} | set(HANGUL_VOWELS_AND_FINALS)
    records, numbers = {"{0, 0, 0, 0, 0}": 0}, [0] * len(EVERY_CHARACTER)
    for character, names in properties(assigned, seconds).items():
        initialiser = record(character, names, mappings)
        numbers[ord(character)] = records.setdefault(initialiser, len(records))
    # Most blocks are alike, and are stored once.
    blocks: dict[tuple[int, ...], int] = {}
    block_numbers = [
        blocks.setdefault(tuple(numbers[start : start + BLOCK_SIZE]), len(blocks))
        for start in range(0, len(numbers), BLOCK_SIZE)
    ]
    triples = (f"{{{first}, {second}, {pairs[first, second]}}}" for first, second in sorted(pairs))
    return (
        f"static_assert(kBlockSize == {BLOCK_SIZE});\n"
        + array("const std::uint16_t kBlockNumbers", block_numbers)
        + array("const std::uint16_t kBlocks", (each for block in blocks for each in block))
        + array("const Character kCharacters", records)
        + array("const char32_t kMappings", mappings.values)
        + array("const Composition kCompositions", triples)
    )


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(tables(), "ascii")

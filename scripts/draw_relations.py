"""Draw analogy relations that the built-in suite lacks, to choose and check methods' constants on.

    python scripts/draw_relations.py FOLDER

It writes two suites, FOLDER/development.tsv and FOLDER/held-out.tsv, which gets every third
relation. They are drawn as the built-in suite is, and share no word with it. Nobody has read the
pairs, so some derivations are coincidences of spelling.
"""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from draw_suite import (
    ADJECTIVE,
    INFINITIVE,
    MORPH,
    NOUN,
    SUITE,
    Pair,
    best_first,
    common_words,
    derived,
    forms,
    frequency,
    key,
    lemmas,
    shuffled,
)

SIZES = (25, 40, 60, 100)  # relations take these in turn, as suites have small and large ones
SMALLEST = 20


def inflected(source: str, target: str) -> Iterator[Pair]:
    for lemma in lemmas(source):
        if answers := forms(lemma, target):
            yield Pair(lemma.word, best_first(answers))


def from_names(mark: str, target: str, endings: str) -> Iterator[Pair]:
    """Proper names, and the words with a grammeme that a change of ending makes of them."""

    def has(word: str, grammemes: set[str]) -> bool:
        return MORPH.word_is_known(word) and grammemes <= MORPH.parse(word)[0].tag.grammemes

    changes = [change.split(">") for change in endings.split()]
    for word in common_words():
        if frequency(word) >= 0.5 and has(word, {mark, "nomn"}):
            spellings = (word.removesuffix(old) + new for old, new in changes if word.endswith(old))
            if answers := [spelling for spelling in spellings if has(spelling, {target})]:
                yield Pair(word, best_first(answers)[:1])


def reverse(pairs: Iterable[Pair]) -> Iterator[Pair]:
    return (Pair(pair.answers[0], (pair.source,)) for pair in pairs)


def relations() -> dict[str, Iterable[Pair]]:
    place_adjectives = ">ский а>ский >ий ь>ский о>ский ы>ский и>ский"
    verb_prefixes = ("по", "за", "вы", "пере", "у", "от")
    return {
        "genitive": inflected(NOUN, "sing gent"),
        "instrumental": inflected(NOUN, "sing ablt"),
        "dative": inflected(NOUN, "sing datv"),
        "genitive-plural": inflected(NOUN, "plur gent"),
        "adjective-feminine": inflected(ADJECTIVE, "ADJF femn nomn"),
        "adjective-plural": inflected(ADJECTIVE, "ADJF plur nomn"),
        "short-adjective": inflected(ADJECTIVE, "ADJS masc"),
        "past": inflected(INFINITIVE, "VERB past masc"),
        "third-person": inflected(INFINITIVE, "VERB 3per sing"),
        "imperative": inflected(INFINITIVE, "VERB impr excl plur"),
        "gerund": inflected(INFINITIVE, "GRND"),
        "passive-participle": inflected(INFINITIVE, "PRTF pssv past masc nomn"),
        "place-adjective": from_names("Geox", "ADJF", place_adjectives),
        "place-inhabitant": from_names("Geox", "anim", ">ец а>ец ь>ец ск>ец >чанин >анин"),
        "surname-feminine": from_names("Surn", "femn", "ов>ова ев>ева ин>ина ий>ая"),
        "adjective-place": reverse(from_names("Geox", "ADJF", place_adjectives)),
        "patronymic": from_names("Name", "Patr", ">ович й>евич ий>ьевич ь>евич"),
        "quality": derived(ADJECTIVE, NOUN, "ый>ость ий>ость"),
        "noun-ный": derived(NOUN, ADJECTIVE, ">ный а>ный ь>ьный к>чный ка>чный ия>ионный"),
        "noun-овый": derived(NOUN, ADJECTIVE, ">овый а>овый >овой"),
        "noun-ический": derived(NOUN, ADJECTIVE, "ия>ический ика>ический изм>ический"),
        "follower": derived(NOUN, NOUN, "изм>ист"),
        "specialist": derived(NOUN, NOUN, "логия>лог графия>граф ика>ик ия>ик"),
        "diminutive": derived(NOUN, NOUN, "ка>очка ка>ечка а>ушка ица>ичка о>ышко"),
        "person-ство": derived(NOUN, NOUN, ">ство ь>ьство ик>ичество ец>ство"),
        "person-ский": derived("NOUN anim masc sing nomn", ADJECTIVE, ">ский ь>ьский ик>ический"),
        "thing-worker": derived(NOUN, "NOUN anim sing nomn", ">щик >ник а>ник >ист а>ист ка>чик"),
        "noun-verb": derived(NOUN, INFINITIVE, ">ировать >овать а>овать"),
        "verb-ка": derived(INFINITIVE, NOUN, "ать>ка ить>ка ывать>ка"),
        "verb-bare-noun": derived(INFINITIVE, NOUN, "ать> ить>"),
        "imperfective": derived(INFINITIVE, INFINITIVE, "ать>ывать ить>ивать ить>ять ить>лять"),
        "semelfactive": derived(INFINITIVE, INFINITIVE, "ать>нуть ивать>нуть"),
        "adjective-verb": derived(ADJECTIVE, INFINITIVE, "ый>еть ой>еть ий>еть ый>ить"),
        "superlative": derived(ADJECTIVE, ADJECTIVE, "ый>ейший ой>ейший кий>чайший"),
        "анти": derived(ADJECTIVE, ADJECTIVE, ">", prefix="анти"),
        "без": derived(NOUN, ADJECTIVE, ">ный а>ный ие>ный", prefix="без"),
        **{f"prefix-{p}": derived(INFINITIVE, INFINITIVE, ">", prefix=p) for p in verb_prefixes},
        "adjective-noun": reverse(derived(NOUN, ADJECTIVE, ">ный а>ный >овый")),
        "worker-thing": reverse(derived(NOUN, "NOUN anim sing nomn", ">щик >ник а>ник >ист")),
        "quality-adjective": reverse(derived(ADJECTIVE, NOUN, "ый>ость ий>ость ый>ота ой>ота")),
    }


def draw(name: str, candidates: Iterable[Pair], size: int, taken: set[str]) -> list[Pair]:
    """Pairs with no word in `taken` or in each other. Scarce relations may use rarer words."""
    pool = shuffled(name, candidates)
    drawn, used = list[Pair](), set(taken)
    for min_frequency in (3, 1, 0.3):
        for pair in pool:
            keys = [key(word) for word in (pair.source, *pair.answers)]
            is_common = min(map(frequency, pair.words)) >= min_frequency
            if (
                len(drawn) < size
                and is_common
                and keys[0] not in keys[1:]
                and used.isdisjoint(keys)
            ):
                drawn.append(pair)
                used.update(keys)
    return drawn


def main() -> None:
    folder = Path(sys.argv[1])
    text = " ".join(file.read_text(encoding="utf-8") for file in SUITE.glob("A*.tsv"))
    in_suite = set(key(text).replace("/", " ").split())
    lines = {suite: ["category\tsource\ttarget"] for suite in ("development", "held-out")}
    for i, (name, candidates) in enumerate(relations().items()):
        suite = "held-out" if i % 3 == 2 else "development"
        pairs = draw(name, candidates, SIZES[i % len(SIZES)], in_suite)
        if len(pairs) >= SMALLEST:
            lines[suite] += [f"{name}\t{p.source}\t{'/'.join(p.answers)}" for p in pairs]
            print(f"{suite}, {name}: {len(pairs)} pairs")
    folder.mkdir(parents=True, exist_ok=True)
    for suite, rows in lines.items():
        (folder / f"{suite}.tsv").write_text("\n".join(rows) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()

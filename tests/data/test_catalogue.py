"""The published counts, and the splits that results are measured on."""

from collections import Counter
from functools import cache

import pytest

from absazoo.data import dataset, protocols
from absazoo.data.catalogue import CATALOGUE, read_published, sources
from absazoo.data.dataset import DataOptions, checksum, load_dataset, load_test, read_splits
from absazoo.data.download import fetch
from absazoo.data.labels import settle
from absazoo.data.splits import text_key

pytestmark = pytest.mark.usefixtures("mirror", "read_once")
published = cache(read_published)

# Sentences, those with a label, positive, negative, neutral, conflict.
XML = {
    ("mams", "category", "train"): (3149, 3149, 1929, 2084, 3077, 0),
    ("mams", "category", "val"): (400, 400, 241, 259, 388, 0),
    ("mams", "category", "test"): (400, 400, 245, 263, 393, 0),
    ("mams", "term", "train"): (4297, 4297, 3380, 2764, 5042, 0),
    ("mams", "term", "val"): (500, 500, 403, 325, 604, 0),
    ("mams", "term", "test"): (500, 500, 400, 329, 607, 0),
    ("rest14", "category", "train"): (3041, 3041, 2179, 839, 500, 195),
    ("rest14", "category", "v1"): (3044, 3044, 2178, 839, 501, 196),
    ("rest14", "category", "test"): (800, 800, 657, 222, 94, 52),
    ("rest14", "term", "train"): (3041, 2021, 2164, 805, 633, 91),
    ("rest14", "term", "v1"): (3044, 2023, 2164, 807, 637, 91),
    ("rest14", "term", "test"): (800, 606, 728, 196, 196, 14),
    ("lap14", "term", "train"): (3045, 1488, 987, 866, 460, 45),
    ("lap14", "term", "test"): (800, 422, 341, 128, 169, 16),
    ("rest15", "category", "train"): (1315, 1120, 1198, 403, 53, 0),
    ("rest15", "category", "test"): (685, 582, 454, 346, 45, 0),
    ("rest15", "term", "train"): (1315, 833, 963, 280, 36, 0),
    ("rest15", "term", "test"): (685, 401, 353, 207, 37, 0),
    ("rest16", "category", "train"): (2000, 1708, 1657, 749, 101, 0),
    ("rest16", "category", "test"): (676, 587, 611, 204, 44, 0),
    ("rest16", "term", "train"): (2000, 1234, 1319, 489, 72, 0),
    ("rest16", "term", "test"): (676, 420, 483, 135, 32, 0),
}
# Positive, negative, neutral; the labels left once repeats are merged.
RECORDS = {
    ("twitter", "train"): (1561, 1560, 3127, 6248),
    ("twitter", "test"): (173, 173, 346, 692),
    ("asgcn-lap14", "train"): (994, 870, 464, 2328),
    ("asgcn-lap14", "test"): (341, 128, 169, 638),
    ("asgcn-rest14", "train"): (2164, 807, 637, 3608),
    ("asgcn-rest14", "test"): (728, 196, 196, 1120),
    ("asgcn-rest15", "train"): (912, 256, 36, 1196),
    ("asgcn-rest15", "test"): (326, 182, 34, 542),
    ("asgcn-rest16", "train"): (1240, 439, 69, 1740),
    ("asgcn-rest16", "test"): (469, 117, 30, 611),
    ("arts-rest14", "test"): (1953, 1104, 473, 3530),
    ("arts-lap14", "test"): (883, 587, 407, 1877),
}
# In the alphabetical order of the categories.
CATEGORIES = {
    ("mams", "train"): [324, 2307, 475, 954, 694, 322, 631, 1383],
    ("mams", "val"): [36, 290, 51, 129, 88, 45, 84, 165],
    ("mams", "test"): [32, 291, 76, 136, 81, 38, 78, 169],
    ("rest14", "train"): [431, 1132, 1232, 321, 597],
    ("rest14", "v1"): [432, 1133, 1233, 319, 597],
    ("rest14", "test"): [118, 234, 418, 83, 172],
    ("rest15", "train"): [183, 15, 34, 26, 1, 54, 581, 93, 20, 269, 62, 48, 268],
    ("rest15", "test"): [77, 5, 12, 6, 31, 271, 40, 8, 147, 38, 35, 175],
    ("rest16", "train"): [255, 20, 47, 32, 90, 849, 137, 28, 422, 98, 80, 449],
    ("rest16", "test"): [66, 4, 22, 12, 23, 313, 55, 13, 142, 33, 21, 155],
}
# Positive, negative, neutral, food, service, ambience, price.
SPA_RJ = {
    ("rest14", "train"): (1631, 640, 144, 1166, 562, 385, 302),
    ("rest14", "test"): (530, 181, 43, 402, 167, 105, 80),
    ("rest15", "train"): (751, 283, 39, 530, 256, 177, 110),
    ("rest15", "test"): (252, 245, 25, 254, 159, 69, 40),
    ("rest16", "train"): (933, 511, 58, 757, 419, 226, 100),
    ("rest16", "test"): (321, 131, 31, 257, 145, 57, 24),
    ("mams", "train test"): (1666, 1857, 1885, 2598, 2094, 356, 360),
}
# Train, val, test. A change here makes every earlier result incomparable.
CHECKSUMS = {
    ("mams", "category", "official"): "75858af3a8 45ca91ab14 103d2fee5d",
    ("mams", "category", "spa_rj"): "adff9c73d4 4a660eb65c eff7c37c63",
    ("mams", "term", "official"): "5ce542d897 84e736a3fb ebcbdcbfac",
    ("rest14", "category", "official"): "3a1cbd846e 19e3f85e81 f53e890d0f",
    ("rest14", "category", "spa_rj"): "2245fd3d88 5a4436d0a0 b802d167d5",
    ("rest14", "term", "official"): "83e7efea27 cf48301505 6f3ded3061",
    ("lap14", "term", "official"): "4056513c28 9788820027 c2e3b120d3",
    ("rest15", "category", "official"): "af6c69704b 2e71fe64c8 6c68667149",
    ("rest15", "category", "spa_rj"): "195e8562e9 99b6e7fedf 0fc3dc9bef",
    ("rest15", "term", "official"): "f1d9af7a50 cf483d0f49 b1539f87b1",
    ("rest16", "category", "official"): "d5702fc31a 0ed52124e2 715cc574b6",
    ("rest16", "category", "spa_rj"): "d77ffa9e34 749978a539 ca65edd451",
    ("rest16", "term", "official"): "b6efd26ed7 2f58696c67 08bcc1199b",
    ("twitter", "term", "official"): "215560bd06 11c1d95492 f65f85b1a4",
    ("asgcn-rest14", "term", "official"): "a89b4c5a32 e22f8dac91 ca5cb9e34e",
    ("asgcn-lap14", "term", "official"): "c7b8c3fb0a b9063e4efd f558930cba",
    ("asgcn-rest15", "term", "official"): "9ba1f2ffe0 54eb411ac7 ede2943927",
    ("asgcn-rest16", "term", "official"): "6bcab25f0d bf49b6ecfc 4384c58d3f",
}
POLARITIES = ("positive", "negative", "neutral")


@pytest.fixture
def read_once(monkeypatch):
    for module in (dataset, protocols):
        monkeypatch.setattr(module, "read_published", published)


def split_of(name, task, split):
    files = CATALOGUE[name].files[task] | {"v1": "rest14/Restaurants_Train.xml"}
    return published(files[split], task)


def polarities(sentences):
    counts = Counter(aspect.label for sentence in sentences for aspect in sentence.aspects)
    assert counts.keys() == set(POLARITIES)
    return tuple(counts[label] for label in POLARITIES)


@pytest.mark.parametrize("key", XML, ids="-".join)
def test_xml_counts(key):
    sentences = split_of(*key)
    labelled = sum(bool(sentence.mentioned) for sentence in sentences)
    conflicts = sum(len(sentence.conflicts) for sentence in sentences)
    assert (len(sentences), labelled, *polarities(sentences), conflicts) == XML[key]


@pytest.mark.parametrize(("name", "split"), RECORDS)
def test_record_counts(name, split):
    sentences = split_of(name, "term", split)
    used = sum(len(settle(sentence).aspects) for sentence in sentences)
    assert (*polarities(sentences), used) == RECORDS[name, split]


@pytest.mark.parametrize(("name", "split"), CATEGORIES)
def test_category_counts(name, split):
    counts = Counter(a.name for s in split_of(name, "category", split) for a in s.mentioned)
    assert [count for _, count in sorted(counts.items())] == CATEGORIES[name, split]


@pytest.mark.parametrize(("name", "splits"), SPA_RJ)
def test_spa_rj_counts(name, splits):
    read = read_splits(DataOptions(dataset=name, protocol="spa_rj"))
    sentences = [sentence for split in splits.split() for sentence in read[split]]
    names = Counter(aspect.name for sentence in sentences for aspect in sentence.aspects)
    counts = [names[name] for name in ("food", "service", "ambience", "price")]
    assert (*polarities(sentences), *counts) == SPA_RJ[name, splits]


def test_spa_rj_splits_mams_by_sentence():
    splits = read_splits(DataOptions(dataset="mams", protocol="spa_rj"))
    train, test = ({text_key(s.text) for s in splits[split]} for split in ("train", "test"))
    assert not train & test
    assert len(test) / len(train | test) == pytest.approx(0.2, abs=0.005)


@pytest.mark.parametrize("key", CHECKSUMS, ids="-".join)
def test_splits_do_not_move(key):
    name, task, protocol = key
    data = DataOptions(dataset=name, task=task, protocol=protocol)
    loaded = load_dataset(data)
    splits = (loaded.train, loaded.val, load_test(data))
    assert " ".join(checksum(split)[:10] for split in splits) == CHECKSUMS[key]


@pytest.mark.parametrize("name", [name for name in CATALOGUE if "term" in CATALOGUE[name].files])
def test_every_span_selects_its_term(name):
    terms = [
        (sentence.text, aspect)
        for split in CATALOGUE[name].files["term"]
        for sentence in split_of(name, "term", split)
        for aspect in sentence.mentioned
    ]
    assert terms
    assert all(a.name.strip() and text[slice(*a.span)] == a.name for text, a in terms)


@pytest.mark.parametrize(("name", "originals"), [("arts-rest14", 1120), ("arts-lap14", 638)])
def test_arts_groups_variants_with_their_original(name, originals, refusal):
    assert len({sentence.group for sentence in load_test(DataOptions(dataset=name))}) == originals
    assert "no training split" in refusal(load_dataset, DataOptions(dataset=name))


def test_a_benchmark_file_given_by_path_is_read_as_the_catalogue_reads_it():
    for path, task in [
        ("rest15/ABSA15_Restaurants_Test.xml", "term"),
        ("twitter/test.raw", "term"),
    ]:
        own = read_splits(DataOptions(dataset=str(fetch(sources()[path])), task=task))
        assert own == {"all": published(path, task)}


def test_trimming_drops_a_twentieth_at_each_end():
    whole, trimmed = (load_test(DataOptions(dataset="mams", trim=it)) for it in (False, True))
    lengths = sorted(len(sentence.text.split()) for sentence in whole)
    assert sorted(len(sentence.text.split()) for sentence in trimmed) == lengths[20:-20]


def test_datasets_shows_the_splits_as_published(cli):
    summary = cli("datasets", "rest14", "--json").json()
    assert (summary["task"], list(summary["splits"])) == ("category", ["train", "test"])
    test = summary["splits"]["test"]
    assert test["labels"] == {"positive": 657, "negative": 222, "neutral": 94}
    assert (test["sentences"], test["conflicts_dropped"]) == (800, 52)

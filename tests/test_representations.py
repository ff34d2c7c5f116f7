import gzip
import json
import sys
import zlib
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import spatial
from sklearn.metrics.pairwise import cosine_distances
from typer.testing import CliRunner

import domainsift as ds
from benchmarks import plain
from domainsift.cli import app
from domainsift.kernels import Cosine, DenseRows, Rows, SubsetSearch, nearest_rows
from tests.planted import TOPICS, as_records, reviews, write_json_lines

POOL = reviews(240)
TARGET = reviews(40, ["music"], seed=1)["text"]
WORDS = sorted({word for text in POOL["text"] + TARGET for word in text.split()})


def word_vector(word):
    vector = np.random.default_rng(zlib.crc32(word.encode())).normal(0, 0.4, 12)
    vector[:5] += [part in word for part in (*TOPICS, "good", "bad")]
    return vector.round(4)


class MeanOfWords:
    def encode(self, texts):
        return np.array([np.mean(list(map(word_vector, text.split())), 0) for text in texts])


VECTORS, TARGET_VECTORS = (MeanOfWords().encode(texts) for texts in (POOL["text"], TARGET))
LINES = [f"{word} {' '.join(map(str, word_vector(word)))}" for word in WORDS]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    (folder / "words.txt").write_text("\n".join(LINES))
    ds.select(POOL, TARGET, 1, autoencoder=folder / "codes.npz", epochs=30)
    return {
        "embeddings": {"word_vectors": folder / "words.txt"},
        "autoencoder": {"autoencoder": folder / "codes.npz"},
        "encoder": {"encoder": MeanOfWords()},
        "vectors": {"vectors": VECTORS, "target_vectors": TARGET_VECTORS},
    }


def test_dense_rows_do_what_sparse_rows_do():
    matrix = torch.randn(9, 5, generator=torch.Generator().manual_seed(0))
    matrix[3] = 0
    picks, groups = torch.tensor([4, 0, 3]), torch.arange(9) % 4
    for work in (
        lambda rows: rows.take(picks).unit_length(),
        lambda rows: Rows.stacked([*rows.blocks(rows=2), rows]).keep_columns(picks),
        lambda rows: rows.transposed() @ matrix,
        lambda rows: rows.times_rows(matrix[:, 0]).times_columns(matrix[0]).column_sums(),
        lambda rows: rows.squared().column_sums(matrix[:, 1]),
        lambda rows: rows.sum_by(groups)[1],
        lambda rows: rows.sums_of(torch.arange(9).view(3, 3)),
        lambda rows: rows.filled(),
        Cosine(matrix[0]),
    ):
        dense, sparse = (work(rows) for rows in (DenseRows(matrix), Rows.from_dense(matrix)))
        dense, sparse = (r.to_dense() if isinstance(r, Rows) else r for r in (dense, sparse))
        assert dense.double().numpy() == pytest.approx(sparse.double().numpy(), abs=1e-5)


@given(st.integers(1, 3000), st.integers(1, 300), st.floats(0, 1), st.booleans())
def test_faiss_ranks_as_a_float64_sort(rows, width, share, whole):
    rng = np.random.default_rng(rows)
    distinct = rng.normal(size=(rows // 2 + 1, width))
    distinct *= rng.choice([0, 1, 1, 1, 1e-30, 1e30], (len(distinct), 1))
    matrix, target = distinct[rng.integers(len(distinct), size=rows)].astype("f4"), distinct[0] + 1
    count = rows if whole else max(1, int(share * rows))
    shards = map(DenseRows, torch.from_numpy(matrix).split(1000))
    best, distances = nearest_rows(shards, Cosine(torch.from_numpy(target)), count)
    lengths = np.linalg.norm(matrix.astype(float), axis=1) * np.linalg.norm(target)
    expected = (1 - (matrix * target).sum(1) / np.where(lengths > 0, lengths, 1)).round(10)
    assert best.tolist() == np.argsort(expected, kind="stable")[:count].tolist()
    assert distances.numpy() == pytest.approx(np.sort(expected)[:count], abs=1e-9)


@given(st.integers(1, 500), st.integers(1, 9), st.sampled_from([0, 0.3, 30]), st.booleans())
def test_dense_subset_search_finds_the_plain_winner(width, size, offset, opposed):
    rng = np.random.default_rng(width)
    matrix = (rng.normal(size=(80, width)) / np.arange(1, width + 1) + offset).astype("f4")
    matrix[::7] = 0
    target, subsets = (
        matrix[1:9].sum(0) * (-1 if opposed else 1),
        rng.integers(80, size=(900, size)),
    )
    search = SubsetSearch(DenseRows(torch.tensor(matrix)), Cosine(torch.tensor(target)), size)
    expected = cosine_distances(matrix[subsets].astype(float).sum(1), [target])[:, 0]
    winner, distance = search.best(torch.tensor(subsets))
    assert expected[winner] <= expected.min() * (1 + 1e-4) + 1e-9
    assert distance == pytest.approx(expected.min(), rel=1e-4, abs=1e-9)


@pytest.mark.parametrize("representation", ["embeddings", "autoencoder", "encoder", "vectors"])
@pytest.mark.parametrize(
    "method",
    [
        "guided",
        "coverage",
        *(f"{m}:{d}" for m in ("domain", "instance", "subset") for d in ("cosine", "proxy-a")),
    ],
)
def test_every_method_finds_the_targets_topic(representation, method, sources, device):
    method, _, metric = method.partition(":")
    settings = {"method": method, "metric": metric or "auto", "subset_size": 2, "subsets": 300}
    for where in ("cpu", device):
        chosen = ds.select(POOL, TARGET, 20, device=where, **settings, **sources[representation])
        assert chosen.settings.representation == representation
        assert np.mean([POOL["domain"][row] == "music" for row in chosen.indices]) > 0.5


def test_embeddings_follow_the_papers_formula(sources):
    def embedded(texts):
        counts = Counter(word for text in texts for word in text.split())
        weights = {word: np.sqrt(1e-5 * counts.total() / count) for word, count in counts.items()}
        return [np.mean([word_vector(w) * weights[w] for w in t.split()], 0) for t in texts]

    pool = np.empty((240, 12))
    for start in range(3):
        pool[start::3] = embedded(POOL["text"][start::3])
    expected = cosine_distances(pool, [np.mean(embedded(TARGET), 0)])[:, 0]
    chosen = ds.select(POOL, TARGET, 240, method="instance", **sources["embeddings"])
    assert chosen.scores == pytest.approx(expected[chosen.indices], abs=1e-5)


@pytest.mark.parametrize(
    "lines",
    [
        [f"{len(LINES)} 12", *(f"{line} \r" for line in LINES)],
        [f"Music1{' 9' * 12}", f". . .{' 9' * 12}", f"music2.{' 9' * 12}", *LINES, ""],
        [line.capitalize() for line in LINES],
    ],
    ids=["word2vec", "other spellings", "capitals"],
)
def test_vector_files_as_they_come(lines, sources, tmp_path):
    (tmp_path / "words.vec.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    found = ds.distance(POOL, TARGET, word_vectors=tmp_path / "words.vec.gz")
    assert found == ds.distance(POOL, TARGET, **sources["embeddings"])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([*LINES[:5], "cut 0.1 0.2"], "line 6: the word has 2 numbers, and should have 12"),
        ([LINES[0], LINES[1] + " 1"], "line 2: the word has 13 numbers"),
        ([LINES[0], f"music1 nan{' 1' * 11}"], "line 2: .* other than finite numbers"),
        ([LINES[0], f"music1 1{' x' * 11}"], "line 2: .* other than finite numbers"),
        (["900 12", *LINES[:3]], "ends after 3 of its 900 words"),
        (["fremd 1 2"], "none of the texts' words"),
    ],
)
def test_a_damaged_vector_file_names_its_line(lines, message, tmp_path):
    (tmp_path / "words.txt").write_text("\n".join(lines))
    with pytest.raises(ds.InputError, match=message):
        ds.select(POOL, TARGET, 5, word_vectors=tmp_path / "words.txt")


def test_distances_between_clouds_of_vectors_match_plain_formulas():
    import ot

    x, y = VECTORS + 50, TARGET_VECTORS + 50
    expected = {
        "cosine": (spatial.distance.cosine(x.mean(0), y.mean(0)), 1e-3),
        "mmd": (plain.mmd(x, y), 1e-3),
        "sinkhorn": (ot.emd2([], [], spatial.distance.cdist(x, y)), 0.03),
    }
    for metric, (value, tolerance) in expected.items():
        found = ds.distance(POOL, TARGET, metric, vectors=x, target_vectors=y)
        assert found == pytest.approx(value, rel=tolerance)
        assert ds.distance(POOL, POOL, metric, vectors=x, target_vectors=x) == 0


@pytest.mark.parametrize("representation", ["embeddings", "autoencoder", "encoder", "vectors"])
@pytest.mark.parametrize("metric", ["cosine", "proxy-a", "mmd", "sinkhorn"])
def test_ranking_by_a_distance_between_vectors(representation, metric, sources, device):
    ranking = ds.rank(POOL, TARGET, method=metric, device=device, **sources[representation])
    assert ranking.names[np.argmin(ranking.signals[metric])] == "music"


def test_vectors_come_from_an_array_a_file_a_column_or_an_index(sources, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, columns, vectors in (("p", POOL, VECTORS), ("t", {"text": TARGET}, TARGET_VECTORS)):
        write_json_lines(tmp_path / f"{name}.jsonl", as_records(columns | {"v": vectors.tolist()}))
        np.save(f"{name}.npy", vectors)
    ds.Index.build("p.jsonl", "index", vectors="v")
    expected = ds.select(POOL, TARGET, 30, **sources["vectors"]).indices.tolist()
    for arguments in (
        "p.jsonl --vectors v",
        "p.jsonl --vectors p.npy --target-vectors t.npy",
        "index --target-vectors v",
    ):
        result = CliRunner().invoke(app, f"select {arguments} -t t.jsonl -n 30 --json")
        assert json.loads(result.stdout)["indices"] == expected, result.stderr
    result = CliRunner().invoke(app, "distance p.jsonl t.jsonl --vectors v --json")
    assert json.loads(result.stdout)["values"][0][1] == pytest.approx(
        ds.distance(POOL, TARGET, **sources["vectors"])
    )


@pytest.mark.parametrize("method", ["guided", "coverage", "subset"])
@pytest.mark.parametrize("pool", [POOL["text"], [f"item{row}" for row in range(240)]])
def test_vectors_serve_a_target_that_shares_no_word(method, pool, sources):
    target = [f"fremd{row}" for row in range(40)]
    settings = {"labels": POOL["label"], "method": method, "subset_size": 2} | sources["vectors"]
    first = ds.select(pool, target, 20, **settings)
    more = ds.select(pool, target, 20, extend=first, **settings)
    rows = {*first.indices, *more.indices}
    assert len(rows) == 40 and np.mean([POOL["domain"][row] == "music" for row in rows]) >= 0.5


def test_a_sentence_transformers_model_by_folder(tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import BoW

    SentenceTransformer(modules=[BoW(WORDS)]).save(str(tmp_path / "m"), create_model_card=False)
    expected = ds.select(POOL, TARGET, 20, method="instance", metric="cosine")
    pool = write_json_lines(tmp_path / "pool.jsonl", as_records(POOL))
    index = ds.Index.build(pool, tmp_path / "index", encoder=tmp_path / "m")
    for chosen in (
        ds.select(pool, TARGET, 20, method="instance", encoder=tmp_path / "m"),
        ds.select(index, TARGET, 20, method="instance", representation="encoder"),
    ):
        assert chosen.scores == pytest.approx(expected.scores)


def test_evaluate_trains_one_autoencoder_and_takes_vectors(sources, monkeypatch):
    from domainsift.models.autoencoder import Autoencoder

    fit, fits = Autoencoder.fit, []
    monkeypatch.setattr(Autoencoder, "fit", lambda *a, **k: fits.append(1) or fit(*a, **k))
    ds.evaluate(POOL, n=20, methods="instance", representation="autoencoder", epochs=1, seeds=2)
    assert len(fits) == 1
    own, encoded = (
        ds.evaluate(POOL, n=20, seeds=2, **source).outcomes
        for source in ({"vectors": VECTORS}, sources["encoder"])
    )
    assert own == encoded


WITH_NAN = np.where(np.arange(240)[:, None] == 17, np.nan, VECTORS)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vectors": WITH_NAN}, "row 17 .* NaN"),
        ({"vectors": VECTORS[1:]}, "239 vectors for 240 rows"),
        ({"vectors": VECTORS[:, :3]}, "vectors of 12 numbers, and The pool of 3"),
        ({"vectors": None}, "The pool has no vectors"),
        ({"target_vectors": None}, "The target has no vectors"),
        ({"target_vectors": 0 * TARGET_VECTORS}, "add up to zero"),
        ({"vectors": "missing"}, "no such column"),
        ({"metric": "js"}, "js compares counts, and the `representation` vectors"),
        ({"method": "importance"}, "importance weighs terms"),
        ({"representation": "terms"}, "is for the `representation` vectors, not terms"),
        ({"encoder": MeanOfWords()}, "is for the `representation` vectors, not encoder"),
    ],
)
def test_mistakes_are_named(settings, message, sources):
    with pytest.raises(ds.InputError, match=message):
        ds.select(POOL, TARGET, 5, **sources["vectors"] | settings)


def test_what_is_missing_or_meaningless_is_named(sources, monkeypatch):
    for name in ("embeddings", "encoder"):
        with pytest.raises(ds.InputError, match=f"{name} needs"):
            ds.select(POOL, TARGET, 5, representation=name)
    with pytest.raises(ds.InputError, match="marginal-kl compares counts"):
        ds.distances(POOL, "marginal-kl", **sources["encoder"])
    with pytest.raises(ds.InputError, match="auto trains on terms"):
        ds.rank(POOL, TARGET, **sources["encoder"])
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ds.InputError, match=r"pip install '.\[encoders\]'"):
        ds.select(POOL, TARGET, 5, encoder="all-MiniLM-L6-v2")

"""The page for a selection. What it measures on the pool, it measures on a sample."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from domainsift.corpus.cells import MISSING
from domainsift.corpus.pool import Texts
from domainsift.corpus.vocabulary import choose_vocabulary, spelled_words
from domainsift.display import Table, share_bar
from domainsift.evaluation.reports.page import BLUE, GREY, ORANGE, Page
from domainsift.kernels import Rows
from domainsift.models.representations import fit_features, term_representation
from domainsift.selection.job import Job
from domainsift.selection.result import Selection

_POOL_ROWS = 5000
_PICKED_ROWS = 10_000
_TARGET_ROWS = 1000  # of all targets together
_POINTS = 1500
_SHOWN = 12
_CHARACTERS = 400
_SIDES = {"Pool": GREY, "Picks": BLUE, "Target": ORANGE}


def selection_page(job: Job, selection: Selection) -> Page:
    page, rng = Page("What was selected"), job.random("report")
    picks, pool = Texts(job.pool, np.sort(selection.indices)), job.usable.sample(_POOL_ROWS, rng)
    some_picks = picks.sample(_PICKED_ROWS, rng)
    targets = [t.texts.sample(_TARGET_ROWS // len(job.targets), rng) for t in job.targets]
    vectors = job.vectors(pool), job.vectors(some_picks), job.vectors(*targets)
    features = list(map(fit_features(*vectors), vectors))

    page.add(*selection.overview())
    similarities, nearest = _nearest(features[0], features[2])
    _compare_shares(page, job, selection, pool.rows[nearest[similarities > 0]])
    _compare_lengths(page, [pool], [picks], targets)
    _draw_map(page, features, rng)
    _compare_terms(page, job, picks)
    _show_texts(page, selection, some_picks, targets, *_nearest(features[1], features[2]))
    return page


def _nearest(rows: Rows, queries: Rows) -> tuple[np.ndarray, np.ndarray]:
    """For each query, its highest cosine with any of the rows, and which that is."""
    best = [(rows @ block.transposed().to_dense()).max(0) for block in queries.blocks(rows=128)]
    similarities, places = (torch.cat(parts).cpu().numpy() for parts in zip(*best, strict=True))
    return similarities, places


def _compare_shares(page: Page, job: Job, selection: Selection, neighbours: np.ndarray) -> None:
    summary = selection.summary
    for title, shares, categories in (
        ("Domain", summary.domains, job.pool.domains),
        ("Label", summary.labels, job.pool.labels),
    ):
        like, rows = categories.counts(neighbours), []
        for share in shares[: 2 * _SHOWN]:
            parts = (
                share.usable / summary.usable,
                share.picked / summary.picked,
                like.get(share.name, 0) / max(len(neighbours), 1),
            )
            rows.append([share.name or "(none)", *map(share_bar, parts)])
        if rows:
            page.section(
                f"By {title.lower()}",
                f"A target text counts under the {title.lower()} of the pool's row most like it.",
                Table([title, *_SIDES], rows),
                *[f"{len(shares) - len(rows):,} more are not shown."] * (len(shares) > len(rows)),
            )


def _compare_lengths(page: Page, *sides: Sequence[Texts]) -> None:
    lengths = [np.concatenate([t.pool.lengths[t.rows] for t in side]).clip(1) for side in sides]
    edges = np.unique(np.geomspace(1, max(map(np.max, lengths)) + 1, 32).round())
    page.section("By length")
    with page.plot("Lengths", 2.8, xlabel="Words", ylabel="% of texts", xscale="log") as axes:
        for (name, colour), own in zip(_SIDES.items(), lengths, strict=True):
            shares = 100 * np.histogram(own, edges)[0] / len(own)
            axes.stairs(shares, edges, color=colour, label=name, fill=name == "Pool", linewidth=2)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter("")


def _main_directions(rows: Rows, rng: np.random.Generator) -> Tensor:
    """Each row's place along the first two principal components, by subspace iteration."""
    columns = rows.transposed()
    places = torch.from_numpy(rng.standard_normal((len(rows), 8), np.float32)).to(rows.device)
    for _ in range(12):
        places = rows @ (columns @ torch.linalg.qr(places - places.mean(0)).Q)
    left, sizes, _ = torch.linalg.svd(places - places.mean(0), full_matrices=False)
    return (left * sizes.sqrt())[:, :2]


def _draw_map(page: Page, features: Sequence[Rows], rng: np.random.Generator) -> None:
    drawn = [torch.from_numpy(rng.permutation(len(rows))[:_POINTS]) for rows in features]
    rows = Rows.stacked([r.take(own.to(r.device)) for r, own in zip(features, drawn, strict=True)])
    places = _main_directions(rows, rng).cpu().split(list(map(len, drawn)))
    page.section("A map", "Samples, along the two directions in which they differ most.")
    with page.plot("A map of pool, picks and target", 5) as axes:
        size = float(np.clip(20_000 / len(rows), 7, 40))
        for (name, colour), own in zip(_SIDES.items(), places, strict=True):
            axes.scatter(*own.T, s=size, color=colour, alpha=0.6, linewidths=0, label=name)
        axes.set(xticks=[], yticks=[])


def _compare_terms(page: Page, job: Job, picks: Texts) -> None:
    targets = [target.texts for target in job.targets]
    parts = [part for texts in targets for part in texts.parts]
    vocabulary = choose_vocabulary(parts, job.settings.term_rule(), job.workers, 10_000)
    if not len(vocabulary):
        return
    words, counts = (
        spelled_words(vocabulary, parts),
        term_representation(vocabulary, job.device, job.workers),
    )
    at_random = job.usable.sample(len(picks), job.random("summary"))
    wanted, picked, random, offered = (
        torch.stack([sizes for texts in side for sizes in counts.map(Rows.column_sizes, texts)])
        .sum(0)
        .cpu()
        .numpy()
        for side in (targets, [picks], [at_random], [job.usable])
    )

    def table(worth: np.ndarray) -> Table | str:
        best = sorted(
            np.flatnonzero(worth > 0).tolist(), key=lambda word: (-worth[word], words[word])
        )
        rows = [
            [words[word], *(f"{own[word]:,}" for own in (wanted, picked, random, offered))]
            for word in best[:_SHOWN]
        ]
        return Table(["Word", "Target", "Picks", "Random rows", "Pool"], rows) if rows else "None."

    ours, theirs = (wanted[own > 0].sum() / wanted.sum() for own in (picked, random))
    page.section(
        "Terms gained",
        f"The picks hold {ours:.0%} of the words that target texts use, and as many random rows "
        f"{theirs:.0%}. Figures are numbers of texts.",
        table(np.sqrt(wanted) * np.log((picked + 1) / (random + 1))),
    )
    page.section("Target terms still missed", table(wanted * (picked == 0)))


def _excerpt(text: str) -> str:
    return " ".join(text[:_CHARACTERS].split()) + "…" * (len(text) > _CHARACTERS)


def _show_texts(
    page: Page,
    selection: Selection,
    picks: Texts,
    targets: Sequence[Texts],
    similarities: np.ndarray,
    nearest: np.ndarray,
) -> None:
    pool, worst = picks.pool, np.argsort(similarities, kind="stable")[:_SHOWN]
    places = np.unique(np.linspace(0, len(selection) - 1, _SHOWN).astype(int))
    needed = Texts(pool, np.union1d(selection.indices[places], picks.rows[nearest[worst]]))
    text_of = dict(zip(needed.rows, map(_excerpt, needed.strings()), strict=True))
    rows = []
    for place, row in zip(places, selection.indices[places], strict=True):
        names = [
            c.names[c.codes[row]] if c.codes[row] != MISSING else ""
            for c in (pool.domains, pool.labels)
        ]
        rows.append([text_of[row], *names, f"{place + 1:,}", f"{selection.scores[place]:.3g}"])
    page.section("Sample picks", Table(["Text", "Domain", "Label", "Pick", "Score"], rows, 3))
    wanted = [text for texts in targets for text in texts.strings()]
    rows = [
        [
            _excerpt(wanted[text]),
            text_of[picks.rows[nearest[text]]] if similarities[text] > 0 else "",
            f"{similarities[text]:.2f}",
        ]
        for text in worst
    ]
    page.section("Target texts served worst", Table(["Text", "Nearest pick", "Cosine"], rows, 2))

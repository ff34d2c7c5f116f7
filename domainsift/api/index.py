"""`Index`."""

import os
from pathlib import Path
from typing import Any, Self

import torch

from domainsift.corpus.index.dense import Dense
from domainsift.corpus.index.manifest import Reading, VectorOrigin
from domainsift.corpus.index.saved import SavedPool
from domainsift.corpus.index.store import writing
from domainsift.corpus.index.update import Update, named_files
from domainsift.corpus.inputs import paths_in
from domainsift.corpus.vectors import given_vectors, names_column
from domainsift.errors import InputError
from domainsift.kernels.devices import choose_device, torch_workers
from domainsift.models.encoder import Encoder
from domainsift.workers import Progress, Workers


class Index(SavedPool):
    """A pool that has been read once and saved. It goes wherever a corpus goes.

    `Index(folder)` opens one, and `Index.build` makes one. Keep it open for many targets: what no
    target changes is worked out on first use.
    """

    @classmethod
    def build(
        cls,
        pool: Any,
        output: str | os.PathLike[str],
        *,
        replace: bool = False,
        vectors: Any = None,
        encoder: Any = None,
        device: str | torch.device = "auto",
        placeholders: bool = False,
        text_column: str | None = None,
        label_column: str | None = None,
        domain_column: str | None = None,
        cluster: Any = None,
        progress: Progress | None = None,
    ) -> Self:
        """Index files in the folder `output`, or add them to the index that is there.

        Only new and changed files are read, and a build that was cut short goes on. The files must
        stay, because chosen rows are copied from them.

        Args:
            pool: A path (file, folder, glob or index), or a list of them.
            replace: Hold only these files, with only these settings, rather than add to the index.
            vectors: Dense vectors to keep: a matrix or `.npy` file with one for every row of the
                finished index, or the name of a column.
            encoder: Or what makes them: the name or folder of a sentence-transformers model, or an
                object with an `encode` method.
            device: Where the encoder runs.
            placeholders, text_column, label_column, domain_column, progress: As for `select`.
            cluster: A Dask scheduler's address, or a client. Its workers must see the files and
                `output` under the same paths.

        Raises:
            InputError: With the cause and the cure.
        """
        paths = paths_in(pool)
        if paths is None:
            raise InputError("An index copies rows from files. Save the texts, and give the path.")
        files, folder = named_files(paths), Path(output).resolve()
        reading = Reading(text_column, label_column, domain_column, bool(placeholders))
        device = choose_device(device)
        dense = _dense(vectors, encoder, device)
        with torch_workers(progress, cluster) as workers, writing(folder) as store:
            update = Update(store, replace)
            if not dense and update.inherited and (origin := update.inherited.vectors):
                dense = _dense(origin.column, origin.encoder, device)
            # Threads would fight over one model, and a matrix or an object should not travel.
            spread = cluster is not None and dense and dense.origin != VectorOrigin()
            encoders = workers if spread else Workers(progress=workers.progress)
            update.run(files, reading, dense, workers, encoders)
            return cls(folder)

    def __len__(self) -> int:
        return sum(shard.rows for shard in self.manifest.shards)

    def __repr__(self) -> str:
        return f"<Index of {len(self):,} rows at {self.folder}>"

    def to_dict(self) -> dict[str, Any]:
        return {
            "folder": str(self.folder),
            "rows": len(self),
            "files": list(map(str, self.files)),
            "shards": len(self.manifest.shards),
            "bytes": sum(file.size for file in self.manifest.files),
            "vectors": self.manifest.vectors is not None,
            "encoder": self.encoder,
        }


def _dense(vectors: Any, encoder: Any, device: torch.device) -> Dense | None:
    if vectors is not None and encoder is not None:
        raise InputError("An index holds one set of vectors. Give `vectors` or `encoder`.")
    if vectors is not None:
        column = vectors if names_column(vectors) else None
        return Dense(VectorOrigin(column=column), given_vectors(vectors, "vectors"))
    if encoder is None:
        return None
    if not isinstance(encoder, str | os.PathLike):
        return Dense(VectorOrigin(), Encoder(encoder, device))
    name = os.path.abspath(encoder) if os.path.isdir(encoder) else os.fspath(encoder)
    return Dense(VectorOrigin(encoder=name), Encoder(name, device))

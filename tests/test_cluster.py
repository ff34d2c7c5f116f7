"""A real Dask scheduler and two worker processes, on 127.0.0.1 alone."""

import os
import pickle
import signal
import socket

import cloudpickle
import distributed
import pytest
from typer.testing import CliRunner

import domainsift as ds
from domainsift import workers
from domainsift.cli import app
from domainsift.corpus.index import build
from domainsift.corpus.pool import Pool
from domainsift.corpus.tokens import Tokens
from domainsift.selection.methods import METHODS
from tests.indexing import SPAN_BYTES, TARGET, contents, write_pool

ANY_PORT = "127.0.0.1:0"


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": ANY_PORT},
        local_directory=str(tmp_path_factory.mktemp("dask")),
        silence_logs=100,
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "SPAN_BYTES", 2 * SPAN_BYTES)
        ds.Index.build(write_pool(folder / "pool"), folder / "index")
        yield folder


def tasks_run(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def select(pool, **settings):
    return ds.select(pool, TARGET, 30, subsets=200, subset_size=4, **settings).to_dict()


def test_a_cluster_builds_the_same_index_and_both_workers_share_one_file(client, folder):
    before, pool = tasks_run(client), folder / "pool/a.jsonl"
    index = ds.Index.build(pool, folder / "one", cluster=client)
    assert all(count - before[worker] >= 2 for worker, count in tasks_run(client).items())
    assert contents(index) == contents(ds.Index.build(pool, folder / "one here"))
    arguments = ["index", str(folder / "pool"), "-o", str(folder / "all")]
    result = CliRunner().invoke(app, [*arguments, "--cluster", client.scheduler.address])
    assert result.exit_code == 0
    assert contents(folder / "all") == contents(folder / "index")


@pytest.mark.parametrize(
    "settings",
    [*({"method": method} for method in METHODS), {"method": "subset", "metric": "proxy-a"}],
    ids=str,
)
def test_a_cluster_selects_exactly_what_threads_do(settings, client, folder):
    before = sum(tasks_run(client).values())
    assert select(folder / "index", cluster=client, **settings) == select(
        folder / "pool", **settings
    )
    assert sum(tasks_run(client).values()) > before + 12


def test_files_and_vectors_go_through_a_cluster_too(client, folder):
    class Counter:
        def encode(self, texts):
            return [[text.count(topic) for topic in ("cakes", "boats", "1")] for text in texts]

    settings = {"method": "instance", "encoder": Counter()}
    assert select(folder / "pool", cluster=client, **settings) == select(
        folder / "pool", **settings
    )


@pytest.mark.parametrize("method", ["guided", "instance", "domain", "importance", "subset"])
def test_a_task_carries_neither_the_pool_nor_a_saved_shard(method, folder, monkeypatch):
    def sent(self, work, items):
        return (work(pickle.loads(cloudpickle.dumps((work, item)))[1]) for item in items)

    other = ds.Index.build(folder / "pool/a.jsonl", folder / "other")
    arguments = [folder / "index", other], other, 9
    expected = ds.select(*arguments, method=method, subsets=9).to_dict()
    monkeypatch.setattr(workers.Workers, "map", sent)
    for heavy in (Pool, Tokens):
        monkeypatch.setattr(heavy, "__reduce_ex__", lambda *_: pytest.fail("It was sent."))
    assert ds.select(*arguments, method=method, subsets=9).to_dict() == expected


def test_a_workers_mistake_comes_back_as_a_message(client, folder):
    (folder / "cut.jsonl").write_bytes((folder / "pool/a.jsonl").read_bytes()[:-9])
    with pytest.raises(ds.InputError, match="line 250: the line is incomplete"):
        ds.Index.build(folder / "cut.jsonl", folder / "cut", cluster=client)


def test_a_build_survives_a_killed_worker(client, folder):
    victims = list(client.run(os.getpid).values())[:1]

    def kill_one(step, share):
        if step == "Indexing" and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    index = ds.Index.build(folder / "pool", folder / "killed", cluster=client, progress=kill_one)
    assert not victims
    assert contents(index) == contents(folder / "index")
    client.wait_for_workers(2)


def test_an_address_with_no_scheduler_gets_a_message(folder, monkeypatch):
    monkeypatch.setattr(workers, "_CLUSTER_PATIENCE", 0.2)
    with socket.socket() as reserved, pytest.raises(ds.InputError, match="cannot be used"):
        reserved.bind(("127.0.0.1", 0))
        select(folder / "index", cluster=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")

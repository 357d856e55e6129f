"""The behaviour that every store must have. A new backend joins the `store` fixture."""

import gc
import hashlib
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from landing_zone.store import LocalStore, ObjectExistsError, ObjectMissingError
from pipelines.google_cloud import bucket_store


@pytest.fixture(params=["local", "gcs"])
def store(request, tmp_path):
    if request.param == "local":
        return LocalStore(tmp_path / "store")
    target = request.getfixturevalue("gcp")
    return bucket_store(target, target.bucket, "store")


def put(store, key, data=b"x"):
    with store.create(key) as stream:
        stream.write(data)


def get(store, key):
    with store.open(key) as stream:
        return stream.read()


def test_an_object_reads_back_from_any_place(store):
    put(store, "a/b", b"0123")
    with pickle.loads(pickle.dumps(store)).open("a/b") as stream:
        stream.seek(2)
        assert stream.read() == b"23"
    assert store.uri("a/b").endswith("a/b")


def test_an_object_is_never_replaced(store):
    put(store, "a", b"first")
    with pytest.raises(ObjectExistsError):
        put(store, "a", b"second")
    assert get(store, "a") == b"first"


def test_an_object_is_invisible_until_it_is_whole(store):
    with pytest.raises(RuntimeError), store.create("a/b") as stream:
        stream.write(b"half")
        assert store.keys() == []
        raise RuntimeError
    with pytest.raises(ObjectMissingError):
        store.open("a/b")
    put(store, "a/b")


def test_one_of_many_racers_wins(store):
    def race(number):
        try:
            put(store, "a/b", bytes([number]) * 1000)
        except ObjectExistsError:
            return None
        return number

    with ThreadPoolExecutor(8) as pool:
        (winner,) = [number for number in pool.map(race, range(8)) if number is not None]
    assert get(store, "a/b") == bytes([winner]) * 1000


def test_keys_are_listed_by_prefix_in_order(store):
    for key in ("b/m-2", "b/m-1", "b/x/m-3", "bb/m-4"):
        put(store, key)
    assert store.keys("b/m-") == ["b/m-1", "b/m-2"]
    assert store.keys("b/") == ["b/m-1", "b/m-2", "b/x/m-3"]
    assert len(store.keys("b")) == 4
    assert store.keys("c/") == []


def test_deleting_twice_is_no_error(store):
    put(store, "a/b")
    store.delete("a/b")
    store.delete("a/b")
    assert store.keys() == []


def test_folders_and_sizes_are_listed(store):
    for key in ("a/y/1", "a/x/1", "a/x/2", "a/file", "b/z/1"):
        put(store, key, b"123")
    assert (store.folders(), store.folders("a/"), store.folders("c/")) == (
        ["a", "b"],
        ["x", "y"],
        [],
    )
    listed = store.inventory("a/x/")
    assert [(each.key, each.size) for each in listed] == [("a/x/1", 3), ("a/x/2", 3)]
    assert listed[0].written_at.tzinfo is not None


def test_a_large_object_is_whole_or_absent_and_is_read_in_any_order(store):
    block = bytes(range(256)) * 4099

    def write(key, fails=False):
        with store.create(key) as stream:
            for _ in range(18):
                stream.write(block)
            if fails:
                raise RuntimeError

    with pytest.raises(RuntimeError):
        write("large", fails=True)
    gc.collect()
    assert store.keys() == []
    write("large")
    with pytest.raises(ObjectExistsError):
        write("large")
    with store.open("large") as stream:
        stream.seek(-3, os.SEEK_END)
        assert stream.read(10) == block[-3:]
        stream.seek(0)
        assert hashlib.file_digest(stream, "md5").digest() == hashlib.md5(block * 18).digest()


def test_any_name_and_no_bytes_are_kept(store):
    key = "f/dt=2025-01-01/a b#?%20+é[1]*.csv"
    put(store, key, b"")
    assert (store.keys("f/"), get(store, key)) == ([key], b"")

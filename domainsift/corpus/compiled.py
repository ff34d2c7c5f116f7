"""What the compiled loops share: their decorator, a hash of bytes, and a hash table.

Hashing stays in uint64 throughout, because numba makes a float of uint64 + int64.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy import uint64

PADDING = bytes(8)
"""Must follow any buffer given to `hash_bytes`, which reads eight bytes at a time."""


def compiled(function: Callable[..., Any]) -> Any:
    """Compile serially and without the GIL: `parallel=True` would reset torch's threads."""
    try:
        return numba.njit(nogil=True, cache=True)(function)
    except RuntimeError:  # nowhere to write the cache
        return numba.njit(nogil=True)(function)


inlined: Any = numba.njit(inline="always")


@intrinsic
def _eight_bytes(typing_context: Any, buffer: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(64).as_pointer())
        return builder.load(address, align=1)

    return numba.uint64(buffer, position), generate


@inlined
def mix(key: uint64) -> uint64:
    """Scatter the bits, one to one."""
    key = (key ^ (key >> uint64(32))) * uint64(0xD6E8FEB86659FD93)
    key = (key ^ (key >> uint64(32))) * uint64(0xD6E8FEB86659FD93)
    return key ^ (key >> uint64(32))


@inlined
def hash_bytes(buffer: np.ndarray, start: int, end: int) -> uint64:
    """The stable key of `buffer[start:end]`, which is not empty."""
    key = uint64(end - start) * uint64(0x9E3779B97F4A7C15)
    while end - start > 8:
        key = mix(key ^ _eight_bytes(buffer, start))
        start += 8
    return key ^ (_eight_bytes(buffer, start) << uint64(64 - 8 * (end - start)))


@compiled
def empty_table() -> np.ndarray:
    """An open-addressed table. Each slot is (key, id + 1), and zeros while it is free."""
    return np.zeros((1024, 2), np.uint64)


@inlined
def slot_of(table: np.ndarray, key: uint64) -> uint64:
    """The slot that holds the key, or the free one where it belongs."""
    mask = uint64(len(table) - 1)
    slot = mix(key) & mask
    while table[slot, 0] != key and table[slot, 1] != 0:
        slot = (slot + uint64(1)) & mask
    return slot


@inlined
def id_of(table: np.ndarray, key: uint64, next_id: int) -> Any:
    """The key's id. A new key gets `next_id`."""
    slot = slot_of(table, key)
    if table[slot, 1] == 0:
        table[slot, 0] = key
        table[slot, 1] = next_id + 1
    return np.int64(table[slot, 1]) - 1


@compiled
def with_room(table: np.ndarray, keys: int) -> np.ndarray:
    """The table, or a larger copy, such that this many keys fill at most half of it."""
    size = len(table)
    while size < 2 * keys:
        size *= 2
    if size == len(table):
        return table
    larger = np.zeros((size, 2), np.uint64)
    for slot in range(len(table)):
        if table[slot, 1] != 0:
            id_of(larger, table[slot, 0], np.int64(table[slot, 1]) - 1)
    return larger


@compiled
def _intern(keys: np.ndarray, ids: np.ndarray, firsts: np.ndarray) -> tuple[np.ndarray, int]:
    table = empty_table()
    distinct = 0
    for start in range(0, len(keys), 4096):
        end = min(start + 4096, len(keys))
        table = with_room(table, distinct + end - start)
        for position in range(start, end):
            ids[position] = id_of(table, keys[position], distinct)
            firsts[distinct] = position
            distinct += ids[position] == distinct
    return table, distinct


@compiled
def _look_up(table: np.ndarray, keys: np.ndarray, ids: np.ndarray) -> None:
    for position in range(len(keys)):
        ids[position] = np.int64(table[slot_of(table, keys[position]), 1]) - 1


@inlined
def _place_in(sieve: np.ndarray, key: uint64) -> tuple[uint64, uint64]:
    key *= uint64(0x9E3779B97F4A7C15)
    return (key >> uint64(32)) & uint64(len(sieve) - 1), uint64(1) << (key >> uint64(58))


@inlined
def may_hold(sieve: np.ndarray, key: uint64) -> bool:
    word, bit = _place_in(sieve, key)
    return sieve[word] & bit != 0


@compiled
def sieve_of(keys: np.ndarray) -> np.ndarray:
    """A bit for each key. It turns most other keys away without a branch, from the CPU's cache."""
    size = 1
    while 4 * size < len(keys):
        size *= 2
    sieve = np.zeros(size, np.uint64)
    for key in keys:
        word, bit = _place_in(sieve, key)
        sieve[word] |= bit
    return sieve


class KeyIndex:
    """Numbers the distinct keys of an array, in order of first appearance."""

    def __init__(self, keys: np.ndarray) -> None:
        self.ids = np.empty(len(keys), np.int64)
        firsts = np.empty(len(keys), np.int64)
        self.table, distinct = _intern(keys, self.ids, firsts)
        self.firsts = firsts[:distinct]

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The id of each key, or -1 for one that is absent."""
        ids = np.empty(len(keys), np.int64)
        _look_up(self.table, keys, ids)
        return ids

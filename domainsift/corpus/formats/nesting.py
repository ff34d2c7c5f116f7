"""The brackets of JSON text: how deep they go, and where an array's items end."""

import numpy as np

from domainsift.corpus.compiled import compiled, inlined

DEEPEST = 200

State = tuple[int, bool, bool]
"""The depth, whether inside a string, and whether after a backslash."""

_OPEN, _CLOSE, _QUOTE, _BACKSLASH, _COMMA = b'{}"\\,'
_BRACE_BIT = ord("{") ^ ord("[")


@inlined
def _after(byte: int, state: State) -> State:
    depth, inside, escaped = state
    if inside:
        return depth, escaped or byte != _QUOTE, not escaped and byte == _BACKSLASH
    depth += int(byte | _BRACE_BIT == _OPEN) - int(byte | _BRACE_BIT == _CLOSE)
    return depth, byte == _QUOTE, False


@compiled
def first_too_deep(block: np.ndarray, ends: np.ndarray) -> int:
    """Which of the rows that end at these places is the first past the limit, or -1."""
    start = 0
    for row, end in enumerate(ends):
        line, start = block[start:end], end
        opened = 0
        for position in range(len(line)):  # compiles to SIMD, and clears nearly every row
            opened += line[position] | _BRACE_BIT == _OPEN
        state = (0, False, False)
        for position in range(len(line) if opened > DEEPEST else 0):
            state = _after(int(line[position]), state)
            if state[0] > DEEPEST:
                return row
    return -1


@compiled
def item_ends(block: np.ndarray, state: State) -> tuple[np.ndarray, State]:
    """The places of the outer array's commas, and of its last bracket, where the depth is 0."""
    ends, found = np.empty(len(block), np.int64), 0
    for position, byte in enumerate(block):
        state = _after(int(byte), state)
        if state[0] == 0 or (byte == _COMMA and state[0] == 1 and not state[1]):
            ends[found] = position
            found += 1
            if state[0] == 0:
                break
    return ends[:found], state

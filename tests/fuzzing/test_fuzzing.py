"""The first cases of each fuzzer. docs/architecture.md says how to run them for longer."""

import pytest

from tests.fuzzing import bindings, parsers
from tests.fuzzing.driver import fuzz


def test_the_extension_does_its_work_or_raises():
    assert len(fuzz(bindings.case, range(1500))) == 2 * len(bindings.CALLS)


@pytest.mark.filterwarnings("ignore:invalid escape sequence")  # from the codec unicode_escape
def test_a_damaged_file_is_read_or_refused():
    outcomes = fuzz(parsers.case, range(1500))
    assert {kind for kind, _ in outcomes} == {"corpus", "side_file", "word_vectors", "graph", "run"}
    assert outcomes["corpus", "read"] > 200 < outcomes["corpus", "refused"]

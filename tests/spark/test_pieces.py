import numpy as np

from wenlei.spark import pieces


def test_objects_of_any_size_come_back_whole_from_small_pieces():
    values = [np.arange(size, dtype=np.int32) for size in (0, 1, 65_500, 65_536, 1_000_000)]
    cut = list(pieces.cut_all(values))
    assert max(map(len, cut)) == 1 << 18
    for found, value in zip(pieces.joined(cut), values, strict=True):
        np.testing.assert_array_equal(found, value)
        assert found.flags.writeable
    assert list(pieces.joined([])) == []

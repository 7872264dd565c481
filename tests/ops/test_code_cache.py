import subprocess
import sys

from support.paths import ROOT

SCRIPT = """
import sys, numpy
from cemt.ops import hashing
assert hashing.Index(numpy.array([7, 5])).find(numpy.array([5, 6])).tolist() == [1, -1]
print(len(hashing._find.stats.cache_hits), len(hashing._find.stats.cache_misses))
"""


def test_a_second_process_loads_a_kernel_and_compiles_nothing():
    outputs = [subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=ROOT, text=True) for _ in range(2)]
    assert outputs[1].split() == ["1", "0"]

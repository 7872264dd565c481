"""The findings of many translations."""

from dataclasses import astuple, dataclass

import numpy as np
import pyarrow as pa

from cemt.checks.findings import FINDING, Finding
from cemt.ops.caching import cached_attribute
from cemt.ops.ragged import offsets_of


@dataclass(frozen=True, eq=False)
class Checked:
    """Translations with their findings."""

    texts: pa.Array
    findings: dict[int, list[Finding]]  # by row, in order, where there are any

    @cached_attribute
    def is_critical(self) -> np.ndarray:
        """A mask of the translations that have a critical finding."""
        mask = np.zeros(len(self.texts), bool)
        mask[list(self.findings)] = [findings[0].critical for findings in self.findings.values()]
        return mask

    def to_lists(self) -> list[list[Finding]]:
        """Return a Python list of findings for each translation."""
        return [self.findings.get(row, []) for row in range(len(self.texts))]

    def to_arrow(self) -> pa.Array:
        """Return an Arrow array with a list of findings for each translation."""
        counts = np.zeros(len(self.texts), np.int64)
        counts[list(self.findings)] = list(map(len, self.findings.values()))
        flat = [astuple(finding) for findings in self.findings.values() for finding in findings]
        return pa.LargeListArray.from_arrays(offsets_of(counts), pa.array(flat, FINDING))

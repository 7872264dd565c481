"""Every check, and running them all."""

from collections.abc import Callable, Container, Iterable

from cemt.checks.findings import Finding
from cemt.checks.pairs import Pairs

Found = Iterable[tuple[int, Finding]]  # each finding with the row of its pair, in any order
Check = Callable[[Pairs], Found]

CHECKS: list[Check] = []


def register(check: Check) -> Check:
    """Add a check to those that every command runs. What it finds in a pair must not depend on the others."""
    CHECKS.append(check)
    return check


def run_checks(pairs: Pairs, ignored: Container[str] = ()) -> dict[int, list[Finding]]:
    """The findings by row, for the rows that have any. Critical ones come first."""
    found: dict[int, list[Finding]] = {}
    for check in CHECKS if len(pairs) else ():
        for row, finding in () if check.__name__ in ignored else check(pairs):
            found.setdefault(row, []).append(finding)
    return {row: sorted(found[row], key=lambda finding: not finding.critical) for row in sorted(found)}

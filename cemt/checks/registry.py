"""The list of all checks, and running them."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass

from cemt.checks.findings import Finding
from cemt.checks.pairs import Pairs

RowFindings = Iterable[tuple[int, Finding]]  # each finding with the row of its pair, in any order
BatchCheck = Callable[[Pairs], RowFindings]


@dataclass(frozen=True)
class Check:
    """A registered check.

    Attributes:
        name: what `--ignore` takes to skip it.
        kinds: those of its findings, which `--ignore` takes too. None if a plug-in has not declared them.
        module: where it is defined.
        run: finds what is wrong with many pairs at once.
    """

    name: str
    kinds: tuple[str, ...] | None
    module: str
    run: BatchCheck


CHECKS: list[Check] = []


def builtin(check: BatchCheck) -> BatchCheck:
    """Register one of cemt's checks. Its function is named after the kind of its findings."""
    CHECKS.append(Check(check.__name__, (check.__name__,), check.__module__, check))
    return check


def run_checks(pairs: Pairs, ignored: Container[str] = ()) -> dict[int, list[Finding]]:
    """Run the checks, and return the findings of each row that has any, critical ones first.

    `ignored` has the names of checks to skip, and the kinds of findings to drop.
    """
    by_row: dict[int, list[Finding]] = {}
    for check in CHECKS if len(pairs) else ():
        for row, finding in () if check.name in ignored else check.run(pairs):
            if finding.kind not in ignored:
                by_row.setdefault(row, []).append(finding)
    return {row: sorted(by_row[row], key=lambda finding: not finding.critical) for row in sorted(by_row)}

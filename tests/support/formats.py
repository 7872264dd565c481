"""Picking fields of what a reader gives."""


def pick(found, *names):
    return [tuple(row[name] for name in names) for row in found]

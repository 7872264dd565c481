"""Picking fields of what a reader gives."""


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]

"""Holds the SQL that Tailrace sends against sqlglot's Oracle grammar, which we did not write."""

import re
from functools import cache

import sqlglot
from sqlglot import expressions


def _calls_as_query(block):
    return f"SELECT {block[1].replace('; ', ', ')} FROM DUAL"


def _settings_as_update(statement):
    return "UPDATE session SET " + re.sub(r"(?<=') (?=\w+ = )", ", ", statement[1])


# What sqlglot has no grammar for. Each is recast, so that its expressions are still parsed.
EXCEPTIONS = {
    r"^BEGIN (.*); END;$": _calls_as_query,
    r"^ALTER SESSION SET (.*)": _settings_as_update,
    r"XMLSERIALIZE\(CONTENT ": "CAST(",
}


@cache
def _fault(sql):
    for pattern, replacement in EXCEPTIONS.items():
        sql = re.sub(pattern, replacement, sql, flags=re.DOTALL)
    try:
        trees = sqlglot.parse(sql, dialect="oracle")
    except sqlglot.errors.SqlglotError as error:
        return f"{sql}\n  {error}"
    # A Command is text that sqlglot passed over.
    if any(tree and tree.find(expressions.Command) for tree in trees):
        return f"{sql}\n  was not understood"
    return None


def check_grammar(statements):
    if faults := list(filter(None, map(_fault, sorted(statements)))):
        raise AssertionError("\n".join(faults))

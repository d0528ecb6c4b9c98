"""A small simulated Oracle: tables, SQL, the dictionary, redo and LogMiner.

It follows Oracle's documentation and redo captured from real servers. Agreeing with it is not the
same as agreeing with Oracle.
"""

from tests.oracle_sim.database import Database
from tests.oracle_sim.errors import OraError
from tests.oracle_sim.redo import Operation
from tests.oracle_sim.samples import load_hr
from tests.oracle_sim.session import Session
from tests.oracle_sim.storage_formats import stored
from tests.oracle_sim.values import Column, DaysSeconds, Moment, Result, YearsMonths

__all__ = [
    "Column",
    "Database",
    "DaysSeconds",
    "Moment",
    "Operation",
    "OraError",
    "Result",
    "Session",
    "YearsMonths",
    "load_hr",
    "stored",
]

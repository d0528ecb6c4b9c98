"""A small simulated Oracle: tables, SQL, the dictionary, redo and LogMiner.

It follows Oracle's documentation and redo captured from real servers. Agreeing with it is not the
same as agreeing with Oracle.
"""

from tests.oracle_sim.errors import OraError
from tests.oracle_sim.storage_formats import stored
from tests.oracle_sim.values import Column, DaysSeconds, Moment, Result, YearsMonths

__all__ = ["Column", "DaysSeconds", "Moment", "OraError", "Result", "YearsMonths", "stored"]

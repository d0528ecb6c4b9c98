"""Ties the simulated Oracle to redo captured from real servers, and to Oracle's documentation."""

import json
import re
from decimal import Decimal

import pytest

from tests.harness.paths import ROOT
from tests.oracle_sim import Database, Moment, Operation, OraError, load_hr
from tests.oracle_sim.samples import script_statements

DATA = ROOT.parent / "shared/data/oracle"
NLS = """ALTER SESSION SET NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS'
    NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF9' TIME_ZONE = '00:00'
    NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM'"""
OPTIONS = """DBMS_LOGMNR.DICT_FROM_ONLINE_CATALOG + DBMS_LOGMNR.NO_ROWID_IN_STMT
    + SYS.DBMS_LOGMNR.NO_SQL_DELIMITER"""
LOGS = """SELECT name FROM v$archived_log WHERE status = 'A' UNION ALL
    SELECT MIN(member) FROM v$log l JOIN v$logfile f ON f.group# = l.group#
    WHERE l.archived = 'NO' GROUP BY l.group#"""
CAPTURED_TYPES = [
    ("CHAR(10)", "'abc'"),
    ("NCHAR(10)", "N'nchár'"),
    ("VARCHAR2(100)", "'plain ''quoted'' text'"),
    ("NVARCHAR2(100)", "N'ünïcode ☃ text'"),
    ("NUMBER", "1234567890.123456789"),
    ("NUMBER(10,2)", "-42.50"),
    ("FLOAT", "3.14159"),
    ("BINARY_FLOAT", "1.5e10"),
    ("BINARY_DOUBLE", "0"),
    ("DATE", "TO_DATE('28.02.2026 13:45:59', 'DD.MM.YYYY HH24:MI:SS')"),
    ("TIMESTAMP(6)", "TIMESTAMP '2026-03-29 01:30:00.123456'"),
    ("TIMESTAMP(9)", "TIMESTAMP '2026-03-29 01:30:00.123456789'"),
    ("TIMESTAMP WITH TIME ZONE", "TIMESTAMP '2026-03-29 01:30:00.5 +05:30'"),
    ("TIMESTAMP WITH LOCAL TIME ZONE", "TIMESTAMP '2026-10-25 04:30:00.25 +02:00'"),
    ("INTERVAL YEAR(4) TO MONTH", "INTERVAL '12-3' YEAR TO MONTH"),
    ("INTERVAL DAY(5) TO SECOND(6)", "INTERVAL '5 04:03:02.123456' DAY TO SECOND"),
    ("RAW(100)", "HEXTORAW('DEADBEEF00FF')"),
    ("CLOB", "'short clob'"),
    ("NCLOB", "N'short nclob'"),
    ("BLOB", "HEXTORAW('CAFEBABE')"),
    ("XMLTYPE", "XMLTYPE('<a><b>1</b></a>')"),
]
RECORDED_NAMES = {
    "SELECT_LOB_LOCATOR": "SEL_LOB_LOCATOR",
    "EXTENDED_STRING_BEGIN": "STRING_BEGIN",
    "EXTENDED_STRING_WRITE": "STRING_WRITE",
}


@pytest.fixture
def sample_database():
    """The folder of captured redo and sample schemas."""
    if not DATA.is_dir():
        pytest.skip(f"the Oracle samples are not in {DATA}")
    return DATA


def login(database, service=None, **how):
    session = database.connect("system", "oracle", service, **how)
    session.execute(NLS)
    return session


def run(session, script):
    for statement in script.split(";"):
        session.execute(statement)


def with_table(database, service=None):
    session = login(database, service)
    session.execute("CREATE USER t_schema IDENTIFIED BY secret")
    session.execute("ALTER SESSION SET CURRENT_SCHEMA = t_schema")
    session.execute("CREATE TABLE t (id NUMBER PRIMARY KEY, v VARCHAR2(20))")
    session.execute("ALTER TABLE t ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS")
    return session


@pytest.fixture
def database():
    return Database(max_string_size="EXTENDED")


@pytest.fixture
def session(database):
    return with_table(database)


def start_mining(session):
    for number, (name,) in enumerate(session.rows(LOGS)):
        session.execute("BEGIN DBMS_LOGMNR.ADD_LOGFILE(:1, :2); END;", [name, "31"[not number]])
    session.execute(f"BEGIN DBMS_LOGMNR.START_LOGMNR(options => {OPTIONS}); END;")


def mine(session, columns="sql_redo", where="seg_owner <> 'SYS' AND operation_code <> 5"):
    start_mining(session)
    rows = session.rows(f"SELECT {columns} FROM v$logmnr_contents WHERE {where}")
    return rows if "," in columns else [value for (value,) in rows]


def statements(session):
    pieces = mine(session, "sql_redo, csf")
    joined = "".join(text + "\0" * (not more) for text, more in pieces if text)
    return joined.split("\0")[:-1]


def error_of(action, *arguments):
    with pytest.raises(OraError) as caught:
        action(*arguments)
    return caught.value.code


def test_oracle_sql_redo_equals_the_captured_lines(session, sample_database):
    for number, (kind, literal) in enumerate(CAPTURED_TYPES):
        session.execute(f"CREATE TABLE t{number} (id NUMBER PRIMARY KEY, val {kind})")
        session.execute(f"ALTER TABLE t{number} ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS")
        session.execute(f"INSERT INTO t{number} VALUES (1, {literal})")
        session.execute(f"INSERT INTO t{number} VALUES (2, NULL)")
    session.execute("CREATE TABLE unsupported (id NUMBER, val BOOLEAN)")
    for _ in range(10):
        session.execute("INSERT INTO unsupported VALUES (1, TRUE)")
    columns = ", ".join(f"c{i} {kind}" for i, (kind, _) in enumerate(CAPTURED_TYPES[:17]))
    literals = ", ".join(literal for _, literal in CAPTURED_TYPES[:17])
    for table, level in ("classic_all", "ALL"), ("classic_pk", "PRIMARY KEY"):
        run(
            session,
            f"""CREATE TABLE {table} (id NUMBER PRIMARY KEY, {columns});
            ALTER TABLE {table} ADD SUPPLEMENTAL LOG DATA ({level}) COLUMNS;
            INSERT INTO {table} VALUES (1, {literals});
            INSERT INTO {table} (id, c4, c9) VALUES (3, 0, DATE '1900-01-01');
            UPDATE {table} SET c2 = 'changed', c4 = 1 WHERE id = 1;
            DELETE FROM {table} WHERE id = 3""",
        )
    run(
        session,
        """CREATE TABLE longrow (id NUMBER, a VARCHAR2(4000), b VARCHAR2(4000), c VARCHAR2(4000));
        INSERT INTO longrow
        VALUES (1, RPAD('a', 4000, 'a'), RPAD('b', 4000, 'b'), RPAD('c', 4000, 'c'))""",
    )
    mined = "\n".join(text for text in statements(session) if text != "XML DOC END")
    captured = (sample_database / "sqlredo/types-and-lobs.txt").read_text()
    assert mined.splitlines() == captured.splitlines()


@pytest.mark.parametrize("number", range(18))
def test_oracle_lob_and_savepoint_rows_come_in_the_recorded_order(number, sample_database):
    lines = (sample_database / "rollback/lob-savepoint-sequences.jsonl").read_text().splitlines()
    recorded = json.loads(lines[number])
    session = login(Database(version="23.26.2.0.0", max_string_size="EXTENDED"))
    for block, statement in re.findall(r"(DECLARE.*END;)|([^; ][^;]*);", recorded["workload"]):
        session.execute(block or statement)
    # The recording leaves out the end of a 32K string.
    where = "seg_owner = 'SYSTEM' AND operation_code NOT IN (5, 93) AND csf = 0"
    rows = mine(session, "operation_code, rollback, row_id, rs_id", where)

    def shape(rows):
        """Numbers ROW_IDs and addresses by their first appearance."""
        ids, addresses = {None: 0}, {}
        return [
            (op, undo, ids.setdefault(rowid, len(ids)), addresses.setdefault(at, len(addresses)))
            for op, undo, rowid, at in rows
        ]

    assert shape(
        (Operation(op).name, undo, None if rowid.endswith("A" * 12) else rowid, address)
        for op, undo, rowid, address in rows
    ) == shape(
        (
            RECORDED_NAMES.get(row["op"], row["op"]),
            row["rollback"],
            None if row["row_id"] == "placeholder" else row["row_id"],
            row["record"],
        )
        for row in recorded["rows"]
    )


@pytest.mark.parametrize(
    ("expression", "hexadecimal"),
    [
        *[("0", "80"), ("1", "c102"), ("4000", "c229"), ("11000", "c3020b"), (".5", "c033")],
        *[("-1", "3e6466"), ("-0.1828", "3f534966"), ("1.7320508", "c1024a153351")],
        ("TO_DATE('2026-02-28 13:45:59')", "787e021c0e2e3c"),
        ("TO_YMINTERVAL('3-7')", "8000000343"),
        ("TO_DSINTERVAL('5 04:03:02.123456')", "80000005403f3e875bca00"),
        ("1.5f", "bfc00000"),
        ("-2.25f", "3fefffff"),
    ],
)
def test_oracle_stored_formats_equal_the_published_vectors(session, expression, hexadecimal):
    result = session.execute(f"SELECT {expression} FROM dual")
    assert session.stored(next(result.rows)[0], result.columns[0]).hex() == hexadecimal


def test_oracle_rowid_has_its_documented_fields_and_order(session):
    made = "DBMS_ROWID.ROWID_CREATE(1, 73424, 5, 134, 60)"
    later = "CHARTOROWID('AAAR7QAAFAAAACGAA+')"
    assert session.rows(f"SELECT {made} FROM dual WHERE {made} < {later}") == [
        ("AAAR7QAAFAAAACGAA8",)
    ]


def test_oracle_hr_schema_loads_and_answers_its_well_known_queries(session, sample_database):
    load_hr(session, sample_database / "sample-schemas")
    session.execute("ALTER SESSION SET CURRENT_SCHEMA = hr")
    assert session.rows("SELECT COUNT(*), SUM(salary) FROM employees") == [(107, 691416)]
    assert session.rows("SELECT COUNT(*) FROM emp_details_view") == [(106,)]
    assert session.rows(
        """WITH sizes AS (SELECT department_id id, COUNT(*) n FROM employees GROUP BY department_id)
        SELECT department_name, n, (SELECT city FROM locations WHERE location_id = d.location_id)
        FROM departments d LEFT JOIN sizes ON id = department_id
        ORDER BY n DESC NULLS LAST OFFSET 1 ROW FETCH NEXT 1 ROW ONLY"""
    ) == [("Sales", 34, "Oxford")]
    assert session.rows(
        """SELECT COUNT(*) FROM departments d
        WHERE NOT EXISTS (SELECT 1 FROM employees e WHERE e.department_id = d.department_id)"""
    ) == [(16,)]
    assert session.rows(
        """SELECT c.column_name, t.data_type
        FROM all_constraints k, all_cons_columns c, all_tab_cols t
        WHERE (k.owner, k.table_name) IN (('HR', 'JOB_HISTORY')) AND k.constraint_type = 'P'
        AND c.constraint_name = k.constraint_name AND t.table_name = c.table_name
        AND t.column_name = c.column_name ORDER BY c.position"""
    ) == [("EMPLOYEE_ID", "NUMBER"), ("START_DATE", "DATE")]
    assert error_of(session.execute, "DELETE FROM regions") == 2292


def test_oracle_script_reader_keeps_semicolons_in_strings_and_blocks():
    script = "REM x\nCOMMENT 'a;\nb';\nBEGIN\n NULL;\nEND;\n/\n"
    assert list(script_statements(script)) == ["COMMENT 'a;\nb'", "BEGIN\n NULL;\nEND;\n"]


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("NVL('', 'null')", "null"),
        ("'a' || NULL || 0.50", "a.5"),
        ("1 / 3", "." + "3" * 40),
        ("-12345678901234567890123456789012345678 + 1", "-12345678901234567890123456789012345677"),
        ("DECODE(NULL, 1, 'one', NULL, 'none', 'other')", "none"),
        ("CASE WHEN 1 NOT IN (2, NULL) THEN 'in' WHEN 'a' = 'a ' THEN 'padded' END", "padded"),
        ("CASE WHEN 'a_c' LIKE 'a!_%' ESCAPE '!' THEN SUBSTR('abcd', -3, 2) END", "bc"),
        (
            "TO_CHAR(255, 'FM0XXX') || TO_NUMBER('ff', 'XX') || TO_CHAR(1.5, '90.00')",
            "00FF255  1.50",
        ),
        ("DATE '1582-10-04' + 1", "1582-10-15 00:00:00"),
        ("TO_CHAR(DATE '-0044-03-15', 'SYYYY YYYY DD-MON-RR')", "-0044 0044 15-MAR-44"),
        (
            "SYS_EXTRACT_UTC(TIMESTAMP '2026-01-01 01:00:00 -05:30')",
            "2026-01-01 06:30:00.000000000",
        ),
        ("CAST(2.555 AS NUMBER(5, 2)) || LENGTHB(UNISTR('\\D83D\\DE00'))", "2.564"),
        ("XMLSERIALIZE(CONTENT XMLTYPE('<a/>') AS CLOB)", "<a/>"),
        ("SYS_CONTEXT('USERENV', 'CON_NAME') || DBTIMEZONE", "ORCL+00:00"),
    ],
)
def test_oracle_expressions_follow_the_documented_rules(session, expression, text):
    result = session.execute(f"SELECT {expression} FROM dual")
    assert session.to_text(next(result.rows)[0], result.columns[0]) == text


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("SELECT 1 FROM dual;", 933),
        ("SELECT 1 FROM dual AS d", 933),
        ("SELECT 1 FROM dual LIMIT 1", 900),
        ("SELECT 1", 923),
        ("SELECT 1, FROM dual", 936),
        ("SELECT 1 AS size FROM dual", 936),
        ('SELECT "dummy" FROM dual', 904),
        ("SELECT IFNULL(1, 2) FROM dual", 904),
        ("SELECT id FROM t a, t b", 918),
        ("SELECT v, COUNT(*) FROM t", 979),
        ("SELECT * FROM nowhere", 942),
        ("SELECT :x FROM dual", 1008),
        ("SELECT 1 FROM t WHERE id = 'x' || id OR SYSDATE = 1", 932),
        ("SELECT 1 FROM dual UNION ALL SELECT 'a' FROM dual", 1790),
        ("SELECT UPPER(data_default) FROM all_tab_cols", 932),
        ("SELECT data_default FROM all_tab_cols ORDER BY 1", 997),
        ("SELECT 1 FROM dual WHERE EMPTY_CLOB() = 'a'", 932),
        pytest.param(f"SELECT 1 FROM t WHERE id IN ({'1,' * 1000}1)", 1795, id="long list"),
        ("SELECT * FROM t SAMPLE (1)", 3001),
        ("SELECT * FROM v$logmnr_contents", 1306),
        ("BEGIN DBMS_LOGMNR.END_LOGMNR; END;", 1307),
        ("BEGIN DBMS_LOGMNR.START_LOGMNR(options => 16); END;", 1292),
        ("BEGIN DBMS_LOGMNR.START_LOGMNR(options => 24); END;", 1298),
        ("BEGIN DBMS_LOGMNR.START_LOGMNR(first => 1); END;", 6550),
        ("INSERT INTO t VALUES (1, RPAD('x', 21))", 12899),
        ("INSERT INTO t (v) VALUES ('x')", 1400),
        ("MERGE INTO t", 900),
    ],
)
def test_oracle_refuses_what_oracle_refuses_or_it_does_not_know(session, sql, code):
    assert error_of(session.rows, sql) == code


def test_oracle_char_matches_a_short_literal_but_not_a_short_bind(session):
    run(session, "CREATE TABLE c (k CHAR(3) PRIMARY KEY); INSERT INTO c VALUES ('a')")
    assert session.rows("SELECT k FROM c WHERE k = 'a'") == [("a  ",)]
    assert session.rows("SELECT k FROM c WHERE k = :k", {"k": "a"}) == []


def test_oracle_keys_may_pass_through_each_other_and_a_clash_leaves_undo(session):
    run(session, "INSERT INTO t VALUES (1, 'a'); INSERT INTO t VALUES (2, 'b')")
    assert session.execute("UPDATE t SET id = id + 1").rowcount == 2
    assert error_of(session.execute, "INSERT INTO t VALUES (3, 'c')") == 1
    assert session.rows("SELECT id, v FROM t") == [(2, "a"), (3, "b")]
    *_, (_, _, inserted), undo = mine(session, "sql_redo, rollback, row_id")
    assert undo == (f'delete from "T_SCHEMA"."T" where ROWID = \'{inserted}\'', 1, inserted)


def test_oracle_flashback_sees_the_past_until_undo_or_the_definition_goes(database, session):
    run(session, "INSERT INTO t VALUES (1, 'a'); INSERT INTO t VALUES (2, 'a'); COMMIT")
    session.execute("UPDATE t SET v = 'b'")
    assert login(database).rows("SELECT DISTINCT v FROM t_schema.t") == [("a",)]
    past = f"SELECT v FROM t AS OF SCN {session.rows('SELECT current_scn FROM v$database')[0][0]}"
    session.commit()
    rows = session.execute(past).rows
    assert next(rows) == ("a",)
    database.expire_undo()
    assert error_of(next, rows) == 1555
    session.execute("TRUNCATE TABLE t")
    assert error_of(session.rows, past) == 1466
    assert error_of(session.rows, past + "000") == 8181


def test_oracle_extents_cut_a_table_into_ranges_that_hold_each_row_once(session):
    session.execute("INSERT INTO t VALUES (1, 'a')")
    for power in range(10):
        session.execute("INSERT INTO t SELECT id + :1, v FROM t", [2**power])
    ranges = session.rows(
        """SELECT DBMS_ROWID.ROWID_CREATE(1, data_object_id, relative_fno, block_id, 0),
            DBMS_ROWID.ROWID_CREATE(1, data_object_id, relative_fno, block_id + blocks, 0)
        FROM dba_extents e JOIN dba_objects o ON o.owner = e.owner AND object_name = segment_name"""
    )
    count = "SELECT COUNT(*) FROM t WHERE ROWID >= CHARTOROWID(:lo) AND ROWID < :hi"
    assert [session.rows(count, ends) for ends in ranges] == [[(128,)]] * 8


def test_oracle_needs_the_documented_grants(database, session):
    assert error_of(database.connect, "t_schema", "wrong") == 1017
    assert error_of(database.connect, "t_schema", "secret", "other") == 12514
    run(session, "CREATE USER miner IDENTIFIED BY m; GRANT CREATE SESSION TO miner")
    miner = database.connect("miner", "m")
    for sql, code, grant in [
        ("SELECT * FROM v$log", 942, "SELECT ON V_$LOG"),
        ("SELECT * FROM dba_extents", 942, "SELECT_CATALOG_ROLE"),
        ("SELECT * FROM t_schema.t", 942, "SELECT ON t"),
        (f"SELECT * FROM t_schema.t AS OF SCN {database.scn}", 1031, "FLASHBACK ANY TABLE"),
    ]:
        assert error_of(miner.rows, sql) == code
        session.execute(f"GRANT {grant} TO miner")
        miner.rows(sql)
    for code, grant in (6550, "EXECUTE ON DBMS_LOGMNR"), (1031, "LOGMINING"):
        assert error_of(start_mining, miner) == code
        session.execute(f"GRANT {grant} TO miner")
    assert mine(miner) == []
    assert LOGS in database.statements["MINER"]


def test_oracle_ddl_changes_how_older_redo_is_mined(session):
    run(session, "INSERT INTO t VALUES (1, 'ab'); ALTER TABLE t ADD (w NUMBER DEFAULT 7 NOT NULL)")
    assert session.rows("SELECT * FROM t") == [(1, "ab", 7)]
    cells = """("COL 1","COL 2") values (HEXTORAW('c102'),HEXTORAW('6162'))"""
    assert mine(session, "sql_redo, status") == [(f'insert into "T_SCHEMA"."T"{cells}', 2)]
    session.execute("DROP TABLE t")
    assert re.fullmatch(r"BIN\$.{22}==\$0", mine(session, "table_name")[0])
    session.execute("PURGE DBA_RECYCLEBIN")
    assert mine(session) == [f'insert into "UNKNOWN"."OBJ# 73424"{cells}']


def test_oracle_catalog_follows_each_alteration_and_a_failed_one_leaves_no_trace(session):
    run(
        session,
        """CREATE TABLE p (id INT GENERATED ALWAYS AS IDENTITY, a FLOAT(10), b NUMBER(3) INVISIBLE,
            c AS (a * 2), d NUMBER) ENABLE ROW MOVEMENT PARTITION BY RANGE (a)
            (PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN (MAXVALUE));
        INSERT INTO p (a) VALUES (1); INSERT INTO p (a) VALUES (2);
        UPDATE p SET a = 20 WHERE id = 2""",
    )
    assert mine(session, "operation, seg_name")[2:] == [("DELETE", "P,LOW"), ("INSERT", "P,HIGH")]
    run(
        session,
        """ALTER TABLE p TRUNCATE PARTITION low; ALTER TABLE p MODIFY b NUMBER(5, 1);
        ALTER TABLE p DROP COLUMN d; ALTER TABLE p RENAME COLUMN b TO e; ALTER TABLE p MOVE;
        CREATE UNIQUE INDEX i ON p (id DESC); ALTER TABLE p RENAME TO q""",
    )
    assert error_of(session.execute, "ALTER TABLE q ADD (f DATE, g DATE NOT NULL)") == 1758
    assert session.rows("SELECT * FROM q") == [(2, 20, 40)]
    assert session.rows(
        """SELECT column_name, data_type, data_precision, data_scale, column_id, segment_column_id
        FROM all_tab_cols WHERE table_name = 'Q' AND user_generated = 'YES'"""
    ) == [
        ("ID", "NUMBER", None, 0, 1, 1),
        ("A", "FLOAT", 10, None, 2, 2),
        ("E", "NUMBER", 5, 1, None, 3),
        ("C", "NUMBER", None, None, 3, None),
    ]


def test_oracle_held_redo_arrives_late_with_its_old_scn(database, session):
    late = login(database)
    late.hold_redo()
    late.execute("INSERT INTO t_schema.t VALUES (1, 'late')")
    run(session, "INSERT INTO t VALUES (2, 'prompt'); COMMIT")
    (prompt,) = mine(session, "scn")
    late.commit()
    first, second = mine(session, "scn")
    assert second < first == prompt


def test_oracle_cuts_sql_redo_at_any_size(database, session):
    session.execute("INSERT INTO t VALUES (1, 'é''☃')")
    whole = statements(session)
    for database.csf_size in range(3, 70):
        assert statements(session) == whole
        assert max(len(piece.encode()) for piece in mine(session)) <= database.csf_size


def test_oracle_quirks_of_text(database, session):
    session.execute("CREATE TABLE q (d DATE, s VARCHAR2(8000))")
    session.execute("INSERT INTO q (d) VALUES (:1)", [Moment(0, 1, 2)])
    session.execute("UPDATE q SET s = 'x'', y'")
    database.table_alias = database.undoubled_quotes = True
    inserted, updated = mine(session)
    assert "TO_DATE('0000-01-02 00:00:00', 'YYYY-MM-DD HH24:MI:SS')" in inserted
    assert updated == """update "T_SCHEMA"."Q" a set a."S" = 'x', y'"""
    assert "TO_DATE('02-JAN-00', 'DD-MON-RR')" in mine(database.connect("system", "oracle"))[0]


def test_oracle_quirks_of_transactions(database, session):
    since = f"scn > {database.scn}"
    database.partial_xids = database.zero_rollback_rs_ids = True
    session.next_xid = 5, 8, 744
    session.execute("INSERT INTO t VALUES (1, 'a')")
    database.zero_start_scn_reads = 1
    starts = [session.rows("SELECT SIGN(start_scn) FROM gv$transaction") for _ in range(2)]
    assert starts == [[(0,)], [(1,)]]
    session.rollback()
    database.phantom_start()
    database.missing_scn()
    assert mine(session, "operation_code, RAWTOHEX(xid), SIGN(rbasqn)", since) == [
        (6, "05000800E8020000", 1),
        (1, "05000800E8020000", 1),
        (2, "05000800FFFFFFFF", 1),
        (36, "05000800FFFFFFFF", 0),
        (6, "0" * 16, 1),
        (34, "0" * 16, 1),
    ]


def test_oracle_pdbs_share_an_xid_and_a_commit_scn_and_mine_their_own_rows():
    database = Database(cdb=True, pdbs=["A", "B"])
    sessions = [with_table(database, pdb) for pdb in "AB"]
    for session in sessions:
        session.next_xid = 1, 2, 3
        session.execute("INSERT INTO t VALUES (1, 'a')")
    scn = database.commit_together(*sessions)
    commits = mine(login(database), "src_con_name, xidsqn", f"scn = {scn}")
    assert commits == [("A", 3), ("B", 3)]
    inside = sessions[1]
    assert error_of(start_mining, inside) == 65040
    inside.execute("BEGIN DBMS_LOGMNR.START_LOGMNR(:s, :s, options => 16); END;", [str(scn)])
    assert inside.rows("SELECT src_con_name, sql_redo FROM v$logmnr_contents") == [("B", "commit;")]


def test_oracle_slow_thread_writes_below_what_the_other_has_reached():
    database = Database(threads=2)
    fast, slow = with_table(database), login(database, thread=2)
    fast.execute("ALTER SYSTEM ARCHIVE LOG CURRENT")
    assert fast.rows("SELECT thread#, sequence# FROM v$archived_log") == [(1, 1), (2, 1)]
    database.stall_thread(2)
    run(slow, "INSERT INTO t_schema.t VALUES (2, 'a'); COMMIT")
    run(fast, "INSERT INTO t VALUES (1, 'a'); COMMIT")
    assert mine(fast, "thread#") == [1]
    ((reached,),) = fast.rows("SELECT MIN(last_redo_change#) FROM v$thread")
    database.resume_thread(2)
    assert mine(fast, "thread#", f"operation_code = 1 AND scn > {reached}") == [2, 1]


def test_oracle_logs_lag_get_overwritten_and_go_missing(database, session):
    database.pause_archiver()
    database.switch_log()
    assert session.rows("SELECT status, archived FROM v$log WHERE sequence# = 1") == [
        ("ACTIVE", "NO")
    ]
    start_mining(session)
    rows = session.execute("SELECT scn FROM v$logmnr_contents").rows
    next(rows)
    database.overwrite_log(1)
    assert error_of(list, rows) == 310
    database.delete_log(2)
    assert error_of(start_mining, session) == 1291
    database.remove_log_file(1)
    assert error_of(start_mining, session) == 1284
    database.resetlogs()
    assert error_of(session.commit) == 3113
    assert login(database).rows("SELECT sequence# FROM v$thread") == [(1,)]


def test_oracle_triggers_act_in_mid_fetch(database, session):
    run(session, "INSERT INTO t VALUES (1, 'a'); INSERT INTO t VALUES (2, 'b'); COMMIT")
    seen = []
    database.on_next("FROM t", lambda: seen.append("before"))
    failure = database.fail_next("FROM t", 3113, after_rows=1)
    assert error_of(seen.extend, session.execute("SELECT id FROM t").rows) == 3113
    assert (seen, failure.fired) == (["before", (Decimal(1),)], 1)
    assert error_of(session.commit) == 3114
    assert len(login(database).rows("SELECT id FROM t_schema.t")) == 2


def test_oracle_lob_append_logs_only_the_fragment(session):
    run(session, "CREATE TABLE l (id NUMBER, c CLOB); INSERT INTO l VALUES (1, 'ab')")
    session.append_lob("l", "c", "id = 1", "cd")
    assert session.rows("SELECT c FROM l") == [("abcd",)]
    assert statements(session)[-1] == " buf_c := 'cd';\n dbms_lob.write(loc_c, 2, 3, buf_c);\n"


def test_oracle_checks_deferred_keys_at_commit_and_logs_cascades(session):
    run(
        session,
        """CREATE TABLE child (id NUMBER REFERENCES t ON DELETE CASCADE,
            u NUMBER UNIQUE INITIALLY DEFERRED);
        INSERT INTO t VALUES (1, 'a'); INSERT INTO child VALUES (1, 1); COMMIT;
        INSERT INTO child VALUES (1, 1)""",
    )
    assert error_of(session.commit) == 2091
    session.execute("DELETE t")
    assert mine(session, "operation, table_name")[-2:] == [("DELETE", "T"), ("DELETE", "CHILD")]

#include "connectors/oracle/contents.h"

#define LONGEST_STATEMENT (256 * MIB)

// No ORDER BY: it would sort the whole pass, and could part a statement's pieces.
#define SELECT_CONTENTS                                                                            \
    "SELECT SCN, THREAD#, RS_ID, XIDUSN, XIDSLT, XIDSQN, OPERATION_CODE, STATUS, \"ROLLBACK\", "   \
    "CSF, DATA_OBJ#, "                                                                             \
    "ROUND((SYSDATE - \"TIMESTAMP\") * 86400), ROW_ID, SEG_OWNER, TABLE_NAME, INFO, SQL_REDO "     \
    "FROM V$LOGMNR_CONTENTS"

enum {
    SCN,
    THREAD,
    RS_ID,
    USN,
    SLOT,
    SEQUENCE,
    OPERATION,
    STATUS,
    ROLLBACK,
    CSF,
    OBJECT,
    AGE,
    ROW_ID,
    OWNER,
    TABLE,
    INFO,
    TEXT
};

static bool start_session(OraConnection *connection, const Pass *pass, bool adds_files,
                          Error **err) {
    g_auto(Sql) sql = sql_new("BEGIN ");
    for (size_t i = 0; adds_files && i < pass->files->len; i++) {
        sql_add(&sql, "SYS.DBMS_LOGMNR.ADD_LOGFILE(LOGFILENAME => ");
        sql_bind(&sql, ((const LogFile *)pass->files->pdata[i])->name);
        sql_add(&sql, i ? ", OPTIONS => SYS.DBMS_LOGMNR.ADDFILE); "
                        : ", OPTIONS => SYS.DBMS_LOGMNR.NEW); ");
    }
    sql_add(&sql, "SYS.DBMS_LOGMNR.START_LOGMNR(STARTSCN => ");
    sql_bind_number(&sql, pass->start);
    sql_add(&sql, ", ENDSCN => ");
    sql_bind_number(&sql, pass->end);
    sql_add(&sql, ", OPTIONS => SYS.DBMS_LOGMNR.DICT_FROM_ONLINE_CATALOG + "
                  "SYS.DBMS_LOGMNR.NO_ROWID_IN_STMT + SYS.DBMS_LOGMNR.NO_SQL_DELIMITER); END;");
    return ora_run(connection, &sql, err);
}

// Rows are left out by the names that the job does not want, so a new table is never missed. An
// INTERNAL row matters only if it has a real ROW_ID.
static void put_operations(Sql *sql, const Filter *filter) {
    buffer_printf(&sql->text,
                  " WHERE (OPERATION_CODE IN (%s5, 7, 34, 36) OR STATUS IN (1291, 1343) OR "
                  "((OPERATION_CODE IN (1, 2, 3, 9, 10, 11, 28, 29, 68, 70, 91, 92, 255) OR "
                  "(OPERATION_CODE = 0 AND ROW_ID NOT LIKE '%%AAAAAAAAAAAA')) "
                  "AND NVL(SEG_OWNER, 'UNKNOWN') NOT IN ('SYS', 'SYSTEM', 'AUDSYS')",
                  filter->with_starts ? "6, " : "");
    for (size_t i = 0; i < filter->unwanted->len; i++) {
        const TableName *table = filter->unwanted->pdata[i];
        g_autofree char *name = g_strconcat(table->space, "\"", table->name, NULL);
        sql_add(sql, i ? ", " : " AND SEG_OWNER || '\"' || TABLE_NAME NOT IN (");
        sql_bind(sql, name);
    }
    sql_add(sql, filter->unwanted->len ? ")))" : "))");
    if (filter->container) {
        sql_add(sql, " AND (OPERATION_CODE = 34 OR STATUS IN (1291, 1343) OR SRC_CON_NAME = ");
        sql_bind(sql, filter->container);
        sql_add(sql, ")");
    }
}

// A rollback can come without an address, and gets through.
static void put_unseen(Sql *sql, const Marks *seen) {
    for (size_t i = 0; i < seen->count; i++) {
        const Mark *mark = &seen->marks[i];
        char address[REDO_ADDRESS_SIZE];
        redo_address_format(mark->address, address);
        sql_add(sql, " AND (THREAD# <> ");
        sql_bind_number(sql, mark->thread);
        sql_add(sql, " OR SCN > ");
        sql_bind_number(sql, mark->scn);
        sql_add(sql, " OR RS_ID > ");
        sql_bind(sql, address);
        sql_add(sql, " OR RS_ID < ' 0x000001')");
    }
}

bool contents_open(Contents *contents, OraConnection *connection, const Pass *pass, bool adds_files,
                   const Filter *filter, Error **err) {
    *contents =
        (Contents){.kept = g_string_chunk_new(KIB), .began_at = g_get_real_time() / SECONDS};
    g_auto(Sql) sql = sql_new(SELECT_CONTENTS);
    put_operations(&sql, filter);
    put_unseen(&sql, filter->seen);
    return start_session(connection, pass, adds_files, err) &&
           (contents->query =
                query_start(connection, buffer_string(&sql.text), sql_binds(&sql), err));
}

// Anything but a whole number above zero reads as 0.
static uint64_t number_at(const Query *query, size_t row, size_t column) {
    Bytes text = query_bytes(query, row, column);
    uint64_t value = 0;
    for (size_t i = 0; i < text.size && g_ascii_isdigit(text.data[i]); i++)
        value = value * 10 + (text.data[i] - '0');
    return value;
}

static bool read_row(const Contents *contents, size_t at, MinedRow *row, Error **err) {
    const Query *query = contents->query;
    *row = (MinedRow){
        .place = {(uint32_t)number_at(query, at, THREAD), number_at(query, at, SCN), 0},
        .xid = xid_of(number_at(query, at, USN), number_at(query, at, SLOT),
                      number_at(query, at, SEQUENCE)),
        .operation = (MinedOperation)number_at(query, at, OPERATION),
        .status = (unsigned)number_at(query, at, STATUS),
        .undoes = number_at(query, at, ROLLBACK),
        .object = (uint32_t)number_at(query, at, OBJECT),
        .unix_seconds = contents->began_at - (int64_t)number_at(query, at, AGE),
        .row_id = query_bytes(query, at, ROW_ID),
        .owner = query_bytes(query, at, OWNER),
        .table = query_bytes(query, at, TABLE),
        .info = query_bytes(query, at, INFO),
        .text = query_bytes(query, at, TEXT),
    };
    Bytes address = query_bytes(query, at, RS_ID);
    return !address.size || redo_address_parse(address, &row->place.address) ||
           FAIL(err, ERROR_FAILED, "LogMiner gave '%.*s' as a redo address", (int)address.size,
                address.data);
}

// The next fetch would overwrite it.
static bool keep_first_piece(Contents *contents, size_t at, MinedRow *row, Error **err) {
    if (!read_row(contents, at, row, err))
        return false;
    g_string_chunk_clear(contents->kept);
    Bytes *fields[] = {&row->row_id, &row->owner, &row->table, &row->info};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        *fields[i] = mined_keep(contents->kept, *fields[i]);
    return true;
}

// The pieces of a statement are joined as bytes: a cut can fall anywhere.
bool contents_next(Contents *contents, MinedRow *row, bool *found, Error **err) {
    Query *query = contents->query;
    buffer_reset(&contents->text, MIB);
    for (bool joining = false;; joining = true) {
        if (contents->next == query->rows) {
            contents->next = 0;
            if (!query_fetch(query, err))
                return false;
        }
        if (!(*found = query->rows))
            return !joining || FAIL(err, ERROR_RETRY,
                                    "Oracle: LogMiner's rows ended in the middle of a statement");
        size_t at = contents->next++;
        bool goes_on = number_at(query, at, CSF);
        if (!joining && !goes_on)
            return read_row(contents, at, row, err);
        if (!joining && !keep_first_piece(contents, at, row, err))
            return false;
        Bytes piece = query_bytes(query, at, TEXT);
        if (contents->text.size > LONGEST_STATEMENT)
            return FAIL(err, ERROR_FAILED, "a statement in the redo is over the limit of %zu MB",
                        LONGEST_STATEMENT / MIB);
        buffer_append(&contents->text, piece.data, piece.size);
        row->text = buffer_bytes(&contents->text);
        if (!goes_on)
            return true;
    }
}

void contents_clear(Contents *contents) {
    g_clear_pointer(&contents->query, query_free);
    g_clear_pointer(&contents->kept, g_string_chunk_free);
    buffer_clear(&contents->text);
}

bool contents_end_session(OraConnection *connection, Error **err) {
    if (!ora_execute(connection, "BEGIN SYS.DBMS_LOGMNR.END_LOGMNR; END;", NULL, err) &&
        (*err)->code == ORA_NO_LOGMINER_SESSION)
        error_clear(err);
    return !*err;
}

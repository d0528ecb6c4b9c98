#include "connectors/clickhouse/transport.h"

#define LONGEST_MESSAGE 600

static const struct {
    int code;
    ErrorKind kind;
} kinds[] = {
    {3, ERROR_RETRY},    // UNEXPECTED_END_OF_FILE
    {16, ERROR_SCHEMA},  // NO_SUCH_COLUMN_IN_TABLE
    {23, ERROR_RETRY},   // CANNOT_READ_FROM_ISTREAM
    {32, ERROR_RETRY},   // ATTEMPT_TO_READ_AFTER_EOF
    {33, ERROR_RETRY},   // CANNOT_READ_ALL_DATA
    {40, ERROR_RETRY},   // CHECKSUM_DOESNT_MATCH
    {53, ERROR_RETRY},   // TYPE_MISMATCH: the table was altered; a new writer reads it again
    {60, ERROR_SCHEMA},  // UNKNOWN_TABLE
    {75, ERROR_RETRY},   // CANNOT_WRITE_TO_FILE_DESCRIPTOR
    {81, ERROR_CONFIG},  // UNKNOWN_DATABASE
    {159, ERROR_RETRY},  // TIMEOUT_EXCEEDED
    {164, ERROR_CONFIG}, // READONLY
    {173, ERROR_RETRY},  // CANNOT_ALLOCATE_MEMORY
    {194, ERROR_CONFIG}, // REQUIRED_PASSWORD
    {201, ERROR_RETRY},  // QUOTA_EXCEEDED
    {202, ERROR_RETRY},  // TOO_MANY_SIMULTANEOUS_QUERIES
    {203, ERROR_RETRY},  // NO_FREE_CONNECTION
    {209, ERROR_RETRY},  // SOCKET_TIMEOUT
    {210, ERROR_RETRY},  // NETWORK_ERROR
    {216, ERROR_RETRY},  // QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING
    {218, ERROR_RETRY},  // TABLE_IS_DROPPED, which a server that shuts down also says
    {236, ERROR_RETRY},  // ABORTED
    {241, ERROR_RETRY},  // MEMORY_LIMIT_EXCEEDED
    {242, ERROR_RETRY},  // TABLE_IS_READ_ONLY
    {243, ERROR_RETRY},  // NOT_ENOUGH_SPACE
    {252, ERROR_RETRY},  // TOO_MANY_PARTS
    {285, ERROR_RETRY},  // TOO_FEW_LIVE_REPLICAS
    {286, ERROR_RETRY},  // UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE
    {319, ERROR_RETRY},  // UNKNOWN_STATUS_OF_INSERT
    {394, ERROR_RETRY},  // QUERY_WAS_CANCELLED
    {439, ERROR_RETRY},  // CANNOT_SCHEDULE_TASK
    {473, ERROR_RETRY},  // DEADLOCK_AVOIDED
    {497, ERROR_CONFIG}, // ACCESS_DENIED
    {499, ERROR_RETRY},  // S3_ERROR
    {516, ERROR_CONFIG}, // AUTHENTICATION_FAILED
    {517, ERROR_RETRY},  // CANNOT_ASSIGN_ALTER
    {692, ERROR_RETRY},  // TOO_MANY_MUTATIONS
    {745, ERROR_RETRY},  // SERVER_OVERLOADED
    {999, ERROR_RETRY},  // KEEPER_EXCEPTION
};

bool ch_fail_exception(Error **err, int code, Bytes message) {
    ErrorKind kind = ERROR_FAILED;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (kinds[i].code == code)
            kind = kinds[i].kind;
    }
    message.size = MIN(message.size, LONGEST_MESSAGE);
    g_autofree char *text = bytes_to_string(message);
    text[strcspn(text, "\n")] = 0;
    const char *label = "DB::Exception: ", *labelled = strstr(text, label);
    error_set(err, kind, "%s (code %d)", labelled ? labelled + strlen(label) : text, code);
    (*err)->code = code;
    return false;
}

// From 25.1 on a marker leads the exception. Without it, the bytes may be part of a block that
// only quotes one, unless they start with it.
bool ch_check_remainder(Bytes remainder, Error **err) {
    static const char marker[] = "__exception__\r\n", opening[] = "Code: ";
    if (remainder.size == 0)
        return true;
    const uint8_t *marked = memmem(remainder.data, remainder.size, marker, strlen(marker));
    const uint8_t *from = marked ? marked : remainder.data, *end = remainder.data + remainder.size;
    const uint8_t *found = memmem(from, (size_t)(end - from), opening, strlen(opening));
    if (!found || (!marked && found != from))
        return true;
    Bytes message = {found, (size_t)(end - found)};
    g_autofree char *head = bytes_to_string((Bytes){found, MIN(message.size, 12)});
    return ch_fail_exception(err, (int)g_ascii_strtoll(head + strlen(opening), NULL, 10), message);
}

// Accessors for numbers, timestamps, intervals and ROWIDs.
#include "oci.h"

#include <stdlib.h>
#include <string.h>

enum {
    NUMBER_SIGNED = 2,
};

bool type_has_descriptor(uint16_t type) {
    static const uint16_t types[] = {104, 112, 113, 187, 188, 189, 190, 232};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (type == types[i])
            return true;
    return false;
}

// An OCINumber is a length, an exponent of 100 and digits in base 100, all inverted if negative.
static long double number_value(const uint8_t *number) {
    bool negative = number[1] < 0x80;
    g_autoptr(GString) text = g_string_new(negative ? "-0." : "0.");
    for (int i = 2; i <= number[0] && number[i] != 102; i++)
        g_string_append_printf(text, "%02d", negative ? 101 - number[i] : number[i] - 1);
    g_string_append_printf(text, "e%d", 2 * (negative ? 63 - number[1] : number[1] - 192));
    return strtold(text->str, NULL);
}

int OCINumberToReal(OciError *error, const uint8_t *number, unsigned size, double *result) {
    *result = (double)number_value(number);
    return OCI_SUCCESS;
}

int OCINumberToInt(OciError *error, const uint8_t *number, unsigned size, unsigned sign,
                   uint64_t *result) {
    long double value = number_value(number);
    bool is_signed = sign == NUMBER_SIGNED;
    if (value < (is_signed ? INT64_MIN : 0) || value > (is_signed ? INT64_MAX : UINT64_MAX))
        return oci_fail(error, 22053, "overflow error");
    *result = is_signed ? (uint64_t)(int64_t)value : (uint64_t)value;
    return OCI_SUCCESS;
}

int OCINumberFromInt(OciError *error, const uint64_t *value, unsigned size, unsigned sign,
                     uint8_t *number) {
    bool negative = sign == NUMBER_SIGNED && (int64_t)*value < 0;
    uint8_t digits[10];
    int count = 0, places = 0;
    for (uint64_t rest = negative ? -*value : *value; rest; rest /= 100, places++)
        if (count || rest % 100)
            digits[count++] = rest % 100;
    uint8_t *end = number + 1;
    *end = negative ? 63 - places : 192 + places;
    if (places == 0)
        *end = 0x80;
    while (count--)
        *++end = negative ? 101 - digits[count] : digits[count] + 1;
    if (negative)
        *++end = 102;
    number[0] = end - number;
    return OCI_SUCCESS;
}

static int32_t part(const Descriptor *descriptor, size_t index) {
    int32_t value = 0;
    const void *found = g_bytes_get_region(descriptor->content, sizeof value, index * 4, 1);
    if (found)
        memcpy(&value, found, sizeof value);
    return value;
}

int OCIDateTimeGetDate(void *environment, OciError *error, const Descriptor *moment, int16_t *year,
                       uint8_t *month, uint8_t *day) {
    *year = part(moment, 0);
    *month = part(moment, 1);
    *day = part(moment, 2);
    return OCI_SUCCESS;
}

int OCIDateTimeGetTime(void *environment, OciError *error, const Descriptor *moment, uint8_t *hour,
                       uint8_t *minute, uint8_t *second, uint32_t *nanosecond) {
    *hour = part(moment, 3);
    *minute = part(moment, 4);
    *second = part(moment, 5);
    *nanosecond = part(moment, 6);
    return OCI_SUCCESS;
}

int OCIDateTimeGetTimeZoneOffset(void *environment, OciError *error, const Descriptor *moment,
                                 int8_t *hours, int8_t *minutes) {
    *hours = part(moment, 7) / 60;
    *minutes = part(moment, 7) % 60;
    return OCI_SUCCESS;
}

int OCIIntervalGetYearMonth(void *environment, OciError *error, int32_t *years, int32_t *months,
                            const Descriptor *interval) {
    *years = part(interval, 0);
    *months = part(interval, 1);
    return OCI_SUCCESS;
}

int OCIIntervalGetDaySecond(void *environment, OciError *error, int32_t *days, int32_t *hours,
                            int32_t *minutes, int32_t *seconds, int32_t *nanoseconds,
                            const Descriptor *interval) {
    *days = part(interval, 0);
    *hours = part(interval, 1);
    *minutes = part(interval, 2);
    *seconds = part(interval, 3);
    *nanoseconds = part(interval, 4);
    return OCI_SUCCESS;
}

// ODPI-C learns the length from a call that fails.
int OCIRowidToChar(const Descriptor *rowid, char *buffer, uint16_t *length, OciError *error) {
    gsize size = 0, room = *length;
    const char *text = g_bytes_get_data(rowid->content, &size);
    *length = size;
    if (room < size)
        return oci_fail(error, 1406, "fetched column value was truncated");
    memcpy(buffer, text, size);
    return OCI_SUCCESS;
}

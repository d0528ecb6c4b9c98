// LOB locators, for reading. A locator holds the whole value, after a byte that tells text ('T')
// from binary. Text is measured in UTF-16 units, as Oracle measures a CLOB.
#include "oci.h"

#include <string.h>

typedef struct {
    const char *at;
    const char *end;
    bool text;
} Reader;

static Reader read_from_start(const Descriptor *lob) {
    gsize size = 0;
    const char *data = g_bytes_get_data(lob->content, &size);
    return size ? (Reader){data + 1, data + size, data[0] == 'T'} : (Reader){"", NULL, false};
}

// Passes whole characters, within both limits, and returns how many units they are.
static uint64_t advance(Reader *reader, uint64_t units, uint64_t bytes) {
    uint64_t passed = 0;
    while (reader->end && reader->at < reader->end && passed < units) {
        size_t size = reader->text ? g_utf8_next_char(reader->at) - reader->at : 1;
        size = MIN(size, (size_t)(reader->end - reader->at));
        if (size > bytes)
            break;
        bytes -= size;
        reader->at += size;
        passed += size == 4 ? 2 : 1;
    }
    return passed;
}

int OCILobGetLength2(Service *service, OciError *error, const Descriptor *lob, uint64_t *length) {
    Reader reader = read_from_start(lob);
    *length = advance(&reader, UINT64_MAX, UINT64_MAX);
    return OCI_SUCCESS;
}

int OCILobRead2(Service *service, OciError *error, const Descriptor *lob, uint64_t *bytes,
                uint64_t *characters, uint64_t offset, void *buffer, uint64_t room, uint8_t piece,
                void *context, void *callback, uint16_t charset, uint8_t charset_form) {
    Reader reader = read_from_start(lob);
    advance(&reader, offset - 1, UINT64_MAX);
    const char *start = reader.at;
    uint64_t units = advance(&reader, reader.text ? *characters : *bytes, room);
    *characters = reader.text ? units : 0;
    *bytes = reader.at - start;
    memcpy(buffer, start, *bytes);
    return OCI_SUCCESS;
}

int OCILobCreateTemporary(Service *service, OciError *error, Descriptor *lob, uint16_t charset,
                          uint8_t charset_form, uint8_t type, int cache, uint16_t duration) {
    lob->temporary = true;
    return OCI_SUCCESS;
}

int OCILobIsTemporary(void *environment, OciError *error, const Descriptor *lob, int *temporary) {
    *temporary = lob->temporary;
    return OCI_SUCCESS;
}

int OCILobFreeTemporary(Service *service, OciError *error, Descriptor *lob) {
    lob->temporary = false;
    return OCI_SUCCESS;
}

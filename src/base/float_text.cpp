// The C library has no shortest round-trip printing; this shim borrows C++'s for base/text.h.
#include <charconv>
#include <cmath>
#include <cstring>

namespace {
constexpr int room = 31; // FLOAT_TEXT_SIZE less the NUL
}

extern "C" void text_from_double(char *out, double value, bool scientific) {
    *(scientific ? std::to_chars(out, out + room, value, std::chars_format::scientific)
                 : std::to_chars(out, out + room, value))
         .ptr = 0;
}

extern "C" void text_from_float(char *out, float value) {
    *std::to_chars(out, out + room, value).ptr = 0;
}

extern "C" float float_from_text(const char *text) {
    float value = NAN;
    std::from_chars(text, text + std::strlen(text), value);
    return value;
}

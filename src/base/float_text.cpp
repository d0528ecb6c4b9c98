// The C library has no shortest round-trip printing; this shim borrows C++'s for base/text.h.
#include <charconv>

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

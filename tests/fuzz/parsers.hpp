// Hands bytes to one of the parsers, for the fuzzers and for the test of what they have found.
#pragma once

#include <string_view>

namespace mantissa::test {

/// `kind` is idx, safetensors, csv, model, experiment, lesson, run or metrics. False if the bytes
/// were refused with an `InputError`; any other exception is a fault, and is passed on.
bool parses_as(std::string_view kind, std::string_view bytes);

}  // namespace mantissa::test

// libFuzzer's entry. MANTISSA_FUZZ names the parser; scripts/fuzz runs them all.
#include <cstdint>

#include "core/base/machine.hpp"
#include "tests/fuzz/parsers.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::string kind = mantissa::environment("MANTISSA_FUZZ");
  mantissa::test::parses_as(kind, {reinterpret_cast<const char*>(data), size});
  return 0;
}

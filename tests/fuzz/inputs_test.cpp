// The fuzzers' starting points are good files, and what they have found is refused properly.

#include "core/base/files.hpp"
#include "core/numeric/random.hpp"
#include "tests/fuzz/parsers.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {
namespace {

TEST(FuzzInputs, GoodOnesParseAndBadOnesAreRefused) {
  int inputs = 0;
  for (const auto& entry : fs::recursive_directory_iterator(MANTISSA_TESTS "/fuzz/inputs")) {
    if (entry.is_directory()) continue;
    const fs::path& path = entry.path();
    EXPECT_EQ(parses_as(path.parent_path().filename().string(), read_file(path)),
              !path.filename().string().starts_with("bad-"))
        << path;
    ++inputs;
  }
  EXPECT_GE(inputs, 8);
}

TEST(FuzzInputs, AnArchiveWithRandomEditsTrainsOrIsRefused) {
  const RandomStream random(0, Draw::Table, 0);
  constexpr Index tries = 200;
  Index trained = 0;
  for (Index number = 0; number < tries; ++number) {
    std::string edits;
    while (edits.size() < 5)
      edits += static_cast<char>(256 * random.uniform(5 * number + std::ssize(edits)) - 128);
    trained += parses_as("graph", edits) ? 1 : 0;
  }
  EXPECT_GT(trained, tries / 10);
  EXPECT_LT(trained, tries - tries / 10);
}

TEST(Limits, AnEndlessOrHugeFileIsRefusedUnread) {
  const TempFolder folder;
  write_file(folder / "huge.json", "");
  fs::resize_file(folder / "huge.json", Index{1} << 36);
  for (const fs::path& path : {fs::path("/dev/zero"), folder / "huge.json"})
    EXPECT_THAT(refusal_of([&] { read_file(path); }), HasSubstr("limit of 16"));
  EXPECT_THAT(refusal_of([&] { read_file(folder.path()); }), HasSubstr("directory"));
}

}  // namespace

}  // namespace mantissa::test

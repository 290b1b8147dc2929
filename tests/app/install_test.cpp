// The installed programs need nothing from where they were built.

#include "tests/support/process.hpp"

namespace mantissa::test {
namespace {

TEST(Install, BothProgramsDoTheMainJobFromAnotherPlace) {
  const TempFolder folder;
  const ProcessResult outcome =
      shell(folder.path(), MANTISSA_INSTALL
            " --prefix first >/dev/null && mv first moved && moved/bin/mantissa-cli run --data "
            "shapes --steps 3 --eval-images 8 --out runs && "
            "moved/bin/mantissa export runs -o charts.pdf");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  for (const char* file : {"charts.pdf", "moved/share/applications/mantissa.desktop",
                           "moved/share/man/man1/mantissa-cli.1",
                           "moved/share/icons/hicolor/scalable/apps/mantissa.svg"})
    EXPECT_TRUE(fs::exists(folder / file)) << file;
  for (const auto& module : fs::directory_iterator(folder / "moved/lib/mantissa")) {
    EXPECT_THAT(module.path().filename().string(), ::testing::MatchesRegex("(cpu-.+|cuda)\\.so"));
  }
}

}  // namespace

}  // namespace mantissa::test

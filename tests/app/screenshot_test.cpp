// mantissa --screenshot: the window with nobody at it.
#include <QImage>

#include "core/runs/run_folder.hpp"
#include "tests/support/process.hpp"

namespace mantissa::test {
namespace {

constexpr const char* start = "mantissa --start --model tiny --steps 20 --precision fp32,bf16 ";

TEST(Screenshot, IsTakenOnceTheRunsHaveEnded) {
  const TempFolder folder;
  const ProcessResult outcome =
      shell(folder.path(), std::string(start) + "--out runs --screenshot a.png");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(QImage(QString::fromStdString(folder / "a.png")).size(), QSize(1600, 900));
  const std::vector<RunRecord> runs = open_runs(folder / "runs");
  ASSERT_EQ(runs.size(), 2);
  for (const RunRecord& run : runs) EXPECT_EQ(run.summary.status, Status::Finished);
}

TEST(Screenshot, AnErrorGoesToTheTerminalAndWaitsForNoClick) {
  const TempFolder folder;
  write_file(folder / "file", "");
  for (const auto& [options, cause] : {std::pair("--screenshot a.jpg", ".png"),
                                       {"--out file/runs --screenshot a.png", "file"},
                                       {"--out runs --screenshot absent/a.png", "absent"}}) {
    const ProcessResult outcome = shell(folder.path(), std::string(start) + options);
    EXPECT_NE(outcome.status, 0) << options;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  EXPECT_FALSE(fs::exists(folder / "a.png"));
}

}  // namespace
}  // namespace mantissa::test

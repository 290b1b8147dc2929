// The window on a machine that has GPUs.
#include <QComboBox>
#include <QLabel>
#include <QTest>

#include "core/runs/run_folder.hpp"
#include "tests/cuda/stand_in_gpus.hpp"
#include "tests/support/process.hpp"
#include "ui/setup/setup_panel.hpp"
#include "ui/window/main_window.hpp"

namespace mantissa::test {
namespace {

using namespace ui;

TEST(WindowWithGpus, ListsThemSuitsItsDefaultsAndTrainsOnTheChosenOne) {
  const StandInGpus gpus;
  const TempFolder folder;
  MainWindow window;
  window.show();
  auto& devices = *window.findChild<QComboBox*>("device");
  const auto& estimate = *window.findChild<QLabel*>("estimate");
  ASSERT_TRUE(QTest::qWaitFor([&] { return estimate.text().contains("CUDA context"); }, 120'000));
  EXPECT_EQ(window.setup().experiment().settings.batch, 512);
  EXPECT_EQ(devices.itemText(1 + Turing).toStdString(),
            "GPU 1: Stand-in for a T4. Native: FP64, FP32, FP16. Emulated: TF32, BF16.");
  EXPECT_FALSE(devices.model()->index(1 + Pascal, 0).flags().testFlag(Qt::ItemIsEnabled));

  window.setup().set_experiment(small_experiment("tiny", {"fp16", "bf16"}));
  window.setup().set_folder(folder.path());
  QTest::keyClick(&devices, Qt::Key_Down);
  QTest::keyClick(&devices, Qt::Key_Down);
  ASSERT_TRUE(QTest::qWaitFor([&] { return estimate.text().contains("T4"); }, 120'000));
  window.start();
  ASSERT_TRUE(
      QTest::qWaitFor([&] { return window.session().activity() == Activity::Idle; }, 120'000));
  const RunSet& runs = window.session().runs();
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[0].device.id, "cuda:1");
  EXPECT_EQ(runs[0].steps.size(), 6);
  EXPECT_FALSE(runs[0].emulated);
  EXPECT_TRUE(runs[1].emulated);
}

TEST(WindowWithGpus, TheMainJobOnFashionMnistFollowsTheCpu) {
  const StandInGpus gpus;
  const TempFolder folder;
  const std::string options =
      " --data fashion-mnist --width 8 --resolution 16 --batch 16 --steps 24 --eval-images 32 "
      "--optimizer sgd --lr 0.05 --probes off --precision fp32,fp16,bf16";
  const ProcessResult on_cpu =
      shell(folder.path(), "mantissa-cli run --device cpu --out cpu" + options);
  if (on_cpu.status == 2 && on_cpu.err.find("dataset-fashion-mnist") != std::string::npos)
    GTEST_SKIP() << "Fashion-MNIST is not installed.";
  const ProcessResult outcome =
      shell(folder.path(), "mantissa --start --device cuda --out gpu --screenshot window.png" +
                               options + " && mantissa export gpu -o charts.png");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const std::vector<RunRecord> wanted = open_runs(folder / "cpu");
  const std::vector<RunRecord> got = open_runs(folder / "gpu");
  ASSERT_EQ(got.size(), 3);
  for (std::size_t run = 0; run < got.size(); ++run) {
    EXPECT_EQ(got[run].device.id, "cuda:0");
    EXPECT_FALSE(got[run].emulated);
    EXPECT_THAT(losses_of(got[run]),
                ::testing::Pointwise(::testing::DoubleNear(run == 0 ? 1e-3 : 0.05),
                                     losses_of(wanted.at(run))));
    EXPECT_LT(got[run].steps.back().main.loss, got[run].steps.front().main.loss - 0.1);
  }
  EXPECT_TRUE(fs::exists(folder / "window.png") && fs::exists(folder / "charts.png"));
}

}  // namespace
}  // namespace mantissa::test

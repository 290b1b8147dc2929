// The window on a machine that has cards.
#include <QComboBox>
#include <QLabel>
#include <QTest>

#include "tests/cuda/stand_in_cards.hpp"
#include "ui/widgets/main_window.hpp"
#include "ui/widgets/setup_panel.hpp"

namespace mantissa::test {
namespace {

using namespace ui;

TEST(WindowWithCards, ListsThemSuitsItsDefaultsAndTrainsOnTheChosenOne) {
  const StandInCards cards;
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

}  // namespace
}  // namespace mantissa::test

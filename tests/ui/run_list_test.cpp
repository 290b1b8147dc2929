// The run list, the table's order, the live controls, and what the window remembers of an
// experiment.
#include "ui/window/run_list.hpp"

#include <QFileDialog>
#include <QInputDialog>
#include <QLineEdit>

#include "core/base/files.hpp"
#include "core/runs/run_folder.hpp"
#include "tests/support/made_up_sweep.hpp"
#include "tests/ui/window_fixture.hpp"
#include "ui/controls/preferences.hpp"

namespace mantissa::test {
namespace {

class Listing : public Window {
 protected:
  RunList& list() const { return find<RunList>("run_list"); }
  QModelIndex row(int number) const { return list().model()->index(number, 0); }

  void select(int number) const {
    QTest::mouseClick(list().viewport(), Qt::LeftButton, {},
                      list().visualRect(row(number)).center());
    QTest::qWait(1);
  }
};

TEST_F(Listing, AnEyeOrSpaceHidesARunEverywhere) {
  train_to_the_end();
  QTest::mouseClick(list().viewport(), Qt::LeftButton, {}, list().eye_rect(row(1)).center());
  QTest::qWait(20);
  EXPECT_EQ(figure("loss").spec().curves.size(), 2U);
  EXPECT_EQ(figure("memory").spec().bars.size(), 1U);
  select(1);
  QTest::keyClick(&list(), Qt::Key_Space);
  EXPECT_TRUE(eventually([&] { return figure("memory").spec().bars.size() == 2; }));
}

TEST_F(Listing, NamesAndColoursComeBackWithTheFolderAndChangeNoRun) {
  train_to_the_end();
  const std::string saved = read_file(folder / "fp16/run.json");
  select(1);
  find<QAction>("rename_run").trigger();
  auto& editor = *list().findChild<QLineEdit*>();
  type(editor, "<b>AMP");
  QTest::keyClick(&editor, Qt::Key_Return);
  ASSERT_TRUE(eventually([&] { return cell(1, 0) == "<b>AMP"; }));
  window->session().recolour(1, "#123456");
  window->library().close();
  open(folder.path());
  QTest::qWait(20);
  EXPECT_EQ(figure("speed").spec().bars.at(1).source.run, "<b>AMP");
  EXPECT_EQ(figure("speed").spec().bars.at(1).colour, QColor("#123456"));
  EXPECT_EQ(read_file(folder / "fp16/run.json"), saved);
}

TEST_F(Listing, ADamagedViewFileIsNamedAndNeverOverwritten) {
  train_to_the_end();
  write_file(folder / "view.json", "{");
  open(folder.path());
  QTest::qWait(20);
  EXPECT_THAT(dismiss_problem(), HasSubstr("view.json"));
  window->session().rename(0, "Mine");
  EXPECT_THAT(dismiss_problem(), HasSubstr("holds only until"));
  EXPECT_EQ(cell(0, 0), "Mine");
  EXPECT_EQ(read_file(folder / "view.json"), "{");
}

TEST_F(Listing, ADeletedRunIsInTheTrashWithItsSeedsAndTheOthersKeepTheirLooks) {
  const ScopedVariable home("HOME", folder.path());
  const ScopedVariable data("XDG_DATA_HOME", folder.path());
  Experiment experiment = small_experiment("tiny", {"bf16"});
  experiment.seeds = 2;
  train(experiment, folder / "runs");
  experiment.settings.batch = 4;
  train(experiment, folder / "runs");
  open(folder / "runs");
  QTest::qWait(20);
  const int place = runs().look(2).place;
  const fs::path deleted = runs()[0].folder.filename();
  select(0);
  find<QAction>("delete_run").trigger();
  EXPECT_EQ(dismiss_problem(), "no problem is shown");
  EXPECT_TRUE(holds_run(folder / "Trash/files" / deleted));
  open(folder / "runs");
  ASSERT_EQ(runs().size(), 2);
  EXPECT_EQ(runs().look(0).place, place);
}

TEST_F(Listing, ANewRunDoesNotTakeTheNameOfADeletedOne) {
  const ScopedVariable home("HOME", folder.path());
  const ScopedVariable data("XDG_DATA_HOME", folder.path());
  train(small_experiment("tiny", {"fp32", "bf16"}), folder / "runs");
  open(folder / "runs");
  window->session().rename(1, "Old");
  window->session().move_to_trash(1);
  train(small_experiment("tiny", {"bf16"}), folder / "runs");
  open(folder / "runs");
  ASSERT_EQ(runs().size(), 2);
  EXPECT_EQ(runs().look(1).name, "");
}

TEST_F(Listing, ARunThatIsOpenedAloneWritesNothingAroundItself) {
  train(small_experiment("tiny", {"fp32", "bf16"}), folder.path());
  open(folder / "bf16/");
  window->session().rename(0, "Mine");
  window->session().set_name("Alone");
  EXPECT_FALSE(fs::exists(folder / "view.json"));
  open(recent_experiments().at(0).path.toStdString());
  ASSERT_EQ(runs().size(), 1);
  EXPECT_EQ(cell(0, 0) + text_of("experiment_name"), "MineAlone");
}

TEST_F(Listing, ARunCanBeRenamedWhileItTrains) {
  start_endless();
  select(1);
  find<QAction>("rename_run").trigger();
  auto& editor = *list().findChild<QLineEdit*>();
  type(editor, "AMP");
  const std::size_t steps = runs()[1].steps.size();
  ASSERT_TRUE(eventually([&] { return runs()[1].steps.size() > steps; }));
  QTest::keyClick(&editor, Qt::Key_Return);
  QTest::qWait(1);
  EXPECT_EQ(cell(1, 0), "AMP");
}

TEST(RunLooks, ASeedThatALiveChangePartsFromItsOthersGetsItsOwnLook) {
  const TempFolder folder;
  Experiment experiment = small_experiment("tiny", {"fp32"});
  experiment.seeds = 2;
  train(experiment, folder.path());
  RunSet runs(open_results(folder.path()));
  runs.set_name(0, "Both");
  runs.change([](std::span<RunRecord> records) {
    records[1].changes.push_back({.kind = Change::Kind::LearningRate, .value = 0.5});
  });
  ASSERT_EQ(runs.listed().size(), 2U);
  EXPECT_NE(runs.look(0).place, runs.look(1).place);
  EXPECT_NE(runs.comparisons()[0].label, runs.comparisons()[1].label);
}

TEST_F(Listing, TheSelectedRunsWeightsAreExported) {
  train_to_the_end();
  find<QAction>("export_weights").trigger();
  EXPECT_THAT(dismiss_problem(), HasSubstr("No run is selected"));
  select(1);
  find<QAction>("export_weights").trigger();
  Q_EMIT find<QFileDialog>("weights_file").fileSelected((folder / "w.safetensors").c_str());
  EXPECT_EQ(read_file(folder / "w.safetensors"), read_file(folder / "fp16" / weights_file));
}

TEST_F(Listing, TheTableSortsByValueAndSharesItsSelection) {
  show(made_up_runs(8));
  open_page("table");
  auto& table = find<QTableView>("runs");
  table.sortByColumn(6, Qt::DescendingOrder);
  EXPECT_EQ(cell(0, 6) + " " + cell(7, 6), "5.0 MiB 3.0 MiB");
  table.sortByColumn(3, Qt::AscendingOrder);
  EXPECT_EQ(cell(0, 0), "FP16 pure (O3)");
  table.selectRow(0);
  EXPECT_TRUE(eventually([&] { return list().currentIndex().row() == 3; }));
}

TEST_F(Listing, LiveControlsShowAndChangeOnlyTheSelectedRun) {
  start_endless();
  select(1);
  ASSERT_TRUE(eventually([&] { return text_of("live_run") == "Change FP16 mixed (O1)"; }));
  EXPECT_EQ(find<QLineEdit>("live_lr").text(), "0.001");
  EXPECT_THAT(find<QLineEdit>("live_scale").text().toStdString(), HasSubstr("2^"));
  type(find("live_lr"), "0.002");
  QTest::keyClick(&find("live_lr"), Qt::Key_Return);
  ASSERT_TRUE(eventually([&] { return runs()[1].changes.size() == 1; }));
  EXPECT_TRUE(runs()[0].changes.empty());
  select(0);
  EXPECT_EQ(find<QLineEdit>("live_lr").text() + " " + find<QLineEdit>("live_scale").text(),
            "0.001 1");
}

TEST_F(Listing, AnExperimentHasANameAndComesBackAtTheNextStart) {
  window->restore_layout();
  click("rename_experiment");
  window->findChild<QInputDialog*>()->setTextValue("Tuesday's <try>");
  window->findChild<QInputDialog*>()->accept();
  train_to_the_end();
  EXPECT_EQ(recent_experiments().at(0).name, "Tuesday's <try>");
  EXPECT_THAT(recent_experiments().at(0).result.toStdString(), HasSubstr("2 runs, best accuracy"));
  window->close();

  window = std::make_unique<MainWindow>();
  window->restore_layout();
  window->show();
  window->library().reopen_last();
  ASSERT_TRUE(eventually([&] { return runs().size() == 2; }));
  EXPECT_EQ(text_of("experiment_name"), "Tuesday's <try>");
  find<QAction>("clear").trigger();
  click("recent_experiment");
  EXPECT_TRUE(eventually([&] { return runs().size() == 2; }));
}

}  // namespace
}  // namespace mantissa::test

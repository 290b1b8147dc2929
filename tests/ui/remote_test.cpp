// The window with another machine, with Slurm, and with a folder that another process trains in.
#include <QAction>
#include <QInputDialog>
#include <QLabel>
#include <QMenu>
#include <QSpinBox>

#include <thread>

#include "core/experiments/lesson_file.hpp"
#include "tests/support/slurm_stand_in.hpp"
#include "tests/support/watcher.hpp"
#include "tests/ui/window_fixture.hpp"
#include "ui/controls/preferences.hpp"
#include "ui/setup/device_box.hpp"

namespace mantissa::test {
namespace {

/// The host sets a variable, so it comes before the window's threads.
struct WithHost {
  SlurmStandIn slurm;
  SshHost host;
};

class RemoteWindow : public WithHost, public Window {
 protected:
  ~RemoteWindow() override { forget_machine("box"); }

  void use_box() const { window->setup().device().choose({"box"}); }
  bool says(const char* label, const char* text) const {
    return eventually([&] { return find<QLabel>(label).text().contains(text); });
  }
  bool shows_progress(const char* text) const {
    return eventually(
        [&] { return find<QLabel>("status").text().contains(text, Qt::CaseInsensitive); });
  }
};

TEST_F(RemoteWindow, AMachineIsTestedAddedAndTrainedOn) {
  Q_EMIT find<QMenu>("machines").aboutToShow();
  find<QAction>("new_machine").trigger();
  type(find("remote"), "wrong-key");
  click("test_machine");
  ASSERT_TRUE(says("machine_outcome", "refused your key"));
  EXPECT_FALSE(find("add_machine").isEnabled());
  type(find("remote"), "box");
  click("test_machine");
  ASSERT_TRUE(says("machine_outcome", "Connected.\nCPU: "));
  click("add_machine");
  EXPECT_EQ(find<QComboBox>("device").currentText(), "box · Automatic");
  EXPECT_EQ(saved_machines(), std::vector<Machine>{{"box"}});

  write_idx_folder(host.home() / "digits", 21, {16, 16});
  auto& data = find<QComboBox>("data");
  data.setCurrentIndex(data.findText("A path on box…"));
  Q_EMIT data.activated(data.currentIndex());
  window->findChild<QInputDialog*>()->setTextValue("digits");
  window->findChild<QInputDialog*>()->accept();
  open_page("data");
  ASSERT_TRUE(says("data_summary", "21 training"));
  ASSERT_TRUE(says("estimate", "weights"));
  train_to_the_end();
  EXPECT_EQ(dismiss_problem(), "no problem is shown");
  ASSERT_EQ(runs().size(), 2);
  EXPECT_EQ(losses_of(runs()[1]), losses_of(open_run(host.results() / "fp16")));
  EXPECT_EQ(runs()[1].summary.status, Status::Finished);
}

TEST_F(RemoteWindow, TheJobGoesOnWithoutTheWindowAndOpeningItsFolderAttaches) {
  use_box();
  start_endless();
  host.set_down(true);
  host.kill_connections();
  ASSERT_TRUE(shows_progress("connection to box is lost"));
  host.set_down(false);
  ASSERT_TRUE(shows_progress("step"));
  EXPECT_FALSE(window->close());
  click("keep_training");
  ASSERT_TRUE(eventually([&] { return !window->isVisible(); }));

  window = std::make_unique<MainWindow>();
  EXPECT_TRUE(is_in_training(host.results()));
  window->show();
  open(folder.path());
  const std::size_t opened = runs()[0].steps.size();
  ASSERT_TRUE(eventually([&] {
    return window->session().live_runs().size() == 2 && runs()[0].steps.size() > opened;
  }));
  EXPECT_EQ(runs().size(), 2);
  window->session().send({Command::Kind::Fork, 1, 0, find_recipe("bf16")});
  ASSERT_TRUE(eventually([&] { return runs().size() == 3; }));
  EXPECT_FALSE(window->close());
  click("stop_job");
  ASSERT_TRUE(eventually([&] { return !window->isVisible(); }));
  EXPECT_FALSE(is_in_training(host.results()));
  for (const RunRecord& run : runs().records())
    EXPECT_EQ(losses_of(run), losses_of(open_run(host.results() / run.folder.filename())));
}

TEST_F(RemoteWindow, AJobWithNoResultsYetIsAttachedTo) {
  Experiment experiment = on_box(small_experiment("cnn", {"fp32"}));
  experiment.grid.batches = {8, 16};
  Watcher first;
  first.on_event = [&] {
    if (is_there(folder / "remote.json")) first.control.detach();
  };
  fault_in([&] { first.perform({JobKind::Sweep, experiment, folder.path()}); });
  ASSERT_TRUE(run_folders_in(folder.path()).empty());
  open(folder.path());
  ASSERT_TRUE(eventually([&] { return is_idle(); }));
  EXPECT_EQ(runs().size(), 2);
  EXPECT_EQ(present(runs().sweep).cells.size(), 2U);
}

TEST_F(RemoteWindow, AMirrorOpensWithNoConnection) {
  Watcher().perform(
      {JobKind::Comparison, on_box(small_experiment("cnn", {"fp32"})), folder.path()});
  host.kill_connections();
  const int logins = host.logins();
  open(folder.path());
  ASSERT_TRUE(says("estimate", "New runs train on box"));
  EXPECT_EQ(runs()[0].steps.size(), 6U);
  EXPECT_EQ(host.logins(), logins);
  EXPECT_TRUE(is_idle());
}

TEST_F(RemoteWindow, ALessonRunsOnTheChosenMachine) {
  use_box();
  put_file(folder / "l.json",
           R"({"title": "T", "question": "Q?", "experiment": {"settings": {"data": "shapes",
      "steps": 4, "batch": 8, "eval_images": 8}}, "conclusion": [{"say": "It took {fp32.steps} steps."}]})");
  window->library().open_lesson(read_lesson(folder / "l.json"));
  train_to_the_end();
  EXPECT_THAT(present(runs().lesson).conclusion, ElementsAre("It took 4 steps."));
  EXPECT_EQ(run_folders_in(host.results()).size(), 3U);
}

TEST_F(RemoteWindow, ASweepIsSubmittedToSlurmAndStopCancelsIt) {
  host.on_login("PATH=" + slurm.folder().string() + ":$PATH");
  use_box();
  type(find("length"), "10000000");
  open_page("sweep");
  type(find("sweep_batch"), "8, 16");
  click("slurm");
  find<QSpinBox>("shards").setValue(2);
  type(find("partition"), "gpu");
  find<QDialog>("slurm_dialog").accept();
  click("start");
  ASSERT_TRUE(shows_progress("Slurm job 42: 2 running"));
  ASSERT_TRUE(eventually([&] { return runs().size() == 4 && runs()[3].steps.size() > 3; }));
  EXPECT_THAT(slurm.submitted(), HasSubstr("--partition=gpu"));
  EXPECT_FALSE(find("pause").isVisible() || find("live_controls").isVisible());
  click("stop");
  ASSERT_TRUE(eventually([&] { return is_idle(); }));
  EXPECT_EQ(dismiss_problem(), "no problem is shown");
  EXPECT_FALSE(is_in_training(host.results()));
  EXPECT_TRUE(runs().sweep && window->session().can_resume());
}

TEST_F(Window, RunsThatAnotherProcessTrainsShowAsRunningAndGrow) {
  Watcher other;
  std::jthread training([&](const std::stop_token& stop) {
    const std::stop_callback stopping(stop, [&] { other.control.stop(); });
    other.perform({JobKind::Comparison, endless_experiment(), folder.path()});
  });
  ASSERT_TRUE(eventually(
      [&] { return is_there(folder / "fp16" / ".lock") && is_in_training(folder.path()); }));
  open(folder.path());
  EXPECT_EQ(runs()[0].summary.status, Status::Running);
  EXPECT_FALSE(window->session().can_resume());
  const std::size_t opened = runs()[1].steps.size();
  ASSERT_TRUE(eventually([&] { return runs()[1].steps.size() > opened + 20; }));
  EXPECT_THAT(refusal_of([&] { window->session().move_to_trash(0); }),
              HasSubstr("during training"));
  other.control.send({Command::Kind::Fork, 0, 0, find_recipe("bf16")});
  ASSERT_TRUE(eventually([&] { return runs().size() == 3; }));
  training = {};
  ASSERT_TRUE(eventually([&] { return window->session().can_resume(); }));
  for (const int run : {1, 2}) EXPECT_EQ(losses_of(runs()[run]), losses_of(other.runs[run]));
  EXPECT_EQ(runs()[1].summary.status, Status::Stopped);
}

}  // namespace
}  // namespace mantissa::test

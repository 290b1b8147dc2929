// Every kind of job on another machine, through OpenSSH, against the same job on this one.
#include <fmt/core.h>

#include <thread>

#include "core/experiments/lesson_file.hpp"
#include "core/experiments/results.hpp"
#include "core/numeric/random.hpp"
#include "core/planner/capacity_json.hpp"
#include "core/remote/detached_job.hpp"
#include "core/runs/experiment_file.hpp"
#include "tests/support/process.hpp"
#include "tests/support/ssh_host.hpp"
#include "tests/support/watcher.hpp"

namespace mantissa::test {
namespace {

class Remote : public ::testing::Test {
 protected:
  /// Leaves it training there.
  void start_and_detach(const Experiment& experiment) const {
    Watcher watcher;
    watcher.on_event = [&] {
      if (watcher.steps() > 3) watcher.control.detach();
    };
    EXPECT_THAT(fault_in([&] {
                  watcher.perform({JobKind::Comparison, on_box(experiment), mirror});
                }),
                HasSubstr("is not stopped by this"));
  }

  SshHost host;
  TempFolder folder;
  fs::path mirror = folder / "mirror";
  fs::path local = folder / "local";
};

TEST_F(Remote, ARunHasTheBitsAndTheEventsOfALocalOne) {
  Experiment experiment = small_experiment("dcgan", {"fp32", "fp16"});
  experiment.settings.probe_every = 2;
  Watcher here;
  Watcher there;
  here.perform({JobKind::Comparison, experiment, local});
  const JobResult result = there.perform({JobKind::Comparison, on_box(experiment), mirror});
  expect_same_bits(mirror, local);
  ASSERT_EQ(there.runs.size(), 2U);
  for (std::size_t run = 0; run < 2; ++run) {
    EXPECT_EQ(losses_of(there.runs[run]), losses_of(here.runs[run]));
    EXPECT_EQ(there.runs[run].samples.pixels, here.runs[run].samples.pixels);
    EXPECT_EQ(there.runs[run].probes.size(), here.runs[run].probes.size());
    EXPECT_EQ(there.runs[run].summary.status, Status::Finished);
    EXPECT_EQ(result.runs[run].summary.quality.value(), here.runs[run].summary.quality.value());
    EXPECT_EQ(result.runs[run].summary.metrics.steps, 6);
    EXPECT_EQ(result.runs[run].folder, mirror / experiment.precisions[run]);
  }
  EXPECT_FALSE(can_attach(mirror));
}

TEST_F(Remote, KillingTheConnectionAtRandomMomentsChangesNoBitAndNoStep) {
  Experiment experiment = endless_experiment();
  experiment.settings.steps = 2500;
  experiment.settings.data = folder / "data";
  write_idx_folder(experiment.settings.data, 600, {16, 16});
  train(experiment, local);
  std::atomic<int> kills = 0;
  Watcher watcher;
  // A fast machine must not finish before the link has broken often enough.
  watcher.on_event = [&] {
    kills<6 && watcher.steps()> 1000 ? watcher.control.pause() : watcher.control.resume();
  };
  {
    const std::jthread killer([&](const std::stop_token& stop) {
      const RandomStream random(17, Draw::Table, 0);
      for (Index round = 0; !stop.stop_requested(); ++round) {
        // Each third pause is long enough to log in, on a busy machine too.
        const Index pause_ms = round % 3 == 2 ? 700 + 100 * round : random.below(round, 400);
        for (Index ms = 0; ms < pause_ms && !stop.stop_requested(); ++ms)
          std::this_thread::sleep_for(std::chrono::milliseconds(1));
        kills += host.kill_connections();
      }
    });
    EXPECT_EQ(fault_in([&] {
                watcher.perform({JobKind::Comparison, on_box(experiment), mirror});
              }),
              "nothing was thrown");
  }
  EXPECT_GE(kills, 3);
  expect_same_bits(mirror, local);
  ASSERT_EQ(watcher.runs.size(), 2U);
  EXPECT_EQ(losses_of(watcher.runs[1]), losses_of(open_run(local / "fp16")));
  EXPECT_EQ(run_folders_in(host.results()).size(), 2U);
}

TEST_F(Remote, ALinkThatAlwaysDiesInMidLineStillBringsEverything) {
  Experiment experiment = small_experiment("mlp", {"fp32"});
  experiment.settings.width = 200;
  train(experiment, local);
  host.set_relay(R"(bash -c 'exec stdbuf -o0 head -c 200000 < <("$@")' relay)");
  Watcher().perform({JobKind::Comparison, on_box(experiment), mirror});
  EXPECT_GE(host.logins(), 4);
  expect_same_bits(mirror, local);
}

TEST_F(Remote, PausesChangesAndForksReachItOnceAlthoughTheLinkBreaks) {
  Watcher watcher;
  int stage = 0;
  Index paused_at = -1;
  int quiet_looks = 0;
  watcher.on_event = [&] {
    if (stage == 0 && watcher.steps() > 3) {
      watcher.control.pause();
      watcher.control.send({Command::Kind::LearningRate, 1, 0.002});
      watcher.control.send({Command::Kind::Fork, 0, 0, find_recipe("bf16")});
      host.kill_connections();
      ++stage;
    } else if (stage == 1 && watcher.runs.size() == 3) {
      paused_at = watcher.runs[2].forked_at();
      if (watcher.steps() < paused_at || ++quiet_looks < 5) return;
      watcher.control.send(
          {Command::Kind::StepTo, std::nullopt, static_cast<double>(paused_at + 1)});
      ++stage;
    } else if (stage == 2 && watcher.steps() > paused_at) {
      watcher.control.stop();
    }
  };
  watcher.perform({JobKind::Comparison, on_box(endless_experiment()), mirror});
  const std::vector<RunRecord> runs = open_runs(mirror);
  ASSERT_EQ(runs.size(), 3U);
  EXPECT_EQ(watcher.runs[0].changes.size(), 0U);
  EXPECT_EQ(watcher.runs[1].changes.size(), 1U);
  EXPECT_GT(paused_at, 3);
  for (const RunRecord& run : runs) {
    EXPECT_EQ(std::ssize(run.steps), paused_at + 1);
    EXPECT_EQ(run.summary.status, Status::Stopped);
    EXPECT_TRUE(is_there(run.folder / checkpoint_file));
  }
}

TEST_F(Remote, TheJobOutlivesItsClientAndAnotherAttaches) {
  start_and_detach(endless_experiment());
  const Index mirrored = std::ssize(open_run(mirror / "fp32").steps);
  ASSERT_TRUE(comes_true(
      [&] { return std::ssize(open_run(host.results() / "fp16").steps) > mirrored + 50; }));
  EXPECT_TRUE(can_attach(mirror));
  EXPECT_THAT(refusal_of([&] {
                Watcher().perform({JobKind::Comparison, on_box(endless_experiment()), mirror});
              }),
              HasSubstr("Another job is still training"));
  EXPECT_TRUE(can_attach(mirror));

  Watcher second;
  second.on_event = [&] {
    if (second.steps() > mirrored + 200) second.control.stop();
  };
  second.perform({.kind = JobKind::Attach, .folder = mirror});
  ASSERT_EQ(second.runs.size(), 2U);
  EXPECT_EQ(losses_of(second.runs[0]), losses_of(open_run(host.results() / "fp32")));
  EXPECT_EQ(read_file(mirror / "fp16" / metrics_file),
            read_file(host.results() / "fp16" / metrics_file));
  EXPECT_FALSE(can_attach(mirror));
}

TEST_F(Remote, AJobThatWasKilledThereIsNamedAndResumesToTheSameBits) {
  Experiment experiment = endless_experiment();
  experiment.settings.steps = 3000;
  train(experiment, local);
  start_and_detach(experiment);
  host.signal_jobs("KILL");
  ASSERT_TRUE(comes_true([&] { return !is_in_training(host.results()); }));
  EXPECT_THAT(fault_in([&] { Watcher().perform({.kind = JobKind::Attach, .folder = mirror}); }),
              AllOf(HasSubstr("On box: The job's process has gone"), HasSubstr("Resume")));
  Watcher watcher;
  watcher.perform({.kind = JobKind::Resume, .folder = mirror});
  expect_same_bits(mirror, local);
  EXPECT_EQ(losses_of(watcher.runs.at(0)), losses_of(open_run(local / "fp32")));
}

TEST_F(Remote, ItsRunsShareAFolderWithLocalOnesAndOverwriteNone) {
  const Experiment experiment = small_experiment("mlp", {"fp32"});
  train(experiment, mirror);
  const std::string own = read_file(mirror / "fp32" / run_file);
  for (int repeat = 0; repeat < 2; ++repeat)
    Watcher().perform({JobKind::Comparison, on_box(experiment), mirror});
  EXPECT_EQ(read_file(mirror / "fp32" / run_file), own);
  EXPECT_EQ(open_run(mirror / "fp32-3").settings.remote, "box");
  EXPECT_THAT(refusal_of([&] {
                Watcher().perform({JobKind::Sweep, on_box(experiment), mirror});
              }),
              HasSubstr("not trained on box"));
}

TEST_F(Remote, WhatThisMachineHasTrainedInAMirrorIsNeverReplaced) {
  Experiment experiment = small_experiment("mlp", {"fp32"});
  Watcher().perform({JobKind::Comparison, on_box(experiment), mirror});
  fs::remove_all(mirror / "fp32");
  experiment.settings.seed = 5;
  train(experiment, mirror);
  const std::string own = read_file(mirror / "fp32" / run_file);
  Watcher().perform({JobKind::Comparison, on_box(experiment), mirror});
  EXPECT_EQ(read_file(mirror / "fp32" / run_file), own);
  EXPECT_TRUE(open_run(mirror / "fp32-2").has_ended());
  fs::rename(mirror / "fp32-2", mirror / "renamed");
  Watcher().perform({JobKind::Comparison, on_box(experiment), mirror});
  EXPECT_THAT(run_folders_in(mirror),
              ElementsAre(mirror / "fp32", mirror / "fp32-3", mirror / "renamed"));

  Watcher().perform({JobKind::Sweep, on_box(experiment), folder / "sweep"});
  EXPECT_THAT(refusal_of([&] {
                Watcher().perform({JobKind::Sweep, experiment, folder / "sweep"});
              }),
              HasSubstr("is a mirror of results on box"));
}

TEST_F(Remote, ResumingEndsAPauseThereAndGoesOnWithTheLocalRuns) {
  Experiment experiment = endless_experiment();
  experiment.settings.steps = 3000;
  Watcher here;
  here.on_event = [&] {
    if (here.steps() > 3) here.control.stop();
  };
  here.perform({JobKind::Comparison, experiment, mirror});
  Watcher there;
  there.control.pause();
  there.on_event = [&] {
    if (!host.results().empty() && remote::DetachedJob(host.results()).state().status.is_paused)
      there.control.detach();
  };
  EXPECT_THAT(fault_in([&] {
                there.perform({JobKind::Comparison, on_box(experiment), mirror});
              }),
              HasSubstr("attach again"));
  EXPECT_EQ(goes_on_at({.kind = JobKind::Resume, .folder = mirror}), "box");
  EXPECT_EQ(goes_on_at({JobKind::Comparison, on_box(experiment), local}), "");

  EXPECT_EQ(shell(folder.path(), "mantissa-cli resume mirror").status, 0);
  EXPECT_EQ(std::ranges::count_if(open_runs(mirror), &RunRecord::has_ended), 4);
  EXPECT_EQ(losses_of(open_run(mirror / "fp16")), losses_of(open_run(mirror / "fp16-2")));
}

TEST_F(Remote, SweepsLessonsAndTuningsEndAsTheyDoHere) {
  const std::string run =
      " --model mlp --width 8 --data shapes --resolution 8 --steps 9 --eval-images 20 --threads 1 "
      "--json";
  put_file(folder / "lesson.json",
           R"({"title": "T", "question": "Q?", "experiment": {"settings": {"model": ")" +
               std::string(every_layer_model) +
               R"(", "data": "shapes", "resolution": 16, "steps": 4, "batch": 8, "eval_images": 8}},
      "conclusion": [{"say": "It took {fp32.steps} steps."}]})");
  for (const std::string& command :
       {"sweep --batch 8,16,100000 --precision fp32,bf16" + run,
        "tune --precision bf16 --seeds 1" + run, std::string("lesson lesson.json --json")}) {
    const std::string name = command.substr(0, 4);
    const auto here =
        shell(folder.path(), fmt::format("mantissa-cli {} --out here-{}", command, name));
    const auto there =
        shell(folder.path(), fmt::format("mantissa-cli {} --remote box --out {}", command, name));
    EXPECT_EQ(here.status, 0) << here.err;
    EXPECT_EQ(there.status, 0) << there.err;
    EXPECT_EQ(std::ranges::count(there.out, '\n'), std::ranges::count(here.out, '\n')) << name;
    expect_same_bits(folder / name, folder / ("here-" + name));
    const auto again = shell(folder.path(), "mantissa-cli resume --json " + name);
    EXPECT_EQ(again.status, 0) << again.err;
    EXPECT_EQ(std::ranges::count(again.out, '\n'), std::ranges::count(here.out, '\n')) << name;
  }
  host.set_down(true);
  EXPECT_THAT(present(open_results(folder / "swee").sweep).cells.back().skip_reason,
              HasSubstr("larger than"));
  EXPECT_EQ(present(open_results(folder / "less").lesson).conclusion.at(0), "It took 4 steps.");
  EXPECT_EQ(present(open_results(folder / "tune").tuning).conclusion,
            present(open_results(folder / "here-tune").tuning).conclusion);
}

TEST_F(Remote, QuestionsGetTheAnswersThatTheyGetHere) {
  Experiment experiment = small_experiment("cnn", {"fp32", "fp16"});
  experiment.settings.gpu = "my-gpu";
  const ScopedVariable config("XDG_CONFIG_HOME", folder.path());
  add_gpu({"my-gpu", "Mine", 0.01, 100, 0, 5});
  const auto answers = [&](JobKind kind) {
    return std::pair(Watcher().perform({kind, experiment}).answer,
                     Watcher().perform({kind, on_box(experiment)}).answer);
  };
  const auto [devices, devices_there] = answers(JobKind::Devices);
  EXPECT_EQ(present(devices_there.devices).cpu.native_formats,
            present(devices.devices).cpu.native_formats);
  const auto [estimate, estimate_there] = answers(JobKind::Estimate);
  EXPECT_EQ(present(estimate_there.data).summary, present(estimate.data).summary);
  EXPECT_EQ(present(estimate_there.estimate).text.substr(0, 25),
            present(estimate.estimate).text.substr(0, 25));
  const auto [preview, preview_there] = answers(JobKind::Preview);
  EXPECT_EQ(present(preview_there.preview).classes.at(1).images,
            present(preview.preview).classes.at(1).images);
  const auto [plan, plan_there] = answers(JobKind::Plan);
  EXPECT_EQ(plan_to_json(present(plan_there.plan)), plan_to_json(present(plan.plan)));
  EXPECT_EQ(layers_to_json(present(plan_there.plan)), layers_to_json(present(plan.plan)));
  EXPECT_EQ(present(plan_there.plan).recipes.at(1).bytes_by_batch.at(1).y,
            present(plan.plan).recipes.at(1).bytes_by_batch.at(1).y);
  EXPECT_GT(present(Watcher().perform({JobKind::DryRun, on_box(experiment)}).sweep).seconds(), 0);
  EXPECT_EQ(host.logins(), 1);
  EXPECT_EQ(host.results(), "");
}

TEST_F(Remote, CommandsThatOnlyPrintRunThere) {
  fs::copy(every_layer_model, folder / "my model.json");
  const ScopedVariable config("XDG_CONFIG_HOME", folder.path());
  add_gpu({"my-gpu", "Mine", 1, 100, 0, 5});
  for (const std::string command :
       {"plan --model 'my model.json' --data shapes --gpu my-gpu --layers --json",
        "doctor --json"}) {
    const auto here = shell(folder.path(), "mantissa-cli " + command);
    const auto there = shell(folder.path(), "mantissa-cli " + command + " --remote box");
    EXPECT_EQ(there.status, 0) << there.err;
    EXPECT_EQ(there.out, here.out);
  }
  EXPECT_EQ(host.logins(), 2);
  const auto refused = shell(folder.path(), "mantissa-cli profile --data nowhere --remote box");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("\"nowhere\" is neither"));
}

TEST_F(Remote, CtrlCStopsItAndAHangUpLeavesItGoing) {
  write_experiment(folder / "endless.json", on_box(endless_experiment()));
  const auto signalled = [&](const std::string& command, const char* signal) {
    return shell(folder.path(), "n=$(cat mirror/fp16/metrics.csv | wc -l); mantissa-cli " +
                                    command +
                                    " & until [ \"$(cat mirror/fp16/metrics.csv | wc -l)\" -gt "
                                    "$((n + 5)) ]; do sleep .05; done 2>/dev/null; kill -" +
                                    signal + " $!; wait $!");
  };
  const auto hung_up = signalled("run endless.json --out mirror", "HUP");
  EXPECT_EQ(hung_up.status, 1);
  EXPECT_THAT(hung_up.err, HasSubstr("mantissa-cli resume"));
  EXPECT_TRUE(is_in_training(host.results()));
  const auto stopped = signalled("resume mirror", "INT");
  EXPECT_EQ(stopped.status, 1);
  EXPECT_THAT(stopped.out, HasSubstr("stopped"));
  EXPECT_FALSE(is_in_training(host.results()));
}

}  // namespace
}  // namespace mantissa::test

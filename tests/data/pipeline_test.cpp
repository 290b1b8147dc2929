// Pipelines and caches: the same batches, and no gain from another run.
#include <atomic>

#include "core/data/loader/data_loader.hpp"
#include "core/diagnostics/fixes.hpp"
#include "core/diagnostics/speed_findings.hpp"
#include "core/runs/verdict.hpp"
#include "core/train/data_module.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/image_writer.hpp"
#include "tests/support/process.hpp"

namespace mantissa::test {
namespace {

using ::testing::Contains;

constexpr Index examples = 40;
constexpr LoaderShape shape{8, 100, 4, 1000};
constexpr Index example_bytes = 104;

class Counting final : public Dataset {
 public:
  void read(Split /*split*/, Index example, std::span<std::byte> input,
            std::span<std::byte> target) const override {
    ++reads;
    if (example == broken) throw std::runtime_error("it broke");
    for (const auto part : {input, target})
      std::fill(part.begin(), part.end(), static_cast<std::byte>(example + version));
  }

  mutable std::atomic<Index> reads = 0;
  Index version = 0;
  Index broken = -1;
};

class DataLoaders : public ::testing::Test {
 protected:
  /// Checks every batch of two epochs, and returns how many examples had to be read.
  Index reads_with(std::unique_ptr<ExampleCache> cache) {
    data.reads = 0;
    ExampleOrder order(examples, shape.batch, 0, true);
    LoaderShape two_epochs = shape;
    two_epochs.steps = 2 * examples / shape.batch;
    // One worker, so that no two read an example at once.
    DataLoader loader(data, order, two_epochs, 1, std::move(cache));
    for (Index step = 0; step < two_epochs.steps; ++step) {
      loader.load(step, inputs, targets);
      for (Index row = 0; row < shape.batch; ++row) {
        const auto wanted = static_cast<std::byte>(order.batch(step)[row] + data.version);
        EXPECT_EQ(std::count(&inputs[row * 100], &inputs[row * 100] + 100, wanted), 100);
        EXPECT_EQ(targets[row * 4], wanted);
      }
    }
    notes = loader.notes();
    return data.reads;
  }

  Index reads_on_disk(Index limit = 1 << 20) {
    const DiskCache cache(folder.path(), info, data, {examples, example_bytes, limit});
    return reads_with(cache.view_for_run());
  }

  fs::path cache_file() const { return fs::directory_iterator(folder.path())->path(); }

  Counting data;
  DataInfo info{"counting"};
  TempFolder folder;
  std::vector<std::byte> inputs = std::vector<std::byte>(800);
  std::vector<std::byte> targets = std::vector<std::byte>(32);
  std::vector<std::string> notes;
};

TEST_F(DataLoaders, ACacheReadsEachExampleOnceAndAFullOneSaysSo) {
  EXPECT_EQ(reads_with(nullptr), 80);
  EXPECT_EQ(reads_with(new_ram_cache({examples, example_bytes, examples * example_bytes})), 40);
  EXPECT_TRUE(notes.empty());
  EXPECT_EQ(reads_with(new_ram_cache({examples, example_bytes, 10 * example_bytes})), 70);
  EXPECT_THAT(notes, ElementsAre(HasSubstr("holds 10 of 40 examples")));
  EXPECT_EQ(reads_on_disk(1200), 70);
  EXPECT_THAT(notes, ElementsAre(HasSubstr("room for 10 of 40"),
                                 HasSubstr("may serve cache-disk from RAM")));
  EXPECT_LE(fs::file_size(cache_file()), 1200U);
}

TEST_F(DataLoaders, ADiskCacheServesLaterComparisonsButNotTheRunBesideIt) {
  const DiskCache cache(folder.path(), info, data, {examples, example_bytes, 1 << 20});
  EXPECT_EQ(reads_with(cache.view_for_run()), 40);
  EXPECT_EQ(reads_with(cache.view_for_run()), 40);
  EXPECT_EQ(reads_on_disk(), 0);
  EXPECT_THAT(notes, Contains(HasSubstr("began with 40 examples")));
  info.stamp = ++data.version;
  EXPECT_EQ(reads_on_disk(), 40);
}

TEST_F(DataLoaders, ACacheFileThatIsCutOrDamagedGivesNoWrongByte) {
  for (Index seed = 0; seed < 40; ++seed) {
    reads_on_disk();
    const std::string whole = read_file(cache_file());
    write_file(cache_file(), seed % 2 == 0 ? mutated(whole, seed) : whole.substr(0, seed * 113));
    EXPECT_GT(reads_on_disk(), 0);
  }
}

TEST_F(DataLoaders, OnlyItsOwnOlderFilesMakeWayForACache) {
  reads_on_disk();
  const fs::path older = cache_file();
  write_file(folder / "thesis.tex", std::string(9000, 'x'));
  info.name = "another";
  EXPECT_EQ(reads_on_disk(6000), 40);
  EXPECT_FALSE(fs::exists(older));
  EXPECT_TRUE(fs::exists(folder / "thesis.tex"));
  const DiskCache nowhere(folder / "thesis.tex/cache", info, data,
                          {examples, example_bytes, 1 << 20});
  EXPECT_EQ(reads_with(nowhere.view_for_run()), 80);
  EXPECT_THAT(notes, ElementsAre(HasSubstr("goes uncached")));
}

TEST_F(DataLoaders, HeldWorkersDoNothingAndTheirFaultsReachTheRun) {
  data.broken = 35;
  DataLoader loader(data, {examples, shape.batch, 0, false}, shape, 3, nullptr);
  EXPECT_EQ(data.reads, 0);
  for (Index step = 0; step < 4; ++step) {
    loader.load(step, inputs, targets);
    loader.hold();
    const Index held_at = data.reads;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    EXPECT_EQ(data.reads, held_at);
    EXPECT_EQ(inputs.back(), static_cast<std::byte>(8 * step + 7));
  }
  EXPECT_THROW(loader.load(4, inputs, targets), std::runtime_error);
}

TEST_F(DataLoaders, WorkersThatDoNotPrefetchRestBetweenBatches) {
  LoaderShape on_demand = shape;
  on_demand.prefetches = false;
  DataLoader loader(data, {examples, shape.batch, 0, false}, on_demand, 3, nullptr);
  Index batches = 0;
  for (const Index step : {0, 1, 2, 1, 4}) {
    loader.load(step, inputs, targets);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    EXPECT_EQ(data.reads, ++batches * shape.batch);
    EXPECT_EQ(inputs.back(), static_cast<std::byte>(8 * step + 7));
  }
}

class Pipelines : public ::testing::Test {
 protected:
  Pipelines() {
    write_class_folders(settings.data = folder / "images");
    settings.cache_folder = folder / "cache";
    settings.steps = 10;
  }

  std::vector<double> losses_in(const std::string& pipeline) {
    settings.pipeline = pipeline;
    return losses_of(train(experiment, folder / "out")[0]);
  }

  TempFolder folder;
  Experiment experiment = small_experiment("cnn", {"fp32"});
  Settings& settings = experiment.settings;
};

TEST_F(Pipelines, AllFourGiveTheSameBitsAndSplitTheirTime) {
  settings.pipeline = "serial,prefetch,cache-disk,cache-ram";
  for (const char* model : {"cnn", "dcgan"}) {
    settings.model = model;
    const std::vector<RunRecord> runs = train(experiment, folder / model);
    ASSERT_EQ(runs.size(), 4U);
    for (const RunRecord& run : runs) {
      EXPECT_EQ(run.pipeline, static_cast<Pipeline>(&run - runs.data()));
      EXPECT_EQ(losses_of(run), losses_of(runs[0]));
      EXPECT_EQ(
          std::pair(run.summary.metrics.first_epoch.steps, run.summary.metrics.later_epochs.steps),
          std::pair(1L, 7L));
      EXPECT_THAT(run.summary.metrics.later_epochs.ms, ::testing::Each(::testing::Ge(0)));
      EXPECT_THAT(run.steps.back().parts.phase_ms, ::testing::Each(::testing::Gt(0)));
      EXPECT_DOUBLE_EQ(run.steps.back().parts.total(), run.steps.back().step_ms);
    }
    EXPECT_THAT(verdict_on(runs, compare_runs(runs)), HasSubstr("cache-ram alone makes FP32"));
    EXPECT_EQ(experiment_of(runs).settings.pipeline, settings.pipeline);
  }
}

TEST_F(Pipelines, AChangedFileOrResolutionIsNotServedFromTheCache) {
  const std::vector<double> before = losses_in("cache-disk");
  for (const char* name : {"3.jpg", "4.jpg", "5.jpg"}) {
    const fs::path file = folder / "images/dog" / name;
    const auto written = fs::last_write_time(file);
    put_file(file, jpeg_bytes(picture(30, 30, 99)));
    fs::last_write_time(file, written);
  }
  EXPECT_NE(losses_in("cache-disk"), before);
  EXPECT_EQ(losses_in("cache-disk"), losses_in("serial"));
  settings.resolution = 12;
  EXPECT_EQ(losses_in("cache-disk"), losses_in("serial"));
}

TEST_F(Pipelines, TheDefaultIsTheBestThatFits) {
  const auto chosen = [&] {
    Control control;
    const mantissa::Setup setup = plan_experiment(experiment, cpu());
    return DataModule(setup, cpu(), control).pipeline_for("auto");
  };
  EXPECT_EQ(chosen(), Pipeline::CacheRam);
  settings.cache_limit = 1000;
  EXPECT_EQ(chosen(), Pipeline::Prefetch);
  settings.data = "shapes";
  EXPECT_EQ(chosen(), Pipeline::Serial);
}

TEST_F(Pipelines, ARunGoesOnWhenItsCachesDiskTakesNoMore) {
  const ProcessResult outcome =
      shell(folder.path(),
            "ulimit -f 400; mantissa-cli run --data images --width 2 "
            "--resolution 128 --batch 8 --steps 4 --precision fp32 "
            "--probes off --pipeline cache-disk --cache-dir cache --json");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("the rest go uncached. Its disk is full."));
}

TEST(InputFinding, OffersACacheAndJudgesOneByItsLaterEpochs) {
  RunRecord run = made_up_run("fp32", std::vector(30, 1.0));
  run.summary.metrics.data_wait_share = 0.8;
  EXPECT_EQ(fixed_experiment(run, speed_findings(run, {}).at(0).fixes.at(0)).settings.pipeline,
            "cache-ram");
  run.pipeline = Pipeline::CacheRam;
  EXPECT_THAT(speed_findings(run, {}).at(0).text, HasSubstr("still filling"));
  run.summary.metrics.later_epochs = {10, {0.1, 0, 4, 8, 1, 0.1}};
  EXPECT_TRUE(speed_findings(run, {}).empty());
  run.summary.metrics.later_epochs.ms.back() = 20;
  EXPECT_EQ(speed_findings(run, {}).at(0).kind, FindingKind::OverheadBound);
}

}  // namespace
}  // namespace mantissa::test

// What the charts draw for good values and bad, and what their exports hold.
#include <QClipboard>
#include <QGuiApplication>
#include <QRegularExpression>
#include <QXmlStreamReader>
#include <fmt/core.h>

#include "tests/support/process.hpp"
#include "ui/charts/chart_export.hpp"
#include "ui/charts/plot.hpp"

namespace mantissa::test {
namespace {

using namespace ui;

constexpr double infinity = std::numeric_limits<double>::infinity();

Plot loss_plot(const std::vector<double>& losses, const ChartOptions& options) {
  const RunSet runs({made_up_run("fp32", losses)});
  return plot_of(chart_of("loss", runs, options, {}), {}, 400);
}

std::vector<double> values_of(const Curve& curve) {
  return {curve.all_values().begin(), curve.all_values().end()};
}

std::vector<double> every_fifth_finite() {
  std::vector<double> losses(50, not_a_number);
  for (std::size_t step = 4; step < losses.size(); step += 5) losses[step] = 1;
  return losses;
}

TEST(Charts, LoneValuesAreDotsAndNaNIsMarked) {
  const Plot plot = loss_plot(every_fifth_finite(), {.smoothing = Smoothing::Raw});
  EXPECT_EQ(plot.curves.at(0).dots.size(), 10);
  EXPECT_TRUE(plot.curves.at(0).lines.empty());
  EXPECT_EQ(plot.marks.at(0).size(), 40);
}

TEST(Charts, AStepWhoseRowWasLostIsNotMarkedAsNaN) {
  RunRecord run = made_up_run("fp32", {1, 1, not_a_number});
  run.steps[1] = StepMetrics::missing(2);
  EXPECT_THAT(chart_of("loss", RunSet({run}), {}, {}).marks.at(0).steps, ElementsAre(3));
}

TEST(Charts, AConstantStaysConstantWhenSmoothed) {
  const RunSet runs({made_up_run("fp32", std::vector(500, 0.7))});
  EXPECT_EQ(values_of(chart_of("loss", runs, {.smoothing = Smoothing::Smooth}, {}).curves.at(0)),
            std::vector(500, 0.7));
}

TEST(Charts, OneSpikeInAMillionStepsStaysVisible) {
  std::vector<double> values(1'000'000, 1);
  values[654'320] = 9;
  const Trace trace = thin_out(values, Scale::Linear, {0, 1e6}, 400);
  ASSERT_EQ(trace.lines.size(), 1);
  EXPECT_LE(trace.lines[0].size(), 800);
  EXPECT_TRUE(trace.lines[0].contains(QPointF(654'321, 9)));
}

TEST(Charts, AnyLossesGiveAnAxisWithTicksAndAPicture) {
  for (const std::vector<double>& losses :
       {std::vector{2.0}, std::vector(9, 0.0), std::vector(9, 0.5), std::vector{0.3, 0.5, 0.9},
        std::vector{1.0, 0.0, -1.0, 2.0}, std::vector{1.0, 1e30, infinity, 1.0},
        std::vector{1.7e308, -1.7e308, 5e-324}, std::vector(3, not_a_number)}) {
    for (const bool logarithmic : {false, true}) {
      SCOPED_TRACE(::testing::PrintToString(losses) + (logarithmic ? " log" : ""));
      const Plot plot = loss_plot(losses, {.logarithmic = logarithmic});
      EXPECT_TRUE(std::isfinite(plot.y.size()) && plot.y.size() > 0);
      EXPECT_GE(ticks_for(plot.y, logarithmic ? Scale::Log10 : Scale::Linear, 6).size(), 3U);
      const RunSet runs({made_up_run("fp32", losses)});
      EXPECT_FALSE(
          export_image(runs, {{"loss"}, {.logarithmic = logarithmic}, {400, 250}}).allGray());
    }
  }
}

TEST(Charts, TheDifferenceIsFromTheMatchingRun) {
  RunRecord stranger = made_up_run("bf16", {9, 9});
  stranger.settings.seed = 1;
  const RunSet runs({made_up_run("fp32", {3, 2}), made_up_run("fp16", {3.5, 1, 7}), stranger});
  const ChartSpec spec =
      chart_of("loss", runs, {.loss = LossView::Difference, .smoothing = Smoothing::Raw}, {});
  ASSERT_EQ(spec.curves.size(), 1U);
  EXPECT_THAT(values_of(spec.curves[0]), ElementsAre(0.5, -1));
}

TEST(Charts, AGanShowsBothLossesAndItsSkippedSteps) {
  RunRecord gan = made_up_run("fp16", {1, 2});
  gan.task = Task::Generation;
  gan.steps[0].generator = {5, 1024, 1, true};
  gan.steps[1].generator = {6, 512};
  const RunSet runs({gan});
  const ChartSpec losses = chart_of("loss", runs, {.smoothing = Smoothing::Raw}, {});
  EXPECT_THAT(values_of(losses.curves.at(1)), ElementsAre(5, 6));
  EXPECT_THAT(losses.marks.at(0).steps, ElementsAre(1));
  EXPECT_THAT(values_of(chart_of("loss", runs, {.loss = LossView::Scale}, {}).curves.at(1)),
              ElementsAre(1024, 512));
}

TEST(Charts, BarsAddUpAndSayWhatIsEmulated) {
  const RunSet runs({made_up_run("fp32", {1}), made_up_run("fp16", {1})});
  const Bar memory = chart_of("memory", runs, {}, {}).bars.at(1);
  EXPECT_EQ(memory.total(), 3);
  EXPECT_EQ(memory.value_text.toStdString(), "3.0 MiB (0.60×)");
  const ChartSpec speed = chart_of("speed", runs, {}, {});
  EXPECT_EQ(speed.bars.at(0).value_text.toStdString(), "4000");
  EXPECT_EQ(speed.bars.at(1).value_text.toStdString(), "4000 (emulated)");
}

TEST(Charts, SpeedShowsAShareOnTensorCoresOnlyIfItIsLow) {
  RunRecord run = made_up_run("fp16", {1});
  for (const SpeedView view : {SpeedView::Mean, SpeedView::Steps, SpeedView::Parts}) {
    const auto subtitle = [&](double share) {
      run.summary.tensor_core_share = share;
      return chart_of("speed", RunSet({run}), {.speed = view}, {}).subtitle.toStdString();
    };
    EXPECT_THAT(subtitle(0.949), HasSubstr("FP16 mixed (O1) ran 94% on tensor cores"));
    EXPECT_THAT(subtitle(0.95), Not(HasSubstr("tensor cores")));
  }
}

TEST(Charts, ManyLowSharesOnTensorCoresAreSummedUp) {
  std::vector<RunRecord> runs;
  const auto subtitle_with = [&](const std::string& precision, double share) {
    runs.push_back(made_up_run(precision, {1}));
    runs.back().summary.tensor_core_share = share;
    return chart_of("speed", RunSet(runs), {}, {}).subtitle.toStdString();
  };
  EXPECT_THAT(subtitle_with("fp16", 1), Not(HasSubstr("tensor cores")));
  EXPECT_THAT(subtitle_with("tf32", 0.5), HasSubstr("TF32 ran 50% on tensor cores"));
  EXPECT_THAT(subtitle_with("bf16", 0.75), HasSubstr("on tensor cores, and BF16 mixed 75%"));
  EXPECT_THAT(subtitle_with("bf16-pure", 0.25), HasSubstr("3 runs ran 25% to 75% on tensor cores"));
}

TEST(Charts, ASpeedMeasuredOnAGpuSharesNoAxisWithTheEstimate) {
  const TempFolder folder;
  const ScopedVariable config("XDG_CONFIG_HOME", folder.path());
  const RunSet runs({made_up_run("fp32", {1}), made_up_run("fp16", {1})});
  put_file(
      folder / "mantissa/measured_speeds.csv",
      fmt::format("gpu,model,parameters,resolution,batch,optimizer,precision,images_per_second\n"
                  "Test GPU,cnn,0,{},{},adam,fp16,9000\n",
                  runs[0].settings.resolution, runs[0].settings.batch));
  EXPECT_EQ(chart_of("speed", runs, {}, {}).bars.size(), 2);
  const ChartSpec speed = chart_of("speed", runs, {.gpu = find_gpu("t4")}, {});
  ASSERT_EQ(speed.bars.size(), 3);
  EXPECT_EQ(speed.beneath->bars.size(), 2);
  EXPECT_EQ(speed.bars.back().total(), 9000);
  EXPECT_EQ(speed.bars.back().source.kind.toStdString(), "measured on Test GPU");
  EXPECT_EQ(chart_of("speed", runs, {.speed = SpeedView::Gpu}, {}).bars.at(1).source.kind,
            "estimated");
  const RunSet covered({runs[1]});
  EXPECT_EQ(chart_of("speed", covered, {.speed = SpeedView::Gpu}, {}).bars.at(0).total(), 9000);
}

TEST(Charts, MemoryIsBrokenDownAtTheSameOpForAllRuns) {
  RunRecord wide = made_up_run("fp32", {1});
  RunRecord narrow = made_up_run("fp16", {1});
  const auto op = [](const char* label, Index gradients, Index activations) {
    OpMemory memory{label};
    memory.in_use[Purpose::Gradients] = gradients << 10;
    memory.in_use[Purpose::Activations] = activations << 10;
    return memory;
  };
  wide.memory.ops = {op("early", 0, 4000), op("late", 1024, 3500)};
  narrow.memory.ops = {op("early", 0, 2900), op("late", 1024, 1700)};
  const ChartSpec spec = chart_of("memory", RunSet({wide, narrow}), {}, {});
  for (const Bar& bar : spec.bars)
    EXPECT_EQ(bar.segments.at(static_cast<std::size_t>(Purpose::Gradients)).value, 1);
  EXPECT_EQ(spec.bars.at(1).total(), 3);
}

TEST(Charts, ARunKeepsItsColourAndItsMarker) {
  RunSet runs({made_up_run("fp32", {1}), made_up_run("fp16", {1}), made_up_run("fp16", {1})});
  const int second = runs.look(1).place;
  const int third = runs.look(2).place;
  EXPECT_NE(second, third);
  runs.remove_if([](int run) { return run == 0; });
  EXPECT_EQ(chart_of("loss", runs, {}, {}).curves.back().marker, third);
  EXPECT_EQ(runs.look(0).place, second);
  EXPECT_EQ(runs.look(1).place, third);
}

class Export : public ::testing::Test {
 protected:
  std::string exported(const RunSet& runs, const std::string& name,
                       const ExportRequest& request = {}) const {
    export_file(runs, request, folder / name);
    return read_file(folder / name);
  }

  static QString words_in(const std::string& svg) {
    QString words;
    QXmlStreamReader reader(QByteArray::fromStdString(svg));
    while (!reader.atEnd()) {
      if (reader.readNext() == QXmlStreamReader::Characters)
        words += " " + reader.text().toString();
    }
    EXPECT_FALSE(reader.hasError()) << reader.errorString().toStdString();
    return words.simplified();
  }

  TempFolder folder;
  RunSet two{{made_up_run("fp32", {3, 2, 1}), made_up_run("fp16", {3, not_a_number, 1.5})}};
};

TEST_F(Export, APngHasItsSizeAndEveryRunsColour) {
  const QImage image =
      QImage::fromData(QByteArray::fromStdString(exported(two, "a.PNG", {.size = {1234, 567}})));
  EXPECT_EQ(image.size(), QSize(1234, 567));
  for (const int run : {0, 1}) {
    const auto* pixels = reinterpret_cast<const QRgb*>(image.constBits());
    EXPECT_GT(std::count(pixels, pixels + Index{1234} * 567, Theme{}.run(two.look(run)).rgb()),
              1000);
  }
}

TEST_F(Export, AnSvgHasItsWordsAndNoBitmap) {
  const std::string svg = exported(two, "a.svg");
  EXPECT_THAT(svg, Not(HasSubstr("<image")));
  const std::string words = words_in(svg).toStdString();
  for (const char* word : {"Loss stability", "Step", "Memory (MiB)", "FP16 mixed (O1)",
                           "NaN or infinity", "emulated", "batch 8", "Test CPU"}) {
    EXPECT_THAT(words, HasSubstr(word));
  }
}

TEST_F(Export, APdfIsOneVectorPage) {
  EXPECT_THAT(exported(two, "a.pdf"), AllOf(::testing::StartsWith("%PDF"), HasSubstr("/Count 1\n"),
                                            HasSubstr("/Font"), Not(HasSubstr("/Subtype /Image"))));
}

TEST_F(Export, ACsvKeepsNaNAndSaysWhatEachFigureIs) {
  EXPECT_THAT(exported(two, "a.csv"),
              AllOf(HasSubstr("\nloss,FP32,loss,3,,1,,measured\n"),
                    HasSubstr("\nloss,FP16 mixed (O1),loss,2,,nan,,\"measured, emulated\"\n"),
                    HasSubstr("\nmemory,FP32,total,,,5,MiB,measured\n"),
                    HasSubstr("\nmemory,FP32,activations,,last op,4,MiB,planned\n"),
                    HasSubstr("\nspeed,FP32,speed,,,4000,images/s,measured\n")));
}

TEST_F(Export, UsersNamesStayText) {
  RunRecord run = made_up_run("fp32", {1, 2});
  run.recipe.title = "=1+\"<b>\"";
  run.settings.data = "/data/<i>R&D %1";
  const RunSet runs({run});
  EXPECT_THAT(words_in(exported(runs, "a.svg")).toStdString(),
              AllOf(HasSubstr("=1+\"<b>\""), HasSubstr("<i>R&D %1")));
  EXPECT_THAT(exported(runs, "a.csv"), HasSubstr("loss,\"'=1+\"\"<b>\"\"\","));
}

TEST_F(Export, AZoomedSvgStaysOnItsPage) {
  const RunSet runs({made_up_run("fp32", {1, 900, 1, -900, 1, 2, 1})});
  ExportRequest request{{"loss"}, {.smoothing = Smoothing::Raw}};
  request.x_range = {2.5, 5.5};
  request.y_range = {0, 2};
  const QString svg = QString::fromStdString(exported(runs, "a.svg", request));
  int lines = 0;
  for (const auto& match : QRegularExpression("<polyline[^>]*points=\"([^\"]*)").globalMatch(svg)) {
    ++lines;
    for (const QString& number :
         match.captured(1).split(QRegularExpression("[ ,]"), Qt::SkipEmptyParts)) {
      EXPECT_TRUE(number.toDouble() > -1 && number.toDouble() < 800) << number.toStdString();
    }
  }
  EXPECT_GT(lines, 3);
}

TEST_F(Export, GoesToTheClipboard) {
  export_to_clipboard(two, {.size = {600, 300}});
  EXPECT_EQ(QGuiApplication::clipboard()->image().size(), QSize(600, 300));
}

TEST_F(Export, FaultsAreNamedAndDestroyNothing) {
  write_file(folder / "kept.png", "old");
  EXPECT_THAT(refusal_of([&] {
                exported(two, "kept.png", {.size = {50'000, 300}});
              }),
              HasSubstr("200 to 10000 pixels"));
  EXPECT_EQ(read_file(folder / "kept.png"), "old");
  EXPECT_THAT(refusal_of([&] { exported(two, "a.jpg"); }), HasSubstr(".png, .svg, .pdf or .csv"));
  EXPECT_THAT(refusal_of([&] { exported(two, "absent/a.svg"); }), HasSubstr("Cannot write"));
}

TEST_F(Export, TheCommandNeedsNoDisplayAndIgnoresADecimalComma) {
  const std::string german = decimal_comma_locale(folder.path());
  const std::string train = "mantissa-cli run --model tiny --steps 30 --lr 0.01 --out ";
  EXPECT_EQ(shell(folder.path(), train + "plain && " + german + train + "comma").status, 0);
  const auto losses = [&](const std::string& name) {
    return shell(folder.path(), "cut -d, -f1,2,4-6 " + name + "/fp16/metrics.csv").out;
  };
  EXPECT_THAT(losses("plain"), AllOf(HasSubstr("\n30,0."), losses("comma")));
  for (const std::string format : {"svg", "csv", "png"}) {
    const ProcessResult outcome =
        shell(folder.path(), fmt::format("{0} a.{1} && {2}{0} b.{1}",
                                         "mantissa export comma --chart all -o", format, german));
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "");
    EXPECT_TRUE(read_file(folder / ("a." + format)) == read_file(folder / ("b." + format)))
        << format;
  }
  EXPECT_EQ(shell(folder.path(), "mantissa export absent -o a.png").status, 2);
  EXPECT_THAT(shell(folder.path(), "mantissa").err, HasSubstr("no display"));
}

}  // namespace
}  // namespace mantissa::test

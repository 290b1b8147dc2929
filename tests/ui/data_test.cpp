// The user's data in the window: dropped, previewed, and trained in several pipelines.
#include <QDropEvent>
#include <QLabel>
#include <QLineEdit>
#include <QMimeData>
#include <QPlainTextEdit>
#include <QTableWidget>

#include "tests/support/archives.hpp"
#include "tests/support/image_writer.hpp"
#include "tests/ui/window_fixture.hpp"

namespace mantissa::test {
namespace {

class OwnData : public Window {
 protected:
  template <class... Paths>
  void drop(const Paths&... paths) const {
    QMimeData dragged;
    dragged.setUrls({QUrl::fromLocalFile(paths.c_str())...});
    QDragEnterEvent enter({50, 50}, Qt::CopyAction, &dragged, Qt::LeftButton, {});
    QApplication::sendEvent(window.get(), &enter);
    QDropEvent let_go({50, 50}, Qt::CopyAction, &dragged, Qt::LeftButton, {});
    QApplication::sendEvent(window.get(), &let_go);
  }

  bool says(const char* text) const {
    return eventually([&] { return find<QLabel>("data_summary").text().contains(text); });
  }

  TempFolder data;
};

TEST_F(OwnData, ADroppedFolderIsPreviewedAndItsTimeIsSplit) {
  write_class_folders(data.path());
  put_file(data / "dog/<b>.gif", "GIF89a");
  drop(data.path());
  ASSERT_TRUE(says("24 training and 6 test images, in 3 classes"));
  const auto& classes = find<QTableWidget>("classes");
  ASSERT_TRUE(eventually([&] { return classes.item(2, 3) != nullptr; }));
  EXPECT_EQ(classes.item(2, 0)->text(), "eel");
  EXPECT_GT(classes.item(2, 3)->data(Qt::DecorationRole).value<QPixmap>().width(), 300);
  EXPECT_TRUE(find<QPlainTextEdit>("data_notes").toPlainText().contains("dog/<b>.gif (GIF"));

  choose("pipeline", 5);
  train_to_the_end();
  pick("speed_view", 2);
  const std::vector<Bar>& bars = figure("speed").spec().bars;
  ASSERT_EQ(bars.size(), 8U);
  EXPECT_EQ(bars[5].source.run, "FP32, cache-ram: later");
  EXPECT_EQ(bars[5].segments.front().name, "waiting for input");
}

TEST_F(OwnData, ADroppedCsvIsLabelsForAFlatFolderAndOtherwiseATable) {
  write_class_folders(data.path());
  put_file(data / "labels.csv", "id,label\n0,a\n1,b\n2,a\n");
  drop(data / "cat");
  ASSERT_TRUE(says("8 training and 2 test images."));
  drop(data / "labels.csv");
  ASSERT_TRUE(says("in 2 classes"));

  put_file(data / "table.csv", "x;y\n1,5;2,5\n2;3\n4;1\n");
  drop(data / "table.csv");
  ASSERT_TRUE(says("rows of 1 feature."));
  const Settings settings = window->setup().experiment().settings;
  EXPECT_EQ(settings.model, "mlp");
  EXPECT_EQ(settings.labels, "");
}

TEST_F(OwnData, ADroppedArchiveTrainsOnItsTensorsUnderItsOwnNames) {
  drop(archive_path("shapes"));
  ASSERT_TRUE(eventually([&] { return find<QLabel>("estimate").text().contains("save_file"); }));
  drop(archive_path("classifier", ".safetensors"), archive_path("fixed_batch"));
  ASSERT_TRUE(says("16 training and 0 test examples of 3×8×8"));
  EXPECT_EQ(window->setup().experiment().settings.batch, 4);
  train_to_the_end();
  EXPECT_EQ(runs()[1].summary.status, Status::Finished);
  EXPECT_EQ(runs()[1].probes.at(0).layers.at(0).layer, "stem.0 (Conv2d)");
  EXPECT_EQ(figure("speed").spec().unit, "examples/s");

  open_page("planner");
  EXPECT_TRUE(eventually(
      [&] { return figure("memory_by_batch").spec().placeholder.contains("fixed batch"); }));

  put_file(data / "weights.pth", "");
  drop(data / "weights.pth");
  EXPECT_THAT(dismiss_problem(), HasSubstr("torch.export.save"));
  EXPECT_THAT(window->setup().experiment().settings.model, HasSubstr("fixed_batch.pt2"));
}

TEST_F(OwnData, TwoDroppedArchivesAreAGanInEitherOrder) {
  drop(archive_path("discriminator"), archive_path("generator"));
  train_to_the_end();
  ASSERT_EQ(runs().size(), 2);
  EXPECT_THAT(runs()[0].settings.discriminator, HasSubstr("discriminator.pt2"));
  EXPECT_FALSE(runs()[0].samples.pixels.empty());
  open(runs()[0].folder.parent_path());
  EXPECT_EQ(find<QComboBox>("model").currentText(), "generator.pt2");
  drop(archive_path("noisy"));
  EXPECT_EQ(window->setup().experiment().settings.discriminator, "");
}

TEST_F(OwnData, GptWritesWhileItTrainsOnADroppedText) {
  window->setup().set_experiment(
      {{.model = "gpt", .width = 16, .batch = 4, .context = 8}, {"fp32", "bf16"}});
  put_file(data / "mine.txt", std::string(400, 'a'));
  drop(data / "mine.txt");
  ASSERT_TRUE(says("44 training and 4 test sequences of 8 bytes"));
  start_endless();
  open_page("samples");
  const QImage early = find("samples").grab().toImage();
  EXPECT_TRUE(eventually(
      [&] { return runs()[1].summary.generated_text.find("aaaaaaaa") != std::string::npos; }));
  EXPECT_TRUE(eventually([&] { return find("samples").grab().toImage() != early; }));
}

TEST_F(OwnData, ControlsSettleHowATableIsRead) {
  put_file(data / "table.csv", "7,8,9\n1,2,3\n4,,6\n3,1,2\n5,4,1\n");
  drop(data / "table.csv");
  ASSERT_TRUE(says("5 training and 0 test rows of 2 features"));
  choose("header", 1);
  ASSERT_TRUE(says("4 training"));
  choose("missing", 1);
  ASSERT_TRUE(says("3 training"));
  type(find("ignore"), "7");
  ASSERT_TRUE(says("rows of 1 feature,"));
  type(find("normalize"), "none");
  open_page("data");
  EXPECT_TRUE(eventually([&] {
    const QString notes = find<QPlainTextEdit>("data_notes").toPlainText();
    return notes.contains("All values are raw.") && notes.contains("Dropped 1 row");
  }));
}

}  // namespace
}  // namespace mantissa::test

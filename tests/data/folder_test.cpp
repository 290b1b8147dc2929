// Folders of images in the layouts that people have, and with what else lies in them.
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/train/setup.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/image_writer.hpp"

namespace mantissa::test {
namespace {

using ::testing::Contains;

class ImageFolders : public ::testing::Test {
 protected:
  ImageFolders() {
    write_class_folders(root);
    clean = examples_of({root});
  }

  /// Moves the images into `flat`, and returns rows such as `cat0<extension><separator>cat`.
  std::string flatten(const std::string& extension, const std::string& separator) const {
    std::string rows;
    for (const std::string name : {"eel", "cat", "dog"}) {
      for (int image = 0; image < 10; ++image) {
        const std::string stem = name + std::to_string(image);
        put_file(flat / "train" / (stem + ".jpg"),
                 read_file(root / name / (std::to_string(image) + ".jpg")));
        rows.append(stem).append(extension).append(separator).append(name).append("\n");
      }
    }
    return rows;
  }

  TempFolder folder;
  fs::path root = folder / "my photos 写真";
  fs::path flat = folder / "flat";
  std::vector<std::vector<std::byte>> clean;
};

TEST_F(ImageFolders, AFolderIsAClassAndAFifthOfEachIsHeldOut) {
  const DataInfo info = describe_data({root});
  ASSERT_EQ(info.classes, 3);
  for (const ClassInfo& each : info.class_list)
    EXPECT_EQ(std::pair(each.train_examples, each.test_examples), std::pair(8L, 2L));
  EXPECT_EQ(info.class_list[1].name, "dog");
  EXPECT_EQ(std::set(clean.begin(), clean.end()).size(), 30U);
  EXPECT_EQ(clean[8][192], std::byte{1});
}

TEST_F(ImageFolders, LitterOddNamesAndLoopsChangeNothing) {
  for (const char* litter : {".DS_Store", "cat/._0.jpg", "dog/Thumbs.db", "__MACOSX/cat/._1.jpg",
                             ".ipynb_checkpoints/0.jpg"}) {
    put_file(root / litter, jpeg_bytes(picture(9, 9)));
  }
  fs::rename(root / "cat/1.jpg", root / "cat/1.JPG");
  fs::rename(root / "cat/2.jpg", root / "cat/2.png");
  fs::rename(root / "cat/3.jpg", root / "cat/3 котик (copy)");
  fs::create_directories(root / "bat");
  fs::create_directory_symlink("..", root / "dog/up");
  fs::create_directory_symlink(folder.path(), root / "out");
  fs::create_symlink("self", root / "eel/self");
  EXPECT_EQ(examples_of({root}), clean);
  const DataInfo info = describe_data({root});
  EXPECT_THAT(info.notes, Contains("Folders with no image are no classes: bat."));
  EXPECT_THAT(info.skipped, ElementsAre(HasSubstr("dog/up/ (a link back"), HasSubstr("eel/self"),
                                        HasSubstr("out/")));
  EXPECT_EQ(examples_of({folder.path()}), clean);  // One folder too far up.
}

TEST_F(ImageFolders, UnreadableImagesAreSkippedCountedAndNamed) {
  put_file(root / "cat/cut.jpg", jpeg_bytes(picture(64, 64)).substr(0, 900));
  put_file(root / "dog/moving.jpg", "GIF89a");
  EXPECT_EQ(examples_of({root}), clean);
  Experiment experiment = small_experiment("cnn", {"fp32"});
  experiment.settings.data = root;
  const RunSummary summary = train(experiment, folder / "out")[0].summary;
  EXPECT_EQ(summary.skipped_images, 2);
  EXPECT_THAT(summary.input_notes.front(),
              AllOf(HasSubstr("Skipped 2 files: cat/cut.jpg (a damaged JPEG"),
                    HasSubstr("dog/moving.jpg (GIF")));
}

TEST_F(ImageFolders, AnImageThatFailsLaterHasAStandInButAVanishedFolderEndsTheRun) {
  const DataInfo info = describe_data({root});
  const auto data = open_data(info, 8);
  std::vector<std::byte> got(196);
  const auto read_first = [&] {
    data->read(Split::Train, 0, std::span(got).first(192), std::span(got).last(4));
  };
  fs::remove_all(root / "cat");
  read_first();
  EXPECT_EQ(got, clean[8]);
  EXPECT_EQ(data->faults().size(), 8U);
  EXPECT_EQ(data->stamp(0), 0U);
  fs::remove_all(root);
  EXPECT_THROW(read_first(), std::runtime_error);
}

TEST_F(ImageFolders, TrainGoesWithValOrTest) {
  for (const char* name : {"val", "Test"}) {
    const TempFolder split;
    write_class_folders(split / "train", 4);
    put_file(split / name / "dog/a.png", png_bytes(picture(9, 9)));
    put_file(split / "testing/unlabelled.png", png_bytes(picture(9, 9)));
    const DataInfo info = describe_data({split.path()});
    EXPECT_EQ(std::pair(info.train_examples, info.class_list.at(1).test_examples),
              std::pair(12L, 1L));
    EXPECT_THAT(info.notes, ElementsAre("These images are not used: testing."));
    put_file(split / name / "fox/a.png", png_bytes(picture(9, 9)));
    EXPECT_THAT(refusal_of([&] { describe_data({split.path()}); }),
                HasSubstr("\"fox\" has test images but no training"));
  }
  fs::rename(root / "eel", root / "train");
  EXPECT_EQ(describe_data({root}).class_list.back().name, "train");  // A vehicle.
}

TEST_F(ImageFolders, AFlatOneServesAGanAlone) {
  Experiment experiment = small_experiment("dcgan", {"fp32"});
  experiment.settings.data = root / "cat";
  EXPECT_TRUE(std::isfinite(train(experiment, folder / "out")[0].summary.quality.scores.frechet));
  experiment.settings.model = "cnn";
  EXPECT_THAT(refusal_of([&] { plan_experiment(experiment, cpu()); }),
              HasSubstr("name a labels file"));
}

TEST_F(ImageFolders, ALabelsFileInAnyFormGivesTheSameExamples) {
  const fs::path labels = flat / "labels.csv";
  for (const std::string& text :
       {"id,breed\n" + flatten("", ","),
        "\xef\xbb\xbfMy list\n\nfile;label\n" + flatten(".jpg", ";"), flatten(".jpg", "\t")}) {
    put_file(flat / "test/cat0.jpg", jpeg_bytes(picture(9, 9)));
    put_file(labels, text);
    EXPECT_EQ(examples_of({flat, labels}), clean) << text.substr(0, 20);
  }
  const auto refusal_with = [&](const std::string& text, const std::string& target = "") {
    put_file(labels, text);
    return refusal_of([&] { describe_data({flat, labels, target}); });
  };
  put_file(labels, "id,breed\ncat0,cat\ndog0,\ndog1,dog");
  EXPECT_THAT(describe_data({flat, labels}).notes, Contains("Dropped 1 row with no label."));
  EXPECT_THAT(refusal_of([&] {
                describe_data({.name = flat, .labels = labels, .missing = MissingCells::Refuse});
              }),
              HasSubstr("row 3, column \"breed\" has no value"));
  EXPECT_THAT(refusal_with("id,a,b\ncat0,1,2\n"), HasSubstr("Name it as the target"));
  EXPECT_THAT(refusal_with("id,a,b\ncat0,1,2\ncat0,1,3\n", "b"), HasSubstr("another label"));
  put_file(labels, "id,breed\ncat0,10\ndog0,9\nghost,9\n");
  const DataInfo info = describe_data({flat, labels});
  EXPECT_EQ(info.class_list[0].name, "9");
  EXPECT_THAT(info.skipped, ElementsAre(HasSubstr("ghost (row 4")));
}

TEST_F(ImageFolders, IndexingReportsAndCanBeCancelled) {
  std::string heard;
  const auto cancel = [&](const std::string& progress) {
    heard = progress;
    return false;
  };
  EXPECT_THAT(refusal_of([&] { describe_data({root}, {.watch = cancel}); }),
              HasSubstr("cancelled"));
  EXPECT_EQ(heard, "checking file 1 of 30");
}

TEST_F(ImageFolders, ValidationExamplesComeFromEveryClass) {
  const auto data = open_examples(
      plan_experiment({{.data = root, .resolution = 8, .batch = 4, .validation = 9}}, cpu()));
  std::set<std::byte> labels;
  std::array<std::byte, 196> example{};
  for (Index i = 0; i < 9; ++i) {
    data->read(Split::Test, i, std::span(example).first(192), std::span(example).last(4));
    labels.insert(example[192]);
  }
  EXPECT_EQ(labels.size(), 3U);
}

}  // namespace
}  // namespace mantissa::test

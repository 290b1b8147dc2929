// Split folders, other image formats, damaged JPEGs, scores as labels, and normalised pixels.
#include <fmt/core.h>

#include "core/base/files.hpp"
#include "core/data/image_file.hpp"
#include "core/train/setup.hpp"
#include "tests/support/examples.hpp"
#include "tests/support/image_writer.hpp"

namespace mantissa::test {
namespace {

using ::testing::Contains;

class ImageForms : public ::testing::Test {
 protected:
  std::vector<std::byte> pixels_of(const std::string& bytes) const {
    put_file(folder / "image", bytes);
    std::vector<std::byte> pixels(192);
    read_image(folder / "image", 8, pixels);
    return pixels;
  }

  std::string fault_of(const std::string& bytes) const {
    put_file(folder / "image", bytes);
    return check_image(folder / "image", CheckDepth::Whole).fault;
  }

  Experiment small_cnn() const {
    Experiment experiment = small_experiment("cnn", {"fp32"});
    experiment.settings.data = root;
    return experiment;
  }

  TempFolder folder;
  fs::path root = folder / "photos";
};

TEST_F(ImageForms, SplitFoldersOfAnyUsualNameAreSplits) {
  using Names = std::pair<std::string, std::string>;
  for (const auto& [train, test] :
       {Names{"training_set", "test_set"}, Names{"Train Data", "Val Data"},
        Names{"trainset", "testset"}, Names{"seg_train/seg_train", "seg_test/seg_test"},
        Names{"train2017", "val2017"}, Names{"petsTraining", "petsValidation"},
        Names{"TRAIN", "DEV"}, Names{"train", "unseen"}}) {
    const TempFolder split;
    write_class_folders(split / train, 3);
    write_class_folders(split / test, 1);
    const DataInfo info = describe_data({split.path()});
    EXPECT_THAT(summary_of(info).classes, ElementsAre("cat", "dog", "eel")) << train;
    EXPECT_EQ(std::pair(info.train_examples, info.test_examples), std::pair(9L, 3L)) << train;
    EXPECT_EQ(info.test_folder, fs::canonical(split / test));
  }
}

TEST_F(ImageForms, ClassesNamedLikeSplitsStayClassesAndUnknownSplitsGetAWarning) {
  write_class_folders(root, 3);
  fs::rename(root / "cat", root / "toy_train");
  fs::rename(root / "dog", root / "test_tube");
  EXPECT_THAT(summary_of(describe_data({root})).classes,
              ElementsAre("eel", "test_tube", "toy_train"));
  for (const char* name : {"apprentissage", "essai"}) write_class_folders(folder / "fr" / name, 1);
  EXPECT_THAT(describe_data({folder / "fr"}).notes,
              Contains(HasSubstr("each holds the same folders (cat, dog, eel)")));
}

TEST_F(ImageForms, TheClassesAndSplitsAreNotedAndSaved) {
  write_class_folders(root / "training_set", 4);
  write_class_folders(root / "test_set", 1);
  const RunRecord run = train(small_cnn(), folder / "out")[0];
  EXPECT_THAT(run.data.classes, ElementsAre("cat", "dog", "eel"));
  EXPECT_THAT(run.data.split, HasSubstr("test images in test_set"));
  EXPECT_THAT(run.summary.input_notes,
              Contains(AllOf(HasSubstr("3 classes: cat, dog, eel"), HasSubstr("[-1, 1]"))));
}

TEST_F(ImageForms, WebpBmpAndTiffGiveThePixelsOfAPng) {
  const Image image = picture(18, 12);
  const auto wanted = pixels_of(png_bytes(image));
  for (const std::string& bytes : {webp_bytes(image), tiff_bytes(image)}) {
    EXPECT_EQ(pixels_of(bytes), wanted) << bytes.substr(0, 2);
    EXPECT_THAT(fault_of(bytes.substr(0, bytes.size() - 40)), HasSubstr("a damaged"));
  }
  for (int orientation = 2; orientation <= 8; ++orientation) {
    EXPECT_EQ(pixels_of(tiff_bytes(image, {.orientation = orientation})),
              pixels_of(png_bytes(image, {.orientation = orientation})))
        << orientation;
  }
  const std::string bmp = bmp_bytes(image);
  if (fault_of(bmp).find("stb_image.h") != std::string::npos) GTEST_SKIP() << fault_of(bmp);
  EXPECT_EQ(pixels_of(bmp), wanted);
  EXPECT_THAT(fault_of(bmp.substr(0, bmp.size() - 40)), HasSubstr("a damaged"));
}

TEST_F(ImageForms, SeededDamageToOtherFormatsGivesPixelsOrAFault) {
  const Image image = picture(6, 4);
  for (const std::string& bytes : {webp_bytes(image), tiff_bytes(image), bmp_bytes(image)}) {
    Index refused = 0;
    for (Index seed = 0; seed < 60; ++seed)
      refused += fault_of(mutated(bytes, seed)).empty() ? 0 : 1;
    EXPECT_GT(refused, 10) << bytes.substr(0, 2);
  }
}

TEST_F(ImageForms, AJpegThatTheLibraryWarnsOfIsSkippedAndNamed) {
  write_class_folders(root, 4);
  const auto wanted = examples_of({root});
  const std::string whole = jpeg_bytes(picture(96, 96));
  // As overwritten bytes do, these leave bytes over after the last pixel.
  std::string damaged = whole;
  damaged.insert(damaged.size() - 2, std::string(16, 'x'));
  put_file(root / "cat/left over.jpg", damaged);
  put_file(root / "dog/marker.jpg", std::string(whole).replace(whole.size() - 200, 2, "\xff\xd3"));
  EXPECT_EQ(examples_of({root}), wanted);
  EXPECT_THAT(describe_data({root}).skipped,
              ElementsAre(HasSubstr("cat/left over.jpg (a damaged JPEG: Corrupt"),
                          HasSubstr("dog/marker.jpg (a damaged JPEG: Corrupt")));
  EXPECT_EQ(fault_of(std::string(whole).insert(whole.size() - 2, std::string(16, '\0'))), "");
}

TEST_F(ImageForms, TwelveBitValuesInSixteenBitFilesAreNoted) {
  Image dark = picture(9, 9);
  for (std::uint8_t& value : dark.pixels) value /= 16;
  const auto notes_with = [&](const std::string& bytes) {
    for (const char* name : {"a/0", "a/1", "b/0"}) put_file(root / name, bytes);
    return describe_data({root}).notes;
  };
  const auto has_note = Contains(HasSubstr("nearly black"));
  EXPECT_THAT(notes_with(png_bytes(dark, {.grey = true, .sixteen_bits = true})), has_note);
  EXPECT_THAT(notes_with(tiff_bytes(dark, {.sixteen_bits = true})), has_note);
  EXPECT_THAT(notes_with(png_bytes(dark)), Not(has_note));
  EXPECT_THAT(notes_with(png_bytes(picture(9, 9), {.sixteen_bits = true})), Not(has_note));
}

TEST_F(ImageForms, ScoresInALabelsFileAreARegression) {
  std::string scores = "file,score\n";
  std::string names = "file,kind\n";
  for (Index image = 0; image < 30; ++image) {
    Image flat = picture(8, 8);
    std::fill(flat.pixels.begin(), flat.pixels.end(), 8 * image);
    put_file(root / fmt::format("p{}.png", image), png_bytes(flat));
    scores += fmt::format("p{}.png,{}\n", image, 100 + image);
    names += fmt::format("p{}.png,{}\n", image, image == 0 ? "Rust" : image < 9 ? "rust" : "scab");
  }
  Experiment experiment{{.model = "mlp",
                         .width = 8,
                         .data = root,
                         .resolution = 4,
                         .batch = 8,
                         .steps = 200,
                         .learning_rate = 0.003,
                         .labels = folder / "labels.csv",
                         .target_kind = TargetKind::Number},
                        {"fp32"}};
  put_file(experiment.settings.labels, scores);
  const RunRecord run = train(experiment, folder / "out")[0];
  EXPECT_EQ(run.task, Task::Regression);
  EXPECT_LT(run.summary.quality.test_error, 0.05);
  EXPECT_THAT(describe_data({root, experiment.settings.labels}).notes,
              Contains(HasSubstr("--task regression")));

  put_file(experiment.settings.labels, names);
  EXPECT_THAT(refusal_of([&] { plan_experiment(experiment, cpu()); }),
              HasSubstr("no target for a regression"));
  EXPECT_THAT(describe_data({root, experiment.settings.labels}).notes,
              Contains(HasSubstr(R"("Rust" and "rust")")));
}

TEST_F(ImageForms, TheFingerprintFollowsTheImagesAndTheirClasses) {
  write_class_folders(root, 3);
  put_file(root / "cat/9.png", png_bytes(picture(20, 20)));
  const auto fingerprint = [&] { return describe_data({root}).fingerprint; };
  std::set<std::string> seen{fingerprint()};
  fs::copy(root, folder / "copy", fs::copy_options::recursive);
  fs::last_write_time(root / "cat/0.jpg", fs::file_time_type::clock::now() - std::chrono::hours(9));
  put_file(root / "README", "Pets");
  seen.insert({fingerprint(), describe_data({folder / "copy"}).fingerprint});
  EXPECT_EQ(seen.size(), 1U);

  Image image = picture(20, 20);
  put_file(root / "cat/9.png", tiff_bytes(image));
  EXPECT_TRUE(seen.insert(fingerprint()).second);
  ++image.pixels[500];  // The file keeps its size.
  put_file(root / "cat/9.png", tiff_bytes(image));
  EXPECT_TRUE(seen.insert(fingerprint()).second);
  fs::rename(root / "cat/9.png", root / "dog/0.a");  // It keeps its place among the files.
  EXPECT_TRUE(seen.insert(fingerprint()).second);
  put_file(root / "eel/9.png", png_bytes(image));
  EXPECT_TRUE(seen.insert(fingerprint()).second);
}

TEST_F(ImageForms, EachChannelIsNormalisedAsInTorchvision) {
  // Each set-up gives the model 1 in every channel, so the first losses are the same.
  const auto first_loss = [&](std::array<std::uint8_t, 3> colour, const char* normalize) {
    Image flat = picture(8, 8);
    for (std::size_t i = 0; i < flat.pixels.size(); ++i) flat.pixels[i] = colour.at(i % 3);
    for (int image = 0; image < 10; ++image)
      put_file(root / fmt::format("{}/{}.png", image % 2, image), png_bytes(flat));
    const Settings settings{.model = "mlp",
                            .width = 4,
                            .data = root,
                            .resolution = 8,
                            .batch = 4,
                            .steps = 1,
                            .normalize = normalize};
    const TempFolder out;
    return losses_of(train({settings, {"fp64"}}, out.path())[0]).front();
  };
  const double wanted = first_loss({255, 255, 255}, "");
  EXPECT_NEAR(first_loss({1, 1, 1}, "none"), wanted, 1e-12);
  EXPECT_NEAR(first_loss({102, 102, 102}, "0.3:0.1"), wanted, 1e-12);
  EXPECT_NEAR(first_loss({51, 102, 204}, "0.1,0.2,0.3:0.1,0.2,0.5"), wanted, 1e-12);
  EXPECT_GT(std::abs(first_loss({51, 102, 204}, "imagenet") - wanted), 1e-6);
  EXPECT_EQ(first_loss({51, 102, 204}, "imagenet"),
            first_loss({51, 102, 204}, "0.485,0.456,0.406:0.229,0.224,0.225"));
  EXPECT_THAT(refusal_of([&] { first_loss({}, "0,0:1,1"); }), HasSubstr("has 3 channels"));
}

TEST_F(ImageForms, AGansSamplesAreTakenBackFromTheirNormalisation) {
  // Whatever the generator gives, so small a deviation leaves only the mean.
  Experiment experiment = small_experiment("dcgan", {"fp32"});
  experiment.settings.normalize = "0.2,0.4,0.8:1e-3,1e-3,1e-3";
  const Image samples = train(experiment, folder / "out")[0].samples;
  ASSERT_EQ(samples.channels, 3);
  EXPECT_THAT(std::vector(samples.pixels.begin(), samples.pixels.begin() + 6),
              ElementsAre(51, 102, 204, 51, 102, 204));
}

TEST_F(ImageForms, ShapesOfAsManyBytesHaveDiskCachesOfTheirOwn) {
  write_idx_folder(root, 12, {8, 8});
  put_file(folder / "four.json", R"({"channels": 4, "layers": [{"type": "flatten"},
                                     {"type": "linear", "out": "classes"}]})");
  Settings settings{.model = "mlp",
                    .width = 4,
                    .data = root,
                    .resolution = 64,
                    .batch = 4,
                    .steps = 3,
                    .pipeline = "cache-disk",
                    .cache_folder = folder / "cache"};
  train({settings, {"fp32"}}, folder / "one");
  settings.model = folder / "four.json";
  settings.width = 0;
  settings.resolution = 32;
  const RunRecord cached = train({settings, {"fp32"}}, folder / "four")[0];
  settings.pipeline = "serial";
  EXPECT_EQ(losses_of(cached), losses_of(train({settings, {"fp32"}}, folder / "serial")[0]));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "cache"), {}), 2);
}

}  // namespace
}  // namespace mantissa::test

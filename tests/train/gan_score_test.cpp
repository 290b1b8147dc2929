// The two scores rank sets of images as an eye would.
#include "core/train/gan_score.hpp"

#include "core/data/dataset.hpp"
#include "core/numeric/random.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {
namespace {

using Pixels = std::vector<std::uint8_t>;

ImageFeatures shapes(const std::function<Index(Index)>& example, Index noise = 0) {
  const auto data = open_data(describe_data({"shapes"}), ImageFeatures::side);
  ImageFeatures features(3);
  Pixels pixels(ImageFeatures::side * ImageFeatures::side * 3);
  std::array<std::byte, 4> label{};
  for (Index image = 0; image < 600; ++image) {
    data->read(Split::Train, example(image), std::as_writable_bytes(std::span(pixels)), label);
    const RandomStream random(0, Draw::Noise, image);
    for (Index i = 0; noise > 0 && i < std::ssize(pixels); ++i) {
      pixels[i] = static_cast<std::uint8_t>(
          (pixels[i] * (255 - noise) + random.below(i, 256) * noise) / 255);
    }
    features.add(pixels);
  }
  return features;
}

TEST(GanScores, AreZeroForTheSameImagesAndRiseWithNoiseAndRepetition) {
  const auto first = [](Index image) { return image; };
  const auto others = [](Index image) { return 1000 + image; };
  const GanJudge judge(shapes(first));
  const GanScores floor = judge.score(shapes(others));
  const GanScores noisy = judge.score(shapes(others, 100));
  const GanScores noise = judge.score(shapes(others, 255));
  const GanScores collapsed = judge.score(shapes([](Index image) { return image % 4; }));
  for (const auto score : {&GanScores::frechet, &GanScores::sliced}) {
    EXPECT_NEAR(judge.score(shapes(first)).*score, 0, 1e-3);
    EXPECT_GT(floor.*score, 0.1);
    EXPECT_GT(noisy.*score, 3 * floor.*score);
    EXPECT_GT(noise.*score, noisy.*score);
    EXPECT_GT(collapsed.*score, 3 * floor.*score);
  }
}

}  // namespace
}  // namespace mantissa::test

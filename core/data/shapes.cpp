#include "core/data/shapes.hpp"

#include <array>
#include <cstring>

#include "core/data/classes.hpp"
#include "core/data/fingerprint.hpp"
#include "core/data/stamp.hpp"
#include "core/numeric/random.hpp"

namespace mantissa {
namespace {

constexpr Index channels = 3;

// Signed distances to the outlines, negative inside, for shapes of about unit radius.

float length(float x, float y) {
  return std::sqrt(x * x + y * y);
}
float box(float x, float y, float half_width, float half_height) {
  return std::max(std::abs(x) - half_width, std::abs(y) - half_height);
}
float disc(float x, float y) {
  return length(x, y) - 0.9F;
}
float ring(float x, float y) {
  return std::abs(length(x, y) - 0.75F) - 0.2F;
}
float square(float x, float y) {
  return box(x, y, 0.75F, 0.75F);
}
float frame(float x, float y) {
  return std::abs(box(x, y, 0.68F, 0.68F)) - 0.17F;
}
float triangle(float x, float y) {
  return std::max(0.866F * std::abs(x) - 0.5F * y, y) - 0.55F;
}
float plus(float x, float y) {
  return std::min(box(x, y, 1, 0.25F), box(x, y, 0.25F, 1));
}
float crescent(float x, float y) {
  return std::max(disc(x, y), -disc(x - 0.6F, y));
}
float bars(float x, float y) {
  return box(x, std::abs(y) - 0.5F, 0.9F, 0.22F);
}
float dots(float x, float y) {
  return length(std::abs(x) - 0.55F, std::abs(y) - 0.55F) - 0.35F;
}
float corner(float x, float y) {
  return std::max(square(x, y), -square(x - 0.55F, y + 0.55F));
}

constexpr std::array outlines{disc, ring,     square, frame, triangle,
                              plus, crescent, bars,   dots,  corner};

class Shapes final : public Dataset {
 public:
  explicit Shapes(Index resolution) : resolution_(resolution) {}

  void read(Split split, Index example, std::span<std::byte> input,
            std::span<std::byte> target) const override {
    const RandomStream random(static_cast<Index>(split), Draw::Shapes, example);
    Index draws = 0;
    const auto between = [&](double low, double high) {
      return static_cast<float>(random.uniform(draws++, low, high));
    };
    const auto label = static_cast<std::int32_t>(example % std::ssize(outlines));
    std::memcpy(target.data(), &label, sizeof label);

    const auto side = static_cast<float>(resolution_);
    const float radius = between(0.22, 0.36) * side;
    const float centre_x = between(0.38, 0.62) * side;
    const float centre_y = between(0.38, 0.62) * side;
    const float angle = between(-0.5, 0.5);
    const float cosine = std::cos(angle) / radius;
    const float sine = std::sin(angle) / radius;
    const std::array ground{between(10, 100), between(10, 100), between(10, 100)};
    const std::array ink{between(100, 240), between(100, 240), between(100, 240)};

    const auto outline = outlines.at(label);
    std::byte* pixel = input.data();
    for (Index row = 0; row < resolution_; ++row) {
      const float y = static_cast<float>(row) + 0.5F - centre_y;
      for (Index column = 0; column < resolution_; ++column) {
        const float x = static_cast<float>(column) + 0.5F - centre_x;
        const float distance = outline(cosine * x + sine * y, cosine * y - sine * x) * radius;
        const float cover = std::clamp(0.5F - distance, 0.0F, 1.0F);
        const auto grain = static_cast<int>(random.bits(draws++) % 16) - 8;
        for (Index c = 0; c < channels; ++c) {
          const auto level = static_cast<int>(ground[c] + cover * (ink[c] - ground[c]));
          *pixel++ = static_cast<std::byte>(level + grain);
        }
      }
    }
  }

 private:
  Index resolution_;
};

}  // namespace

DataInfo describe_shapes() {
  DataInfo info{.name = std::string(shapes_name), .channels = channels};
  std::vector<std::string> names(outlines.size());
  for (std::size_t label = 0; label < names.size(); ++label)
    names[label] = "shape " + std::to_string(label);
  Labels labels(50'000);
  for (std::size_t i = 0; i < labels.size(); ++i)
    labels[i] = static_cast<std::int32_t>(i % names.size());
  count_classes(names, labels, {labels.begin(), labels.begin() + 10'000}, info);
  info.fingerprint = Fingerprint().add(shapes_name).text();
  info.stamp = stamped(0, MANTISSA_VERSION);
  info.open = [](Index resolution) { return std::make_unique<Shapes>(resolution); };
  return info;
}

}  // namespace mantissa
